//! How much of its work a run says that it has done, and when it should end.

use std::time::Duration;

use crate::time::{Moment, duration_of, later};

/// A century. A longer estimate could be out of the range of a date.
const NEVER: Duration = Duration::from_secs(100 * 365 * 86_400);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Progress {
    pub done: u64,
    pub total: u64,
    /// The wall time at which it would end at its rate so far.
    pub expected_end: Option<Moment>,
}

/// The first and the latest of a run's reports, each with its wall time. The rate counts from the
/// first, since a run that resumes from a checkpoint starts with much already done.
#[derive(Clone, Copy)]
pub(crate) struct ProgressReports {
    first: (u64, Moment),
    latest: (u64, Moment),
    total: u64,
}

impl ProgressReports {
    pub fn new(done: u64, total: u64, now: Moment) -> Self {
        Self { first: (done, now), latest: (done, now), total }
    }

    pub fn add(&mut self, done: u64, total: u64, now: Moment) {
        // A count that goes back is of another phase of the work, which has its own rate.
        let first = if done < self.latest.0 { (done, now) } else { self.first };
        *self = Self { first, latest: (done, now), total };
    }

    pub fn progress(self) -> Progress {
        let Self { first: (done_before, began), latest: (done, at), total } = self;
        let mut expected_end = None;
        if done > done_before && at > began {
            let time_left = Moment::from(total.saturating_sub(done)).saturating_mul(at - began);
            expected_end = Some(later(
                at,
                duration_of(time_left / Moment::from(done - done_before)).min(NEVER),
            ));
        }
        Progress { done, total, expected_end }
    }
}
