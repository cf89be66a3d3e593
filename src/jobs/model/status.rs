//! What a job has done and will do.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::claim::Counters;
use super::recurrence::state::Recurrence;
#[cfg(feature = "serde")]
use super::serialize;
use super::time::{Now, between, earlier, printable};
use crate::schedule::Schedule;
use crate::time::{Moment, system_time_of};

/// A job's state and counters. With a database it covers every process.
///
/// `Display` prints one line. With the `serde` feature it serializes with times in RFC 3339 and
/// the duration in seconds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct JobStatus {
    /// The job's name.
    pub name: String,
    /// The schedule in force. `None` for an on-demand job, or if this build cannot read it.
    pub schedule: Option<Schedule>,
    /// Whether new runs are held back, by its own pause or by [`pause_all`](crate::Jobs::pause_all).
    pub paused: bool,
    /// Runs in progress. With a database, those claimed and about to start count too.
    pub running: usize,
    /// One-shots that wait for their time, a worker or a retry.
    pub waiting: u64,
    /// One-shots that have failed for good and are kept: the dead letters.
    pub failed: u64,
    /// The job's triggers.
    pub triggers: u64,
    /// The occurrences of a recurring job's [backfill](crate::Jobs::backfill) that have not ended.
    pub backfill_left: u64,
    /// When the next run or retry is due, jitter included. `None` while paused or if there is none.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize::time"))]
    pub next_run: Option<SystemTime>,
    /// When an attempt last succeeded.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize::time"))]
    pub last_success: Option<SystemTime>,
    /// When an attempt last failed.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize::time"))]
    pub last_failure: Option<SystemTime>,
    /// The latest error, with its chain of causes. A success does not clear it.
    pub last_error: Option<String>,
    /// How long the latest attempt took.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize::seconds"))]
    pub last_duration: Option<Duration>,
    /// Attempts that succeeded.
    pub successes: u64,
    /// Attempts that failed.
    pub failures: u64,
    /// Attempts that have failed since the last success.
    pub consecutive_failures: u64,
    /// The text of a stored schedule that this build cannot read. `last_error` then says why.
    pub unreadable_schedule: Option<String>,
}

/// A job's one-shots and triggers, in sum. Times are wall times.
#[derive(Clone, Debug, Default)]
pub(crate) struct Backlog {
    /// Valid leases.
    pub running: u64,
    /// One-shots that wait for their time, a worker or a retry.
    pub waiting: u64,
    pub failed: u64,
    pub triggers: u64,
    /// Whether any is past its timeout.
    pub is_stuck: bool,
    pub has_failing_triggers: bool,
    /// The error of a one-shot that is being tried again because its payload does not decode.
    pub undecoded_error: Option<Arc<str>>,
    /// When the first is due, of those whose keys are not running.
    pub next_free: Option<Moment>,
    /// When the first is due, of those that wait for a run of their own key or group to end.
    pub next_behind_own_run: Option<Moment>,
}

impl Backlog {
    pub fn next_run(&self) -> Option<Moment> {
        earlier(self.next_free, self.next_behind_own_run)
    }
}

/// All that a store knows of a job. The defaults stand in if it has work and no row of its own.
#[derive(Clone, Debug, Default)]
pub(crate) struct JobSummary {
    pub name: String,
    pub recurrence: Recurrence,
    pub counters: Counters,
    pub backlog: Backlog,
    /// Live processes that have added it.
    pub runners: usize,
    /// Whether it has runners, and each gives it a timeout.
    pub has_timeout: bool,
}

impl JobSummary {
    pub fn next_run(&self, now: Now) -> Option<Moment> {
        let backlog = if self.recurrence.is_held() { None } else { self.backlog.next_run() };
        self.recurrence.next_run(now).or(backlog)
    }

    /// How long the oldest due work has waited. Under a timeout, the time that work waits for its
    /// own run does not count, since a run that hangs then shows as stuck.
    pub fn overdue(&self, now: Now) -> Option<Duration> {
        let Self { recurrence, backlog, has_timeout, .. } = self;
        if recurrence.is_held() {
            return None;
        }
        let (mut waited_until, mut backlog_since) = (now.wall, backlog.next_run());
        if *has_timeout {
            let run_began = recurrence.valid_lease(now).and_then(|lease| lease.claimed_at);
            (waited_until, backlog_since) = (run_began.unwrap_or(now.wall), backlog.next_free);
        }
        let wait = |since: Option<Moment>, until: Moment| {
            since.filter(|&since| since <= until).map(|since| between(since, until))
        };
        wait(recurrence.waiting_since(now), waited_until).max(wait(backlog_since, now.wall))
    }

    /// What is wrong with its row, or else its latest error.
    pub fn last_error(&self) -> Option<String> {
        self.recurrence.defect.as_deref().or(self.counters.last_error.as_deref()).map(str::to_owned)
    }
}

impl JobStatus {
    pub(crate) fn of(summary: JobSummary, now: Now) -> Self {
        let (next_run, last_error) = (summary.next_run(now), summary.last_error());
        let JobSummary { name, recurrence, counters, backlog, .. } = summary;
        Self {
            name,
            schedule: recurrence.readable_schedule().map(|schedule| Schedule::clone(schedule)),
            paused: recurrence.is_held(),
            running: backlog.running as usize + usize::from(recurrence.valid_lease(now).is_some()),
            waiting: backlog.waiting,
            failed: backlog.failed,
            triggers: backlog.triggers,
            backfill_left: recurrence.backfill_left(),
            next_run: next_run.map(system_time_of),
            last_success: counters.last_success.map(system_time_of),
            last_failure: counters.last_failure.map(system_time_of),
            last_error,
            last_duration: counters.last_duration,
            successes: counters.successes,
            failures: counters.failures,
            consecutive_failures: counters.consecutive_failures,
            unreadable_schedule: recurrence.unreadable_schedule(),
        }
    }
}

impl fmt::Display for JobStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { running, waiting, successes, failures, .. } = self;
        write_on_one_line(f, &self.name)?;
        match (&self.schedule, &self.unreadable_schedule) {
            (Some(schedule), _) => write!(f, " ({schedule}): ")?,
            (None, Some(text)) => write!(f, " (unreadable schedule {text:?}): ")?,
            (None, None) => write!(f, " (on demand): {waiting} waiting, ")?,
        }
        write!(f, "{running} running, {successes} succeeded, {failures} failed")?;
        if self.backfill_left > 0 {
            write!(f, ", {} to backfill", self.backfill_left)?;
        }
        if self.paused {
            f.write_str(", paused")?;
        }
        if let Some(next) = self.next_run {
            write!(f, ", next at {}", humantime::format_rfc3339_seconds(printable(next)))?;
        }
        if let (Some(error), 1..) = (&self.last_error, self.consecutive_failures) {
            write!(f, ", failing ({} in a row): ", self.consecutive_failures)?;
            write_on_one_line(f, error)?;
        }
        Ok(())
    }
}

fn write_on_one_line(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    f.write_str(&text.replace(char::is_control, " "))
}
