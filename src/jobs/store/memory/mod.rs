//! The store that lives and dies with the process, on the executor's clock.
//!
//! It runs no user code and never waits, so the runner may call it under its own lock. It has
//! one user, so its leases never expire and need no renewing.

mod admin;
mod admission;
mod checkpoints;
mod contents;
mod detached;
mod fleet;
mod group_indexes;
mod groups;
mod history;
mod job_table;
mod one_shot_indexes;
mod one_shot_row;
mod one_shot_scans;
mod one_shots;
mod queue;
mod rate_window;
pub(crate) mod store;
mod triggers;
