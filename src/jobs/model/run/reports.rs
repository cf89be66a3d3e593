//! What a body tells others about its work.

use std::sync::atomic::Ordering;

use super::Run;
use crate::jobs::model::progress::{Progress, ProgressReports};
use crate::time::moment_of;

impl Run {
    /// Says that `done` of `total` steps are done, in any unit. It never blocks, so call it as often
    /// as you like. It shows in [`Jobs::running`](crate::Jobs::running) within a poll interval.
    pub fn progress(&self, done: u64, total: u64) {
        let now = moment_of(self.now());
        if let Some(in_progress) = &mut *self.0.in_progress.lock() {
            let first = || Box::new(ProgressReports::new(done, total, now));
            in_progress.progress.get_or_insert_with(first).add(done, total, now);
        }
        self.0.context.progress_version.fetch_add(1, Ordering::Release);
    }

    pub(crate) fn latest_progress(&self) -> Option<Progress> {
        Some(self.0.in_progress.lock().as_ref()?.progress.as_ref()?.progress())
    }
}
