//! The idle workers, and which of them wait for a deadline. See `docs/wakeups.md`.

use std::sync::Arc;

use super::queue::WakeAt;
use crate::sync::Signal;
use crate::time::Deadline;

/// Idle workers, each known by its signal.
#[derive(Default)]
pub(super) struct IdleWorkers {
    /// The last to go idle is on top and is notified first, so surplus workers time out.
    stack: Vec<Arc<Signal>>,
    /// The one or two that sleep until a deadline, earliest first. The rest sleep until notified.
    ///
    /// The second waits for the second deadline. The first can then start its task at once, without
    /// the system call that would wake a successor.
    timed_waiters: Vec<TimedWaiter>,
    /// A worker that was notified and has not yet checked the queue. One at a time is enough, since
    /// it notifies the next if tasks remain.
    notified: Option<Arc<Signal>>,
}

struct TimedWaiter {
    worker: Arc<Signal>,
    wakes_at: Deadline,
    /// Its keep-alive has run out, and it stays only for the timers.
    is_expired: bool,
}

impl IdleWorkers {
    pub(super) fn is_empty(&self) -> bool {
        self.stack.is_empty() && self.notified.is_none()
    }

    #[inline]
    pub(super) fn can_notify(&self) -> bool {
        self.notified.is_none() && !self.stack.is_empty()
    }

    /// Picks the worker to wake.
    pub(super) fn notify_one(&mut self) -> Option<Arc<Signal>> {
        let worker = self.stack.pop()?;
        self.remove_timed_waiter(&worker);
        self.notified = Some(Arc::clone(&worker));
        Some(worker)
    }

    /// Notes that `worker` is awake. It keeps its place until [`IdleWorkers::remove`].
    pub(super) fn woke(&mut self, worker: &Arc<Signal>) {
        self.notified.take_if(|notified| Arc::ptr_eq(notified, worker));
        self.remove_timed_waiter(worker);
    }

    pub(super) fn add(&mut self, worker: &Arc<Signal>) {
        if self.place_of(worker).is_none() {
            self.stack.push(Arc::clone(worker));
        }
    }

    pub(super) fn remove(&mut self, worker: &Arc<Signal>) {
        if let Some(place) = self.place_of(worker) {
            self.stack.remove(place);
        }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = Arc<Signal>> {
        self.stack.iter().cloned()
    }

    #[inline]
    pub(super) fn is_awake_for(&self, wake: WakeAt) -> bool {
        self.timed_waiters.first().is_some_and(|waiter| waiter.wakes_at <= wake.latest)
    }

    /// How many timed waiters will be awake in time for `wake`.
    pub(super) fn awake_for(&self, wake: WakeAt) -> usize {
        self.timed_waiters.iter().filter(|waiter| waiter.wakes_at <= wake.latest).count()
    }

    /// Makes `worker` a timed waiter. If there are then more than `most`, returns the last, to be woken.
    pub(super) fn add_timed_waiter(
        &mut self,
        worker: &Arc<Signal>,
        wakes_at: Deadline,
        is_expired: bool,
        most: usize,
    ) -> Option<Arc<Signal>> {
        let place = self.timed_waiters.partition_point(|waiter| waiter.wakes_at <= wakes_at);
        let worker = Arc::clone(worker);
        self.timed_waiters.insert(place, TimedWaiter { worker, wakes_at, is_expired });
        let is_crowded = self.timed_waiters.len() > most;
        is_crowded.then(|| self.timed_waiters.pop()).flatten().map(|waiter| waiter.worker)
    }

    /// With no timer left, a worker that stayed only for timers must be woken to exit.
    pub(super) fn take_expired_waiter(&mut self) -> Option<Arc<Signal>> {
        let place = self.timed_waiters.iter().position(|waiter| waiter.is_expired)?;
        Some(self.timed_waiters.remove(place).worker)
    }

    fn remove_timed_waiter(&mut self, worker: &Arc<Signal>) {
        self.timed_waiters.retain(|waiter| !Arc::ptr_eq(&waiter.worker, worker));
    }

    fn place_of(&self, worker: &Arc<Signal>) -> Option<usize> {
        self.stack.iter().rposition(|idle| Arc::ptr_eq(idle, worker))
    }
}
