//! Whether a job needs attention.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::next_runs::NextRuns;
#[cfg(feature = "serde")]
use super::serialize;
use super::status::JobSummary;
use super::time::Now;
use super::work::LeasePhase;
use crate::schedule::Schedule;
use crate::time::system_time_of;

/// Where [`JobHealth`] stops counting, so that it costs the same at any size.
pub(crate) const MOST_COUNTED: u64 = 1000;
pub(crate) const OVERDUE_AFTER: Duration = Duration::from_secs(60);

/// A job's condition, from [`Jobs::health`](crate::Jobs::health).
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct JobHealth {
    /// The job's name.
    pub name: String,
    /// The verdict.
    pub state: Health,
    /// The schedule in force. `None` for an on-demand job, or if this build cannot read it.
    pub schedule: Option<Schedule>,
    /// When the next run or retry is due. `None` while paused or if there is none.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize::time"))]
    pub next_run: Option<SystemTime>,
    /// How long the oldest due work has waited. `None` while paused or if nothing is due. If the job
    /// has a timeout, waiting for a run of the same work to end does not count.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize::seconds"))]
    pub overdue: Option<Duration>,
    /// Live processes that have added the job.
    pub runners: usize,
    /// One-shots that wait. It stops counting at 1,000; [`Jobs::status`](crate::Jobs::status) has
    /// the exact number.
    pub waiting: u64,
    /// One-shots that have failed for good. It stops counting at 1,000 too.
    pub failed: u64,
    /// When an attempt last succeeded.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize::time"))]
    pub last_success: Option<SystemTime>,
    /// When an attempt last failed.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize::time"))]
    pub last_failure: Option<SystemTime>,
    /// The latest error, with its chain of causes. A success does not clear it.
    pub last_error: Option<String>,
    /// The text of a stored schedule that this build cannot read. `last_error` then says why.
    pub unreadable_schedule: Option<String>,
    /// Whether what [`Health::Stuck`] describes is so. A pause hides that from `state`, but does
    /// not end it.
    pub stuck: bool,
    /// The live processes that cannot run it until they restart, or their abandoned runs return.
    pub blocked_on: Vec<String>,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) symptoms: Symptoms,
    #[cfg_attr(feature = "serde", serde(skip))]
    next_runs: NextRuns,
}

/// What [`Jobs::reasons`](crate::Jobs::reasons) needs beside the public fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Symptoms {
    is_blocked: bool,
    has_own_pause: bool,
    pub has_timed_out_run: bool,
    pub is_overdue: bool,
    pub has_failing_triggers: bool,
    pub undecoded_error: Option<Arc<str>>,
    /// Why its row cannot be used.
    pub defect: Option<Arc<str>>,
    /// The error of its last attempt, if that failed.
    pub last_attempt_error: Option<Arc<str>>,
}

/// A job's condition: the first of these that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Health {
    /// It has been paused, by itself or with all the others.
    Paused,
    /// It has a schedule or work, and no live process has added it. Its name may be misspelt.
    NoRunner,
    /// A run is past its timeout, or abandoned runs that have not returned keep every process from
    /// running it. [`JobHealth::last_error`] then names the processes to restart.
    Stuck,
    /// Work has been due for over a minute.
    Overdue,
    /// The last attempt failed, it has failed one-shots or failing triggers, a payload does not
    /// decode, or its row cannot be read.
    Failing,
    /// None of the above.
    Healthy,
}

impl JobHealth {
    /// Whether [`blocked_on`](Self::blocked_on) has every process that could run it.
    pub fn is_blocked(&self) -> bool {
        self.symptoms.is_blocked
    }

    /// Whether [`Jobs::pause`](crate::Jobs::pause) holds it. If not, it may still be `Paused` by
    /// [`Jobs::pause_all`](crate::Jobs::pause_all).
    pub fn has_own_pause(&self) -> bool {
        self.symptoms.has_own_pause
    }

    /// When a recurring job will run. An on-demand job has no times of its own.
    pub fn next_runs(&self) -> NextRuns {
        self.next_runs.clone()
    }

    /// `blocked_in` names the processes in which abandoned bodies keep the job from running.
    pub(crate) fn of(summary: JobSummary, blocked_in: &[Arc<str>], now: Now) -> Self {
        let (next_run, mut last_error) = (summary.next_run(now), summary.last_error());
        let overdue = summary.overdue(now);
        let JobSummary { name, recurrence, counters, backlog, runners, .. } = summary;
        let has_work = recurrence.schedule.is_some()
            || backlog.waiting > 0
            || backlog.triggers > 0
            || backlog.running > 0;
        let phase = recurrence.valid_lease(now).map(|lease| lease.phase);
        let is_failing = counters.consecutive_failures > 0
            || backlog.failed > 0
            || backlog.has_failing_triggers
            || backlog.undecoded_error.is_some()
            || recurrence.defect.is_some();
        let is_blocked = !blocked_in.is_empty() && blocked_in.len() >= runners;
        if is_blocked {
            last_error = Some(format!(
                "abandoned runs that have not returned keep it from running; restart {}",
                blocked_in.join(" or ")
            ));
        }
        let has_failed_last = counters.consecutive_failures > 0;
        let symptoms = Symptoms {
            is_blocked,
            has_own_pause: recurrence.paused,
            has_timed_out_run: backlog.is_stuck || phase == Some(LeasePhase::TimedOut),
            is_overdue: overdue > Some(OVERDUE_AFTER),
            has_failing_triggers: backlog.has_failing_triggers,
            undecoded_error: backlog.undecoded_error,
            defect: recurrence.defect.clone(),
            last_attempt_error: has_failed_last.then(|| counters.last_error.unwrap_or_default()),
        };
        let stuck = is_blocked || symptoms.has_timed_out_run;
        let conditions = [
            (Health::Paused, recurrence.is_held()),
            (Health::NoRunner, has_work && runners == 0),
            (Health::Stuck, stuck),
            (Health::Overdue, symptoms.is_overdue),
            (Health::Failing, is_failing),
        ];
        let first = conditions.into_iter().find(|&(_, applies)| applies);
        Self {
            name,
            state: first.map_or(Health::Healthy, |(state, _)| state),
            schedule: recurrence.readable_schedule().map(|schedule| Schedule::clone(schedule)),
            next_run: next_run.map(system_time_of),
            overdue,
            runners,
            waiting: backlog.waiting.min(MOST_COUNTED),
            failed: backlog.failed.min(MOST_COUNTED),
            last_success: counters.last_success.map(system_time_of),
            last_failure: counters.last_failure.map(system_time_of),
            last_error,
            unreadable_schedule: recurrence.unreadable_schedule(),
            stuck,
            blocked_on: blocked_in.iter().map(|name| name.to_string()).collect(),
            symptoms,
            next_runs: NextRuns::of(&recurrence, now),
        }
    }
}
