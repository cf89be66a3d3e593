//! What the runner asks of a store.
//!
//! A store decides nothing about schedules or retries. It keeps two kinds of row.
//!
//! **A recurrence** is a job's own row or a trigger's. It is loaded, changed by a pure rule, and
//! saved if its revision is still the one that was loaded.
//!
//! **A one-shot** has a ready time: its due time, or that of its next retry. From a claim to its
//! finish it has a lease. If it is enqueued again meanwhile it is marked as replaced, keeps the
//! lease, and ignores the holder's verdict.
//!
//! Deleting a leased row of either kind leaves its lease behind, *detached*. The holder renews and
//! finishes it there. Until then it counts against the job's limits, and claims pass over its key.
//!
//! Every call blocks, reads the time from the store's own clock, and may come from any thread, one
//! inside an async runtime included. A call that returned an error may have committed, so each is
//! safe to repeat. A database rounds times up to its precision and clamps them to its range, so
//! that nothing is early and `Duration::MAX` means never.

use std::sync::Arc;
use std::time::Duration;

use super::fleet::Registration;
use super::groups::AdmissionNeed;
use super::purpose::Purpose;
use super::scan_start::ScanStart;
use super::subscription::{Notice, OnNotice, Subscription};
use crate::error::Error;
use crate::jobs::model::checkpoint::Checkpoint;
use crate::jobs::model::claim::{Claim, ClaimId, Completion, Report};
use crate::jobs::model::history::Record;
use crate::jobs::model::job::{RunLimits, Spec};
use crate::jobs::model::one_shot::NewOneShot;
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::time::{Now, ReadyAt};
use crate::jobs::model::work::{
    Detachment, Fenced, Lease, LeasePhase, Source, Token, WorkId, fresh_token,
};
use crate::time::{Moment, later};

/// The most rows that one call claims, renews or finishes.
pub(crate) const LARGEST_BATCH: usize = 1000;

pub(crate) trait Queue: Send + Sync {
    /// A token for a claim or a revision, which no other user of the store will have.
    fn fresh_token(&self) -> Token {
        fresh_token()
    }

    /// Finds out when jobs next have work to claim. It writes nothing. `holder` and `lease` are the
    /// caller's name and the length of its leases.
    fn peek(&self, peek: &Peek, holder: &Arc<str>, lease: Duration) -> Result<Peeked, Error>;

    /// For each job that is not paused, leases ready one-shots: by priority, ready time and order
    /// of enqueueing. It passes over rows that are locked. A claim with a `grant`, and a claim of
    /// suspects, is for just one job.
    fn claim_one_shots(
        &self,
        wanted: &[&Wanted],
        most_bytes: usize,
        terms: &LeaseTerms,
        grant: Option<&Grant>,
    ) -> Result<ClaimedOneShots, Error>;

    /// Some of the jobs' leases that have expired, or that end over a day later than a new one
    /// would. `instance` is the caller's.
    fn overdue_leases(
        &self,
        jobs: &[Arc<str>],
        instance: Token,
        lease: Duration,
    ) -> Result<OverdueLeases, Error>;

    /// Makes each lease that still has its token end `lease` from now, and says which it did. They
    /// are leases of one-shots, or detached. It passes over rows that are locked.
    fn renew_leases(&self, held: &[HeldLease], lease: Duration) -> Result<Vec<bool>, Error>;

    /// Applies each completion whose lease still has its token. They are leases of one-shots, or
    /// detached, and none comes twice. A locked row is passed over, and reported as `Lost`. A lock
    /// that cannot be passed over makes every write of its transaction `Blocked`.
    fn finish_leases(
        &self,
        writer: &Writer<'_>,
        completions: &[&Completion],
    ) -> Result<Vec<Written>, Error>;

    /// Where each lease is now, if it still has its token. This tells why a write was not applied.
    fn locate_leases(
        &self,
        purpose: Purpose,
        leases: &[(&WorkId, Token)],
    ) -> Result<(Now, Vec<Option<LeaseLocation>>), Error>;

    /// The claims whose outcomes the store took from the process, in that call and its later ones.
    fn receipts(&self, _instance: Token, _first_call: CallNumber) -> Result<Vec<ClaimId>, Error> {
        Ok(Vec::new())
    }

    /// Writes the state of each checkpoint whose lease is in its row and still has its token, and
    /// says which it did. No id comes twice. It passes over rows that are locked.
    fn write_checkpoints(&self, checkpoints: &[&Checkpoint]) -> Result<Vec<bool>, Error>;

    /// The state of each claim's checkpoint.
    fn read_checkpoints(&self, claims: &[&Claim]) -> Result<Vec<Option<Arc<[u8]>>>, Error>;

    /// The job's unleased triggers that are ready, earliest first, unless it is paused. The first
    /// is given whatever its payload's size. A schedule that this build cannot read is given once,
    /// and its triggers are passed over from then on.
    fn ready_triggers(
        &self,
        wanted: &Wanted,
        most_bytes: usize,
    ) -> Result<(Now, Vec<ReadyRecurrence>), Error>;

