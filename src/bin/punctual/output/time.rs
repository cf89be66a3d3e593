//! Times and durations for people.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::time_format::{EXACT_UTC, TimeFormat};

const FORMAT: TimeFormat = TimeFormat {
    uses_years: false,
    tenths_below: Duration::from_secs(10),
    shows_zero_tenths: true,
    rounds_to_nearest: true,
};

/// `850ms`, `4.2s`, `3m 10s`, `7h 12m`, `3d 4h`
pub fn duration(duration: Duration) -> String {
    FORMAT.precise(duration)
}

/// `45s`, `2h 10m`
pub fn rough(duration: Duration) -> String {
    FORMAT.rough(duration)
}

/// How long ago `time` was.
pub fn elapsed(time: SystemTime) -> String {
    FORMAT.rough(time.elapsed().unwrap_or_default())
}

/// `in 5m`, `now`, `2h 10m ago`
pub fn relative(time: SystemTime) -> String {
    FORMAT.relative(time, SystemTime::now())
}

/// `in 5m (2027-03-01 09:00:00 UTC)`
pub fn relative_and_exact(time: SystemTime) -> String {
    format!("{} ({})", relative(time), exact(time))
}

/// `2027-03-01 09:00:00 UTC`
pub fn exact(time: SystemTime) -> String {
    formatted(time, TimeZone::UTC, EXACT_UTC)
}

/// By a `strftime` pattern.
pub fn formatted(time: SystemTime, zone: TimeZone, pattern: &str) -> String {
    match Timestamp::try_from(time) {
        Ok(time) => time.to_zoned_datetime(zone).strftime(pattern).to_string(),
        Err(_) => "beyond the calendar".into(),
    }
}
