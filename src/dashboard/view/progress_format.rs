//! Writes a run's progress for people to read.
//!
//! The command line compiles this file too, so it must use nothing else from the library.

use std::time::{Duration, SystemTime};

/// What a run has reported. The numbers are the application's, and need not make sense.
pub(crate) struct Progress {
    pub done: u64,
    pub total: u64,
    pub expected_end: Option<SystemTime>,
}

impl Progress {
    /// Rounded down, so that 100 means that all is done. `None` if the total is zero.
    pub fn percent(&self) -> Option<u8> {
        let hundredfold = u128::from(self.done.min(self.total)) * 100;
        hundredfold.checked_div(self.total.into()).map(|percent| percent as u8)
    }

    /// "40% (400 of 1,000)", or "400 done" if the total is zero.
    pub fn amount(&self, number: fn(u64) -> String) -> String {
        let (done, total) = (number(self.done), number(self.total));
        match self.percent() {
            Some(percent) => format!("{percent}% ({done} of {total})"),
            None => format!("{done} done"),
        }
    }

    /// "about 3m left". `None` if there is no estimate, or no step is left to estimate.
    pub fn time_left(&self, now: SystemTime, rough: fn(Duration) -> String) -> Option<String> {
        if self.done >= self.total {
            return None;
        }
        let second = Duration::from_secs(1);
        Some(match self.expected_end?.duration_since(now) {
            Ok(left) => format!("about {} left", rough(left.max(second))),
            Err(late) => format!("expected to end {} ago", rough(late.duration().max(second))),
        })
    }
}
