//! The ledger's account of each group. It takes no place and no limit from the store.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::order::Place;
use super::stranding::AdmissionLock;
use crate::jobs::model::work::{Token, WorkId};
use crate::jobs::simulation::checks::attempts::AttemptId;
use crate::jobs::simulation::checks::ledger::Ledger;
use crate::jobs::simulation::commit::{Author, Commit, OneShotRow};
use crate::jobs::simulation::groups::{Group, GroupLimits, Role};
use crate::jobs::simulation::tasks::{ProcessId, now};
use crate::jobs::simulation::trace::trace;

/// Counts a seed's commits, since two of them can have the same time.
pub type CommitNumber = u64;

#[derive(Default)]
pub struct Groups {
    pub(super) limits: GroupLimits,
    pub(super) seen: BTreeMap<Group, SeenGroup>,
    pub(super) locks: BTreeMap<Arc<str>, AdmissionLock>,
    /// When each process last took an admission lock, which is when its round read the limit.
    pub(super) round_began_at: BTreeMap<ProcessId, Duration>,
    pub(super) commit: CommitNumber,
    /// The largest window that a round may have given to fewer groups than had work.
    pub(super) head_start: usize,
    /// The groups that the commit in hand has changed, and the one-shots that it has admitted.
    changed: BTreeSet<Group>,
    admitted: Vec<(WorkId, Role)>,
}

#[derive(Default)]
pub(super) struct SeenGroup {
    pub members: BTreeMap<WorkId, Entry>,
    pub waiters: BTreeMap<WorkId, Entry>,
    /// The leases of members whose rows were deleted under them, until the store ends them.
    pub cancelled_runs: Vec<AttemptId>,
    pub paused_at: Option<Duration>,
    /// The commit since which it has had work without a break.
    pub busy_since: Option<CommitNumber>,
    /// When a slot, a dead letter, its first member or its pause may last have changed.
    pub changed_at: Duration,
    pub claims: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub place: Place,
    pub written_at: Duration,
}

/// What one commit did to the row of one one-shot.
#[derive(Clone, Copy)]
pub struct RowChange<'a> {
    pub work: &'a WorkId,
    pub before: Option<OneShotRow>,
    pub after: Option<OneShotRow>,
    /// The lease that the row had before.
    pub attempt: Option<AttemptId>,
    /// That lease was for the row's own payload, and not for one that it had replaced.
    pub was_running: bool,
}

impl Groups {
    pub fn new(limits: GroupLimits) -> Self {
        Self { limits, ..Self::default() }
    }
}

impl RowChange<'_> {
    pub fn is_enqueue(&self) -> bool {
        self.after.is_some_and(|after| self.before.is_none_or(|it| it.serial != after.serial))
    }

    pub(super) fn is_claim(&self) -> bool {
        self.attempt.is_none() && self.after.is_some_and(|row| row.lease.is_some())
    }

    fn is_renewal(&self) -> bool {
        let is_leased = self.after.is_some_and(|row| row.lease.is_some());
        self.attempt.is_some() && is_leased && !self.is_enqueue()
    }
}

impl Ledger {
    /// It is called before the commit's rows reach the ledger.
    pub fn begin_group_changes(&mut self, by: Author, commit: &Commit) {
        self.groups.commit += 1;
        for (job, until) in &commit.admission_locks {
            self.follow_admission_lock(by, job, *until);
        }
        for (work, after) in &commit.one_shots {
            let rows = self.one_shots.get(work).into_iter().chain(after);
            for role in Vec::from_iter(rows.filter_map(|row| row.role)) {
                self.note_group_changes(role.group());
            }
        }
        for &(group, is_paused) in &commit.group_pauses {
            trace!("r{} sets the pause of {group:?} to {is_paused}", by.process);
            let seen = self.group(group);
            (seen.paused_at, seen.changed_at) = (is_paused.then(now), now());
        }
    }

