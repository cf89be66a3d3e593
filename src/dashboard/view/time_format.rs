//! Writes times and durations for people to read.
//!
//! The command line compiles this file too, so it must use nothing else from the library.

use std::time::{Duration, SystemTime};

/// The `strftime` pattern of an exact time in UTC: "2027-03-01 09:00:00 UTC".
pub(crate) const EXACT_UTC: &str = "%F %T UTC";

/// Each unit's length in seconds and its symbol, from the largest down.
const UNITS: [(u64, &str); 5] =
    [(365 * 86_400, "y"), (86_400, "d"), (3600, "h"), (60, "m"), (1, "s")];

/// How much detail to show.
pub(crate) struct TimeFormat {
    /// Whether 400 days are written as "1y 35d" or as "400d".
    pub uses_years: bool,
    /// A measured duration shows tenths of a second only while it is shorter than this.
    pub tenths_below: Duration,
    /// Whether four seconds are written as "4.0s" or as "4s".
    pub shows_zero_tenths: bool,
    /// Whether a relative time is rounded to the nearest second. Otherwise it is rounded down.
    pub rounds_to_nearest: bool,
}

impl TimeFormat {
    /// A wait or an age, in whole seconds and at most two units: "45s", "2h 10m", "3d".
    pub fn rough(&self, duration: Duration) -> String {
        let seconds = duration.as_secs();
        let units = if self.uses_years { &UNITS[..] } else { &UNITS[1..] };
        let Some(&[(large, large_unit), (small, small_unit)]) =
            units.windows(2).find(|pair| seconds >= pair[0].0)
        else {
            return format!("{seconds}s");
        };
        let (whole, rest) = (seconds / large, seconds % large / small);
        if rest > 0 {
            format!("{whole}{large_unit} {rest}{small_unit}")
        } else {
            format!("{whole}{large_unit}")
        }
    }

    /// A measured duration, such as that of a run: "12ms", "1.5s", "3m 20s".
    pub fn precise(&self, duration: Duration) -> String {
        let (seconds, millis) = (duration.as_secs(), duration.subsec_millis());
        let tenths = millis / 100;
        if seconds == 0 && millis == 0 {
            "<1ms".to_owned()
        } else if seconds == 0 {
            format!("{millis}ms")
        } else if duration < self.tenths_below && (tenths > 0 || self.shows_zero_tenths) {
            format!("{seconds}.{tenths}s")
        } else {
            self.rough(duration)
        }
    }

    /// How far `time` is from `now`: "in 5m", "now", "2h 10m ago".
    pub fn relative(&self, time: SystemTime, now: SystemTime) -> String {
        let mut distance = time.duration_since(now).unwrap_or_else(|behind| behind.duration());
        if self.rounds_to_nearest {
            distance = distance.saturating_add(Duration::from_millis(500));
        }
        if distance.as_secs() == 0 {
            "now".to_owned()
        } else if time > now {
            format!("in {}", self.rough(distance))
        } else {
            format!("{} ago", self.rough(distance))
        }
    }
}
