//! Times and durations for people.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use jiff::tz::TimeZone;

/// `850ms`, `4.2s`, `3m 10s`, `7h 12m`, `3d 4h`
pub fn duration(duration: Duration) -> String {
    match duration.as_millis() {
        0 => "<1ms".into(),
        millis @ ..1000 => format!("{millis}ms"),
        millis @ ..10_000 => format!("{}.{}s", millis / 1000, millis % 1000 / 100),
        _ => whole_seconds(duration.as_secs()),
    }
}

/// The two largest units.
fn whole_seconds(seconds: u64) -> String {
    let ((large, large_unit), (small, small_unit)) = match seconds {
        ..60 => return format!("{seconds}s"),
        60..3600 => ((seconds / 60, 'm'), (seconds % 60, 's')),
        3600..86_400 => ((seconds / 3600, 'h'), (seconds % 3600 / 60, 'm')),
        _ => ((seconds / 86_400, 'd'), (seconds % 86_400 / 3600, 'h')),
    };
    match small {
        0 => format!("{large}{large_unit}"),
        _ => format!("{large}{large_unit} {small}{small_unit}"),
    }
}

/// How long ago `time` was.
pub fn elapsed(time: SystemTime) -> String {
    whole_seconds(time.elapsed().unwrap_or_default().as_secs())
}

/// `in 5m`, `now`, `2h 10m ago`
pub fn relative(time: SystemTime) -> String {
    let rounded = |gap: Duration| gap.as_secs_f64().round() as u64;
    match time.elapsed().map(rounded).map_err(|ahead| rounded(ahead.duration())) {
        Ok(0) | Err(0) => "now".into(),
        Ok(seconds) => format!("{} ago", whole_seconds(seconds)),
        Err(seconds) => format!("in {}", whole_seconds(seconds)),
    }
}

/// `in 5m (2027-03-01 09:00:00 UTC)`
pub fn relative_and_exact(time: SystemTime) -> String {
    format!("{} ({})", relative(time), formatted(time, TimeZone::UTC, "%F %T UTC"))
}

/// By a `strftime` pattern.
pub fn formatted(time: SystemTime, zone: TimeZone, pattern: &str) -> String {
    match Timestamp::try_from(time) {
        Ok(time) => time.to_zoned_datetime(zone).strftime(pattern).to_string(),
        Err(_) => "beyond the calendar".into(),
    }
}
