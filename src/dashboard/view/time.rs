//! Times and durations, as people read them.

use std::time::{Duration, SystemTime};

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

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
        let relative = match time.duration_since(now) {
            Ok(ahead) if ahead.as_secs() > 0 => format!("in {}", rough(ahead)),
            Err(behind) if behind.duration().as_secs() > 0 => {
                format!("{} ago", rough(behind.duration()))
            }
            _ => "now".to_owned(),
        };
        let utc = in_utc(time);
        Self {
            relative,
            exact: utc.strftime("%F %T UTC").to_string(),
            machine: utc.strftime("%FT%TZ").to_string(),
        }
    }

    /// For a next run, which may be overdue: "3m late".
    pub fn next_run(time: Option<SystemTime>, now: SystemTime) -> Option<Self> {
        let (when, late) = (Self::new(time?, now), age(time?, now));
        Some(match late.as_secs() {
            0 => when,
            _ => Self { relative: format!("{} late", rough(late)), ..when },
        })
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

/// A wait or an age, with a second unit only while that matters: "45s", "2h 10m", "12d".
pub(crate) fn rough(duration: Duration) -> String {
    const UNITS: [(u64, &str); 5] =
        [(365 * 86_400, "y"), (86_400, "d"), (3600, "h"), (60, "m"), (1, "s")];
    let seconds = duration.as_secs();
    let Some(&[(large, large_unit), (small, small_unit)]) =
        UNITS.windows(2).find(|pair| seconds >= pair[0].0)
    else {
        return format!("{seconds}s");
    };
    match (seconds / large, seconds % large / small) {
        (whole @ ..10, rest @ 1..) => format!("{whole}{large_unit} {rest}{small_unit}"),
        (whole, _) => format!("{whole}{large_unit}"),
    }
}

/// How long a run took: "12ms", "1.5s", "3m 20s".
pub(crate) fn precise(duration: Duration) -> String {
    match duration.as_millis() {
        0 => "<1ms".to_owned(),
        millis @ ..1000 => format!("{millis}ms"),
        millis @ ..60_000 => format!("{}s", (millis / 100) as f64 / 10.0),
        _ => rough(duration),
    }
}

/// Zero if `time` is ahead of this machine's clock.
pub(crate) fn age(time: SystemTime, now: SystemTime) -> Duration {
    now.duration_since(time).unwrap_or_default()
}
