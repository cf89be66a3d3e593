//! Locks, atomics, threads and the ways to wait.
//!
//! The executors take every primitive from here, so that the loom models run the real code.

mod activity;
#[cfg_attr(all(test, punctual_loom), path = "loom_primitives.rs")]
mod primitives;
mod signal;
mod turns;
mod unwind;
mod watchers;

pub(crate) use activity::{Activity, Busy};
pub(crate) use primitives::*;
pub(crate) use signal::{Signal, spin_until};
pub(crate) use turns::{BACKOFF, lock_in_turns, spin_for};
pub(crate) use unwind::{Payload, contain, message_of};
pub(crate) use watchers::{Ticket, Watchers};
