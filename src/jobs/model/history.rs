//! Records of runs: those that have ended, those in progress, and the processes that make them.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::claim::Claim;
#[cfg(feature = "serde")]
use super::serialize;
use super::work::{Lease, MOST_LOST_LEASES, Token, WorkId, WorkKind};
use crate::time::{Moment, duration_of, nanos_of, system_time_of};

/// One attempt, or one gap in a schedule, from [`Jobs::history`](crate::Jobs::history).
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct RunRecord {
    /// The job's name.
    pub job: String,
    /// The key of the one-shot or trigger. Empty for a recurring job.
    pub key: String,
    /// When it was due, before jitter. For `Skipped`, the first occurrence that was dropped.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize::time"))]
    pub due_at: SystemTime,
    /// The number of the attempt, from 1.
    pub attempt: u32,
    /// When it started. For `Lost`, when it was claimed, and for `Skipped`, when the gap was found.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize::time"))]
    pub started_at: SystemTime,
    /// How long it took. For `Lost`, how long its lease lasted.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize::seconds"))]
    pub duration: Duration,
    /// How it ended.
    pub outcome: Outcome,
    /// The error, with its chain of causes.
    pub error: Option<String>,
    /// Whether the same work was to run again.
    pub will_retry: bool,
    /// The name of the process that ran it.
    pub instance: String,
    /// Whether the key is a trigger's.
    pub is_trigger: bool,
}

/// How an attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Outcome {
    /// The body returned `Ok`.
    Success,
    /// The body returned an error.
    Error,
    /// The body panicked.
    Panic,
    /// The body ran for its whole timeout.
    Timeout,
    /// It was cut off, by a shutdown say, and used up no attempt.
    Interrupted,
    /// Its lease expired, whether or not it had started. Its process probably died.
    Lost,
    /// It was given up while it ran, by [`Jobs::abandon`](crate::Jobs::abandon) or
    /// [`Job::abandon_after`](crate::Job::abandon_after).
    Abandoned,
    /// Occurrences were missed and dropped. There is one record for each gap.
    Skipped,
    /// The body returned [`Failure::snooze`](crate::Failure::snooze).
    Snoozed,
    /// [`Jobs::cancel`](crate::Jobs::cancel) deleted its one-shot while it ran, whatever the body
    /// then returned. It is no failure.
    Cancelled,
}

impl Outcome {
    /// Its name in logs, metrics and the database.
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Error => "error",
            Self::Panic => "panic",
            Self::Timeout => "timeout",
            Self::Interrupted => "interrupted",
            Self::Lost => "lost",
            Self::Abandoned => "abandoned",
            Self::Skipped => "skipped",
            Self::Snoozed => "snoozed",
            Self::Cancelled => "cancelled",
        }
    }

    #[cfg(any(feature = "sqlite", feature = "postgres", feature = "metrics"))]
    pub(crate) const ALL: [Self; 10] = [
        Self::Success,
        Self::Error,
        Self::Panic,
        Self::Timeout,
        Self::Interrupted,
        Self::Lost,
        Self::Abandoned,
        Self::Skipped,
        Self::Snoozed,
        Self::Cancelled,
    ];

    /// Whether [`Query::failed`](crate::Query::failed) matches it.
    pub(crate) fn is_failure(self) -> bool {
        matches!(self, Self::Error | Self::Panic | Self::Timeout | Self::Lost | Self::Abandoned)
    }
}

/// The kinds of record that are bounded apart, so that many of one never push out another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum RecordClass {
    Success,
    Failure,
    /// Such as a snooze or a gap.
    Other,
}

impl RecordClass {
    pub const ALL: [Self; 3] = [Self::Success, Self::Failure, Self::Other];

    pub fn of(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Success => Self::Success,
            _ if outcome.is_failure() => Self::Failure,
            _ => Self::Other,
        }
    }

    /// Whether a job's counters include it. Only such records make a history incomplete by going.
    pub fn is_counted(self) -> bool {
        self != Self::Other
    }
}