    /// The recurrence of each job or trigger, in the order given. Renewals and outcomes do not
    /// depend on pauses, so for those purposes it may leave out the `outer_pauses`.
    fn load(
        &self,
        purpose: Purpose,
        ids: &[WorkId],
    ) -> Result<(Now, Vec<Option<Recurrence>>), Error>;

    /// Applies each save whose row has the expected revision. No row comes twice, and one conflict
    /// does not stop the others. The runner's saves pass over rows that are locked.
    fn save(&self, writer: &Writer<'_>, batch: &SaveBatch<'_>) -> Result<Saved, Error>;

    /// Tells other processes that a job has work. It never blocks.
    fn announce(&self, _notice: Notice) {}

    /// Hears what other processes announce, until the result is dropped.
    fn subscribe(&self, _on_notice: OnNotice) -> Subscription {
        Subscription::default()
    }
}

/// Numbers the calls in which a process writes its outcomes, from 1.
pub(crate) type CallNumber = u64;

/// Who makes a write.
#[derive(Clone, Copy)]
#[cfg_attr(not(any(feature = "sqlite", feature = "postgres")), expect(dead_code))]
pub(crate) struct Writer<'a> {
    pub purpose: Purpose,
    pub instance: Token,
    pub instance_name: &'a Arc<str>,
    /// It is zero for a write that is never repeated, and so needs no receipt kept.
    pub call: CallNumber,
    pub keeps_history: bool,
}

/// What came of one completion.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Written {
    pub result: Fenced,
    /// The store's time of the write, and when the same row is next ready. It is `None` if the
    /// write was not applied, or is known only by its receipt.
    pub applied: Option<(Now, ReadyAt)>,
}

impl Written {
    pub fn of(result: Fenced) -> Self {
        Self { result, applied: None }
    }

    pub fn applied(now: Now, ready_at: ReadyAt) -> Self {
        Self { result: Fenced::Applied, applied: Some((now, ready_at)) }
    }
}

#[derive(Debug)]
#[cfg_attr(not(any(feature = "sqlite", feature = "postgres")), expect(dead_code))]
pub(crate) struct Peek {
    pub jobs: Vec<JobToPeek>,
    /// If set, the peek also finds every recurring job that will be ready within this time.
    pub due_within: Option<Duration>,
    /// Whether to look for the caller's detached leases.
    pub holds_leases: bool,
    /// A full peek scans from the beginning, and also finds when the jobs' leases end.
    pub is_full: bool,
}

#[derive(Debug)]
#[cfg_attr(not(any(feature = "sqlite", feature = "postgres")), expect(dead_code))]
pub(crate) struct JobToPeek {
    pub name: Arc<str>,
    pub one_shots_from: ScanStart,
    pub triggers_from: ScanStart,
}

pub(crate) struct Peeked {
    pub now: Now,
    pub jobs: Vec<Readiness>,
    pub detached: Vec<DetachedLease>,
    /// Only a full peek of a database finds these.
    pub admissions: Vec<AdmissionNeed>,
    /// The time that the database spent on it, without the round trip.
    pub took: Duration,
}

/// When each of a job's sources can next be claimed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Readiness {
    pub job: Arc<str>,
    pub occurrence: ReadyAt,
    pub one_shots: ReadyAt,
    pub triggers: ReadyAt,
    pub suspect_one_shots: Option<Moment>,
    pub suspect_triggers: Option<Moment>,
    /// The position of the first one-shot that the peek found at each priority. It is `None` if
    /// there is none, or if the store does not use scan starts.
    pub first_one_shots: Option<ScanStart>,
    /// When [`Queue::overdue_leases`] will first give one of the job's leases.
    pub lease_overdue_at: Option<Moment>,
}

