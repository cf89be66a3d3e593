//! What the API and maintenance ask of a store. The rules at the top of `queue` hold here too.

use std::sync::Arc;

use super::purpose::Purpose;
use super::queue::{DetachedLease, LeasedWork};
use super::scan_start::{PruningEnd, PruningStart};
use crate::error::Error;
use crate::jobs::model::cursor::Position;
use crate::jobs::model::history::{Record, Retention};
use crate::jobs::model::one_shot::{NewOneShot, OneShotState, OneShotStatus, Priority};
use crate::jobs::model::query::{Filter, KeyRange};
use crate::jobs::model::recurrence::pause::Pause;
use crate::jobs::model::snapshot::ChangeMark;
use crate::jobs::model::status::{Backlog, JobSummary};
use crate::jobs::model::time::Now;
use crate::jobs::model::trigger::TriggerStatus;
use crate::jobs::model::work::WorkId;
use crate::time::Moment;

pub(crate) trait Admin: Send + Sync {
    /// Inserts all the one-shots or none, as if in order. One whose key exists replaces it, unless
    /// it is `if_absent` and the other has neither failed nor outlived the time for which it is kept.
    fn enqueue(&self, one_shots: &[NewOneShot], on_lock: OnLock) -> Result<Enqueued, Error>;

    /// Deletes those of the one-shots that pass the filter.
    fn delete_one_shots(
        &self,
        job: &str,
        keys: &[String],
        filter: &Filter,
    ) -> Result<Deleted, Error>;

    /// Makes those of the one-shots that pass the filter and have failed or wait for a retry due now,
    /// with fresh attempts. It passes over those that the same bulk `action` has retried already.
    /// That is the time at which the action began, in microseconds.
    fn retry_one_shots(
        &self,
        job: &str,
        keys: &[String],
        filter: &Filter,
        action: i64,
    ) -> Result<u64, Error>;

    /// The mark that every change to a one-shot so far is at or before.
    fn change_mark(&self) -> Result<ChangeMark, Error>;

    fn delete_triggers(&self, job: &str, keys: &[String]) -> Result<Deleted, Error>;

    /// Deletes up to `most` of the job's records, oldest first, and gives how many.
    fn delete_history(&self, job: &str, most: usize) -> Result<u64, Error>;

    /// Where the records end that are outside `retention`. A store that prunes as it records has
    /// none.
    fn excess_history(&self, _job: &str, _retention: Retention) -> Result<PruningEnd, Error> {
        Ok(PruningEnd::default())
    }

    /// Deletes up to `most` of the job's records of each class between those bounds, and gives how
    /// many. It is `None` if another process is deleting them.
    fn prune_history(
        &self,
        _job: &str,
        _start: PruningStart,
        _end: PruningEnd,
        _most: usize,
    ) -> Result<Option<u64>, Error> {
        Ok(Some(0))
    }

    /// Deletes the job's row and all that is left of its work and history. False if there was none.
    fn delete_job(&self, job: &str) -> Result<bool, Error>;

    /// Runs each scan.
    fn scan(&self, scans: &[Scan<'_>]) -> Result<Vec<Vec<Listed>>, Error>;

    /// Those of the one-shots that exist, in the order given.
    fn one_shots(&self, ids: &[WorkId]) -> Result<Vec<OneShotStatus>, Error>;

    /// The state of each of the one-shots, without reading their contents.
    fn one_shot_states(&self, ids: &[WorkId]) -> Result<Vec<Option<OneShotState>>, Error>;

    /// Deletes up to `most` of each job's kept successes whose time is up, and gives the most that it
    /// deleted of any. A store that deletes them as it is used need not delete any.
    fn prune_successes(&self, _jobs: &[Arc<str>], _most: usize) -> Result<usize, Error> {
        Ok(0)
    }

    /// The leases on that key which have not expired, of any kind of work, detached or not.
    fn valid_leases(&self, job: &Arc<str>, key: &str) -> Result<(Now, Vec<LeasedWork>), Error>;

    /// Those of the triggers that exist, in the order given.
    fn triggers(&self, ids: &[WorkId]) -> Result<Vec<TriggerStatus>, Error>;

    /// The newest `limit` successes and `limit` other records that come before `before`, in any
    /// order, each with the serial that breaks its ties.
    fn history(
        &self,
        job: Option<&str>,
        filter: &Filter,
        before: Option<&Position>,
        limit: usize,
    ) -> Result<Vec<(Record, i64)>, Error>;

    /// The time before which pruning has deleted successes or failures of the job, if it has.
    fn history_start(&self, job: &str) -> Result<Option<Moment>, Error>;

    /// The first `limit` jobs in the range that have a row, in order of name, without backlogs.
    fn jobs(&self, names: &KeyRange, limit: usize) -> Result<(Now, Vec<JobSummary>), Error>;

    /// The latest pause of all jobs.
    fn pause_of_all(&self) -> Result<Pause, Error>;

    /// Begins or ends that pause, unless it is so already.
    fn set_pause_of_all(&self, is_on: bool) -> Result<(), Error>;

    /// The names that have one-shots or triggers, with a row of their own or not.
    fn jobs_with_work(&self) -> Result<Vec<String>, Error>;

    /// The backlog of each job, and its runners. Counts may stop at `most`.
    fn backlogs(&self, jobs: &[String], most: u64) -> Result<Vec<(Backlog, usize)>, Error>;
}

#[derive(Default)]
pub(crate) struct Deleted {
    pub count: u64,
    /// The leases that the rows had.
    pub detached: Vec<DetachedLease>,
}

/// What an enqueue does about a row that another transaction has locked.
#[derive(Clone, Copy)]
pub(crate) enum OnLock {
    GiveUp,
    #[cfg_attr(not(any(feature = "sqlite", feature = "postgres")), expect(dead_code))]
    Wait(Purpose),
}

pub(crate) enum Enqueued {
    Written(Written),
    /// Nothing was written, because this job takes no one-shots.
    Refused(Arc<str>, Error),
    /// Nothing was written.
    #[cfg_attr(not(any(feature = "sqlite", feature = "postgres")), expect(dead_code))]
    Locked,
}

pub(crate) struct Written {
    pub now: Now,
    /// Those that replaced a one-shot under its lease.
    pub replaced: Vec<WorkId>,
    /// Other processes have been told already.
    pub is_announced: bool,
}

/// A walk along one index of one job.
#[derive(Clone)]
pub(crate) struct Scan<'a> {
    pub job: &'a str,
    pub index: ScanIndex,
    /// Its keys count only in the indexes by key.
    pub filter: &'a Filter,
    /// Where to start: inclusive, or exclusive for newest first. `None` is the beginning.
    pub from: Option<Position>,
    pub skip: u64,
    pub limit: usize,
}

impl Scan<'_> {
    /// Where an index by key starts.
    pub fn first_key(&self) -> &str {
        self.from.as_ref().map_or("", |from| &from.key).max(&self.filter.keys.first)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ScanIndex {
    /// One-shots with no lease that have not ended, by ready time.
    Waiting(Priority),
    /// Those of them that have used up an attempt, of every priority.
    Retrying,
    /// One-shots with a lease, expired or not, by ready time.
    Leased,
    FailedNewestFirst,
    FailedOldestFirst,
    /// Kept successes, by when their time is up.
    Succeeded,
    OneShotsByKey,
    /// The one-shots of the filter's group, in order of enqueueing.
    Group,
    TriggersByKey,
}

/// A row that a scan found.
#[derive(Clone, Debug)]
pub(crate) struct Listed {
    pub position: Position,
    /// Of its payload, headers, error, checkpoint and output.
    pub bytes: usize,
}
