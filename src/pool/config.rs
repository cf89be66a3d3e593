//! The pool's sizes, and changing them while it runs.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Pool;
use super::queue::WorkQueue;
use crate::error::{Error, ErrorKind};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sizes {
    pub(crate) core_threads: usize,
    pub(crate) max_threads: usize,
    pub(crate) keep_alive: Duration,
    pub(crate) core_threads_time_out: bool,
}

impl Sizes {
    /// Below this many threads, each new task starts one.
    #[inline]
    pub(super) fn wanted(&self) -> usize {
        self.core_threads.max(1)
    }

    /// Whether an idle worker among `threads` leaves after the keep-alive.
    pub(super) fn may_shrink_from(&self, threads: usize) -> bool {
        self.core_threads_time_out || threads > self.core_threads
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let Self { core_threads, max_threads, .. } = *self;
        let cause = if max_threads == 0 {
            "max_threads is 0, so no task could run; allow at least one thread".into()
        } else if max_threads < core_threads {
            format!(
                "max_threads ({max_threads}) is below core_threads ({core_threads}); \
                 raise the one or lower the other"
            )
        } else if self.core_threads_time_out && self.keep_alive.is_zero() {
            "keep_alive is zero while core threads may time out, so every task would need a new \
             thread; give a keep_alive above zero"
                .into()
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::InvalidConfig, cause))
    }
}

impl<Q: WorkQueue> Pool<Q> {
    /// Applies `change` if the result is valid, and otherwise changes nothing.
    pub(crate) fn change_sizes(
        self: &Arc<Self>,
        change: impl FnOnce(&mut Sizes),
    ) -> Result<(), Error> {
        let mut state = self.lock();
        let mut sizes = state.sizes;
        change(&mut sizes);
        sizes.check()?;
        state.sizes = sizes;
        self.counters.set_sizes(&sizes);

        state.workers.iter().for_each(|worker| worker.must_check_sizes.store(true, Relaxed));
        state.wake_idle();
        state.wake_blocked();

        for _ in 0..self.queued(&state) {
            if state.workers.len() >= state.sizes.core_threads || state.queue.is_drained() {
                break;
            }
            let started;
            (state, started) = self.spawn_worker(state);
            if let Err(cause) = started {
                drop(state);
                tracing::warn!(%cause, "the pool was resized, but could not start a thread");
                break;
            }
        }
        Ok(())
    }

    pub(super) fn warn_if_max_is_out_of_reach(&self, core_threads: usize, max_threads: usize) {
        if self.unbounded.is_some() && max_threads > core_threads.max(1) {
            tracing::warn!(
                core_threads,
                max_threads,
                "a pool grows past core_threads only when its queue is full, and this queue is \
                 unbounded; set queue_capacity or raise core_threads"
            );
        }
    }
}
