//! What the pool's lock guards, and the guard that wakes workers.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::config::Sizes;
use super::idle::IdleWorkers;
use super::lifecycle::PoolLifecycle;
use super::queue::{WakeAt, WorkQueue};
use super::unbounded_queue::UnboundedQueue;
use super::worker_set::WorkerSet;
use super::{Pool, PoolEvent};
use crate::sync::{MutexGuard, Signal, lock_with_backoff};
use crate::time::Deadline;

pub(crate) struct PoolState<Q> {
    pub(crate) queue: Q,
    pub(super) sizes: Sizes,
    pub(super) workers: WorkerSet,
    pub(super) idle: IdleWorkers,
    /// Submitters that wait for room, oldest first.
    pub(super) blocked: VecDeque<Arc<Signal>>,
    pub(super) lifecycle: PoolLifecycle<Q>,
    /// Workers that have taken a task, and have not taken the lock since to look for another.
    pub(super) busy_workers: usize,
    /// Whether a thread may be in `wait_idle`.
    pub(super) is_idle_awaited: bool,
    /// How often the pool has become idle while that was awaited.
    pub(super) times_idle: u64,
    pub(super) wakeups: PendingWakeups,
}

/// The pool's lock. Dropping it wakes the threads that the changes made under it affect.
pub(crate) struct Locked<'a, Q: WorkQueue> {
    pool: &'a Pool<Q>,
    /// `None` only while unlocking, which comes first so that nobody wakes to a held lock.
    state: Option<MutexGuard<'a, PoolState<Q>>>,
}

/// The threads to wake after the unlock.
#[derive(Default)]
pub(super) struct PendingWakeups {
    signals: Vec<Arc<Signal>>,
    workers_changed: bool,
    became_idle: bool,
}

impl PendingWakeups {
    #[inline]
    fn is_empty(&self) -> bool {
        self.signals.is_empty() && !self.workers_changed && !self.became_idle
    }
}

impl<Q: WorkQueue> Pool<Q> {
    #[inline]
    pub(crate) fn lock(&self) -> Locked<'_, Q> {
        Locked { pool: self, state: Some(lock_with_backoff(&self.state)) }
    }

    #[inline]
    pub(super) fn try_lock(&self) -> Option<Locked<'_, Q>> {
        self.state.try_lock().map(|state| Locked { pool: self, state: Some(state) })
    }

    /// Known at compile time to be `None` for a scheduler.
    #[inline]
    pub(super) fn unbounded(&self) -> Option<&UnboundedQueue> {
        self.unbounded.as_deref().filter(|_| !Q::HAS_TIMERS)
    }

    /// Locks and unlocks, which wakes a worker if there is work for one.
    #[cold]
    pub(super) fn wake_a_worker(&self) {
        drop(self.lock());
    }
}

