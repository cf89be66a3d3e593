//! What a process gets when it claims work, and what it writes back.

use std::sync::Arc;
use std::time::Duration;

use super::checkpoint::CheckpointId;
use super::extras::Extras;
use super::history::{Outcome, Record};
use super::one_shot::NewOneShot;
use super::work::{
    Detachment, LeasePhase, MOST_LOST_LEASES, RowAddress, SUSPECT_LOST_LEASES, Token, WorkId,
};
use crate::time::Moment;

/// Numbers a process's claims from 1, in the order in which it got them.
pub(crate) type ClaimId = u64;

/// The right to make one attempt.
#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub work: WorkId,
    pub token: Token,
    /// Of a one-shot in a database.
    pub address: Option<RowAddress>,
    pub payload: Arc<[u8]>,
    pub extras: Extras,
    pub group: Option<Arc<str>>,
    /// A wall time.
    pub due_at: Moment,
    /// From 1.
    pub attempt: u32,
    /// Leases on it that have expired in a row.
    pub lost: u32,
    /// How long it had been due, jitter aside, when it was claimed.
    pub lateness: Duration,
    /// How long ago its payload first failed to decode, if it has not decoded since.
    pub undecoded_for: Option<Duration>,
    pub checkpoint_id: Option<CheckpointId>,
    /// That checkpoint's state, once it has been read. It may never have been written.
    pub checkpoint: Option<Arc<[u8]>>,
    pub retry_window: RetryWindow,
    /// It was asked for by `run_now`.
    pub on_request: bool,
    pub is_backfill: bool,
    /// What is wrong with its row, if that was edited to something impossible.
    pub defect: Option<String>,
}

/// When a retry of an occurrence must be due, or else the next occurrence takes its place.
#[derive(Clone, Copy, Debug)]
pub(crate) enum RetryWindow {
    Unlimited,
    /// A wall time.
    Before(Moment),
    /// It counts from the end of the attempt.
    Within(Duration),
}

impl Claim {
    /// The first attempt at plain work, with no payload.
    pub fn new(work: WorkId, token: Token, due_at: Moment) -> Self {
        Self {
            work,
            token,
            address: None,
            payload: Arc::default(),
            extras: Extras::default(),
            group: None,
            due_at,
            attempt: 1,
            lost: 0,
            lateness: Duration::ZERO,
            undecoded_for: None,
            checkpoint_id: None,
            checkpoint: None,
            retry_window: RetryWindow::Unlimited,
            on_request: false,
            is_backfill: false,
            defect: None,
        }
    }

    pub fn is_suspect(&self) -> bool {
        self.lost >= SUSPECT_LOST_LEASES
    }

    /// What it counts for against a limit in bytes.
    pub fn size(&self) -> usize {
        self.payload.len() + self.extras.size() + self.checkpoint.as_ref().map_or(0, |it| it.len())
    }

    /// Whether one more lost lease would give it up.
    pub fn is_last_try(&self) -> bool {
        self.lost == MOST_LOST_LEASES - 1
    }

    /// A write for this claim that neither counts nor records an attempt.
    pub fn completion(&self, verdict: Verdict) -> Completion {
        Completion {
            work: self.work.clone(),
            token: self.token,
            address: self.address,
            on_request: self.on_request,
            claim_id: None,
            detachment: None,
            verdict,
            report: None,
            record: None,
            follow_ups: Vec::new(),
            keeping: None,
        }
    }

    /// This attempt as the counters see it. Without an error it is a success.
    pub fn report(&self, duration: Duration, error: Option<Arc<str>>) -> Report {
        Report { duration, error, is_backfill: self.is_backfill }
    }

    /// The history record of this attempt, with no error and no retry.
    pub fn record(
        &self,
        outcome: Outcome,
        started_at: Moment,
        duration: Duration,
        instance: &Arc<str>,
    ) -> Record {
        Record {
            work: self.work.clone(),
            due_at: self.due_at,
            attempt: self.attempt,
            started_at,
            duration,
            outcome,
            error: None,
            will_retry: false,
            is_backfill: self.is_backfill,
            instance: Arc::clone(instance),
        }
    }
}

