//! Named jobs, through the public API.
//!
//! A test that takes a [`rig::Rig`] runs on every store. The rest need the manual clock's exactness.

#[macro_use]
mod rig;

mod abandoned_bodies;
mod abandoning;
mod after_groups;
mod async_calls;
#[cfg(feature = "tokio")]
mod async_jobs;
#[cfg(feature = "tokio")]
mod async_middleware;
#[cfg(feature = "cron")]
mod backfills;
mod batches;
mod bulk_actions;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod busy_workers;
mod cancelled_runs;
mod checkpoints;
mod checks;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod clients;
mod control;
#[cfg(feature = "cron")]
mod covered_occurrences;
#[cfg(feature = "cron")]
mod date_limits;
mod exact_time;
mod failures;
mod filters;
mod follow_ups;
#[cfg(feature = "metrics")]
mod gauges;
mod group_lists;
mod groups;
mod guarded_actions;
mod headers;
mod health;
mod healthy_work;
mod history;
mod input;
mod instances;
mod kept_successes;
mod max_wait;
mod middleware;
mod next_runs;
mod one_shot_lists;
mod one_shots;
mod ordered_groups;
mod own_runs;
mod paging;
mod pause_of_all;
#[cfg(all(unix, feature = "postgres"))]
#[path = "../support/postgres.rs"]
mod postgres;
mod priorities;
mod progress;
mod reasons;
mod recreated_keys;
mod recurrence_rules;
mod removed_runs;
mod retention;
#[cfg(feature = "tokio")]
mod run_clock;
mod run_limits;
mod shutdown;
mod slow_jobs;
#[cfg(feature = "cron")]
mod steady_schedules;
mod steering;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod stored_triggers;
mod surface;
mod taking_turns;
mod telemetry;
mod triggers;
#[cfg(feature = "json")]
mod typed_jobs;
mod waiting;
