//! What a store knows of the processes that share it.

use std::sync::Arc;
use std::time::Duration;

use super::purpose::Purpose;
use super::queue::CallNumber;
use crate::error::Error;
use crate::jobs::model::checkpoint::CheckpointId;
use crate::jobs::model::history::{ActiveRun, Instance};
use crate::jobs::model::job::Spec;
use crate::jobs::model::progress::Progress;
use crate::jobs::model::retry::Retry;
use crate::jobs::model::time::Now;
use crate::jobs::model::work::{Token, WorkId};
use crate::time::Moment;

/// A third of the lease, and at most 10 s. Under a long lease, that cap keeps `last_seen` fresh and
/// lets a short outage be noticed.
pub(crate) fn heartbeat_interval(lease: Duration) -> Duration {
    (lease / 3).min(Duration::from_secs(10))
}

pub(crate) trait Fleet: Send + Sync {
    /// Sets how many of a server's connections this process may have. It comes before any other call.
    fn limit_connections(&self, _max: usize) {}

    /// Keeps the process live for another lease, and notes that it has added the jobs.
    fn register(&self, purpose: Purpose, registration: &Registration<'_>) -> Result<Peers, Error>;

    /// Notes that the process no longer runs the job.
    fn unregister(&self, instance: Token, job: &str) -> Result<(), Error>;

    /// Marks the process as no longer live, without waiting for its registration to expire.
    fn leave(&self, instance: Token) -> Result<(), Error>;

    /// Deletes a batch of the rows of processes that are long gone. False once there are none.
    fn forget_departed(&self) -> Result<bool, Error>;

    /// What the live processes declare for the job, the most recently started first.
    fn declarations(&self, job: &str) -> Result<(Now, Vec<Declaration>), Error>;

    /// Makes dead letters of some of the jobs' one-shots, if the job recurs and no live process
    /// declares it on demand. Gives each job that had such one-shots, and how many it failed. It
    /// leaves those that are leased or locked. `instance` and `lease` are the caller's.
    fn fail_stranded(
        &self,
        _jobs: &[Arc<str>],
        _instance: Token,
        _lease: Duration,
    ) -> Result<Vec<(Arc<str>, u64)>, Error> {
        Ok(Vec::new())
    }

    /// The live processes.
    fn instances(&self) -> Result<Vec<(Token, Instance)>, Error>;

    /// Brings the process's runs in progress up to date.
    fn publish_runs(
        &self,
        _instance: Token,
        _started: &[RunInfo],
        _ended: &[u64],
    ) -> Result<(), Error> {
        Ok(())
    }

    /// Keeps a published run in view, now that its lease has been taken away.
    fn mark_abandoned(&self, _work: &WorkId, _token: Token) -> Result<(), Error> {
        Ok(())
    }

    /// Adds up to `most` rows of counts, whoever wrote them, to their jobs' rows. Gives how many.
    fn fold_counts(&self, _most: usize) -> Result<usize, Error> {
        Ok(0)
    }

    /// Deletes up to `most` of the process's folded counts from before that call. Gives how many.
    fn delete_receipts(
        &self,
        _instance: Token,
        _before: CallNumber,
        _most: usize,
    ) -> Result<usize, Error> {
        Ok(0)
    }

    /// Deletes what processes that are long gone and jobs that nobody runs have left behind.
    /// It takes about `most` rows of each table, and gives the largest number that it took.
    fn delete_leftovers(&self, _most: usize) -> Result<usize, Error> {
        Ok(0)
    }

    /// Up to `most` checkpoints in order of id, from `first` on. A store that deletes each as it
    /// ends need not give any.
    fn checkpoints(
        &self,
        _first: CheckpointId,
        _most: usize,
    ) -> Result<Vec<StoredCheckpoint>, Error> {
        Ok(Vec::new())
    }

    /// It may leave those that are locked.
    fn delete_checkpoints(&self, _ids: &[CheckpointId]) -> Result<(), Error> {
        Ok(())
    }

    /// The jobs that a live process cannot run because of abandoned bodies, once for each such
    /// process.
    fn blocked_jobs(&self) -> Result<Vec<BlockedJob>, Error>;

    /// The runs that other live processes have published, unless their leases show that they ended.
    fn runs_of_others(&self, _instance: Token) -> Result<Vec<ActiveRun>, Error> {
        Ok(Vec::new())
    }
}

pub(crate) struct Registration<'a> {
    pub instance: Token,
    pub name: &'a Arc<str>,
    /// How long ago it started.
    pub age: Duration,
    pub lease: Duration,
    pub jobs: &'a [Arc<Spec>],
}

/// The fleet as it was just before a heartbeat.
pub(crate) struct Peers {
    pub now: Now,
    /// In ascending order.
    pub live: Vec<Token>,
    /// There is something for [`Fleet::forget_departed`] to do.
    pub has_departed: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Declaration {
    pub instance: Token,
    /// The wall time at which its process started.
    pub started_at: Moment,
    pub schedule: Option<Arc<str>>,
    pub retry: Retry,
}

/// A run in progress in this process.
#[derive(Clone, Debug)]
pub(crate) struct RunInfo {
    /// Its claim's number in this process.
    pub id: u64,
    pub work: WorkId,
    pub token: Token,
    pub attempt: u32,
    /// A wall time.
    pub started_at: Moment,
    pub timed_out: bool,
    pub is_abandoned: bool,
    pub is_cancelled: bool,
    pub blocks: Option<Blocks>,
    /// The core leaves this to the driver, which has the run.
    pub progress: Option<Progress>,
}

#[derive(Debug)]
pub(crate) struct StoredCheckpoint {
    pub id: CheckpointId,
    pub work: WorkId,
    /// Whether the one-shot with that key names it.
    pub is_named_by_one_shot: bool,
}

/// Which jobs an abandoned body keeps its process from running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Blocks {
    ItsJob,
    /// Abandoned bodies have every worker.
    EveryJob,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct BlockedJob {
    pub job: Arc<str>,
    pub instance_name: Arc<str>,
}
