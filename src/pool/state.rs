//! What the pool's lock guards, and the guard that wakes workers.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::idle::Idle;
use super::lifecycle::Life;
use super::roster::Roster;
use super::{Event, Lane, Look, Pool, Sizes, WorkQueue};
use crate::sync::{MutexGuard, Signal, lock_in_turns};
use crate::time::Deadline;

pub(crate) struct State<Q> {
    pub(crate) queue: Q,
    pub(super) sizes: Sizes,
    pub(super) roster: Roster,
    pub(super) idle: Idle,
    /// Submitters that wait for room, oldest first.
    pub(super) blocked: VecDeque<Arc<Signal>>,
    pub(super) life: Life<Q>,
    pub(super) wakes: Wakes,
}

/// The pool's lock. Dropping it wakes whoever the changes made under it call for.
pub(crate) struct Locked<'a, Q: WorkQueue> {
    pool: &'a Pool<Q>,
    /// `None` only while unlocking, which comes first so that nobody wakes to a held lock.
    state: Option<MutexGuard<'a, State<Q>>>,
}

/// Whom to wake after the unlock.
#[derive(Default)]
pub(super) struct Wakes {
    signals: Vec<Arc<Signal>>,
    roster_watchers: bool,
}

impl Wakes {
    #[inline]
    fn is_empty(&self) -> bool {
        self.signals.is_empty() && !self.roster_watchers
    }
}

impl<Q: WorkQueue> Pool<Q> {
    #[inline]
    pub(crate) fn lock(&self) -> Locked<'_, Q> {
        Locked { pool: self, state: Some(lock_in_turns(&self.state)) }
    }

    #[inline]
    pub(super) fn try_lock(&self) -> Option<Locked<'_, Q>> {
        self.state.try_lock().map(|state| Locked { pool: self, state: Some(state) })
    }

    /// Known at compile time to be `None` for a scheduler.
    #[inline]
    pub(super) fn lane(&self) -> Option<&Lane> {
        self.lane.as_deref().filter(|_| !Q::HAS_TIMERS)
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
        self.wakes.signals.extend(signals);
    }

    /// For a change that may give every idle worker a different time to leave.
    pub(super) fn wake_idle(&mut self) {
        let idle: Vec<_> = self.idle.all().collect();
        self.wake(idle);
    }

    /// For a change that may give every waiting submitter a different answer.
    pub(super) fn wake_blocked(&mut self) {
        let blocked = std::mem::take(&mut self.blocked);
        self.wake(blocked);
    }

    pub(super) fn roster_changed(&mut self) {
        self.pool.ledger.set_threads(self.roster.hired());
        self.wakes.roster_watchers = true;
    }

    #[inline]
    pub(crate) fn count_submission(&self) {
        self.pool.ledger.submitted.add_one();
    }

    /// Workers that will take a task from a bounded queue without anything else happening first.
    pub(super) fn free_workers(&self) -> usize {
        let occupied = self.pool.occupancy.workers();
        self.roster.hired().min(self.sizes.max_threads).saturating_sub(occupied)
    }

    pub(super) fn has_room(&self) -> bool {
        let fits =
            |capacity: usize| self.queue.len() < capacity.saturating_add(self.free_workers());
        self.queue.capacity().is_none_or(fits)
    }

    /// Sends every submitter through the lock. Unlocking reopens the lane if it may be open.
    pub(super) fn close_lane(&self) {
        if let Some(lane) = &self.pool.lane {
            lane.entrance().set_open(false);
        }
    }

    /// Whether a new task may simply be queued.
    #[inline]
    pub(crate) fn is_staffed(&self) -> bool {
        self.life.is_running() && self.roster.hired() >= self.sizes.wanted()
    }

    /// Whether timers would wait for a task only because a core thread has timed out.
    #[inline]
    pub(super) fn needs_timed_out_thread_back(&self) -> bool {
        self.sizes.core_threads_time_out
            && self.roster.len() < self.sizes.core_threads
            && self.idle.is_empty()
            && self.queue.len() > 0
    }

    /// Unlocks when the only change is one new timer, which needs a worker awake by `latest`.
    #[inline(always)]
    pub(crate) fn unlock_after_adding(self, latest: Deadline) {
        if self.idle.is_awake_for(Look::at_deadline(latest)) {
            self.unlock_without_looking();
        }
    }

    /// Unlocks when the only change is one task less. That matters to workers only if no timer is left.
    #[inline]
    pub(super) fn unlock_after_removing(self) {
        if Q::HAS_TIMERS && self.queue.len() > 0 {
            self.unlock_without_looking();
        }
    }

    #[inline]
    fn unlock_without_looking(mut self) {
        if self.wakes.is_empty() {
            self.pool.ledger.set_queued(self.queue.len());
            self.state = None;
            std::mem::forget(self);
        }
    }

    /// Whether a sleeping worker will look at the queue in time by itself.
    #[inline]
    fn is_queue_attended(&self) -> bool {
        self.queue.next_look(&self.pool.clock).is_some_and(|look| self.idle.is_awake_for(look))
    }

    #[inline(never)]
    fn attend_to_queue(&mut self) {
        // After a shutdown, each worker that leaves calls the next.
        let is_over = !self.life.is_running() && self.queue.is_spent();
        let worker = match self.queue.len() > 0 || is_over {
            true => self.idle.call(),
            false => self.idle.release_overstayer(),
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
        let Wakes { signals, roster_watchers } = std::mem::take(&mut self.wakes);
        self.state = None;
        signals.iter().for_each(|signal| signal.raise());
        if roster_watchers {
            self.pool.event_watchers.wake(Event::Roster);
        }
    }
}

impl<Q: WorkQueue> Drop for Locked<'_, Q> {
    #[inline]
    fn drop(&mut self) {
        let entrance = self.pool.lane().map(Lane::entrance);
        match entrance {
            Some(entrance) => entrance.set_open(self.is_staffed()),
            None => self.pool.ledger.set_queued(self.queue.len()),
        }
        if self.idle.can_call() {
            // Before looking at the queue, so that a push is either seen or rings the bell.
            entrance.inspect(|entrance| entrance.set_bell(true));
            if !self.is_queue_attended() {
                self.attend_to_queue();
            }
        }
        entrance.inspect(|entrance| entrance.set_bell(self.idle.can_call()));
        if !self.blocked.is_empty() {
            self.unblock_a_submitter();
        }
        if !self.wakes.is_empty() {
            self.unlock_and_wake();
        }
    }
}

impl<Q: WorkQueue> Deref for Locked<'_, Q> {
    type Target = State<Q>;

    #[inline]
    fn deref(&self) -> &State<Q> {
        self.state.as_ref().expect("locked until dropped")
    }
}

impl<Q: WorkQueue> DerefMut for Locked<'_, Q> {
    #[inline]
    fn deref_mut(&mut self) -> &mut State<Q> {
        self.state.as_mut().expect("locked until dropped")
    }
}
