//! The methods that a scheduler and its handles have.

use std::time::{Duration, SystemTime};

use super::cadence::{Cadence, CountedFrom};
use super::handle::SchedulerHandle;
use super::periodic::Periodic;
use crate::error::Error;
use crate::pool::{ExecutorService, HasPool, Rejected};
use crate::schedule::{MissedRuns, Schedule};
use crate::task::{Once, TaskHandle, Work};
use crate::time::{Due, moment_of};

/// Seals [`ScheduledExecutorService`].
pub(crate) trait HasScheduler {
    fn scheduler(&self) -> &SchedulerHandle;
}

/// Scheduling, for [`ScheduledThreadPoolExecutor`](crate::ScheduledThreadPoolExecutor) and
/// [`SchedulerHandle`].
///
/// The runs of one periodic task never overlap. It goes on until it is cancelled, calls
/// [`current::stop_repeating`](crate::current::stop_repeating) or panics, or the scheduler shuts
/// down. `Duration::MAX` is a valid delay and period.
///
/// The trait is sealed. Bring it into scope with `use punctual::prelude::*`.
#[expect(private_bounds, reason = "the private supertrait is the seal")]
pub trait ScheduledExecutorService: ExecutorService + HasScheduler {
    /// A handle that can be cloned and sent anywhere.
    fn handle(&self) -> SchedulerHandle {
        self.scheduler().clone()
    }

