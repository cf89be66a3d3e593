//! When a recurring task runs. Nothing here holds a thread, a lock or a clock.

mod duration;
mod edit;
mod limits;
mod occurrences;
#[cfg(feature = "serde")]
mod serde;
mod text;

use std::sync::Arc;
use std::time::Duration;

#[cfg(feature = "cron")]
use crate::cron::{Cron, Zone};
use crate::time::Moment;
use limits::DateLimits;

pub(crate) use occurrences::Turn;

/// When a recurring task runs: at a fixed rate, with a fixed delay or on a cron expression.
///
/// Build one in code or parse it from text. `Display` prints text that parses back to an equal
/// value, and the `serde` feature reads and writes that text.
///
/// | Text | Meaning |
/// |---|---|
/// | `every 5m`, `@every 1h30m`, `every hour`, `5m` | [fixed rate](Self::fixed_rate) |
/// | `5m after each run` | [fixed delay](Self::fixed_delay) |
/// | `30 3 * * MON-FRI`, `CRON_TZ=Europe/Berlin @daily` | cron |
/// | any of these, then `; jitter 30s` | [`jitter`](Self::jitter) |
/// | any of these, then `; first after 10s` | [`first_after`](Self::first_after) |
/// | any of these, then `; missed skip`, `catch-up` or `run-once` | [`missed_runs`](Self::missed_runs) |
///
/// ```
/// use punctual::Schedule;
/// use std::time::Duration;
///
/// let schedule = Schedule::fixed_rate(Duration::from_secs(300)).jitter(Duration::from_secs(30));
/// assert_eq!(schedule, "Every 5 minutes; jitter 30s".parse()?);
/// assert_eq!(schedule.to_string(), "every 5m; jitter 30s");
/// # Ok::<(), punctual::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schedule {
    timing: Timing,
    first_after: Option<Duration>,
    jitter: Duration,
    missed_runs: MissedRuns,
    start_within: Option<Duration>,
    /// Behind a pointer, since few schedules have any and every periodic task holds a schedule.
    limits: Option<Arc<DateLimits>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Timing {
    FixedRate(Duration),
    FixedDelay(Duration),
    #[cfg(feature = "cron")]
    Cron(Cron),
}

/// What a schedule does when it falls a whole occurrence behind, after a stall, a suspend or a
/// long run.
///
/// The policy applies when a run is about to start and its successor is due as well. A run that is
/// merely late always starts, and a fixed delay never misses. Under every policy the schedule then
/// goes on at its original times.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MissedRuns {
    /// Runs every occurrence that is due, one after another.
    CatchUp,
    /// Runs once, as the latest occurrence that is due.
    #[default]
    RunOnce,
    /// Drops every occurrence that is due and waits for the next.
    Skip,
}

impl Schedule {
    /// Occurrences are one `period` apart, however long each run takes.
    ///
    /// A zero period is refused when the schedule is used.
    pub fn fixed_rate(period: Duration) -> Self {
        Self::new(Timing::FixedRate(period))
    }

    /// Each run is due `delay` after the end of the one before.
    ///
    /// A zero delay is refused when the schedule is used.
    pub fn fixed_delay(delay: Duration) -> Self {
        Self::new(Timing::FixedDelay(delay))
    }

    /// Runs at the fire times of `cron`, on the wall clock.
    ///
    /// An expression whose times are all past is refused when the schedule is used.
    #[cfg(feature = "cron")]
    pub fn cron(cron: Cron) -> Self {
        Self::new(Timing::Cron(cron))
    }

    /// Makes the first run due `delay` after the schedule starts. The default is one period, or the
    /// next cron time.
    ///
    /// A fixed rate counts its periods from that run. A cron schedule goes on with the first fire
    /// time after it, so a delay of zero means "now, and then as the expression says".
    #[must_use]
    pub fn first_after(mut self, delay: Duration) -> Self {
        self.first_after = Some(delay);
        self
    }

    /// Delays each occurrence by a random amount, up to `max` and short of the next occurrence.
    ///
    /// The amount is drawn once for each occurrence. Later occurrences do not move, and jitter never
    /// counts as lateness.
    #[must_use]
    pub fn jitter(mut self, max: Duration) -> Self {
        self.jitter = max;
        self
    }

    /// Sets what happens after a stall. The default is [`MissedRuns::RunOnce`].
    #[must_use]
    pub fn missed_runs(mut self, policy: MissedRuns) -> Self {
        self.missed_runs = policy;
        self
    }

    fn new(timing: Timing) -> Self {
        Self {
            timing,
            first_after: None,
            jitter: Duration::ZERO,
            missed_runs: MissedRuns::default(),
            start_within: None,
            limits: None,
        }
    }

    /// `None` for cron.
    fn period(&self) -> Option<Duration> {
        match self.timing {
            Timing::FixedRate(period) | Timing::FixedDelay(period) => Some(period),
            #[cfg(feature = "cron")]
            Timing::Cron(_) => None,
        }
    }

    fn start(&self) -> Option<Moment> {
        self.limits.as_ref()?.from
    }

    /// The zone in which dates are read.
    #[cfg(feature = "cron")]
    fn time_zone(&self) -> Zone {
        match &self.timing {
            Timing::Cron(cron) => cron.zone().clone(),
            _ => Zone::utc(),
        }
    }
}
