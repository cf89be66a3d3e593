//! A success is kept if its job says so, for as long as that says, and keeps `if_absent` out.

use super::ledger::Ledger;
use crate::jobs::model::work::WorkId;
use crate::jobs::simulation::clock::store_now;
use crate::jobs::simulation::commit::{Author, OneShotRow};
use crate::jobs::simulation::workload::{LEASE, keeps_successes};
use crate::time::{Moment, later};

impl Ledger {
    /// The commit has changed a one-shot's row. It is now kept `until` that time, if it is kept.
    pub(super) fn follow_kept(
        &mut self,
        by: Author,
        work: &WorkId,
        [before, after]: [Option<OneShotRow>; 2],
        until: Option<Moment>,
    ) {
        let was_kept = self.is_kept(work);
        match until {
            Some(until) => _ = self.kept.insert(work.clone(), until),
            None => _ = self.kept.remove(work),
        }
        if after.is_some() {
            return;
        }
        if before.is_none() {
            let is_dropped = was_kept && until.is_none();
            return assert!(!is_dropped || by.is_application(), "{by:?} pruned {work:?} early");
        }
        let release = self.processes[by.process].release.filter(|_| !by.is_application());
        let must_keep = release.is_some_and(|release| keeps_successes(&work.job, release));
        assert_eq!(
            until,
            must_keep.then(|| later(store_now(), LEASE)),
            "how long {work:?} is kept"
        );
    }

    pub(super) fn is_kept(&self, work: &WorkId) -> bool {
        self.kept.get(work).is_some_and(|&until| until > store_now())
    }
}
