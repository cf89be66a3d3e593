//! Named jobs: retries, timeouts, history, control and status, kept in a store.
//!
//! | Part | Its job |
//! |---|---|
//! | `api` | `Jobs`: checks each call and takes it to a store |
//! | `model` | The values, and the pure rules of schedules, retries and health |
//! | `runner` | Claims work and runs it. Its `core` is a pure step function. |
//! | `maintenance` | Heartbeats, pruning and batched deletes |
//! | `store` | Memory, SQLite and PostgreSQL, and in `client` the lease protocol over any of them |

mod api;
mod maintenance;
#[cfg(feature = "metrics")]
mod metrics;
mod model;
mod reply;
mod runner;
#[cfg(all(test, not(punctual_loom)))]
mod simulation;
mod store;
mod system;
mod telemetry;
mod threads;
mod trusted_map;
mod waiters;

pub use api::jobs::Jobs;
pub use model::cursor::Cursor;
pub use model::failure::Failure;
pub use model::group::GroupStatus;
pub use model::health::{Health, JobHealth};
pub use model::history::{ActiveRun, Instance, Outcome, RunRecord};
pub use model::job::{Job, JobResult};
pub use model::next_runs::NextRuns;
pub use model::one_shot::{FailedOneShot, OneShot, OneShotState, OneShotStatus, Priority};
pub use model::query::{Page, Query};
pub use model::reason::Reason;
pub use model::retry::Retry;
pub use model::run::Run;
pub use model::snapshot::Snapshot;
pub use model::statement::Statement;
pub use model::status::JobStatus;
pub use model::trigger::{Trigger, TriggerStatus};
#[cfg(feature = "json")]
pub use model::typed::TypedJob;
pub use runner::middleware::Next;
pub use store::settings::Store;
