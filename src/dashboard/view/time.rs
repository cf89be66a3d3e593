//! Times and durations, as people read them.

use std::time::{Duration, SystemTime};

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use super::time_format::{EXACT_UTC, TimeFormat};

/// A page has the exact time in a tooltip, so its text can be short.
const FORMAT: TimeFormat = TimeFormat {
    uses_years: true,
    tenths_below: Duration::from_secs(60),
    shows_zero_tenths: false,
    rounds_to_nearest: false,
};

/// A time relative to now, with the exact time at hand.
pub(crate) struct When {
    /// "3m ago", "in 2h 10m"
    pub relative: String,
    /// "2027-03-01 09:00:00 UTC"
    pub exact: String,
    /// RFC 3339, for the browser.
    pub machine: String,
}

impl When {
    pub fn new(time: SystemTime, now: SystemTime) -> Self {
        let utc = in_utc(time);
        Self {
            relative: FORMAT.relative(time, now),
            exact: utc.strftime(EXACT_UTC).to_string(),
            machine: utc.strftime("%FT%TZ").to_string(),
        }
    }

    /// For a run to come, which may be overdue: "3m late".
    pub fn due(time: SystemTime, now: SystemTime) -> Self {
        let (when, late) = (Self::new(time, now), age(time, now));
        match late.as_secs() {
            0 => when,
            _ => Self { relative: format!("{} late", rough(late)), ..when },
        }
    }

    pub fn next_run(time: Option<SystemTime>, now: SystemTime) -> Option<Self> {
        time.map(|time| Self::due(time, now))
    }

    pub fn maybe(time: Option<SystemTime>, now: SystemTime) -> Option<Self> {
        time.map(|time| Self::new(time, now))
    }
}

/// A time outside the calendar's range becomes the nearest end of it.
pub(crate) fn in_utc(time: SystemTime) -> ZonedDateTime {
    let nearest = if time > SystemTime::UNIX_EPOCH { Timestamp::MAX } else { Timestamp::MIN };
    Timestamp::try_from(time).unwrap_or(nearest).to_zoned_datetime(TimeZone::UTC)
}

/// A wait or an age, in at most two units: "45s", "2h 10m", "12d".
pub(crate) fn rough(duration: Duration) -> String {
    FORMAT.rough(duration)
}

/// How long a run took: "12ms", "1.5s", "3m 20s".
pub(crate) fn precise(duration: Duration) -> String {
    FORMAT.precise(duration)
}

/// Zero if `time` is ahead of this machine's clock.
pub(crate) fn age(time: SystemTime, now: SystemTime) -> Duration {
    now.duration_since(time).unwrap_or_default()
}
