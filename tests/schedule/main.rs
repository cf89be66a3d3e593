//! Schedules: their text, and when they make a task run.

#[cfg(feature = "cron")]
mod dates;
mod describe;
#[cfg(feature = "cron")]
mod forms;
#[cfg(feature = "cron")]
mod properties;
mod runs;
#[cfg(feature = "serde")]
mod serde;
mod text;

use punctual::{ErrorKind, Schedule};

#[track_caller]
fn schedule(text: &str) -> Schedule {
    text.parse().unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn assert_refused(cases: &[(&str, &str)]) {
    for (text, cause) in cases {
        let error = text.parse::<Schedule>().expect_err(text);
        assert_eq!(error.kind(), ErrorKind::InvalidSchedule);
        assert!(error.to_string().contains(cause), "no {cause:?} in: {error}");
    }
}

#[cfg(feature = "cron")]
fn time(text: &str) -> std::time::SystemTime {
    text.parse::<jiff::Timestamp>().unwrap().try_into().unwrap()
}
