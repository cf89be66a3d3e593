//! What a body tells others about its work.

use std::sync::atomic::Ordering;

use super::Run;
use crate::error::Error;
use crate::jobs::model::limits::{check_state, invalid};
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

    /// Sets the run's result, in up to 64 KiB. It is committed with the success, and kept if the job
    /// has [`keep_successes`](crate::Job::keep_successes). [`Jobs::wait`](crate::Jobs::wait) gives it.
    ///
    /// # Errors
    ///
    /// `InvalidInput` past 64 KiB, or once the body has ended.
    pub fn set_output(&self, output: impl Into<Vec<u8>>) -> Result<(), Error> {
        let output = output.into();
        check_state("the output", &output)?;
        match &mut *self.0.in_progress.lock() {
            Some(in_progress) => in_progress.results.output = Some(output.into()),
            None => return Err(invalid("the run has ended, so it takes no output")),
        }
        Ok(())
    }

    pub(crate) fn latest_progress(&self) -> Option<Progress> {
        Some(self.0.in_progress.lock().as_ref()?.progress.as_ref()?.progress())
    }
}
