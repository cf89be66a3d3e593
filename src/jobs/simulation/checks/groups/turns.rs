//! Groups that all have a backlog get about the same number of claims.
//!
//! Priorities, slow runs and faults all make turns uneven for good reason. So this looks only at the
//! contestants, whose members are alike and are enqueued together once everything else has drained.

use crate::jobs::simulation::checks::ledger::Ledger;
use crate::jobs::simulation::checks::named::Check;
use crate::jobs::simulation::groups::{CONTESTANTS, Group};

/// Turns are even only on average. Each replica has a window of its own, which a round shares among
/// the groups that are woken or queued just then. And under a limit a slow run costs its group turns.
const LARGEST_RATIO: usize = 3;
const LARGEST_LEAD: usize = 20;

impl Ledger {
    pub(super) fn check_turns_are_even(&self, group: Group) {
        if !CONTESTANTS.contains(&group.number) {
            return;
        }
        let claims = self.groups.seen[&group].claims;
        for rival in CONTESTANTS.map(|number| Group { number, ..group }) {
            let fewer = self.groups.seen[&rival].claims;
            if claims > LARGEST_RATIO * fewer + LARGEST_LEAD
                && self.members(rival).any(|(_, row)| row.lease.is_none() && !row.has_failed)
            {
                let message = format_args!("{group:?} has had {claims} claims, {rival:?} {fewer}");
                Check::TurnsAreEven.fail(message);
            }
        }
    }
}