/// A run in progress, from [`Jobs::running`](crate::Jobs::running).
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ActiveRun {
    /// The job's name.
    pub job: String,
    /// The key of the one-shot or trigger. Empty for a recurring job.
    pub key: String,
    /// The number of the attempt, from 1.
    pub attempt: u32,
    /// When it started.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize::time"))]
    pub started_at: SystemTime,
    /// The name of the process that runs it.
    pub instance: String,
    /// Whether it is past its timeout.
    pub timed_out: bool,
    /// Whether its lease has been taken away, as by [`Jobs::abandon`](crate::Jobs::abandon). Its
    /// body is still running, and its outcome will be ignored.
    pub abandoned: bool,
    /// Whether its one-shot has been cancelled. Its body is still running, and whatever that
    /// returns, the run will be recorded as [`Outcome::Cancelled`].
    pub cancelled: bool,
    /// Whether the key is a trigger's.
    pub is_trigger: bool,
    /// What it last gave to [`Run::progress`](crate::Run::progress): the steps done, and the total.
    pub progress: Option<(u64, u64)>,
    /// When it would end at the rate of this attempt's progress. `None` until that has moved.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize::time"))]
    pub expected_end: Option<SystemTime>,
    /// That of its lease, which no later run of the same work shares.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) token: Token,
}

/// A live process that runs jobs, from [`Jobs::instances`](crate::Jobs::instances).
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Instance {
    /// From [`Store::instance_name`](crate::Store::instance_name).
    pub name: String,
    /// When its `Jobs` was made.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize::time"))]
    pub started_at: SystemTime,
    /// Its latest heartbeat.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize::time"))]
    pub last_seen: SystemTime,
    /// The jobs that it has added, in order of name.
    pub jobs: Vec<String>,
}

/// A [`RunRecord`] that is cheap to make and to clone. Its times are wall times.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub work: WorkId,
    pub due_at: Moment,
    pub attempt: u32,
    pub started_at: Moment,
    pub duration: Duration,
    pub outcome: Outcome,
    pub error: Option<Arc<str>>,
    pub will_retry: bool,
    /// The history does not keep this.
    pub is_backfill: bool,
    pub instance: Arc<str>,
}

impl Record {
    /// The error of every `Lost` record.
    const LEASE_EXPIRED: &str = "its lease expired: the process died, stalled or was cut off";

    /// For an expired lease, after which the work has `lost` that many. `skew` turns the lease's
    /// end into a wall time.
    pub fn lost(claim: &Claim, lease: &Lease, lost: u32, skew: Moment) -> Self {
        let ended_at = lease.until + skew;
        let started_at = lease.claimed_at.unwrap_or(ended_at);
        let duration = duration_of(ended_at - started_at);
        Self {
            error: Some(Self::LEASE_EXPIRED.into()),
            will_retry: lost < MOST_LOST_LEASES,
            ..claim.record(Outcome::Lost, started_at, duration, &lease.holder())
        }
    }

    /// For a gap that began with the occurrence `due_at`, and was found at `now`.
    pub fn skipped(work: &WorkId, due_at: Moment, now: Moment, instance: &Arc<str>) -> Self {
        Self {
            work: work.clone(),
            due_at,
            attempt: 1,
            started_at: now,
            duration: Duration::ZERO,
            outcome: Outcome::Skipped,
            error: None,
            will_retry: false,
            is_backfill: false,
            instance: Arc::clone(instance),
        }
    }

    pub fn to_public(&self) -> RunRecord {
        RunRecord {
            job: self.work.job.to_string(),
            key: self.work.key.to_string(),
            due_at: system_time_of(self.due_at),
            attempt: self.attempt,
            started_at: system_time_of(self.started_at),
            duration: self.duration,
            outcome: self.outcome,
            error: self.error.as_deref().map(str::to_owned),
            will_retry: self.will_retry,
            instance: self.instance.to_string(),
            is_trigger: self.work.kind == WorkKind::Trigger,
        }
    }
}

/// How much history a store keeps of each job.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Retention {
    pub age: Duration,
    /// The most of each [`RecordClass`]. Zero writes none and deletes none.
    pub runs: usize,
}

impl Retention {
    /// So many of a job's newest records never age out, so a monthly job still has a history.
    pub const AGELESS: usize = 10;

    pub fn is_on(self) -> bool {
        self.runs > 0
    }

    /// The start time and serial before which records have aged out, given those of the job's
    /// newest records of each kind.
    pub fn aged_before(self, mut newest: Vec<(Moment, i64)>, now: Moment) -> Option<(Moment, i64)> {
        newest.sort_unstable_by(|one, other| other.cmp(one));
        let last_ageless = *newest.get(Self::AGELESS - 1)?;
        Some(last_ageless.min((now - nanos_of(self.age), i64::MIN)))
    }
}
