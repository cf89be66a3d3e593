//! Under `in_order`, a group's members are admitted in the order of their enqueues.

use super::account::{CommitNumber, RowChange};
use crate::jobs::model::group::GroupLimit;
use crate::jobs::model::work::WorkId;
use crate::jobs::simulation::checks::attempts::AttemptId;
use crate::jobs::simulation::checks::ledger::Ledger;
use crate::jobs::simulation::checks::named::Check;
use crate::jobs::simulation::groups::{Group, Role};
use crate::jobs::simulation::workload::Serial;

/// The enqueue from which a one-shot has its place.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub commit: CommitNumber,
    /// A follow-up with a key has none, since it may take the place of another run's in its commit.
    batch: Option<Batch>,
    serial: Serial,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Batch {
    OfApplication,
    FollowUpsOf(AttemptId),
}

impl Place {
    /// Of two batches in one commit, neither comes first.
    fn is_before(self, other: Self) -> bool {
        if self.commit != other.commit {
            return self.commit < other.commit;
        }
        self.batch.is_some() && self.batch == other.batch && self.serial < other.serial
    }
}

impl RowChange<'_> {
    /// A replacement keeps its place in its group, unless it was running.
    pub(super) fn keeps_place(&self) -> bool {
        let [before, after] = [self.before, self.after].map(|row| row.and_then(|it| it.role));
        let stays_member = before == after && matches!(after, Some(Role::Member(_)));
        !self.is_enqueue() || (stays_member && !self.was_running)
    }
}

impl Ledger {
    pub(super) fn place_of_enqueue(&self, serial: Serial) -> Place {
        let asked = &self.enqueues[&serial];
        let batch = match (asked.asked_by, &asked.enqueue.key) {
            (None, _) => Some(Batch::OfApplication),
            (Some(id), None) => Some(Batch::FollowUpsOf(id)),
            (Some(_), Some(_)) => None,
        };
        Place { commit: self.groups.commit, batch, serial }
    }

    /// The member has just been admitted, under `limit` at the loosest.
    pub(super) fn check_order(&self, work: &WorkId, group: Group, limit: GroupLimit) {
        if limit == GroupLimit::InOrder
            && let Some(ahead) = self.member_ahead_of(work, group)
        {
            let row = &self.one_shots[ahead];
            let message = format_args!("{work:?} was admitted before {ahead:?}: {row:?}");
            Check::GroupKeepsOrder.fail(message);
        }
    }

    /// A member that this one must wait for in order: an earlier one, or any dead letter.
    pub(super) fn member_ahead_of(&self, work: &WorkId, group: Group) -> Option<&WorkId> {
        let members = &self.groups.seen[&group].members;
        let place = members[work].place;
        let is_ahead = |other: &&WorkId| {
            members[*other].place.is_before(place) || self.one_shots[*other].has_failed
        };
        members.keys().find(is_ahead)
    }

    /// The members that may be the first. There is more than one only if they committed together.
    pub(super) fn first_members(&self, group: Group) -> Vec<&WorkId> {
        let members = &self.groups.seen[&group].members;
        let earliest = members.values().map(|entry| entry.place.commit).min();
        let early = members.iter().filter(|(_, entry)| Some(entry.place.commit) == earliest);
        let early = early.map(|(work, _)| work);
        early.filter(|work| self.member_ahead_of(work, group).is_none()).collect()
    }

    /// The dead letters that other members must wait for, since every open replica runs them in order.
    pub fn dead_letters_in_the_way(&self) -> Vec<WorkId> {
        let mut dead_letters = Vec::new();
        for &group in self.groups.seen.keys() {
            let has_work = self.members(group).any(|(_, row)| !row.has_failed);
            let open = self.processes.iter().filter(|process| process.is_open());
            let mut limits =
                open.filter_map(|it| Some(self.groups.limits.of(group.job, it.release?)));
            if has_work && limits.all(|limit| limit == GroupLimit::InOrder) {
                let failed = self.members(group).filter(|(_, row)| row.has_failed);
                dead_letters.extend(failed.map(|(work, _)| work.clone()));
            }
        }
        dead_letters
    }
}
