//! The base pool's owner and handle.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::Pool;
use super::admission::RejectionPolicy;
use super::builder::Builder;
use super::fifo::Fifo;
use super::service::{ExecutorService, HasPool};
use crate::error::Error;
use crate::task::PendingTask;

/// A pool of threads that run tasks in order of submission.
///
/// A new task starts a new thread while the pool is below its core size. From there it joins the
/// queue; if that is full it starts a thread, up to the maximum; and failing that it goes to the
/// [`RejectionPolicy`].
///
/// This value owns the pool. Dropping it shuts the pool down and waits for the accepted tasks. Give
/// other threads, and the tasks themselves, a [`PoolHandle`].
///
/// ```
/// use punctual::{ThreadPoolExecutor, prelude::*};
///
/// let pool = ThreadPoolExecutor::new(4)?;
/// let sum = pool.submit(|| (1..=100).sum::<u32>())?;
/// assert_eq!(sum.join()?, 5050);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct ThreadPoolExecutor(PoolHandle);

/// Submits to a [`ThreadPoolExecutor`] without keeping it running, so a task may hold one.
#[derive(Clone)]
pub struct PoolHandle(Arc<Pool<Fifo>>);

impl ThreadPoolExecutor {
    /// A fixed number of threads and an unbounded queue.
    ///
    /// # Errors
    ///
    /// If `threads` is zero.
    pub fn new(threads: usize) -> Result<Self, Error> {
        Self::builder().core_threads(threads).max_threads(threads).build()
    }

    /// Threads on demand, up to `max_threads`, and no queue. Each leaves after a minute idle.
    ///
    /// # Errors
    ///
    /// If `max_threads` is zero.
    pub fn cached(max_threads: usize) -> Result<Self, Error> {
        Self::builder().core_threads(0).max_threads(max_threads).queue_capacity(0).build()
    }

    /// Starts from the default settings.
    pub fn builder() -> Builder<Self> {
        Builder::new()
    }

    /// A handle that can be cloned and sent anywhere.
    pub fn handle(&self) -> PoolHandle {
        self.0.clone()
    }

    /// Sets both sizes at once.
    ///
    /// A larger core size starts threads for queued tasks at once. Surplus threads leave as soon as
    /// they are free if they are above the maximum, and otherwise after the keep-alive.
    ///
    /// # Errors
    ///
    /// If `max_threads` is zero or below `core_threads`. Nothing changes then.
    pub fn resize(&self, core_threads: usize, max_threads: usize) -> Result<(), Error> {
        self.pool().change_sizes(|sizes| {
            (sizes.core_threads, sizes.max_threads) = (core_threads, max_threads);
        })?;
        self.pool().warn_if_max_is_out_of_reach(core_threads, max_threads);
        Ok(())
    }

    /// Changes the keep-alive, also for threads that are already idle.
    ///
    /// # Errors
    ///
    /// If it is zero and core threads may time out.
    pub fn set_keep_alive(&self, keep_alive: Duration) -> Result<(), Error> {
        self.pool().change_sizes(|sizes| sizes.keep_alive = keep_alive)
    }
}

impl Builder<ThreadPoolExecutor> {
    /// The most threads. The pool grows past its core size only when the queue is full, so this
    /// needs a [`queue_capacity`](Self::queue_capacity). The default is `core_threads`, and at
    /// least one.
    pub fn max_threads(mut self, threads: usize) -> Self {
        self.max_threads = Some(threads);
        self
    }

    /// The most tasks that may wait for a thread. Zero means direct hand-off, and the default is no
    /// limit.
    pub fn queue_capacity(mut self, tasks: usize) -> Self {
        self.queue_capacity = Some(tasks);
        self
    }

    /// What to do when there is neither a thread nor room. The default is
    /// [`Abort`](RejectionPolicy::Abort).
    pub fn rejection_policy(mut self, policy: RejectionPolicy) -> Self {
        self.rejection_policy = policy;
        self.hooks.on_rejected = None;
        self
    }

    /// A policy of your own, in place of [`rejection_policy`](Self::rejection_policy). It runs on
    /// the submitting thread, whose call then returns `Ok`.
    pub fn on_rejected(mut self, handler: impl Fn(PendingTask) + Send + Sync + 'static) -> Self {
        self.rejection_policy = RejectionPolicy::Abort;
        self.hooks.on_rejected = Some(Box::new(handler));
        self
    }

    /// Makes the pool. It has no thread until it needs one.
    ///
    /// # Errors
    ///
    /// If `max_threads` is zero or below `core_threads`, if core threads may time out with a zero
    /// `keep_alive`, or if the thread name holds a NUL.
    pub fn build(self) -> Result<ThreadPoolExecutor, Error> {
        let queue = Fifo::new(self.queue_capacity);
        Ok(ThreadPoolExecutor(PoolHandle(self.build_pool(queue, None)?)))
    }
}

impl Drop for ThreadPoolExecutor {
    fn drop(&mut self) {
        self.pool().owner_dropped();
    }
}

impl HasPool for ThreadPoolExecutor {
    type Queue = Fifo;

    #[inline]
    fn pool(&self) -> &Arc<Pool<Fifo>> {
        self.0.pool()
    }
}

impl HasPool for PoolHandle {
    type Queue = Fifo;

    #[inline]
    fn pool(&self) -> &Arc<Pool<Fifo>> {
        &self.0
    }
}

impl ExecutorService for ThreadPoolExecutor {}
impl ExecutorService for PoolHandle {}

impl fmt::Debug for PoolHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PoolHandle").field(&self.stats()).finish()
    }
}
