//! Once the pause of a group has committed, nothing of that group is admitted or claimed.

use crate::jobs::model::work::WorkId;
use crate::jobs::simulation::checks::ledger::Ledger;
use crate::jobs::simulation::checks::named::Check;
use crate::jobs::simulation::groups::{Group, Role};

impl Ledger {
    pub(super) fn is_paused(&self, group: Group) -> bool {
        self.groups.seen.get(&group).is_some_and(|seen| seen.paused_at.is_some())
    }

    pub fn paused_groups(&self) -> Vec<Group> {
        self.groups.seen.keys().copied().filter(|&group| self.is_paused(group)).collect()
    }

    pub(super) fn check_admission_heeds_pause(&self, work: &WorkId, group: Group) {
        if self.is_paused(group) {
            Check::PausedGroupWaits.fail(format_args!("{work:?} of {group:?} was admitted"));
        }
    }

    pub(super) fn check_claim_heeds_pause(&self, work: &WorkId, role: Role) {
        let Role::Member(group) = role else { return };
        // A pause passes over a row that is locked, and a claim may get to it before a round does.
        if self.groups.seen[&group].paused_at.is_some_and(|at| self.unlocked_at(work) <= at) {
            Check::PausedGroupWaits.fail(format_args!("{work:?} of {group:?} was claimed"));
        }
    }
}
