//! Running past occurrences on request.

use std::ops::Range;
use std::sync::Arc;
use std::time::SystemTime;

use super::jobs::Jobs;
use super::route::Route;
use crate::error::Error;
use crate::jobs::model::limits::{check_key, invalid, unknown_job};
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::work::{WorkId, WorkKind};
use crate::jobs::runner::core::event::{Change, WorkSelection};
use crate::jobs::store::queue::Save;
use crate::jobs::system;
use crate::schedule::Schedule;
use crate::time::{Moment, moment_of};

const MOST_OCCURRENCES: u32 = 100_000;

impl Jobs {
    /// Runs the occurrences that the schedule in force has in this past range, and says how many.
    /// The key is a trigger's, or empty for a recurring job.
    ///
    /// They run oldest first and one at a time, each with its own [`due_at`](crate::Run::due_at) and
    /// all its attempts, whether or not it ran before. A regular occurrence goes first, and the
    /// schedule does not move. A backfill waits during a pause, and never changes `last_success`.
    ///
    /// ```
    /// use humantime::parse_rfc3339 as time;
    /// use punctual::{Job, Jobs, ManualClock, ScheduledThreadPoolExecutor};
    ///
    /// let clock = ManualClock::starting_at(time("2027-03-10T00:00:00Z")?);
    /// let executor = ScheduledThreadPoolExecutor::builder().clock(clock).build()?;
    /// let jobs = Jobs::new(&executor);
    /// jobs.add(Job::recurring("report", "every 1d".parse()?, |_| Ok(())))?;
    ///
    /// let week = time("2027-03-01T00:00:00Z")?..time("2027-03-08T00:00:00Z")?;
    /// assert_eq!(jobs.backfill("report", "", week)?, 7);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `UnknownJob` if the store does not know the job. `InvalidInput` if there is no such trigger or
    /// no schedule, for a fixed delay, for a range that ends in the future or before it starts, for
    /// over 100,000 occurrences, and while another backfill of the same work is under way.
    pub fn backfill(&self, job: &str, key: &str, times: Range<SystemTime>) -> Result<u64, Error> {
        let (route, id) = (self.route_to_change(job)?, recurring_work(job, key)?);
        let times = moment_of(times.start)..moment_of(times.end);
        // Counting can take longer than a fast job takes to save its row. So the count is kept for
        // the next try, or there might never be a try without a conflict.
        let mut counted: Option<(Arc<Schedule>, u32)> = None;
        let saved = route.client.update_one(&id, |stored, now| {
            let Some(mut recurrence) = stored else { return Err(why_missing(route, &id)?) };
            // The caller's present is not in the future, even if its clock is ahead of a database's.
            let own_time =
                if route.is_memory() { now.wall } else { moment_of(system::wall_time()) };
            let schedule = schedule_to_backfill(&id, &recurrence, &times, own_time.max(now.wall))?;
            let times = times.start..times.end.min(now.wall);
            let first = schedule.first_from(recurrence.point_on_grid(&schedule, now), times.start);
            let Some(first) = first.filter(|&first| first < times.end) else { return Ok(None) };
            let count = match &counted {
                Some((same, count)) if *same == schedule => *count,
                _ => count_occurrences(&schedule, first..times.end)?,
            };
            counted = Some((Arc::clone(&schedule), count));
            recurrence.start_backfill(schedule, first, count, now);
            Ok(Some(Save::new(id.clone(), recurrence)))
        })?;
        let Some(save) = saved else { return Ok(0) };
        route.announce(job);
        Ok(save.recurrence.backfill_left())
    }

    /// Ends a [`backfill`](Self::backfill). False if there was none. A run in progress goes on, and
    /// is not retried.
    ///
    /// # Errors
    ///
    /// Only those that every call has.
    pub fn cancel_backfill(&self, job: &str, key: &str) -> Result<bool, Error> {
        let (route, id) = (self.route_to_change(job)?, recurring_work(job, key)?);
        let saved = route.client.update_one(&id, |stored, _| {
            let Some(mut recurrence) = stored.filter(|it| it.backfill.is_some()) else {
                return Ok(None);
            };
            recurrence.cancel_backfill();
            Ok(Some(Save::new(id.clone(), recurrence)))
        })?;
        if saved.is_some() {
            route.tell_runner(job, || Change::Outdated(WorkSelection::keys(id.kind, vec![id.key])));
        }
        Ok(saved.is_some())
    }
}

