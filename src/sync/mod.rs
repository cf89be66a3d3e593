//! Locks, atomics, threads and the ways to wait.
//!
//! The executors take every primitive from here, so that the loom models run the real code.

mod busy_count;
mod lock_backoff;
#[cfg_attr(all(test, punctual_loom), path = "loom_primitives.rs")]
mod primitives;
mod signal;
mod unwind;
mod watchers;

pub(crate) use busy_count::{Busy, BusyCount};
pub(crate) use lock_backoff::{BACKOFF, lock_with_backoff, spin_for};
pub(crate) use primitives::*;
pub(crate) use signal::{Signal, spin_until};
pub(crate) use unwind::{PanicPayload, contain, message_of};
pub(crate) use watchers::{Subject, WakerTable, WatcherId, Watchers};