impl<Q: WorkQueue> Locked<'_, Q> {
    /// Raises `signals` after the unlock.
    pub(super) fn wake(&mut self, signals: impl IntoIterator<Item = Arc<Signal>>) {
        self.wakeups.signals.extend(signals);
    }

    /// For a change that may give every idle worker a different time to exit.
    pub(super) fn wake_idle(&mut self) {
        let idle: Vec<_> = self.idle.all().collect();
        self.wake(idle);
    }

    /// For a change that may give every waiting submitter a different answer.
    pub(super) fn wake_blocked(&mut self) {
        let blocked = std::mem::take(&mut self.blocked);
        self.wake(blocked);
    }

    pub(super) fn workers_changed(&mut self) {
        self.pool.counters.set_threads(self.workers.started());
        self.wakeups.workers_changed = true;
    }

    #[inline]
    pub(crate) fn count_submission(&self) {
        self.pool.counters.submitted.add_one();
    }

    /// Workers that will take a task from a bounded queue without anything else happening first.
    pub(super) fn free_workers(&self) -> usize {
        let occupied = self.pool.occupancy.workers();
        self.workers.started().min(self.sizes.max_threads).saturating_sub(occupied)
    }

    /// Whether a worker is idle, or is starting and about to look at the queue.
    pub(super) fn has_free_worker(&self) -> bool {
        self.busy_workers < self.workers.started().min(self.sizes.max_threads)
    }

    /// Whether no task is running or due.
    #[inline(never)]
    pub(super) fn is_idle(&self) -> bool {
        self.busy_workers == 0
            && !self.workers.has_first_tasks()
            && !self.queue.may_have_due_task(&self.pool.clock)
    }

    pub(super) fn has_room(&self) -> bool {
        let fits =
            |capacity: usize| self.queue.len() < capacity.saturating_add(self.free_workers());
        self.queue.capacity().is_none_or(fits)
    }

    /// Sends every submitter through the lock. Unlocking reopens the gate if the pool is ready.
    pub(super) fn close_gate(&self) {
        if let Some(unbounded) = &self.pool.unbounded {
            unbounded.gate().set_open(false);
        }
    }

    /// Whether the pool is running with all its core threads, so that a new task is simply queued.
    #[inline]
    pub(crate) fn has_core_threads(&self) -> bool {
        self.lifecycle.is_running() && self.workers.started() >= self.sizes.wanted()
    }

    /// Whether timers would wait for a task only because a core thread has timed out.
    #[inline]
    pub(super) fn needs_timed_out_thread_back(&self) -> bool {
        self.sizes.core_threads_time_out
            && self.workers.len() < self.sizes.core_threads
            && self.idle.is_empty()
            && self.queue.len() > 0
    }

    /// Unlocks when the only change is one new timer, which needs a worker awake by `latest`.
    #[inline(always)]
    pub(crate) fn unlock_after_adding(self, latest: Deadline) {
        if self.idle.is_awake_for(WakeAt::at_deadline(latest)) {
            self.unlock_without_waking();
        }
    }

    /// Unlocks when the only change is one task less. That matters to workers only if no timer is left.
    #[inline]
    pub(super) fn unlock_after_removing(self) {
        if Q::HAS_TIMERS && self.queue.len() > 0 {
            self.unlock_without_waking();
        }
    }

    #[inline]
    fn unlock_without_waking(mut self) {
        if self.wakeups.is_empty() {
            self.pool.counters.set_queued(self.queue.len());
            self.state = None;
            std::mem::forget(self);
        }
    }

    /// Whether a sleeping worker will wake in time without being notified.
    #[inline]
    fn is_next_wake_covered(&self) -> bool {
        self.queue.next_wake(&self.pool.clock).is_some_and(|wake| self.idle.is_awake_for(wake))
    }

    #[inline(never)]
    fn wake_for_queue(&mut self) {
        // After a shutdown, each worker that exits wakes the next.
        let is_over = !self.lifecycle.is_running() && self.queue.is_drained();
        let worker = match self.queue.len() > 0 || is_over {
            true => self.idle.notify_one(),
            false => self.idle.take_expired_waiter(),
        };
        self.wake(worker);
    }

    #[inline(never)]
    fn unblock_a_submitter(&mut self) {
        if self.has_room() {
            let submitter = self.blocked.pop_front();
            self.wake(submitter);
        }
    }

    #[inline(never)]
    fn unlock_and_wake(&mut self) {
        let PendingWakeups { signals, workers_changed, became_idle } =
            std::mem::take(&mut self.wakeups);
        self.state = None;
        signals.iter().for_each(|signal| signal.raise());
        if workers_changed {
            self.pool.event_watchers.wake(PoolEvent::WorkersChanged);
        }
        if became_idle {
            self.pool.event_watchers.wake(PoolEvent::Idle);
        }
    }
}

impl<Q: WorkQueue> Drop for Locked<'_, Q> {
    #[inline]
    fn drop(&mut self) {
        let gate = self.pool.unbounded().map(UnboundedQueue::gate);
        match gate {
            Some(gate) => gate.set_open(self.has_core_threads()),
            None => self.pool.counters.set_queued(self.queue.len()),
        }
        if self.idle.can_notify() {
            // Before checking the queue, so that a push is either seen here or wakes a worker.
            gate.inspect(|gate| gate.set_wake_needed(true));
            if !self.is_next_wake_covered() {
                self.wake_for_queue();
            }
        }
        gate.inspect(|gate| gate.set_wake_needed(self.idle.can_notify()));
        if !self.blocked.is_empty() {
            self.unblock_a_submitter();
        }
        if self.is_idle_awaited && self.is_idle() {
            self.is_idle_awaited = false;
            self.times_idle += 1;
            self.wakeups.became_idle = true;
        }
        if !self.wakeups.is_empty() {
            self.unlock_and_wake();
        }
    }
}

impl<Q: WorkQueue> Deref for Locked<'_, Q> {
    type Target = PoolState<Q>;

    #[inline]
    fn deref(&self) -> &PoolState<Q> {
        self.state.as_ref().expect("locked until dropped")
    }
}

impl<Q: WorkQueue> DerefMut for Locked<'_, Q> {
    #[inline]
    fn deref_mut(&mut self) -> &mut PoolState<Q> {
        self.state.as_mut().expect("locked until dropped")
    }
}
