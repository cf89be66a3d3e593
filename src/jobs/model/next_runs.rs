//! The times at which a stored schedule will really run.

use std::sync::Arc;
use std::time::SystemTime;

use super::recurrence::state::Recurrence;
use super::time::{Now, earlier};
use crate::schedule::{Schedule, Turn};
use crate::time::{Moment, moment_of, system_time_of};

/// When a recurring job or a trigger will run, soonest first, as if its runs took no time.
///
/// A waiting retry or a run on request is among the times, and does not move the schedule. A run
/// that is overdue has a time in the past. Only the first occurrence includes its jitter.
///
/// ```
/// use punctual::{Job, Jobs, ManualClock, ScheduledThreadPoolExecutor};
/// use std::time::{Duration, UNIX_EPOCH};
///
/// let clock = ManualClock::starting_at(UNIX_EPOCH);
/// let executor = ScheduledThreadPoolExecutor::builder().clock(clock).build()?;
/// let jobs = Jobs::new(&executor);
/// jobs.add(Job::recurring("backup", "every 1h".parse()?, |_| Ok(())))?;
///
/// let second = jobs.health()?[0].next_runs().nth(1);
/// assert_eq!(second, Some(UNIX_EPOCH + Duration::from_secs(7200)));
/// # Ok::<(), punctual::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NextRuns {
    /// The wall time of a run that is outside the schedule: a retry, or one on request.
    extra: Option<Moment>,
    series: Option<Series>,
}

/// A schedule from its next occurrence on, in wall times.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Series {
    schedule: Arc<Schedule>,
    /// When the next occurrence may start.
    start: Moment,
    /// The occurrence that those after it follow.
    due: Moment,
}

impl NextRuns {
    pub(crate) fn of(recurrence: &Recurrence, now: Now) -> Self {
        let Some(schedule) = recurrence.readable_schedule() else { return Self::default() };
        let mut recurrence = recurrence.clone();
        recurrence.settle_pauses(now);
        let mut series = None;
        if let (Some(next), false) = (recurrence.next_in_wall_time(now), recurrence.is_held()) {
            series = Series::starting(schedule, next.due, next.start, now.wall);
        }
        Self { extra: recurrence.next_extra_run(now), series }
    }

    /// Passes over the runs before `time`, in one step however many there are.
    pub fn skip_to(&mut self, time: impl Into<SystemTime>) {
        let time = moment_of(time.into());
        self.extra.take_if(|extra| *extra < time);
        if let Some(Series { schedule, due, .. }) = self.series.take_if(|it| it.start < time) {
            self.series = Series::at(&schedule, schedule.next_if_instant(due, due.max(time - 1)));
        }
    }
}

impl Series {
    fn at(schedule: &Arc<Schedule>, due: Option<Moment>) -> Option<Self> {
        due.map(|due| Self { schedule: Arc::clone(schedule), start: due, due })
    }

    /// Applies the schedule's rules for missed runs, if the occurrence is overdue.
    fn starting(schedule: &Arc<Schedule>, due: Moment, start: Moment, now: Moment) -> Option<Self> {
        let mut series = Self { schedule: Arc::clone(schedule), start, due };
        if start < now {
            match schedule.turn(due, now - (start - due)) {
                Turn::Skip { next } => return Self::at(schedule, next),
                Turn::Run { .. } if schedule.is_fixed_delay() => series.due = now,
                Turn::Run { due } => series.due = due,
            }
        }
        Some(series)
    }
}

impl Iterator for NextRuns {
    type Item = SystemTime;

    fn next(&mut self) -> Option<SystemTime> {
        let first = earlier(self.extra, self.series.as_ref().map(|series| series.start))?;
        if self.extra == Some(first) {
            self.extra = None;
        } else if let Some(Series { schedule, due, .. }) = self.series.take() {
            self.series = Series::at(&schedule, schedule.next_due(due, due));
        }
        Some(system_time_of(first))
    }
}
