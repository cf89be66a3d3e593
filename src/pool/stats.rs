//! Counting what the pool does, without slowing it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
// No race is settled by these numbers, so the loom models need not explore them.
use std::sync::atomic::AtomicUsize;

use parking_lot::Mutex;

use super::Pool;
use super::config::Sizes;
use super::counters::{RunCounts, SingleWriterCounter};
use super::queue::WorkQueue;
use super::state::PoolState;
use super::worker_set::Worker;

/// An executor's sizes and totals. `Display` prints them on one line.
///
/// The totals only rise. While tasks are in motion the fields may be from slightly different
/// moments; once the executor is quiet, each is exact.
///
/// ```
/// use punctual::{ThreadPoolExecutor, prelude::*};
///
/// let pool = ThreadPoolExecutor::new(2)?;
/// pool.submit(|| ())?.join()?;
/// let stats = pool.stats();
/// assert_eq!((stats.threads, stats.submitted, stats.completed), (1, 1, 1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Stats {
    /// The number of threads that the executor keeps.
    pub core_threads: usize,
    /// The most threads that it may have.
    pub max_threads: usize,
    /// The threads that it has now.
    pub threads: usize,
    /// The most threads that it has had at once.
    pub largest_threads: usize,
    /// The threads that are running a task.
    pub active: usize,
    /// The tasks that are waiting, timers included.
    pub queued: usize,
    /// Tasks accepted. A periodic task counts once.
    pub submitted: u64,
    /// Runs that have ended on a worker, those that panicked included.
    pub completed: u64,
    /// Runs on a worker that panicked.
    pub panicked: u64,
    /// Tasks that were cancelled, through a handle or by a shutdown.
    pub cancelled: u64,
    /// Submissions that were refused or went to the rejection policy.
    pub rejected: u64,
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { core_threads, max_threads, threads, largest_threads, active, queued, .. } = self;
        let Self { submitted, completed, panicked, cancelled, rejected, .. } = self;
        write!(
            f,
            "threads {threads} (core {core_threads}, max {max_threads}, largest {largest_threads}), \
             active {active}, queued {queued}, submitted {submitted}, completed {completed}, \
             panicked {panicked}, cancelled {cancelled}, rejected {rejected}"
        )
    }
}

/// Written under the pool's lock, and read without it.
#[derive(Default)]
pub(super) struct PoolCounters {
    /// Tasks that pass the submit gate are counted there.
    pub(super) submitted: SingleWriterCounter,
    pub(super) cancelled: SingleWriterCounter,
    pub(super) rejected: SingleWriterCounter,
    /// Timers that workers have taken from the queue.
    pub(super) taken: SingleWriterCounter,
    queued: AtomicUsize,
    threads: Mutex<ThreadCounts>,
}

#[derive(Default)]
struct ThreadCounts {
    core_threads: usize,
    max_threads: usize,
    threads: usize,
    largest_threads: usize,
    workers: Vec<Arc<Worker>>,
    /// Runs that no entry of `workers` counts: nested ones, and those of workers that have exited.
    other_completed: u64,
    other_panicked: u64,
}

impl PoolCounters {
    #[inline]
    pub(super) fn set_queued(&self, queued: usize) {
        self.queued.store(queued, Relaxed);
    }

    pub(super) fn set_sizes(&self, sizes: &Sizes) {
        let mut counts = self.threads.lock();
        (counts.core_threads, counts.max_threads) = (sizes.core_threads, sizes.max_threads);
    }

    pub(super) fn set_threads(&self, threads: usize) {
        let mut counts = self.threads.lock();
        counts.threads = threads;
        counts.largest_threads = counts.largest_threads.max(counts.threads);
    }

    pub(super) fn count_nested_run(&self, panicked: bool) {
        let mut counts = self.threads.lock();
        counts.other_completed += 1;
        counts.other_panicked += u64::from(panicked);
    }

    pub(super) fn add_worker(&self, worker: &Arc<Worker>) {
        self.threads.lock().workers.push(Arc::clone(worker));
    }

    pub(super) fn remove_worker(&self, worker: &Arc<Worker>) {
        let mut counts = self.threads.lock();
        counts.workers.retain(|listed| !Arc::ptr_eq(listed, worker));
        counts.other_completed += worker.runs.completed.get();
        counts.other_panicked += worker.runs.panicked.get();
    }
}

impl<Q: WorkQueue> Pool<Q> {
    pub(super) fn queued(&self, state: &PoolState<Q>) -> usize {
        self.unbounded
            .as_ref()
            .map_or_else(|| state.queue.len(), |unbounded| unbounded.live_tasks())
    }

    #[cfg(feature = "jobs")]
    pub(crate) fn core_threads(&self) -> usize {
        self.counters.threads.lock().core_threads
    }

    pub(super) fn threads(&self) -> usize {
        self.counters.threads.lock().threads
    }

    pub(super) fn stats(&self) -> Stats {
        let counters = &self.counters;
        let counts = counters.threads.lock();
        let sum = |count: fn(&RunCounts) -> u64| -> u64 {
            counts.workers.iter().map(|worker| count(&worker.runs)).sum()
        };
        // In this order, so that `panicked` never exceeds `completed` and no run shows before its submission.
        let panicked = counts.other_panicked + sum(|runs| runs.panicked.get());
        let active = sum(|runs| runs.is_active.load(Acquire).into()) as usize;
        let completed = counts.other_completed + sum(|runs| runs.completed.get());
        let cancelled = counters.cancelled.get();
        let (queued, through_gate) = match &self.unbounded {
            Some(unbounded) => (unbounded.live_tasks(), unbounded.gate().pushes()),
            None => (counters.queued.load(Relaxed), 0),
        };
        Stats {
            core_threads: counts.core_threads,
            max_threads: counts.max_threads,
            threads: counts.threads,
            largest_threads: counts.largest_threads,
            active,
            queued,
            submitted: counters.submitted.get() + through_gate,
            completed,
            panicked,
            cancelled,
            rejected: counters.rejected.get(),
        }
    }
}
