//! The store that lives and dies with the process, on the executor's clock.
//!
//! It runs no user code and never waits, so the runner may call it under its own lock. It keeps
//! leases and instances as a database does, so that the simulation can share it among replicas.

mod admin;
mod contents;
mod fleet;
mod history;
mod leases;
mod one_shots;
mod queue;
mod rate_window;
pub(crate) mod store;
mod triggers;
