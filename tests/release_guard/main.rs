//! Today's code beside release 0.1.0, which is built from the repository's history.
//!
//! `cargo test` leaves this target out, since it needs that history. Run it with
//! `cargo test --all-features --test release_guard -- --include-ignored`.
#![cfg(unix)]

#[macro_use]
#[path = "../durable/harness/mod.rs"]
mod harness;

mod manual;
mod migration;
mod mixed_fleet;
mod program;
mod release;
#[path = "../support/trigger_fleet.rs"]
mod trigger_fleet;
mod triggers;