#[derive(Clone, Debug)]
pub(crate) struct DetachedLease {
    pub work: WorkId,
    pub token: Token,
    pub detachment: Detachment,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct LeaseLocation {
    pub until: Moment,
    /// It is `None` if the lease is still in its row.
    pub detachment: Option<Detachment>,
}

pub(crate) struct OverdueLeases {
    pub now: Now,
    /// The caller may end those that had expired by this time. It is earlier than now after the
    /// caller has been cut off from the store, since their holders may have been cut off too.
    pub may_end_until: Option<Moment>,
    pub leases: Vec<LeasedWork>,
}

/// The lease that a claim takes.
pub(crate) struct LeaseTerms {
    pub token: Token,
    pub length: Duration,
    pub instance: Arc<str>,
}

impl LeaseTerms {
    pub fn lease(&self, now: Now) -> Lease {
        Lease {
            token: self.token,
            until: later(now.monotonic, self.length),
            phase: LeasePhase::Claimed,
            claimed_by: Some(Arc::clone(&self.instance)),
            claimed_at: Some(now.wall),
        }
    }
}

/// What a claim asks of one source.
#[derive(Clone, Debug)]
pub(crate) struct Wanted {
    pub spec: Arc<Spec>,
    pub source: Source,
    /// The most rows to lease. Even if it is zero, missed occurrences are skipped.
    pub most: usize,
    /// How many more triggers to read, in case some are skipped, locked or taken by another process.
    pub extra_triggers: usize,
    /// The store may pass over what comes before this.
    #[cfg_attr(not(any(feature = "sqlite", feature = "postgres")), expect(dead_code))]
    pub start: ScanStart,
}

/// What a claim got from one source.
#[derive(Default)]
pub(crate) struct Found {
    /// They are in the order in which they are to start.
    pub claims: Vec<Claim>,
    /// Claims whose payloads or checkpoints could not be read after their leases were taken. They must go back.
    pub incomplete: Vec<Claim>,
    /// How many rows were moved on to a later time without a run.
    pub skipped: usize,
    /// When the source is next ready, if that is known.
    pub ready_at: Option<ReadyAt>,
    /// If the recurring job is already leased, when that lease ends.
    pub leased_until: Option<Moment>,
    /// The recurring job's occurrence was left alone, because it is a suspect.
    pub has_suspect: bool,
    /// How far the scan got. The next one can start there.
    pub reached: Option<ScanStart>,
    /// When the job's rate limit, which is used up, has room again.
    pub limited_until: Option<Moment>,
}

pub(crate) struct ClaimedOneShots {
    /// It is `None` if the claim gave up waiting for a lock, and so took nothing.
    pub now: Option<Now>,
    /// One for each of the wanted.
    pub found: Vec<Found>,
}

/// Keeps a claim within its job's limits. The store locks the job, so such claims go one at a time.
pub(crate) struct Grant {
    pub job: Arc<str>,
    pub limits: RunLimits,
    pub most: usize,
    /// The token of the leases that the claim takes.
    #[cfg_attr(not(any(feature = "sqlite", feature = "postgres")), expect(dead_code))]
    pub token: Token,
}

#[derive(Clone)]
pub(crate) struct LeasedWork {
    /// The claim as its holder has it, without the payload.
    pub claim: Claim,
    pub lease: Lease,
    pub detachment: Option<Detachment>,
}

#[derive(Clone, Debug)]
pub(crate) struct HeldLease {
    pub work: WorkId,
    pub token: Token,
    #[cfg_attr(not(any(feature = "sqlite", feature = "postgres")), expect(dead_code))]
    pub is_detached: bool,
    /// Whether it may be renewed only while it is still valid. Once it has expired, another run may
    /// have taken its place under `max_running`.
    pub must_be_valid: bool,
}

/// What must be left of a lease that `must_be_valid`, so that its renewal commits before it ends.
pub(crate) fn renewal_margin(lease: Duration) -> Duration {
    lease / 6
}

#[derive(Clone)]
pub(crate) struct ReadyRecurrence {
    pub work: WorkId,
    pub recurrence: Recurrence,
    pub payload: Arc<[u8]>,
}

/// One compare-and-swap of a recurrence, and what commits with it.
#[derive(Clone, Debug)]
pub(crate) struct Save {
    pub work: WorkId,
    /// The revision that was loaded, or `None` if there must be no row yet.
    pub expected: Option<Token>,
    pub recurrence: Recurrence,
    /// A trigger's new payload.
    pub payload: Option<Arc<[u8]>>,
    pub report: Option<Report>,
    /// The report's failure was counted when its timeout passed.
    pub was_counted: bool,
    /// What is wrong with a trigger's row. It becomes the trigger's error, and marks it as failing.
    pub defect: Option<Arc<str>>,
    pub records: Vec<Record>,
    pub follow_ups: Vec<NewOneShot>,
    /// The claim that the store's receipt is to name.
    #[cfg_attr(not(any(feature = "sqlite", feature = "postgres")), expect(dead_code))]
    pub receipt: Option<ClaimId>,
    /// If it takes a lease: how many of its job's leases come before it in the batch. It is refused
    /// if that is beyond the grant, or if the same work has a detached lease.
    pub rank: Option<usize>,
}

impl Save {
    /// A save that expects the revision with which the recurrence was loaded, or no row if it is
    /// new.
    pub fn new(work: WorkId, recurrence: Recurrence) -> Self {
        Self {
            work,
            expected: Some(recurrence.revision).filter(|&revision| revision != 0),
            recurrence,
            payload: None,
            report: None,
            was_counted: false,
            defect: None,
            records: Vec::new(),
            follow_ups: Vec::new(),
            receipt: None,
            rank: None,
        }
    }

    /// Adds a `Skipped` record for each run of occurrences that a rule has dropped.
    pub fn record_gaps(&mut self, instance: &Arc<str>, now: Now) {
        for due_at in self.recurrence.gaps.take_starts() {
            self.records.push(Record::skipped(&self.work, due_at, now.wall, instance));
        }
    }
}

pub(crate) struct SaveBatch<'a> {
    pub saves: &'a [Save],
    /// What each row's revision becomes.
    pub revision: Token,
    pub grant: Option<&'a Grant>,
    /// It is written in the same transaction, even if every save is `Lost`.
    pub registration: Option<&'a Registration<'a>>,
}

pub(crate) struct Saved {
    /// `Lost` is a conflict, a locked row or a lease that was refused.
    pub results: Vec<Fenced>,
    /// When a rate limit that is now used up has room again, on the monotonic clock.
    pub limited_until: Option<Moment>,
}
