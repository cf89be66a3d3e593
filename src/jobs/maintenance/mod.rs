//! Upkeep of the store, on threads that neither run jobs nor renew leases.
//!
//! There is no leader. Every step is safe for any number of processes to take at once.

mod checkpoints;
mod counts;
#[cfg(feature = "metrics")]
mod gauges;
pub(super) mod heartbeat;
pub(super) mod process;
mod pruning;
mod reconcile;
pub(super) mod service;
