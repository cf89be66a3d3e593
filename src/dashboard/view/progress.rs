//! The progress bar of a run.

use std::time::SystemTime;

use super::format::number;
use super::progress_format::Progress;
use super::time::rough;
use crate::jobs::ActiveRun;

pub(crate) struct ProgressBar {
    /// `None` if the run gave no total, so that there are only words.
    pub percent: Option<u8>,
    pub amount: String,
    pub time_left: Option<String>,
}

impl ProgressBar {
    /// `None` if the run has reported nothing.
    pub fn of(run: &ActiveRun, now: SystemTime) -> Option<Self> {
        let (done, total) = run.progress?;
        let progress = Progress { done, total, expected_end: run.expected_end };
        Some(Self {
            percent: progress.percent(),
            amount: progress.amount(number),
            time_left: progress.time_left(now, rough),
        })
    }
}