    /// Runs `task` once, after `delay` on the monotonic clock.
    ///
    /// A closure that returns an `async` block compiles, but the block is never polled. Use an
    /// async [`Job`](crate::Job) for that.
    ///
    /// # Errors
    ///
    /// Hands the task back if the scheduler has shut down, has `max_pending` tasks, or cannot start
    /// any thread.
    #[inline]
    fn schedule<T: Send + 'static>(
        &self,
        delay: Duration,
        task: impl FnOnce() -> T + Send + 'static,
    ) -> Result<TaskHandle<T>, Rejected> {
        let scheduler = self.scheduler();
        scheduler.start(Once(task), Due::Monotonic(scheduler.clock().now().after(delay)))
    }

    /// Runs `task` once, when the wall clock reaches `time`. A time in the past means now.
    ///
    /// A step of that clock, or a suspend, is noticed within a second.
    ///
    /// # Errors
    ///
    /// As for [`schedule`](Self::schedule).
    fn schedule_at<T: Send + 'static>(
        &self,
        time: impl Into<SystemTime>,
        task: impl FnOnce() -> T + Send + 'static,
    ) -> Result<TaskHandle<T>, Rejected> {
        let (time, now) = (moment_of(time.into()), self.scheduler().clock().read());
        let due = if time > now.wall { Due::Wall(time) } else { Due::Monotonic(now.monotonic) };
        self.scheduler().start(Once(task), due)
    }

    /// Makes run *n*, counted from zero, due at `initial_delay + n * period`, so that lateness does
    /// not add up.
    ///
    /// After a stall every missed run is made up, taking turns with other due tasks. For another
    /// [`MissedRuns`] policy, use [`schedule_recurring`](Self::schedule_recurring).
    ///
    /// # Errors
    ///
    /// If `period` is zero, or for the reasons of [`schedule`](Self::schedule).
    fn schedule_at_fixed_rate(
        &self,
        initial_delay: Duration,
        period: Duration,
        task: impl FnMut() + Send + 'static,
    ) -> Result<TaskHandle<()>, Error> {
        let schedule = Schedule::fixed_rate(period).missed_runs(MissedRuns::CatchUp);
        self.schedule_recurring(schedule.first_after(initial_delay), task)
    }

    /// Runs `task` after `initial_delay`, and then `delay` after the end of each run.
    ///
    /// # Errors
    ///
    /// If `delay` is zero, or for the reasons of [`schedule`](Self::schedule).
    fn schedule_with_fixed_delay(
        &self,
        initial_delay: Duration,
        delay: Duration,
        task: impl FnMut() + Send + 'static,
    ) -> Result<TaskHandle<()>, Error> {
        self.schedule_recurring(Schedule::fixed_delay(delay).first_after(initial_delay), task)
    }

    /// The short name of [`schedule_with_fixed_delay`](Self::schedule_with_fixed_delay).
    ///
    /// # Errors
    ///
    /// As for that method.
    fn with_fixed_delay(
        &self,
        initial_delay: Duration,
        delay: Duration,
        task: impl FnMut() + Send + 'static,
    ) -> Result<TaskHandle<()>, Error> {
        self.schedule_with_fixed_delay(initial_delay, delay, task)
    }

    /// Each run returns the time from its end to the next run, or `None` to stop.
    ///
    /// # Errors
    ///
    /// For the reasons of [`schedule`](Self::schedule).
    ///
    /// # Examples
    ///
    /// ```
    /// use punctual::{ScheduledThreadPoolExecutor, prelude::*};
    /// use std::time::Duration;
    ///
    /// let scheduler = ScheduledThreadPoolExecutor::new(1)?;
    /// let mut back_off = [1, 2, 4].into_iter().map(Duration::from_millis);
    /// scheduler.schedule_with_dynamic_delay(Duration::ZERO, move || back_off.next())?.join()?;
    /// assert_eq!(scheduler.stats().completed, 4);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn schedule_with_dynamic_delay(
        &self,
        initial_delay: Duration,
        task: impl FnMut() -> Option<Duration> + Send + 'static,
    ) -> Result<TaskHandle<()>, Error> {
        let scheduler = self.scheduler();
        scheduler
            .repeat(Cadence::dynamic(CountedFrom::EndOfRun, initial_delay, scheduler.clock()), task)
    }

    /// Each run returns the time from when it was due to the next run, or `None` to stop.
    ///
    /// # Errors
    ///
    /// For the reasons of [`schedule`](Self::schedule).
    fn schedule_at_dynamic_rate(
        &self,
        initial_delay: Duration,
        task: impl FnMut() -> Option<Duration> + Send + 'static,
    ) -> Result<TaskHandle<()>, Error> {
        let scheduler = self.scheduler();
        scheduler
            .repeat(Cadence::dynamic(CountedFrom::DueTime, initial_delay, scheduler.clock()), task)
    }

    /// Runs `task` at the times of a [`Cron`](crate::Cron) expression: in UTC, unless it starts with
    /// `CRON_TZ=` and a zone.
    ///
    /// # Errors
    ///
    /// If the expression is invalid or ambiguous, if all its times are past, or for the reasons of
    /// [`schedule`](Self::schedule).
    ///
    /// # Examples
    ///
    /// ```
    /// use punctual::{ManualClock, ScheduledThreadPoolExecutor, prelude::*};
    /// use std::time::{Duration, UNIX_EPOCH};
    ///
    /// let clock = ManualClock::starting_at(UNIX_EPOCH);
    /// let scheduler = ScheduledThreadPoolExecutor::builder().clock(clock.clone()).build()?;
    /// scheduler.schedule_cron("30 3 * * MON-FRI", || println!("backing up"))?;
    /// clock.advance(Duration::from_secs(7 * 24 * 3600));
    /// assert_eq!(scheduler.stats().completed, 5);
    /// # Ok::<(), punctual::Error>(())
    /// ```
    #[cfg(feature = "cron")]
    fn schedule_cron(
        &self,
        expression: &str,
        task: impl FnMut() + Send + 'static,
    ) -> Result<TaskHandle<()>, Error> {
        self.schedule_recurring(Schedule::cron(expression.parse()?), task)
    }

    /// Runs `task` on any [`Schedule`], with its jitter and its policy for missed runs.
    ///
    /// # Errors
    ///
    /// If the schedule has a zero period or no time left, or for the reasons of
    /// [`schedule`](Self::schedule).
    fn schedule_recurring(
        &self,
        schedule: Schedule,
        mut task: impl FnMut() + Send + 'static,
    ) -> Result<TaskHandle<()>, Error> {
        let scheduler = self.scheduler();
        scheduler.repeat(Cadence::fixed(schedule, scheduler.clock())?, move || {
            task();
            None
        })
    }
}

impl SchedulerHandle {
    /// As `schedule_at`, but the task also runs as soon as the wall clock is stepped back by over a
    /// day.
    #[cfg(feature = "jobs")]
    pub(crate) fn schedule_at_or_on_correction(
        &self,
        time: SystemTime,
        task: impl FnOnce() + Send + 'static,
    ) -> Result<TaskHandle<()>, Rejected> {
        let (time, now) = (moment_of(time), self.clock().read());
        let due = match time > now.wall {
            true => Due::RecurringWall(time, now.wall_offset()),
            false => Due::Monotonic(now.monotonic),
        };
        self.start(Once(task), due)
    }

    #[inline]
    fn start<W: Work>(&self, work: W, due: Due) -> Result<TaskHandle<W::Output>, Rejected> {
        TaskHandle::create(work, self.pool(), |task| self.pool().arm(task, due))
    }

    fn repeat(
        &self,
        cadence: Cadence,
        body: impl FnMut() -> Option<Duration> + Send + 'static,
    ) -> Result<TaskHandle<()>, Error> {
        let (due, clock) = (cadence.start(), self.clock().clone());
        let survives_panics = self.periodic_survives_panics;
        Ok(self.start(Periodic { body, cadence, clock, survives_panics }, due)?)
    }
}
