//! A waiter is admitted only if its group has had no work at some moment since its last enqueue.

use crate::jobs::model::work::WorkId;
use crate::jobs::simulation::checks::ledger::Ledger;
use crate::jobs::simulation::checks::named::Check;
use crate::jobs::simulation::clock::store_now;
use crate::jobs::simulation::groups::Group;

impl Ledger {
    /// It is called before each commit that changes the group as well as after it, since the lease
    /// of a cancelled run may have expired in between.
    pub(super) fn follow_work(&mut self, group: Group) {
        let (has_work, commit) = (self.surely_has_work(group), self.groups.commit);
        let seen = self.groups.seen.entry(group).or_default();
        seen.busy_since = if has_work { seen.busy_since.or(Some(commit)) } else { None };
    }

    fn surely_has_work(&self, group: Group) -> bool {
        let Some(seen) = self.groups.seen.get(&group) else { return false };
        // The checks do not see the renewals of a cancelled run, so its lease may last longer.
        let mut leases = seen.cancelled_runs.iter().map(|&id| self.attempts[id].lease);
        self.members(group).any(|(_, row)| !row.has_failed)
            || (self.clock_stepped_at.is_none() && leases.any(|it| it.until > store_now()))
    }

    /// The waiter has just been admitted.
    pub(super) fn check_waiter_has_waited(&self, work: &WorkId, group: Group) {
        let seen = &self.groups.seen[&group];
        if seen.busy_since.is_some_and(|commit| commit <= seen.waiters[work].place.commit) {
            let message = format_args!("{work:?} was admitted, and {group:?} has not ended");
            Check::WaiterWaits.fail(message);
        }
    }
}
