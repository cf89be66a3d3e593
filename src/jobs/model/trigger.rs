//! A schedule that is kept as data.

use std::fmt;
use std::time::SystemTime;

use super::limits::{check_key, check_name, check_payload};
use super::next_runs::NextRuns;
use super::recurrence::state::Recurrence;
#[cfg(feature = "serde")]
use super::serialize;
use super::time::Now;
use super::work::WorkId;
use crate::error::{Error, ErrorKind};
use crate::schedule::Schedule;
use crate::time::{Moment, system_time_of};

/// A stored schedule that runs an on-demand job with a key and a payload: one for each tenant, say.
///
/// Any process can set it, any replica that has the job runs it, and nothing needs adding again
/// after a deploy. It follows the rules of a recurring job: its runs never overlap, and a failure
/// never ends it. The job's pause, retries, timeout and limits apply.
///
/// ```
/// use punctual::{Job, Jobs, ManualClock, ScheduledThreadPoolExecutor, Trigger};
/// use std::time::{Duration, UNIX_EPOCH};
///
/// let clock = ManualClock::starting_at(UNIX_EPOCH);
/// let executor = ScheduledThreadPoolExecutor::builder().clock(clock.clone()).build()?;
/// let jobs = Jobs::new(&executor);
/// jobs.add(Job::on_demand("report", |run| Ok(println!("a report for {}", run.key()))))?;
/// jobs.set_trigger(Trigger::new("report", "tenant-7", "every 6h".parse()?).payload("pdf"))?;
///
/// clock.advance(Duration::from_secs(24 * 3600));
/// assert_eq!(jobs.status("report")?.successes, 4);
/// # Ok::<(), punctual::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "a trigger does nothing until it is set"]
pub struct Trigger {
    pub(crate) job: String,
    pub(crate) key: String,
    pub(crate) schedule: Schedule,
    pub(crate) payload: Vec<u8>,
}

impl Trigger {
    /// Runs `job` on `schedule`. The key names it among the job's triggers, which are apart from
    /// its one-shots.
    pub fn new(job: impl Into<String>, key: impl Into<String>, schedule: Schedule) -> Self {
        Self { job: job.into(), key: key.into(), schedule, payload: Vec::new() }
    }

    /// Up to 1 MiB for each run to read with [`Run::payload`](crate::Run::payload).
    pub fn payload(self, payload: impl Into<Vec<u8>>) -> Self {
        Self { payload: payload.into(), ..self }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        check_name(&self.job)?;
        check_key(&self.key)?;
        check_payload(&self.payload)?;
        self.schedule.validate()?;
        if self.schedule.can_repeat_within_a_second() {
            let message = "a trigger's runs must be at least a second apart; give a longer period";
            return Err(Error::new(ErrorKind::InvalidSchedule, message));
        }
        Ok(())
    }
}

impl fmt::Debug for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trigger")
            .field("job", &self.job)
            .field("key", &self.key)
            .field("schedule", &self.schedule)
            .field("payload_bytes", &self.payload.len())
            .finish()
    }
}

/// A stored trigger, from [`Jobs::triggers`](crate::Jobs::triggers).
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct TriggerStatus {
    /// Its job's name.
    pub job: String,
    /// Its key.
    pub key: String,
    /// `None` if this build cannot read it. `last_error` then says why.
    pub schedule: Option<Schedule>,
    /// Its payload.
    pub payload: Vec<u8>,
    /// Whether the trigger itself is paused.
    pub paused: bool,
    /// The occurrences of its [backfill](crate::Jobs::backfill) that have not ended.
    pub backfill_left: u64,
    /// When its next run or retry is due, jitter included. `None` while it or its job is paused, or
    /// if there is none.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize::time"))]
    pub next_run: Option<SystemTime>,
    /// When it last succeeded.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize::time"))]
    pub last_success: Option<SystemTime>,
    /// Its latest error, with its chain of causes. A success does not clear it.
    pub last_error: Option<String>,
    /// The text of a stored schedule that this build cannot read.
    pub unreadable_schedule: Option<String>,
    #[cfg_attr(feature = "serde", serde(skip))]
    next_runs: NextRuns,
}

impl TriggerStatus {
    /// When it will run, unless its job is paused.
    pub fn next_runs(&self) -> NextRuns {
        self.next_runs.clone()
    }

    /// Whether both have the same schedule and payload, which are what `set_trigger` replaces.
    pub(crate) fn is_set_like(&self, other: &Self) -> bool {
        self.schedule == other.schedule
            && self.unreadable_schedule == other.unreadable_schedule
            && self.payload == other.payload
    }

    pub(crate) fn of(
        work: &WorkId,
        recurrence: &Recurrence,
        payload: &[u8],
        (last_success, last_error): (Option<Moment>, Option<&str>),
        now: Now,
    ) -> Self {
        Self {
            job: work.job.to_string(),
            key: work.key.to_string(),
            schedule: recurrence.readable_schedule().map(|schedule| Schedule::clone(schedule)),
            payload: payload.to_vec(),
            paused: recurrence.paused,
            backfill_left: recurrence.backfill_left(),
            next_run: recurrence.next_run(now).map(system_time_of),
            last_success: last_success.map(system_time_of),
            last_error: recurrence.defect.as_deref().or(last_error).map(str::to_owned),
            unreadable_schedule: recurrence.unreadable_schedule(),
            next_runs: NextRuns::of(recurrence, now),
        }
    }
}
