//! The base pool: workers, their life cycle and the hooks, over any [`WorkQueue`].
//!
//! One mutex guards the queue, the workers and the phase. Dropping its guard, [`Locked`], wakes a
//! worker if the queue needs one, so no code path can forget to. `docs/wakeups.md` has the whole
//! sleep and wake protocol, with the lock-free path of the [`UnboundedQueue`].
//!
//! User code (tasks, hooks, factories, wakers and destructors) never runs under the lock, and may
//! call back into the executor.

mod admission;
mod builder;
mod config;
mod contention;
mod counters;
mod executor;
mod fifo;
mod hooks;
mod idle;
mod invoke;
mod lifecycle;
mod nested_run;
mod occupancy;
mod paged_vec;
mod queue;
mod reentry;
mod rejected;
mod service;
mod shutdown;
mod spawn;
mod state;
mod stats;
mod task_list;
mod task_support;
mod termination;
mod unbounded_fifo;
mod unbounded_queue;
mod wait_idle;
mod worker;
mod worker_set;
mod worker_thread;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crossbeam_utils::CachePadded;

pub use admission::RejectionPolicy;
pub use builder::Builder;
pub use executor::{PoolHandle, ThreadPoolExecutor};
pub use rejected::Rejected;
pub use service::ExecutorService;
pub use stats::Stats;
pub use termination::Terminated;
pub use worker_thread::WorkerThread;

pub(crate) use builder::TimerSettings;
#[cfg(feature = "jobs")]
pub(crate) use lifecycle::Attachment;
pub(crate) use paged_vec::PagedVec;
pub(crate) use queue::{Offer, WakeAt, WorkQueue};
pub(crate) use rejected::RejectReason;
pub(crate) use service::HasPool;
pub(crate) use state::Locked;
#[cfg(feature = "jobs")]
pub(crate) use termination::Hold;

use crate::clock::Clock;
use crate::sync::{AtomicBool, Mutex, Subject, Watchers};
use crate::task::Serial;
use occupancy::Occupancy;
use spawn::Spawner;
use state::PoolState;
use stats::PoolCounters;
use unbounded_queue::UnboundedQueue;

/// What an executor's owner, handles and workers share.
pub(crate) struct Pool<Q> {
    /// Padded, so that taking the lock does not evict the fields below from other cores.
    state: CachePadded<Mutex<PoolState<Q>>>,
    counters: CachePadded<PoolCounters>,
    /// The queue's lock-free side, if it has one.
    unbounded: Option<Arc<UnboundedQueue>>,
    occupancy: Occupancy,
    /// Set under the lock, by `shutdown_now`.
    stopping: AtomicBool,
    /// Set when the owner is dropped under a manual clock, which nobody will advance again.
    sleeps_interrupted: AtomicBool,
    task_watchers: Watchers<Serial>,
    event_watchers: Watchers<PoolEvent>,
    /// Held while exited threads are joined, so that a second waiter waits for them too.
    joining: Mutex<()>,
    number: PoolNumber,
    clock: Clock,
    spin_before_deadline: Duration,
    rejection_policy: RejectionPolicy,
    spawner: Spawner,
}

/// A change in a pool that threads and futures wait for.
#[derive(Clone, Copy)]
enum PoolEvent {
    /// A worker's status changed, or it exited.
    WorkersChanged,
    /// Sleeping tasks must wake.
    Interruption,
    /// No task is running or due.
    Idle,
    Termination,
}

impl Subject for PoolEvent {
    fn number(self) -> u64 {
        self as u64
    }
}

/// Tells pools apart, in thread names and when a pool's own thread calls it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct PoolNumber(u64);

impl PoolNumber {
    fn next() -> Self {
        static NEXT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

impl<Q> Pool<Q> {
    pub(crate) fn clock(&self) -> &Clock {
        &self.clock
    }
}
