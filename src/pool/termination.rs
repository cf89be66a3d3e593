//! Terminating a pool, and waiting for that.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;
use std::{fmt, mem};

use super::lifecycle::Phase;
use super::queue::WorkQueue;
use super::worker::join_all;
use super::{Pool, PoolEvent};
use crate::sync::{Signal, WatcherId, Watchers, contain};

/// A pool of either kind, for [`Terminated`] and `Hold`, which have no type parameter.
trait Terminable: Send + Sync {
    fn has_terminated(&self) -> bool;
    fn event_watchers(&self) -> &Watchers<PoolEvent>;
    #[cfg(feature = "jobs")]
    fn release(&self);
}

/// Resolves once an executor has terminated. It works on any runtime, and starts no shutdown.
///
/// ```
/// use punctual::{ThreadPoolExecutor, prelude::*};
///
/// let pool = ThreadPoolExecutor::new(1)?;
/// pool.execute(|| println!("last words"))?;
/// futures_executor::block_on(async {
///     pool.shutdown();
///     pool.terminated().await;
/// });
/// assert_eq!(pool.stats().completed, 1);
/// # Ok::<(), punctual::Error>(())
/// ```
#[must_use = "a future does nothing unless it is awaited"]
pub struct Terminated {
    pool: Arc<dyn Terminable>,
    watcher: WatcherId,
}

impl Future for Terminated {
    type Output = ();

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        self.pool.event_watchers().watch(
            PoolEvent::Termination,
            self.watcher,
            context.waker().clone(),
        );
        if self.pool.has_terminated() { Poll::Ready(()) } else { Poll::Pending }
    }
}

impl Drop for Terminated {
    fn drop(&mut self) {
        self.pool.event_watchers().unwatch(PoolEvent::Termination, self.watcher);
    }
}

impl fmt::Debug for Terminated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Terminated").finish_non_exhaustive()
    }
}

/// Delays termination while it lives. Dropping the last may run the `on_terminated` hook.
#[cfg(feature = "jobs")]
pub(crate) struct Hold(Arc<dyn Terminable>);

#[cfg(feature = "jobs")]
impl Drop for Hold {
    fn drop(&mut self) {
        self.0.release();
    }
}

impl<Q: WorkQueue> Pool<Q> {
    /// `None` if it is too late.
    #[cfg(feature = "jobs")]
    pub(crate) fn hold(self: &Arc<Self>) -> Option<Hold> {
        let mut state = self.lock();
        (state.lifecycle.phase < Phase::Finishing).then(|| {
            state.lifecycle.holds += 1;
            Hold(Arc::clone(self) as _)
        })
    }

    pub(super) fn release_hold(&self) {
        self.lock().lifecycle.holds -= 1;
        self.terminate_if_done();
    }

    /// Call after a worker exits or a hold is released. The last worker exits only when the queue
    /// is empty, so that needs no check.
    pub(super) fn terminate_if_done(&self) {
        let mut state = self.lock();
        let is_ending = matches!(state.lifecycle.phase, Phase::ShutDown | Phase::Stopping);
        if !is_ending || state.workers.len() > 0 || state.lifecycle.holds > 0 {
            return;
        }
        state.lifecycle.phase = Phase::Finishing;
        let attachments = mem::take(&mut state.lifecycle.attachments);
        let on_terminated = state.lifecycle.on_terminated.take();
        drop(state);

        self.run_callback(|| {
            for attachment in attachments {
                contain("the destructor of a job", || drop(attachment));
            }
            if let Some(hook) = on_terminated {
                contain("the on_terminated hook", hook);
            }
        });
        let mut state = self.lock();
        state.lifecycle.phase = Phase::Terminated;
        let hooks = state.lifecycle.take_finished_hooks();
        drop(state);
        self.run_callback(|| drop(hooks));
        self.event_watchers.wake(PoolEvent::Termination);
    }

    pub(super) fn is_shutdown(&self) -> bool {
        !self.lock().lifecycle.is_running()
    }

    pub(super) fn is_terminated(&self) -> bool {
        self.lock().lifecycle.phase == Phase::Terminated
    }

    pub(super) fn terminated(self: &Arc<Self>) -> Terminated {
        Terminated { pool: Arc::clone(self) as _, watcher: WatcherId::new() }
    }

    pub(super) fn await_termination(&self, limit: Option<Instant>) -> bool {
        if self.depends_on_this_thread() {
            return false;
        }
        let signal = Signal::new(None);
        let has_ended = || self.is_terminated();
        if !self.event_watchers.block_until(PoolEvent::Termination, &signal, limit, has_ended) {
            return false;
        }
        let _guard = self.joining.lock();
        let threads = self.lock().workers.take_exited();
        join_all(threads);
        true
    }
}

impl<Q: WorkQueue> Terminable for Pool<Q> {
    fn has_terminated(&self) -> bool {
        self.is_terminated()
    }

    fn event_watchers(&self) -> &Watchers<PoolEvent> {
        &self.event_watchers
    }

    #[cfg(feature = "jobs")]
    fn release(&self) {
        self.release_hold();
    }
}
