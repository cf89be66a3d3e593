//! What goes into a step, and what comes out.

use std::sync::Arc;
use std::time::Duration;

use crate::error::Error;
pub(crate) use crate::jobs::model::claim::ClaimId;
use crate::jobs::model::claim::{Claim, Completion};
use crate::jobs::model::history::Record;
use crate::jobs::model::job::{Spec, Workers};
use crate::jobs::model::run::Stop;
use crate::jobs::model::time::{Now, ReadyAt};
use crate::jobs::model::work::{Token, WorkId, WorkKind};
use crate::jobs::store::client::StoreClient;
use crate::jobs::store::client::claim::{ClaimBatch, ClaimRequest};
use crate::jobs::store::client::expire::{Expired, ExpiryRequest};
use crate::jobs::store::client::finish::OutcomeBatch;
use crate::jobs::store::client::renew::Renewal;
use crate::jobs::store::queue::{DetachedLease, HeldLease, Peek, Peeked, Written};
use crate::jobs::store::subscription::{News, Notice};
use crate::time::{Deadline, Moment};

/// The world outside, at a step.
#[derive(Clone, Copy)]
pub(crate) struct StepContext {
    pub now: Deadline,
    pub workers: Workers,
    /// The store's time, if reading it costs no call.
    pub store_now: Option<Now>,
}

pub(crate) enum Event {
    /// This process has added the job, whose next occurrence is ready at this time.
    Added(Arc<Spec>, ReadyAt),
    /// This process runs the job no more. Its runs in progress go on.
    Removed(Arc<str>),
    Changed(Arc<str>, Change),
    /// Any job may have changed.
    ChangesMissed,
    /// This process has written these records, outside the core's own calls.
    Recorded(Vec<Record>),
    /// The time that [`Wakeups::tick`] asked for has come.
    Tick,
    /// The worker that [`Wakeups::worker`] asked for is here, at this wall time.
    WorkerFree(Moment),
    /// The reply to an [`Action::ClaimOnWorker`], and the wall time. That worker is still free.
    ClaimedOnWorker(ClaimRequest, ClaimBatch, Moment),
    RunEnded(ClaimId, Box<Completion>, Duration),
    Replied(Reply),
    /// Start nothing more.
    Close,
}

impl Event {
    pub fn of_notice(Notice { job, news }: Notice) -> Self {
        match news {
            News::Enqueued(due_at) => Self::Changed(job, Change::Enqueued(due_at)),
            News::Changed if job.is_empty() => Self::ChangesMissed,
            News::Changed => Self::Changed(job, Change::Unknown),
            News::Ended => Self::Changed(job, Change::Deleted(Vec::new())),
        }
    }
}

/// What has happened to a job in the store.
pub(crate) enum Change {
    /// Work of this kind is ready at this time, as the store said at `Now`.
    Ready(WorkKind, ReadyAt, Now),
    /// Another process has enqueued one-shots, the earliest of which is due at this time.
    Enqueued(Moment),
    /// This process has enqueued one-shots that have a grouping. Only admission heeds it.
    Grouped,
    /// It may have changed in any way.
    Unknown,
    /// These claims are out of date, and must not start.
    Outdated(WorkSelection),
    /// Rows have been deleted, and these are the leases that they had.
    Deleted(Vec<DetachedLease>),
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
    /// At most one call of each [`Lane`] is under way.
    Call(Call),
    /// The worker that is free makes this claim itself.
    ClaimOnWorker(ClaimRequest),
    /// The worker that is free makes this run.
    Start(Start),
    Stop(ClaimId, Stop),
    /// The store has these records.
    Recorded(Vec<Record>),
    Announce(Notice),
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
    /// The runner itself failed an attempt, which was unfit to run or had to be abandoned. It holds
    /// the claim, the work, the reason, and whether the work will run again.
    GaveUp(ClaimId, WorkId, Arc<str>, bool),
    Unreadable(WorkId, Arc<str>),
    Overran(ClaimId, WorkId, Duration),
    LeaseLapsed(ClaimId, WorkId),
    /// The number of gaps in schedules since the last such report, and the job of the latest.
    Skipped(usize, Arc<str>),
    /// The number of outcomes that were given up at shutdown.
    Unwritten(usize),
}

impl Incident {
    /// The run that it is about, if it is about one.
    pub fn run(&self) -> Option<ClaimId> {
        match *self {
            Self::GaveUp(id, ..) | Self::Overran(id, ..) | Self::LeaseLapsed(id, _) => Some(id),
            _ => None,
        }
    }
}

/// When the core next needs to be called.
#[derive(Clone, Copy, Default)]
pub(crate) struct Wakeups {
    /// When to send an [`Event::WorkerFree`], on the executor's clocks.
    pub worker: ReadyAt,
    pub tick: Option<Deadline>,
}

/// The calls of one lane are made one at a time, and never wait for those of another.
#[derive(Clone, Copy)]
pub(crate) enum Lane {
    Claims,
    Renewals,
    Outcomes,
    FollowUps,
}

/// One of the two queues of outcomes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Queue {
    Plain,
    WithFollowUps,
}

impl Queue {
    pub(super) fn lane(self) -> Lane {
        match self {
            Self::Plain => Lane::Outcomes,
            Self::WithFollowUps => Lane::FollowUps,
        }
    }
}

pub(crate) enum Call {
    Peek(Peek),
    Claim(ClaimRequest),
    Expire(ExpiryRequest),
    Renew(Vec<HeldLease>),
    Finish(Queue, OutcomeBatch),
}

pub(crate) enum Reply {
    Peeked(Peek, Result<Peeked, Error>),
    Claimed(ClaimRequest, ClaimBatch),
    Expired(ExpiryRequest, Result<Expired, Error>),
    Renewed(Result<Vec<Renewal>, Error>),
    Finished(Queue, OutcomeBatch, Result<Vec<Written>, Error>),
}

impl Call {
    pub fn lane(&self) -> Lane {
        match self {
            Self::Peek(_) | Self::Claim(_) | Self::Expire(_) => Lane::Claims,
            Self::Renew(_) => Lane::Renewals,
            Self::Finish(queue, _) => queue.lane(),
        }
    }

    /// Makes the call. This is the one function here that blocks, and a step never calls it.
    pub fn make(self, client: &StoreClient) -> Reply {
        match self {
            Self::Peek(peek) => {
                let result = client.store.peek(&peek, &client.instance_name, client.lease);
                Reply::Peeked(peek, result)
            }
            Self::Claim(request) => {
                let batch = client.claim(&request);
                Reply::Claimed(request, batch)
            }
            Self::Expire(request) => {
                let result = client.expire(&request);
                Reply::Expired(request, result)
            }
            Self::Renew(held) => Reply::Renewed(client.renew(&held)),
            Self::Finish(queue, mut batch) => {
                let result = client.write_outcomes(&mut batch);
                Reply::Finished(queue, batch, result)
            }
        }
    }
}
