//! Groups that all have a backlog get about the same number of claims.
//!
//! Priorities, slow runs and faults all make turns uneven for good reason. So this looks only at the
//! contestants, whose members are alike and are enqueued together once everything else has drained.

use crate::jobs::simulation::checks::ledger::Ledger;
use crate::jobs::simulation::checks::named::Check;
use crate::jobs::simulation::groups::{CONTESTANTS, Group};
use crate::jobs::store::groups::AdmissionRequest;

/// Turns are even only on average. Each replica has a window of its own, which a round shares among
/// the groups that are woken or queued just then. And under a limit a slow run costs its group turns.
const LARGEST_RATIO: usize = 3;
const LARGEST_LEAD: usize = 20;

impl Ledger {
    /// After a failure a round may read too few wakes to see every contestant. Those that it does see
    /// then share its whole window.
    pub fn note_round_size(&mut self, request: &AdmissionRequest) {
        if request.most < CONTESTANTS.len() {
            self.groups.head_start = self.groups.head_start.max(request.window);
        }
    }

    pub(super) fn check_turns_are_even(&self, group: Group) {
        if !CONTESTANTS.contains(&group.number) {
            return;
        }
        let claims = self.groups.seen[&group].claims;
        for rival in CONTESTANTS.map(|number| Group { number, ..group }) {
            let fewer = self.groups.seen[&rival].claims;
            if claims > LARGEST_RATIO * fewer + LARGEST_LEAD + self.groups.head_start
                && self.members(rival).any(|(_, row)| row.lease.is_none() && !row.has_failed)
            {
                let message = format_args!("{group:?} has had {claims} claims, {rival:?} {fewer}");
                Check::TurnsAreEven.fail(message);
            }
        }
    }
}
