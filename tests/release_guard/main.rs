//! Today's code beside the previous release, which is built from the repository's history.
//!
//! `cargo test` leaves this target out, since it needs that history. Run it with
//! `cargo test --all-features --test release_guard -- --include-ignored`.
#![cfg(unix)]

#[macro_use]
#[path = "../durable/harness/mod.rs"]
mod harness;

mod cancels;
mod groups;
mod kept_successes;
mod limits;
mod manual;
mod migration;
mod mixed_fleet;
mod program;
#[path = "../support/release.rs"]
mod release;
mod replicas;
#[path = "../support/trigger_fleet.rs"]
mod trigger_fleet;
mod triggers;

use harness::postgres;
