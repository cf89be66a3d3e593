//! Turns what a store says is due into runs on the executor.
//!
//! [`core`] decides everything, and [`driver`] carries its decisions out. In the executor's queue,
//! the driver keeps at most one [`wakeup`] for each clock. When a wakeup fires, its task takes one
//! claim, sets the next wakeup and makes the [`attempt`]. So each run is one task of the executor,
//! and takes its turn with the application's own. Beside the core, [`admission`] lets the one-shots
//! of groups into their jobs' queues.

pub(super) mod admission;
#[cfg(feature = "tokio")]
mod async_attempt;
pub(super) mod attempt;
mod body;
mod checkpoint_writer;
pub(super) mod core;
pub(super) mod declared;
pub(super) mod driver;
pub(super) mod lifecycle;
pub(super) mod listeners;
pub(super) mod local;
pub(super) mod middleware;
mod store_threads;
mod wakeup;
