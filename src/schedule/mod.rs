//! When a recurring task runs. Nothing here holds a thread, a lock or a clock.

#[cfg(feature = "cron")]
mod calendar_text;
#[cfg(feature = "cron")]
mod dates;
mod describe;
mod duration;
#[cfg(feature = "jobs")]
mod edit;
mod limits;
mod modifiers;
mod occurrences;
#[cfg(feature = "serde")]
mod serde;
mod text;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

#[cfg(feature = "cron")]
use crate::cron::{Cron, timetable::Timetable, zone::Zone};
#[cfg(feature = "cron")]
use crate::error::Error;
#[cfg(feature = "cron")]
use crate::text_cleanup::{self, Cause};
use crate::time::{Moment, moment_of, system_time_of};
use limits::DateLimits;

pub(crate) use occurrences::Turn;

/// When a recurring task runs: at a fixed rate, with a fixed delay, or at times on the calendar.
///
/// Build one in code or parse it from text. `Display` prints text that parses back to an equal
/// value, and the `serde` feature reads and writes that text.
///
/// | Text | Meaning |
/// |---|---|
/// | `every 5m`, `@every 1h30m`, `every hour`, `5m`, `PT5M`, `rate(5 minutes)` | [fixed rate](Self::fixed_rate) |
/// | `5m after each run` | [fixed delay](Self::fixed_delay) |
/// | `30 3 * * MON-FRI`, `CRON_TZ=Europe/Berlin @daily`, `cron(0 4 * * ? *)` | cron |
/// | `every day at 3am`, `weekdays at 9:30 Europe/Berlin` | cron, in English |
/// | `Monday at 9am and Friday at 5pm`, `0 9 * * MON and 0 17 * * FRI` | several times |
/// | `every 2 weeks on Monday at 9am; from 2027-03-01` | a calendar interval |
/// | `DTSTART:20270301T090000Z RRULE:FREQ=WEEKLY;INTERVAL=2` | a recurrence rule of RFC 5545 |
/// | any of these, then `; from 2027-03-01` or `; until 2027-06-30` | `starting`, `until` |
/// | any of these, then `; except 12-25, 2027-08-01..2027-08-15` | `except` |
/// | any of these, then `; start within 1h` | [`start_within`](Self::start_within) |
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
    #[cfg(feature = "cron")]
    Timetable(Timetable),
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

    /// Skips an occurrence that has not started within `limit` of its due time, jitter aside.
    ///
    /// This keeps a missed 03:00 run out of the afternoon. A zero limit is refused when the schedule
    /// is used.
    #[must_use]
    pub fn start_within(mut self, limit: Duration) -> Self {
        self.start_within = Some(limit);
        self
    }

    /// Allows no occurrence before `time`. A fixed rate counts its periods from it, on the wall
    /// clock. A time in the past only places them, and nothing is made up for.
    ///
    /// A recurrence rule with no `DTSTART` takes `time` as one. A rule or a calendar interval that
    /// has its start already goes on counting from that.
    ///
    /// A time outside the years 1 to 9999 is moved to the nearest within them.
    #[cfg(feature = "cron")]
    #[must_use]
    pub fn starting(self, time: impl Into<SystemTime>) -> Self {
        let time = moment_of(time.into()).clamp(limits::EARLIEST, limits::LATEST);
        let mut schedule = self.with_limits(|limits| limits.from = Some(time));
        if let Timing::Timetable(timetable) = &schedule.timing
            && let Some(started) = timetable.starting(time)
        {
            schedule.timing = Timing::Timetable(started);
            schedule.drop_from_if_rules_have_it();
        }
        schedule
    }

    /// Allows no occurrence after `time`. A period then follows the wall clock.
    ///
    /// An end before the start is refused when the schedule is used. A time outside the years 1 to
    /// 9999 is moved to the nearest within them.
    #[cfg(feature = "cron")]
    #[must_use]
    pub fn until(self, time: impl Into<SystemTime>) -> Self {
        let time = moment_of(time.into()).clamp(limits::EARLIEST, limits::LATEST);
        self.with_limits(|limits| limits.until = Some(time))
    }

    /// Allows no occurrence on these days, besides any that are excluded already: a list of yearly
    /// days, dates and inclusive ranges.
    ///
    /// Days are those of the schedule's zone. For a period they are in UTC, and it then
    /// follows the wall clock.
    ///
    /// # Errors
    ///
    /// [`InvalidSchedule`](crate::ErrorKind::InvalidSchedule) if the list is malformed or over
    /// 4 KiB, or leaves the schedule no run.
    ///
    /// # Examples
    ///
    /// ```
    /// let daily: punctual::Schedule = "@daily".parse()?;
    /// let schedule = daily.except("2027-08-01..2027-08-15, 12-25")?;
    /// assert_eq!(schedule.to_string(), "@daily; except 12-25, 2027-08-01..2027-08-15");
    /// # Ok::<(), punctual::Error>(())
    /// ```
    #[cfg(feature = "cron")]
    pub fn except(self, dates: &str) -> Result<Self, Error> {
        let refuse = |cause: Cause| text_cleanup::refuse("excluded days", dates, &cause);
        let schedule = self.with_excluded(text_cleanup::unwrap(dates)).map_err(refuse)?;
        schedule.validate().map(|()| schedule)
    }

    /// The due times if the schedule were started at `after`, without jitter, and as if runs took
    /// no time. It is empty for a schedule that would be refused.
    ///
    /// # Examples
    ///
    /// ```
    /// use humantime::parse_rfc3339 as time;
    ///
    /// let schedule: punctual::Schedule = "every 6h; first after 1h".parse()?;
    /// let next: Vec<_> = schedule.upcoming(time("2027-03-01T00:00:00Z")?).take(2).collect();
    /// assert_eq!(next, [time("2027-03-01T01:00:00Z")?, time("2027-03-01T07:00:00Z")?]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn upcoming<T: Into<SystemTime>>(
        &self,
        after: T,
    ) -> impl Iterator<Item = SystemTime> + use<T> {
        let (schedule, mut first) = (self.clone(), self.first_due(moment_of(after.into())).ok());
        // `iter::successors` would search for one more time than is asked for.
        let mut latest = None;
        let moments = std::iter::from_fn(move || {
            latest = first.take().or_else(|| schedule.next_due(latest?, latest?));
            latest
        });
        // The platform's last time stands for every later one, and some platforms round a little.
        let last = moment_of(system_time_of(Moment::MAX));
        moments.take_while(move |&due| due <= last).map(system_time_of)
    }

    /// The name of the schedule's time zone: an IANA name, `UTC` or `local`. `None` for a period.
    pub fn zone(&self) -> Option<&str> {
        match &self.timing {
            Timing::FixedRate(_) | Timing::FixedDelay(_) => None,
            #[cfg(feature = "cron")]
            Timing::Cron(cron) => Some(cron.zone().name()),
            #[cfg(feature = "cron")]
            Timing::Timetable(timetable) => Some(timetable.zone().name()),
        }
    }

    #[cfg(feature = "cron")]
    fn with_limits(mut self, change: impl FnOnce(&mut DateLimits)) -> Self {
        change(Arc::make_mut(self.limits.get_or_insert_default()));
        self
    }

    /// Drops a `from` that has become the start of every part. It is an instant and they are local
    /// times, so after a change of the zone's rules it might rule out the first run.
    #[cfg(feature = "cron")]
    fn drop_from_if_rules_have_it(&mut self) {
        if let (Timing::Timetable(timetable), Some(limits)) = (&self.timing, &mut self.limits)
            && limits.from.is_some_and(|from| timetable.waits_until(from))
        {
            Arc::make_mut(limits).from = None;
            if **limits == DateLimits::default() {
                self.limits = None;
            }
        }
    }

    #[cfg(feature = "cron")]
    fn with_excluded(self, list: &str) -> Result<Self, Cause> {
        let mut days = self.limits.as_ref().map(|limits| limits.except.clone()).unwrap_or_default();
        dates::read_days(list, &mut days)?;
        Ok(self.with_limits(|limits| limits.except = days))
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

    /// `None` for times on the calendar.
    fn period(&self) -> Option<Duration> {
        match self.timing {
            Timing::FixedRate(period) | Timing::FixedDelay(period) => Some(period),
            #[cfg(feature = "cron")]
            Timing::Cron(_) | Timing::Timetable(_) => None,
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
            Timing::Timetable(timetable) => timetable.zone().clone(),
            _ => Zone::utc(),
        }
    }
}
