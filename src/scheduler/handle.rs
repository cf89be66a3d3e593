//! The scheduler's handle.

use std::fmt;
use std::sync::Arc;

use super::queue::DelayQueue;
use crate::clock::Clock;
#[cfg(feature = "jobs")]
use crate::error::Error;
#[cfg(feature = "jobs")]
use crate::pool::{Attachment, Hold};
use crate::pool::{ExecutorService, HasPool, Pool};

/// Schedules on a [`ScheduledThreadPoolExecutor`](crate::ScheduledThreadPoolExecutor) without
/// keeping it running, so a task may hold one.
#[derive(Clone)]
pub struct SchedulerHandle {
    pub(super) pool: Arc<Pool<DelayQueue>>,
    pub(super) periodic_survives_panics: bool,
}

impl SchedulerHandle {
    #[inline]
    pub(crate) fn clock(&self) -> &Clock {
        self.pool.clock()
    }
}

#[cfg(feature = "jobs")]
impl SchedulerHandle {
    pub(crate) fn core_threads(&self) -> usize {
        self.pool.core_threads()
    }

    /// The scheduler keeps `attachment` until it terminates. Fails once it has shut down.
    pub(crate) fn attach(&self, attachment: Arc<dyn Attachment>) -> Result<(), Error> {
        self.pool.attach(attachment)
    }

    /// Delays termination. `None` if it is too late.
    pub(crate) fn hold(&self) -> Option<Hold> {
        self.pool.hold()
    }
}

impl HasPool for SchedulerHandle {
    type Queue = DelayQueue;

    #[inline]
    fn pool(&self) -> &Arc<Pool<DelayQueue>> {
        &self.pool
    }
}

impl ExecutorService for SchedulerHandle {}

impl fmt::Debug for SchedulerHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SchedulerHandle").field(&self.stats()).finish()
    }
}
