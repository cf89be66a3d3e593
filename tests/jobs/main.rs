//! Named jobs, through the public API.
//!
//! A test that takes a [`rig::Rig`] runs on every store. The rest need the manual clock's exactness.

#[macro_use]
mod rig;

#[cfg(feature = "tokio")]
mod async_jobs;
mod control;
mod exact_time;
mod failures;
mod healthy_work;
mod input;
mod one_shots;
#[cfg(all(unix, feature = "postgres"))]
#[path = "../support/postgres.rs"]
mod postgres;
mod shutdown;
mod slow_jobs;
#[cfg(feature = "cron")]
mod steady_schedules;
mod telemetry;
