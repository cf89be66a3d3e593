//! Backing off from a contended lock.

use std::time::{Duration, Instant};

use super::primitives::{Mutex, MutexGuard, SPINS};

/// Time enough for the holder to make a few dozen calls.
pub(crate) const BACKOFF: Duration = Duration::from_micros(3);

/// Locks `mutex`. If it is taken, spins for a moment first.
///
/// Threads that alternate on a short critical section move its cache lines between cores every
/// time, which costs more than the work itself. Backing off lets the holder make a run of calls on
/// warm lines, and all finish sooner.
#[inline]
pub(crate) fn lock_with_backoff<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.try_lock().unwrap_or_else(|| back_off_and_lock(mutex))
}

#[cold]
fn back_off_and_lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    spin_for(BACKOFF);
    mutex.lock()
}

pub(crate) fn spin_for(duration: Duration) {
    let start = Instant::now();
    while SPINS && start.elapsed() < duration {
        std::hint::spin_loop();
    }
}
