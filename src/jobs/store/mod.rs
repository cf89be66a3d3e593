//! Where jobs are kept: in memory, or in a database that outlives the process.
//!
//! A store is five traits: [`queue`] for the runner, [`admin`] for the API, [`fleet`] for the
//! processes that share it, [`groups`], and [`statements`] for the application's own transactions.
//! [`client`] builds claims, renewals and outcomes out of their calls.

pub(super) mod admin;
pub(super) mod backend;
pub(super) mod batch_size;
pub(super) mod batches;
pub(super) mod client;
pub(super) mod count;
pub(super) mod fleet;
pub(super) mod groups;
pub(super) mod memory;
pub(super) mod migration;
mod open;
#[cfg(feature = "postgres")]
pub(super) mod postgres;
pub(super) mod purpose;
pub(super) mod queue;
pub(super) mod scan_start;
pub(super) mod settings;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub(super) mod sql;
#[cfg(feature = "sqlite")]
pub(super) mod sqlite;
pub(super) mod statements;
pub(super) mod subscription;
