//! Counting what the pool does, without slowing it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
// Nothing is decided by these numbers, so the loom models need not explore them.
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use parking_lot::Mutex;

use super::roster::Worker;
use super::{Pool, Sizes, State, WorkQueue};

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

/// A counter with one writer at a time, which therefore needs no atomic addition.
#[derive(Default)]
pub(super) struct Tally(AtomicU64);

impl Tally {
    #[inline]
    pub(super) fn add_one(&self) {
        self.0.store(self.0.load(Relaxed) + 1, Release);
    }

    pub(super) fn get(&self) -> u64 {
        self.0.load(Acquire)
    }
}

/// Written by one worker.
#[derive(Default)]
pub(super) struct RunCounts {
    is_active: AtomicBool,
    completed: Tally,
    panicked: Tally,
}

impl RunCounts {
    #[inline]
    pub(super) fn begin(&self) {
        self.is_active.store(true, Relaxed);
    }

    #[inline]
    pub(super) fn end(&self, panicked: bool) {
        self.completed.add_one();
        if panicked {
            self.panicked.add_one();
        }
        self.is_active.store(false, Release);
    }
}

/// Written under the pool's lock, and read without it.
#[derive(Default)]
pub(super) struct Ledger {
    /// Tasks that come through the lane are counted there.
    pub(super) submitted: Tally,
    pub(super) cancelled: Tally,
    pub(super) rejected: Tally,
    /// Timers that workers have taken from the queue.
    pub(super) taken: Tally,
    queued: AtomicUsize,
    staff: Mutex<Staff>,
}

#[derive(Default)]
struct Staff {
    core_threads: usize,
    max_threads: usize,
    threads: usize,
    largest_threads: usize,
    workers: Vec<Arc<Worker>>,
    completed_by_departed: u64,
    panicked_by_departed: u64,
}

impl Ledger {
    #[inline]
    pub(super) fn set_queued(&self, queued: usize) {
        self.queued.store(queued, Relaxed);
    }

    pub(super) fn set_sizes(&self, sizes: &Sizes) {
        let mut staff = self.staff.lock();
        (staff.core_threads, staff.max_threads) = (sizes.core_threads, sizes.max_threads);
    }

    pub(super) fn set_threads(&self, threads: usize) {
        let mut staff = self.staff.lock();
        staff.threads = threads;
        staff.largest_threads = staff.largest_threads.max(staff.threads);
    }

    pub(super) fn open_account(&self, worker: &Arc<Worker>) {
        self.staff.lock().workers.push(Arc::clone(worker));
    }

    pub(super) fn close_account(&self, worker: &Arc<Worker>) {
        let mut staff = self.staff.lock();
        staff.workers.retain(|listed| !Arc::ptr_eq(listed, worker));
        staff.completed_by_departed += worker.runs.completed.get();
        staff.panicked_by_departed += worker.runs.panicked.get();
    }
}

impl<Q: WorkQueue> Pool<Q> {
    pub(super) fn queued(&self, state: &State<Q>) -> usize {
        self.lane.as_ref().map_or_else(|| state.queue.len(), |lane| lane.live_tasks())
    }

    pub(crate) fn core_threads(&self) -> usize {
        self.ledger.staff.lock().core_threads
    }

    pub(super) fn threads(&self) -> usize {
        self.ledger.staff.lock().threads
    }

    pub(super) fn stats(&self) -> Stats {
        let ledger = &self.ledger;
        let staff = ledger.staff.lock();
        let sum = |count: fn(&RunCounts) -> u64| -> u64 {
            staff.workers.iter().map(|worker| count(&worker.runs)).sum()
        };
        // Effects are read before their causes, so that none seems to come first.
        let panicked = staff.panicked_by_departed + sum(|runs| runs.panicked.get());
        let active = sum(|runs| runs.is_active.load(Acquire).into()) as usize;
        let completed = staff.completed_by_departed + sum(|runs| runs.completed.get());
        let cancelled = ledger.cancelled.get();
        let (queued, through_lane) = match &self.lane {
            Some(lane) => (lane.live_tasks(), lane.entrance().pushes()),
            None => (ledger.queued.load(Relaxed), 0),
        };
        Stats {
            core_threads: staff.core_threads,
            max_threads: staff.max_threads,
            threads: staff.threads,
            largest_threads: staff.largest_threads,
            active,
            queued,
            submitted: ledger.submitted.get() + through_lane,
            completed,
            panicked,
            cancelled,
            rejected: ledger.rejected.get(),
        }
    }
}
