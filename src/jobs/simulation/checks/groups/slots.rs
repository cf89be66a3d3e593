//! The limit for each group, which holds once every live replica declares it.
//!
//! A claim takes only what has been admitted. So if no admission passes the limit, no claim does.

use std::time::Duration;

use crate::jobs::model::group::GroupLimit;
use crate::jobs::simulation::checks::ledger::Ledger;
use crate::jobs::simulation::checks::named::Check;
use crate::jobs::simulation::checks::processes::Process;
use crate::jobs::simulation::faults::LONGEST_FAULT;
use crate::jobs::simulation::groups::Group;
use crate::jobs::simulation::workload::LEASE;

impl Ledger {
    /// One of the group's members has just been admitted, under `limit` at the loosest.
    pub(super) fn check_slots(&self, group: Group, limit: GroupLimit) {
        if limit != GroupLimit::Unlimited && self.slots_taken(group) > limit.slots() {
            let taken = Vec::from_iter(self.members(group).filter(|(_, row)| row.takes_slot()));
            let cancelled = self.groups.seen[&group].cancelled_runs.len();
            let message =
                format_args!("{group:?} is over {limit:?}: {cancelled} cancelled and {taken:?}");
            Check::GroupLimitHolds.fail(message);
        }
    }

    pub(super) fn slots_taken(&self, group: Group) -> usize {
        let members = self.members(group).filter(|(_, row)| row.takes_slot());
        members.count() + self.groups.seen[&group].cancelled_runs.len()
    }

    /// The loosest limit of any replica that the store may have taken to be live since then.
    pub(super) fn loosest_limit_since(&self, job: &str, since: Duration) -> GroupLimit {
        let live = self.processes.iter().filter(|process| self.may_seem_live_at(process, since));
        let limits = live.filter_map(|process| Some(self.groups.limits.of(job, process.release?)));
        limits.max().unwrap_or_default()
    }

    fn may_seem_live_at(&self, process: &Process, at: Duration) -> bool {
        let Some(exited_at) = process.exited_at else { return true };
        // Its last heartbeat may have been on its way, and each step back makes that last longer.
        let last_heartbeat = process.faulted_until.unwrap_or_default().max(exited_at);
        let steps = LONGEST_FAULT * self.clock_steps as u32;
        self.has_had_wrong_date || at <= last_heartbeat + LEASE + LEASE / 10 + steps
    }
}
