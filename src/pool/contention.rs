//! Backing off from the lock while other workers drain a backlog of short tasks.
//!
//! Each time that the lock passes to another core, the queue's cache lines follow it. That can take
//! longer than a short task does, and two workers are then several times slower than one. So a
//! worker that finds the lock taken stays away for as long as the others take tasks faster than they
//! could with its help. A task that blocks ends that within one pause.

use std::time::{Duration, Instant};

use super::Pool;
use super::queue::WorkQueue;
use super::state::Locked;
use crate::sync::{BACKOFF, SPINS, spin_for};

/// While tasks leave the queue at least this often, one more worker would only slow it.
const FAST_PACE: Duration = Duration::from_nanos(500);
/// The same for the first pause, since the lock's holder starts with a cold cache. It falls to
/// `FAST_PACE` over the next three.
const COLD_PACE: Duration = Duration::from_nanos(1500);
/// Longer pauses are spent asleep.
const LONGEST_SPIN: Duration = Duration::from_micros(20);
/// Multiplied by the number of workers, so that between them they look about this often.
const LONGEST_PAUSE: Duration = Duration::from_micros(50);

impl<Q: WorkQueue> Pool<Q> {
    /// Locks for a worker that has just run a task.
    #[inline]
    pub(super) fn lock_between_tasks(&self) -> Locked<'_, Q> {
        if !Q::HAS_TIMERS {
            return self.lock();
        }
        self.try_lock().unwrap_or_else(|| {
            self.pause_while_others_are_fast();
            self.lock()
        })
    }

    #[cold]
    fn pause_while_others_are_fast(&self) {
        let (mut pause, mut pace) = (BACKOFF, COLD_PACE);
        while SPINS {
            let (start, taken_before) = (Instant::now(), self.counters.taken.get());
            if pause <= LONGEST_SPIN {
                spin_for(pause);
            } else {
                std::thread::sleep(pause);
                pause = pause.min(LONGEST_PAUSE * self.threads() as u32 / 2);
            }
            let taken = self.counters.taken.get() - taken_before;
            if u128::from(taken) < start.elapsed().as_nanos() / pace.as_nanos() {
                return;
            }
            (pause, pace) = (2 * pause, FAST_PACE.max(pace * 2 / 3));
        }
    }
}
