//! How often a failed run is tried again, and when.

use std::time::Duration;

use crate::time::{duration_of, nanos_of};

/// How often a job's run is attempted, and the waits between attempts.
///
/// A waiting retry holds no worker. That of a recurring job is dropped once the next occurrence is
/// due, except under [`MissedRuns::CatchUp`](crate::MissedRuns::CatchUp).
///
/// ```
/// use punctual::{Job, Jobs, ManualClock, OneShot, Retry, ScheduledThreadPoolExecutor};
/// use std::time::{Duration, UNIX_EPOCH};
///
/// let clock = ManualClock::starting_at(UNIX_EPOCH);
/// let executor = ScheduledThreadPoolExecutor::builder().clock(clock.clone()).build()?;
/// let jobs = Jobs::new(&executor);
/// let retry = Retry::exponential(5, Duration::from_secs(1), Duration::from_secs(5));
/// jobs.add(Job::on_demand("webhook", |_| Err("no answer".into())).retry(retry))?;
/// jobs.enqueue(OneShot::new("webhook"))?;
///
/// clock.advance(Duration::from_secs(1 + 2 + 4 + 5));
/// assert_eq!(jobs.failed("webhook", 1)?[0].attempts, 5);
/// # Ok::<(), punctual::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Retry {
    pub(crate) attempts: u32,
    pub(crate) first: Duration,
    pub(crate) max: Duration,
    /// `None` if it was given outside 0 to 1, which `add` refuses. So it is never NaN.
    jitter: Option<f64>,
}

impl Eq for Retry {}

impl Retry {
    /// Up to `attempts` attempts, the first included, with `wait` after each that fails.
    pub fn fixed(attempts: u32, wait: Duration) -> Self {
        Self::exponential(attempts, wait, wait)
    }

    /// Exponential backoff: up to `attempts` attempts, the first included, with waits that double
    /// from `first` up to `max`.
    pub fn exponential(attempts: u32, first: Duration, max: Duration) -> Self {
        Self { attempts, first, max, jitter: Some(0.0) }
    }

    /// Varies each wait at random by up to this fraction either way, so that runs which failed
    /// together do not retry together. Default: none.
    ///
    /// [`Jobs::add`](crate::Jobs::add) refuses a fraction outside 0 to 1.
    #[must_use]
    pub fn jitter(self, fraction: f64) -> Self {
        Self { jitter: (0.0..=1.0).contains(&fraction).then_some(fraction), ..self }
    }

    pub(crate) fn once() -> Self {
        Self::fixed(1, Duration::ZERO)
    }

    pub(crate) fn has_valid_jitter(&self) -> bool {
        self.jitter.is_some()
    }

    /// The wait after attempt number `failed`, from 1, or `None` if that was the last.
    pub(crate) fn wait_after(&self, failed: u32) -> Option<Duration> {
        let wait = self.usual_wait_after(failed)?;
        let spread = (nanos_of(wait) as f64 * self.jitter.unwrap_or(0.0)) as i128;
        Some(duration_of(nanos_of(wait) + fastrand::i128(-spread..=spread)))
    }

    /// The same without its jitter.
    pub(crate) fn usual_wait_after(&self, failed: u32) -> Option<Duration> {
        if failed >= self.attempts {
            return None;
        }
        // That many doublings take a nanosecond past the longest duration.
        let doublings = failed.saturating_sub(1).min(96);
        Some((0..doublings).fold(self.first, |wait, _| wait.saturating_mul(2)).min(self.max))
    }
}
