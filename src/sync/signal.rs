//! One thread's sleep, and its wake-up.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Wake;
use std::time::Instant;

use crossbeam_utils::Backoff;

use super::busy_count::BusyCount;
use super::primitives::{AtomicBool, Condvar, Mutex, MutexGuard, SPINS};

/// Puts one thread to sleep until another raises it. A raise that comes first is kept.
///
/// It carries no data, so a thread that wakes must check its condition again.
pub(crate) struct Signal {
    /// Written under `asleep`. Atomic so that a spinning thread can watch it.
    raised: AtomicBool,
    asleep: Mutex<bool>,
    condvar: Condvar,
    /// Stops counting the thread while it sleeps here.
    busy_count: Option<Arc<BusyCount>>,
}

impl Signal {
    pub(crate) fn new(busy_count: Option<Arc<BusyCount>>) -> Arc<Self> {
        Arc::new(Self {
            raised: AtomicBool::new(false),
            asleep: Mutex::new(false),
            condvar: Condvar::new(),
            busy_count,
        })
    }

    /// For a wait of the calling thread that lets a manual clock move on: a sleep or a join.
    pub(crate) fn yielding_to_clock() -> Arc<Self> {
        Self::new(BusyCount::of_this_thread())
    }

    pub(crate) fn raise(&self) {
        let mut asleep = self.asleep.lock();
        self.raised.store(true, Relaxed);
        if self.mark_awake(&mut asleep) {
            drop(asleep);
            self.condvar.notify_one();
        }
    }

    pub(crate) fn is_raised(&self) -> bool {
        self.raised.load(Relaxed)
    }

    /// Sleeps until raised or until `limit`, and lowers the signal.
    pub(crate) fn wait(&self, limit: Option<Instant>) {
        let mut asleep = self.asleep.lock();
        if !self.is_raised() {
            *asleep = true;
            if let Some(busy_count) = &self.busy_count {
                busy_count.leave();
            }
            while !self.is_raised() && wait_once(&self.condvar, &mut asleep, limit) {}
            self.mark_awake(&mut asleep);
        }
        self.raised.store(false, Relaxed);
    }

    /// True if the thread was asleep.
    fn mark_awake(&self, asleep: &mut bool) -> bool {
        let was_asleep = mem::take(asleep);
        if let Some(busy_count) = self.busy_count.as_ref().filter(|_| was_asleep) {
            busy_count.enter();
        }
        was_asleep
    }
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.raise();
    }
}

/// Polls `ready` for a few microseconds, which is cheaper than a sleep and a wake-up.
#[inline]
pub(crate) fn spin_until(mut ready: impl FnMut() -> bool) -> bool {
    let backoff = Backoff::new();
    while !ready() {
        if !SPINS || backoff.is_completed() {
            return false;
        }
        backoff.snooze();
    }
    true
}

/// Waits on `condvar` once. False, without waiting, if the clock has passed `limit`.
pub(super) fn wait_once<T>(
    condvar: &Condvar,
    guard: &mut MutexGuard<'_, T>,
    limit: Option<Instant>,
) -> bool {
    match limit {
        Some(limit) if Instant::now() >= limit => return false,
        Some(limit) => _ = condvar.wait_until(guard, limit),
        None => condvar.wait(guard),
    }
    true
}
