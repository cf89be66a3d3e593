//! For the simulation: the core's counters are what counting its claims gives.

use std::time::Duration;

use super::state::{Core, Held, Stage};

impl Core {
    pub fn check_counters(&self) {
        let load: Duration = self.held.values().map(|held| held.cost).sum();
        assert_eq!(self.starting.load, load, "the load");
        for (name, job) in &self.jobs {
            let count = |counts: fn(&Held) -> bool| {
                self.held.values().filter(|held| held.spec.name == *name && counts(held)).count()
            };
            let counted = [
                count(|_| true),
                count(|held| held.stage == Stage::Ready),
                count(|held| matches!(held.stage, Stage::Running(_))),
                count(|held| {
                    !held.spec.recurs()
                        && matches!(held.stage, Stage::Running(run) if run.is_abandoned)
                }),
                count(|held| held.stage == Stage::Ended),
                count(|held| held.has_lapsed),
                count(|held| held.is_releasing),
            ];
            let kept = [
                job.held,
                job.ready.len(),
                job.running.len(),
                job.abandoned,
                job.unwritten,
                job.lapsed,
                job.releasing,
            ];
            assert_eq!(kept, counted, "the counters of {name}");
            assert!(job.requested == 0 || self.claiming.sent.is_some(), "{name} awaits no claim");
        }
        let is_leaked = |held: &Held| held.stage == Stage::Ended && !held.is_writing;
        assert!(!self.held.values().any(is_leaked), "a claim is held with nothing left to write");
    }
}
