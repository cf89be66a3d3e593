//! No group is left in a state that a round of admission would change.
//!
//! Each bound is the allowance of `waiting`, and time for the rounds themselves.

use std::sync::Arc;
use std::time::Duration;

use crate::jobs::model::group::GroupLimit;
use crate::jobs::model::work::WorkId;
use crate::jobs::simulation::checks::attempts::Attempt;
use crate::jobs::simulation::checks::ledger::Ledger;
use crate::jobs::simulation::checks::named::Check;
use crate::jobs::simulation::clock::true_time_of;
use crate::jobs::simulation::commit::{Author, OneShotRow};
use crate::jobs::simulation::groups::{Group, Role};
use crate::jobs::simulation::random::millis;
use crate::jobs::simulation::tasks::{ProcessId, now};
use crate::jobs::simulation::trace::trace;
use crate::jobs::simulation::workload::LEASE;
use crate::time::Moment;

/// This is time to back off after a failure, and for the rounds of the process's other jobs.
const TIME_FOR_ROUNDS: Duration = millis(750);

#[derive(Default)]
pub(super) struct AdmissionLock {
    /// Who has it, since when, and until when it lasts.
    held: Option<(ProcessId, Duration, Duration)>,
    /// When it last stopped being held by a round that a fault had struck.
    obstructed_until: Duration,
}

impl Ledger {
    /// `until` is `None` if the lock is now free.
    pub(super) fn follow_admission_lock(
        &mut self,
        by: Author,
        job: &Arc<str>,
        until: Option<Moment>,
    ) {
        trace!("r{} sets the admission lock of {job} to {until:?}", by.process);
        let obstructed_until = self.lock_obstructed_until(job).min(now());
        let held = until.map(|until| (by.process, now(), true_time_of(until)));
        if held.is_some() {
            self.groups.round_began_at.insert(by.process, now());
        }
        self.groups.locks.insert(Arc::clone(job), AdmissionLock { held, obstructed_until });
    }

    fn lock_obstructed_until(&self, job: &str) -> Duration {
        let Some(lock) = self.groups.locks.get(job) else { return Duration::ZERO };
        match lock.held {
            Some((holder, since, until))
                if self.was_disturbed_since(holder, since) || !self.processes[holder].is_open() =>
            {
                until.min(since + LEASE)
            }
            _ => lock.obstructed_until,
        }
    }

    pub fn check_no_group_is_stranded(&self) {
        for (&group, seen) in &self.groups.seen {
            if !seen.members.is_empty() && !self.is_misdated(group) {
                self.check_due_member_is_admitted(group);
                self.check_excess_is_held(group);
            }
            if !seen.waiters.is_empty() {
                self.check_due_waiters_are_admitted(group);
            }
        }
    }

    /// A group that has a due member, a free slot and nothing in the queue gets an admission.
    fn check_due_member_is_admitted(&self, group: Group) {
        let seen = &self.groups.seen[&group];
        if !self.is_overdue_for_round(seen.changed_at)
            || self.is_paused(group)
            || self.members(group).any(|(_, row)| row.is_admitted())
            || self.runs_of(group).any(|attempt| self.may_have_lost_its_round(attempt))
        {
            return;
        }
        for (limit, since) in self.admitters(group.job) {
            // A limit that is looser than this replica's admits all the sooner.
            let due_since = match limit {
                _ if self.slots_taken(group) >= limit.slots() => None,
                GroupLimit::InOrder => {
                    let firsts = self.first_members(group).into_iter();
                    firsts.map(|work| self.member_due_since(work, group)).max()
                }
                _ => seen.members.keys().map(|work| self.member_due_since(work, group)).min(),
            };
            let Some(since) = due_since.map(|it| it.max(since).max(seen.changed_at)) else {
                continue;
            };
            if self.is_overdue_for_round(since) {
                let message =
                    format_args!("{group:?} has had room under {limit:?} since {since:?}");
                Check::AdmittedInTime.fail(message);
            }
        }
    }

    /// A pause or a tighter limit takes effect on the members that had already been admitted.
    fn check_excess_is_held(&self, group: Group) {
        let changed_at = self.groups.seen[&group].changed_at;
        if !self.is_overdue_for_round(changed_at) {
            return;
        }
        let Some((work, _)) = self.members(group).find(|(_, row)| row.is_admitted()) else {
            return;
        };
        let Some(since) = self.admitters(group.job).map(|(_, since)| since).min() else { return };
        // A round holds nothing in a group in which it has just met a lock.
        let locks = self.members(group).map(|(work, _)| self.unlocked_at(work));
        let since = locks.fold(since.max(changed_at), Duration::max);
        let since = since.max(now().saturating_sub(LEASE + LEASE / 6));
        let limit = self.loosest_limit_since(group.job, since);
        let is_excess = self.is_paused(group)
            || self.slots_taken(group) > limit.slots()
            || (limit == GroupLimit::InOrder && self.member_ahead_of(work, group).is_some());
        if is_excess && self.is_overdue_for_round(since) {
            let message = format_args!("{work:?} of {group:?} is still admitted under {limit:?}");
            Check::ExcessIsHeld.fail(message);
        }
    }