/// A write under a lease. All of it commits together, and none of it if the token has changed.
#[derive(Clone, Debug)]
pub(crate) struct Completion {
    pub work: WorkId,
    pub token: Token,
    #[cfg_attr(not(any(feature = "sqlite", feature = "postgres")), expect(dead_code))]
    pub address: Option<RowAddress>,
    pub on_request: bool,
    /// It is `None` unless the writer is the process that holds the claim.
    pub claim_id: Option<ClaimId>,
    /// It is set once the lease is known to be detached.
    pub detachment: Option<Detachment>,
    pub verdict: Verdict,
    /// For the job's counters.
    pub report: Option<Report>,
    /// For the history.
    pub record: Option<Record>,
    pub follow_ups: Vec<NewOneShot>,
    /// It is set if a one-shot that is `Done` is to be kept.
    pub keeping: Option<Box<Keeping>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Keeping {
    pub age: Duration,
    pub output: Option<Arc<[u8]>>,
}

impl Completion {
    /// Drops what must not be written now that the work has been deleted.
    pub fn detach(&mut self, detachment: Detachment) {
        self.detachment = Some(detachment);
        if let Some(record) = &mut self.record {
            record.will_retry = false;
            // A run that had to be abandoned was not stopped by the `cancel`, and stays a failure.
            if detachment.is_cancelled && record.outcome != Outcome::Abandoned {
                (record.outcome, record.error, self.report) = (Outcome::Cancelled, None, None);
            }
        }
        if detachment.is_cancelled {
            self.follow_ups.clear();
        }
        if detachment.is_job_removed {
            (self.report, self.record) = (None, None);
            self.follow_ups.retain(|follow_up| follow_up.job != self.work.job);
        }
    }

    /// The claim that the store's receipt is to name. A mark gets no receipt, since it could be
    /// mistaken for that of the claim's outcome, and is harmless to repeat.
    pub fn receipt(&self) -> Option<ClaimId> {
        if self.verdict.keeps_lease() { None } else { self.claim_id }
    }
}

/// What becomes of leased work.
#[derive(Clone, Debug)]
pub(crate) enum Verdict {
    Done,
    /// Run it again after `wait`, with `attempts` used up.
    Retry {
        attempts: u32,
        wait: Duration,
        /// Its payload did not decode. The store keeps the time at which that first happened.
        is_undecoded: bool,
    },
    /// Give it up.
    Fail {
        attempts: u32,
        error: Arc<str>,
    },
    /// It never started. End the lease and change nothing else, so that it is due again at once.
    Release,
    /// As `Release`, but its body ran and did not kill the process, which ends a row of lost leases.
    Interrupted,
    /// End another process's lease, which has expired, and set the count of lost leases.
    Expire {
        lost: u32,
    },
    /// Keep the lease, in a new phase.
    Mark(LeasePhase),
    /// Keep the lease, and make the row name this checkpoint.
    Attach {
        checkpoint: CheckpointId,
        /// Reset the count of lost leases too.
        is_progress: bool,
    },
}

impl Verdict {
    pub fn keeps_lease(&self) -> bool {
        matches!(self, Self::Mark(_) | Self::Attach { .. })
    }
}

/// An attempt, as the job's counters see it.
#[derive(Clone, Debug)]
pub(crate) struct Report {
    pub duration: Duration,
    /// `None` for a success.
    pub error: Option<Arc<str>>,
    /// Its success says nothing of whether the job is up to date, so it leaves `last_success` alone.
    pub is_backfill: bool,
}

/// The sum of a job's reports.
#[derive(Clone, Debug, Default)]
pub(crate) struct Counters {
    pub successes: u64,
    pub failures: u64,
    pub consecutive_failures: u64,
    pub last_success: Option<Moment>,
    pub last_failure: Option<Moment>,
    /// A success does not clear it.
    pub last_error: Option<Arc<str>>,
    pub last_duration: Option<Duration>,
}

impl Counters {
    /// Adds the sum of the reports that came after these.
    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    pub fn followed_by(self, later: Self) -> Self {
        let unbroken = if later.successes == 0 { self.consecutive_failures } else { 0 };
        Self {
            successes: self.successes + later.successes,
            failures: self.failures + later.failures,
            consecutive_failures: unbroken + later.consecutive_failures,
            last_success: later.last_success.or(self.last_success),
            last_failure: later.last_failure.or(self.last_failure),
            last_error: later.last_error.or(self.last_error),
            last_duration: later.last_duration.or(self.last_duration),
        }
    }

    /// Adds a report at the wall time `now`. A failure that `was_counted` when its timeout passed
    /// only brings its final error and duration.
    pub fn add(&mut self, report: &Report, was_counted: bool, now: Moment) {
        self.last_duration = Some(report.duration);
        let Some(error) = &report.error else {
            self.successes += 1;
            self.consecutive_failures = 0;
            if !report.is_backfill {
                self.last_success = Some(now);
            }
            return;
        };
        self.last_error = Some(Arc::clone(error));
        if !was_counted {
            self.failures += 1;
            self.consecutive_failures += 1;
            self.last_failure = Some(now);
        }
    }
}