fn recurring_work(job: &str, key: &str) -> Result<WorkId, Error> {
    if key.is_empty() {
        return Ok(WorkId::job(job));
    }
    check_key(key)?;
    Ok(WorkId::new(WorkKind::Trigger, job, key))
}

fn why_missing(route: &Route, id: &WorkId) -> Result<Error, Error> {
    let WorkId { job, key, .. } = id;
    if route.client.health(Some(job))?.is_empty() {
        Ok(unknown_job(job))
    } else if key.is_empty() {
        Ok(has_no_schedule(job))
    } else {
        Ok(invalid(format!("job {job:?} has no trigger {key:?}")))
    }
}

fn has_no_schedule(job: &str) -> Error {
    invalid(format!("job {job:?} is on demand and has no schedule; give the key of a trigger"))
}

fn schedule_to_backfill(
    id: &WorkId,
    recurrence: &Recurrence,
    times: &Range<Moment>,
    present: Moment,
) -> Result<Arc<Schedule>, Error> {
    let Some(schedule) = recurrence.readable_schedule() else {
        return Err(match &recurrence.defect {
            Some(defect) => invalid(format!("it cannot be backfilled: {defect}")),
            None => has_no_schedule(&id.job),
        });
    };
    let problem = if schedule.is_fixed_delay() {
        "a fixed delay cannot be backfilled, since its times depend on how long its runs take"
            .into()
    } else if times.end < times.start {
        "the range ends before it starts".into()
    } else if times.end > present {
        "the range ends in the future; end it now or earlier".into()
    } else if let left @ 1.. = recurrence.backfill_left() {
        format!("a backfill is under way, with {left} left; wait for it to end, or cancel it")
    } else {
        return Ok(Arc::clone(schedule));
    };
    Err(invalid(problem))
}

/// The range starts at an occurrence.
fn count_occurrences(schedule: &Schedule, times: Range<Moment>) -> Result<u32, Error> {
    let (mut count, mut next) = (0, Some(times.start));
    while let Some(due) = next.filter(|&due| due < times.end) {
        if count == MOST_OCCURRENCES {
            return Err(invalid("the range has over 100,000 occurrences; backfill it in parts"));
        }
        (count, next) = (count + 1, schedule.next_after(due, due));
    }
    Ok(count)
}

#[cfg(all(test, unix, feature = "postgres"))]
mod tests {
    use std::time::{Duration, Instant, SystemTime};

    use crate::jobs::store::postgres::test_server::Cluster;
    use crate::jobs::system::{self, System};
    use crate::{Jobs, Store, Trigger};

    const HOUR: Duration = Duration::from_secs(3600);

    #[test]
    #[ignore = "starts a PostgreSQL cluster"]
    fn a_range_may_end_at_the_callers_present_though_the_servers_clock_is_behind() {
        let cluster = Cluster::start();
        let jobs = Jobs::client(Store::open(&cluster.fresh_database()).unwrap()).unwrap();
        jobs.set_trigger(Trigger::new("report", "acme", "every 1h".parse().unwrap())).unwrap();
        system::SUBSTITUTE.set(Some(System {
            instant: Instant::now,
            wall_time: || SystemTime::now() + 10 * HOUR,
            sleep: std::thread::sleep,
            random_bits: || fastrand::u64(..),
        }));
        let (start, present) = (SystemTime::now() - 3 * HOUR, system::wall_time());
        assert!(jobs.backfill("report", "acme", start..present + HOUR).is_err());
        // The ten occurrences that the server has not reached are left to the schedule.
        assert_eq!(jobs.backfill("report", "acme", start..present).unwrap(), 3);
    }
}