    fn check_due_waiters_are_admitted(&self, group: Group) {
        let seen = &self.groups.seen[&group];
        if !seen.cancelled_runs.is_empty() || self.members(group).any(|(_, row)| !row.has_failed) {
            return;
        }
        for (work, entry) in &seen.waiters {
            let Some(since) = self.admitters(&work.job).map(|(_, since)| since).min() else {
                continue;
            };
            // If the group's own job passes no word on, the waiter's timer takes a lease to fire.
            let since = (self.held_and_due_since(work, entry.written_at))
                .max(since)
                .max(seen.changed_at + LEASE);
            if self.is_overdue_for_round(since) {
                let message = format_args!("{work:?} has waited for the empty {group:?}");
                Check::AdmittedInTime.fail(message);
            }
        }
    }

    /// For each replica that runs the job, its limit and since when it could have made a round.
    fn admitters(&self, job: &str) -> impl Iterator<Item = (GroupLimit, Duration)> {
        let open = self.processes.iter().enumerate().filter(|(_, process)| process.is_open());
        open.filter_map(move |(id, process)| {
            let (spec, _) = process.jobs.get(job).filter(|(spec, _)| !spec.recurs())?;
            let since = self.could_claim_since(id, job)?.max(self.lock_obstructed_until(job));
            Some((spec.group_limit(), since))
        })
    }

    fn member_due_since(&self, work: &WorkId, group: Group) -> Duration {
        self.held_and_due_since(work, self.groups.seen[&group].members[work].written_at)
    }

    /// It is now or later if the row is not held, not due or locked.
    fn held_and_due_since(&self, work: &WorkId, written_at: Duration) -> Duration {
        let row = &self.one_shots[work];
        if !row.is_held || row.has_failed {
            return now();
        }
        true_time_of(row.ready_at).max(written_at).max(self.unlocked_at(work))
    }

    fn runs_of(&self, group: Group) -> impl Iterator<Item = &Attempt> {
        let leased = self.members(group).filter_map(|(work, _)| self.leased.get(work));
        leased.chain(&self.groups.seen[&group].cancelled_runs).map(|&id| &self.attempts[id])
    }

    /// A claim leaves no wake, so only its own process knows that it has made room in a turn. If that
    /// process makes no round, the group waits for the end of one of its leases.
    fn may_have_lost_its_round(&self, attempt: &Attempt) -> bool {
        let holder = &self.processes[attempt.holder];
        let has_kept_job =
            holder.jobs.get(&attempt.work.job).is_some_and(|(_, added)| *added < attempt.began());
        !holder.is_open()
            || !has_kept_job
            || self.was_disturbed_since(attempt.holder, attempt.began())
    }

    fn is_overdue_for_round(&self, since: Duration) -> bool {
        self.is_past_allowance(since + TIME_FOR_ROUNDS)
    }

    /// Whether a held one-shot waits for a member that cannot be expected to end.
    pub fn is_held_for_good(&self, row: &OneShotRow) -> bool {
        match row.role {
            Some(Role::Member(group)) => row.is_held && self.is_misdated(group),
            Some(Role::Waiter(group)) => {
                let is_stuck = self.is_misdated(group)
                    || self.is_left_stranded(group.job)
                    || self.may_be_blocked(group.job);
                row.is_held && is_stuck && self.members(group).any(|(_, it)| !it.has_failed)
            }
            None => false,
        }
    }

    /// Whether the job should be left with no wake and no timer for the group, once it has drained.
    pub fn should_be_forgotten(&self, job: &str, group: Group) -> bool {
        let waiters = self.groups.seen.get(&group).into_iter().flat_map(|it| it.waiters.keys());
        let mut rows =
            self.members(group).map(|(_, row)| row).chain(waiters.map(|it| &self.one_shots[it]));
        self.admitters(job).next().is_some() && rows.all(|row| row.has_failed)
    }

    /// Whether a member has a time that it was given while the date was wrong.
    fn is_misdated(&self, group: Group) -> bool {
        self.has_had_wrong_date && self.members(group).any(|(_, row)| self.is_row_far(row))
    }
}
