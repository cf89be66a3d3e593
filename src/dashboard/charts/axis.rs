//! Positions and labels along an axis.

use std::fmt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::dashboard::view::time::{When, age, in_utc};

const DAY: u64 = 86_400;
/// Steps that fall on round times, in seconds.
pub(crate) const ROUND_SECONDS: [u64; 18] =
    [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, DAY];

/// A fraction of a chart's width or height. It prints as a percentage.
#[derive(Clone, Copy)]
pub(crate) struct Fraction(pub f64);

impl fmt::Display for Fraction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2}%", self.0 * 100.0)
    }
}

pub(crate) struct Tick {
    pub at: Fraction,
    pub label: String,
    /// On an axis of time, in RFC 3339, for a browser to show in its own zone.
    pub time: Option<String>,
}

#[derive(Clone, Copy)]
pub(crate) struct TimeAxis {
    pub start: SystemTime,
    pub span: Duration,
}

impl TimeAxis {
    pub fn position(self, time: SystemTime) -> Fraction {
        Fraction(age(self.start, time).div_duration_f64(self.span).min(1.0))
    }

    /// At most `most` round times in UTC, none so near an end that its label would stick out.
    pub fn ticks(self, most: u64) -> Vec<Tick> {
        let least = self.span.as_secs().div_ceil(most);
        let round = ROUND_SECONDS.into_iter().find(|&step| step >= least);
        let step = round.unwrap_or(least.next_multiple_of(DAY));
        let first = (age(UNIX_EPOCH, self.start).as_secs() + 1).next_multiple_of(step);
        let tick = |seconds: u64| {
            let time = UNIX_EPOCH.checked_add(Duration::from_secs(seconds))?;
            let format = match step {
                ..60 => "%T",
                _ if seconds.is_multiple_of(DAY) => "%-d %b",
                _ => "%R",
            };
            let label = in_utc(time).strftime(format).to_string();
            Some(Tick { at: self.position(time), label, time: Some(When::new(time, time).machine) })
        };
        let ticks = (0..most).filter_map(|index| tick(first + index * step));
        ticks.filter(|tick| (0.06..0.97).contains(&tick.at.0)).collect()
    }
}
