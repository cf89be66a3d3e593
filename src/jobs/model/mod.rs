//! Values and rules. Apart from a [`run`], nothing here holds a thread, reads a clock or does I/O.

pub(super) mod admission;
pub(super) mod agenda;
pub(super) mod checkpoint;
pub(super) mod claim;
pub(super) mod cursor;
pub(super) mod extras;
pub(super) mod failure;
pub(super) mod group;
mod headers;
pub(super) mod health;
pub(super) mod history;
pub(super) mod hooks;
pub(super) mod job;
pub(super) mod limits;
pub(super) mod next_runs;
pub(super) mod one_shot;
pub(super) mod progress;
pub(super) mod query;
pub(super) mod reason;
pub(super) mod recurrence;
pub(super) mod retry;
pub(super) mod run;
#[cfg(feature = "serde")]
mod serialize;
pub(super) mod sleep;
pub(super) mod snapshot;
pub(super) mod statement;
pub(super) mod status;
pub(super) mod time;
pub(super) mod trigger;
#[cfg(feature = "json")]
pub(super) mod typed;
pub(super) mod verdict;
pub(super) mod work;
