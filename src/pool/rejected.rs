//! The error that returns a rejected task to its submitter.

use std::fmt;

use crate::error::{Error, ErrorKind};
use crate::task::PendingTask;

/// A task that the executor will not run, and why. It converts into [`Error`].
///
/// ```
/// use punctual::{ErrorKind, ThreadPoolExecutor, prelude::*};
///
/// let pool = ThreadPoolExecutor::new(1)?;
/// pool.shutdown();
/// let rejected = pool.execute(|| println!("saved")).unwrap_err();
/// assert_eq!(rejected.kind(), ErrorKind::Shutdown);
/// rejected.into_task().run();
/// # Ok::<(), punctual::Error>(())
/// ```
// Boxed, so that the `Result` of every submission stays small.
#[derive(Debug)]
pub struct Rejected(Box<(RejectReason, PendingTask)>);

impl Rejected {
    pub(super) fn new(reason: RejectReason, task: PendingTask) -> Self {
        Self(Box::new((reason, task)))
    }

    /// [`Shutdown`](ErrorKind::Shutdown), [`Saturated`](ErrorKind::Saturated) or
    /// [`ThreadSpawn`](ErrorKind::ThreadSpawn).
    pub fn kind(&self) -> ErrorKind {
        self.0.0.kind()
    }

    /// The task, to run elsewhere.
    pub fn into_task(self) -> PendingTask {
        self.0.1
    }
}

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.0.fmt(f)
    }
}

impl std::error::Error for Rejected {}

impl From<Rejected> for Error {
    fn from(rejected: Rejected) -> Self {
        rejected.0.0.into()
    }
}

#[derive(Debug)]
pub(crate) enum RejectReason {
    ShutDown,
    OwnerDropped,
    Full { capacity: usize, spawn_failure: Option<String> },
    WouldBlockOwnWorker,
    TooManyPending(usize),
    NoThread(String),
}

impl RejectReason {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::ShutDown | Self::OwnerDropped => ErrorKind::Shutdown,
            Self::Full { .. } | Self::WouldBlockOwnWorker | Self::TooManyPending(_) => {
                ErrorKind::Saturated
            }
            Self::NoThread(_) => ErrorKind::ThreadSpawn,
        }
    }
}

impl fmt::Display for RejectReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ShutDown => f.write_str("the executor has been shut down"),
            Self::OwnerDropped => f.write_str(
                "the executor shut down when its owner was dropped; keep the owner for as long as \
                 its handles are used",
            ),
            Self::Full { capacity, spawn_failure } => {
                write!(f, "every thread is busy and the queue is full (capacity {capacity})")?;
                match spawn_failure {
                    Some(cause) => write!(f, ", and no other thread could be started: {cause}"),
                    None => f.write_str("; raise max_threads or queue_capacity, or try later"),
                }
            }
            Self::WouldBlockOwnWorker => f.write_str(
                "the queue is full, and the pool's own worker cannot wait for room without the \
                 risk of a deadlock",
            ),
            Self::TooManyPending(limit) => {
                write!(f, "the scheduler is full: it has its max_pending of {limit} tasks")
            }
            Self::NoThread(cause) => write!(f, "no worker thread could be started: {cause}"),
        }
    }
}

impl From<RejectReason> for Error {
    fn from(reason: RejectReason) -> Self {
        Self::new(reason.kind(), reason.to_string())
    }
}
