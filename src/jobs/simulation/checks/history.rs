//! The store's history, counters and one-shots agree with the ledger's.

use super::ledger::Ledger;
use crate::jobs::model::claim::Report;
use crate::jobs::model::history::Record;
use crate::jobs::model::one_shot::OneShotState;
use crate::jobs::model::query::{Filter, KeyRange};
use crate::jobs::model::work::WorkId;
use crate::jobs::store::admin::Admin;
use crate::jobs::store::memory::store::MemoryStore;

impl Ledger {
    /// A timeout is reported when it passes and again when the run ends, and counts once.
    pub(super) fn count(&mut self, work: &WorkId, report: Option<&Report>) {
        if let (Some(report), Some(&index)) = (report, self.leased.get(work)) {
            let counted = &mut self.attempts[index].counted;
            counted[usize::from(report.error.is_some())] = true;
        }
    }

    /// Gives the history.
    pub fn check_at_end(&self, store: &MemoryStore) -> Vec<Record> {
        self.check_grids();
        for &index in self.leased.values() {
            let lease = &self.attempts[index];
            let is_excused = self.replicas[lease.holder].was_killed
                || self.was_disturbed_since(lease.holder, lease.claimed);
            assert!(is_excused, "a lease outlasted its replica's shutdown: {lease:?}");
        }

        let mut history = store.history(None, &Filter::default(), None, usize::MAX).unwrap();
        history.sort_by_key(|&(_, serial)| serial);
        let history: Vec<_> = history.into_iter().map(|(record, _)| record).collect();
        let identity = |it: &Record| (it.work.clone(), it.due_at, it.started_at, it.outcome);
        let is_same = history.iter().map(identity).eq(self.records.iter().map(identity));
        assert!(is_same, "the history is not what was written");

        for job in store.jobs(&KeyRange::default(), usize::MAX).unwrap().1 {
            let attempts = || self.attempts.iter().filter(|it| *it.work.job == job.name);
            let expected =
                [0, 1].map(|kind| attempts().filter(|it| it.counted[kind]).count() as u64);
            let counters = [job.counters.successes, job.counters.failures];
            assert_eq!(counters, expected, "the successes and failures of {}", job.name);
            let (backlog, _) =
                &store.backlogs(std::slice::from_ref(&job.name), u64::MAX).unwrap()[0];
            let failed =
                self.one_shots.iter().filter(|(work, row)| row.has_failed && *work.job == job.name);
            assert_eq!(
                backlog.failed,
                failed.count() as u64,
                "the failed one-shots of {}",
                job.name
            );
        }
        for (work, row) in &self.one_shots {
            let stored = store.one_shots(std::slice::from_ref(work)).unwrap().pop();
            let stored =
                stored.map(|it| (it.payload, it.attempts, it.state == OneShotState::Failed));
            assert_eq!(
                stored,
                Some((row.payload.to_vec(), row.failures, row.has_failed)),
                "{work:?}"
            );
        }
        history
    }
}
