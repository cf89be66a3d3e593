//! An error with which a body decides what happens next.

use std::error::Error;
use std::fmt;
use std::time::Duration;

type BoxedError = Box<dyn Error + Send + Sync>;

/// An error that overrides the job's [`Retry`](crate::Retry) policy for one attempt.
///
/// It works from anywhere in a chain of causes, so also inside `anyhow`, with or without context.
///
/// ```
/// use punctual::{Failure, Job, Jobs, ManualClock, OneShot, Retry, ScheduledThreadPoolExecutor};
/// use std::time::{Duration, UNIX_EPOCH};
///
/// let clock = ManualClock::starting_at(UNIX_EPOCH);
/// let executor = ScheduledThreadPoolExecutor::builder().clock(clock.clone()).build()?;
/// let jobs = Jobs::new(&executor);
/// let webhook = Job::on_demand("webhook", |_| Err(Failure::permanent("410 Gone").into()));
/// jobs.add(webhook.retry(Retry::fixed(10, Duration::from_secs(1))))?;
/// jobs.enqueue(OneShot::new("webhook"))?;
///
/// clock.advance(Duration::from_secs(60));
/// let failed = &jobs.failed("webhook", 1)?[0];
/// assert_eq!((failed.attempts, failed.error.as_str()), (1, "410 Gone"));
/// # Ok::<(), punctual::Error>(())
/// ```
#[derive(Debug)]
pub struct Failure(Marker);

/// What `Failure::source` returns. A boxed `anyhow` error hides its outermost error from
/// downcasts, but not that error's source.
#[derive(Debug)]
pub(crate) struct Marker {
    pub next_step: NextStep,
    cause: Option<BoxedError>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum NextStep {
    GiveUp,
    RetryAfter(Duration),
    Snooze(Duration),
    /// The payload did not decode, so only another release of the program could run it.
    #[cfg_attr(not(feature = "json"), expect(dead_code))]
    AwaitDecoder,
}

impl Failure {
    /// Fails for good, whatever attempts are left.
    pub fn permanent(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(Marker { next_step: NextStep::GiveUp, cause: Some(error.into()) })
    }

    /// Uses up an attempt, and waits this long before the next, as HTTP's `Retry-After` asks.
    pub fn retry_after(wait: Duration, error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(Marker { next_step: NextStep::RetryAfter(wait), cause: Some(error.into()) })
    }

    /// Runs again after `wait`. It uses up no attempt, and counts as no failure.
    pub fn snooze(wait: Duration) -> Self {
        Self(Marker { next_step: NextStep::Snooze(wait), cause: None })
    }

    #[cfg(feature = "json")]
    pub(crate) fn undecoded(error: impl Into<BoxedError>) -> Self {
        Self(Marker { next_step: NextStep::AwaitDecoder, cause: Some(error.into()) })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.cause {
            Some(cause) => cause.fmt(f),
            None => f.write_str("snoozed"),
        }
    }
}

impl Error for Failure {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.0)
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.next_step {
            NextStep::GiveUp => f.write_str("not to be retried"),
            NextStep::AwaitDecoder => f.write_str("left for a process that can decode it"),
            NextStep::RetryAfter(wait) | NextStep::Snooze(wait) => {
                write!(f, "to run again in {}", humantime::format_duration(wait))
            }
        }
    }
}

impl Error for Marker {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        let cause = self.cause.as_deref()?;
        // `Failure` has shown the cause's own message.
        cause.source()
    }
}