    pub fn follow_groups(&mut self, by: Author, change: RowChange<'_>) {
        let RowChange { work, before, after, attempt, .. } = change;
        self.check_role(change);
        if self.check_holding(by, change) {
            self.groups.admitted.extend(after.and_then(|row| Some((work.clone(), row.role?))));
        }
        let old_entry = match before.and_then(|row| row.role) {
            Some(Role::Member(group)) => {
                let cancelled_run = attempt.filter(|&id| self.attempts[id].detached.is_some());
                let seen = self.group(group);
                seen.cancelled_runs.extend(cancelled_run);
                seen.claims += usize::from(change.is_claim());
                if !change.is_renewal() {
                    seen.changed_at = now();
                }
                seen.members.remove(work)
            }
            Some(Role::Waiter(group)) => self.group(group).waiters.remove(work),
            None => None,
        };
        let Some(OneShotRow { role: Some(role), serial, .. }) = after else { return };
        let place = match old_entry {
            Some(entry) if change.keeps_place() => entry.place,
            _ => self.place_of_enqueue(serial),
        };
        let seen = self.group(role.group());
        let entries = match role {
            Role::Member(_) => &mut seen.members,
            Role::Waiter(_) => &mut seen.waiters,
        };
        entries.insert(work.clone(), Entry { place, written_at: now() });
        if change.is_claim() {
            self.check_claim_heeds_pause(work, role);
        }
    }

    /// Checks what depends on the commit as a whole.
    pub fn end_group_changes(&mut self, by: Author, commit: &Commit) {
        for (work, token) in &commit.ended_detached_leases {
            self.end_cancelled_run(work, *token);
        }
        let changed = mem::take(&mut self.groups.changed);
        for &group in &changed {
            self.follow_work(group);
        }
        for (work, role) in mem::take(&mut self.groups.admitted) {
            match role {
                Role::Member(group) => {
                    let began_at = self.groups.round_began_at[&by.process];
                    let limit = self.loosest_limit_since(group.job, began_at);
                    self.check_admission_heeds_pause(&work, group);
                    self.check_slots(group, limit);
                    self.check_order(&work, group, limit);
                }
                Role::Waiter(group) => self.check_waiter_has_waited(&work, group),
            }
        }
        for group in changed {
            self.check_turns_are_even(group);
        }
    }

    fn note_group_changes(&mut self, group: Group) {
        if self.groups.changed.insert(group) {
            self.follow_work(group);
        }
    }

    fn end_cancelled_run(&mut self, work: &WorkId, token: Token) {
        let is_it = |&id: &AttemptId| {
            let attempt = &self.attempts[id];
            attempt.token == token && attempt.work == *work
        };
        for (&group, seen) in &mut self.groups.seen {
            if let Some(index) = seen.cancelled_runs.iter().position(is_it) {
                trace!("the cancelled run of {work:?} leaves {group:?}");
                seen.cancelled_runs.remove(index);
                seen.changed_at = now();
                self.groups.changed.insert(group);
            }
        }
    }

    fn group(&mut self, group: Group) -> &mut SeenGroup {
        self.groups.seen.entry(group).or_default()
    }

    pub(super) fn members(&self, group: Group) -> impl Iterator<Item = (&WorkId, &OneShotRow)> {
        let members = self.groups.seen.get(&group).into_iter().flat_map(|it| it.members.keys());
        members.map(|work| (work, &self.one_shots[work]))
    }

    #[cfg(all(feature = "postgres", unix))]
    pub fn is_held(&self, work: &WorkId) -> bool {
        self.one_shots.get(work).is_some_and(|row| row.is_held)
    }

    #[cfg(all(feature = "postgres", unix))]
    pub fn any_held(&self, job: &str) -> Option<WorkId> {
        let held = self.one_shots.iter().filter(|(work, row)| *work.job == *job && row.is_held);
        fastrand::choice(Vec::from_iter(held)).map(|(work, _)| work.clone())
    }
}
