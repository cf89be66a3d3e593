//! What goes into a step, and what comes out.

use std::sync::Arc;
use std::time::Duration;

use crate::error::Error;
use crate::jobs::model::claim::{Claim, Completion};
use crate::jobs::model::history::Record;
use crate::jobs::model::job::{Spec, Workers};
use crate::jobs::model::run::Stop;
use crate::jobs::model::time::{Now, ReadyAt};
use crate::jobs::model::work::{Fenced, Token, WorkId, WorkKind};
use crate::jobs::store::client::StoreClient;
use crate::jobs::store::client::claim::{ClaimBatch, ClaimRequest};
use crate::jobs::store::client::finish::Written;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::{HeldLease, Readiness};
use crate::time::{Deadline, Moment};

/// Numbers a process's claims, in the order in which it got them.
pub(crate) type ClaimId = u64;

/// The world outside, at a step.
#[derive(Clone, Copy)]
pub(crate) struct StepContext {
    pub now: Deadline,
    pub workers: Workers,
    /// The store's time, if reading it costs no call.
    pub store_now: Option<Now>,
}

pub(crate) enum Event {
    /// With when its next occurrence is ready.
    Added(Arc<Spec>, ReadyAt),
    /// Its rows have been deleted.
    Removed(Arc<str>),
    /// This process can run the job no more. Its rows stay.
    #[cfg_attr(not(feature = "tokio"), allow(dead_code))]
    Retired(Arc<str>),
    Changed(Arc<str>, Change),
    /// Any job may have changed.
    ChangesMissed,
    /// The time that [`Wakeups::tick`] asked for has come.
    Tick,
    /// The worker that [`Wakeups::worker`] asked for is here, at this wall time.
    WorkerFree(Moment),
    RunEnded(ClaimId, Box<Completion>, Duration),
    Replied(Reply),
    /// Start nothing more.
    Close,
}

/// What has happened to a job in the store.
pub(crate) enum Change {
    /// Work of this kind is ready at this time, as the store said at `Now`.
    Ready(WorkKind, ReadyAt, Now),
    /// It may have work that is ready.
    Unknown,
    /// These claims are out of date, and must not start.
    Outdated(WorkSelection),
    /// These were deleted, so their runs are asked to stop too.
    Cancelled(WorkSelection),
    Abandoned(WorkId, Token),
}

/// Some of a job's work.
#[derive(Clone)]
pub(crate) enum WorkSelection {
    All,
    /// The keys are sorted.
    Keys(WorkKind, Vec<Arc<str>>),
}

impl WorkSelection {
    pub fn keys(kind: WorkKind, mut keys: Vec<Arc<str>>) -> Self {
        keys.sort_unstable();
        Self::Keys(kind, keys)
    }

    pub(super) fn covers(&self, work: &WorkId) -> bool {
        match self {
            Self::All => true,
            Self::Keys(kind, keys) => *kind == work.kind && keys.binary_search(&work.key).is_ok(),
        }
    }
}

pub(crate) enum Action {
    /// At most one call is under way for claiming, one for finishing and one for renewing.
    Call(Call),
    /// On the worker that is free.
    Start(Start),
    Stop(ClaimId, Stop),
    /// The store has these records.
    Recorded(Vec<Record>),
    /// Tell other processes that the job has work.
    Announce(Arc<str>),
    Log(Incident),
}

pub(crate) struct Start {
    pub id: ClaimId,
    pub claim: Arc<Claim>,
    pub spec: Arc<Spec>,
    pub at: Deadline,
    /// The wall time.
    pub started_at: Moment,
    pub lateness: Duration,
}

/// Something that an operator should hear of.
pub(crate) enum Incident {
    StoreFailed(Error, Duration),
    StoreRecovered,
    /// A claim took this long, which was most of its lease.
    SlowClaim(Duration),
    /// Failed without a body's error: the work, the reason, and whether it will run again.
    GaveUp(WorkId, Arc<str>, bool),
    Unreadable(WorkId, Arc<str>),
    Overran(WorkId, Duration),
    LeaseLapsed(WorkId),
    /// So many gaps in schedules since the last such report, the latest in this job.
    Skipped(usize, Arc<str>),
    /// So many outcomes were given up at shutdown.
    Unwritten(usize),
}

/// When the core next needs to be called.
#[derive(Clone, Copy, Default)]
pub(crate) struct Wakeups {
    /// On the executor's clocks, for an [`Event::WorkerFree`].
    pub worker: ReadyAt,
    pub tick: Option<Deadline>,
}

pub(crate) enum Call {
    Peek { jobs: Vec<Arc<str>>, due_within: Option<Duration> },
    Claim(ClaimRequest),
    Renew(Vec<HeldLease>),
    Finish(Vec<Completion>),
}

pub(crate) enum Reply {
    Peeked(Vec<Arc<str>>, Result<(Now, Vec<Readiness>), Error>),
    Claimed(ClaimRequest, ClaimBatch),
    Renewed(Result<Vec<Fenced>, Error>),
    Finished(Vec<Completion>, Result<Vec<Written>, Error>),
}

impl Call {
    /// Makes the call. This is the one function here that blocks, and a step never calls it.
    pub fn make(self, client: &StoreClient) -> Reply {
        match self {
            Self::Peek { jobs, due_within } => {
                let result = client.store.peek(&jobs, due_within);
                Reply::Peeked(jobs, result)
            }
            Self::Claim(request) => {
                let batch = client.claim(&request);
                Reply::Claimed(request, batch)
            }
            Self::Renew(held) => Reply::Renewed(client.renew(&held)),
            Self::Finish(mut completions) => {
                let result = client.finish(Purpose::Finish, &mut completions);
                Reply::Finished(completions, result)
            }
        }
    }
}
