//! What a database adds to named jobs: restarts, replicas, outages and bad input.
//!
//! A database has its own clock, so these tests run in real time. Those on PostgreSQL, and the
//! long ones, are ignored by default: run them with `--include-ignored`.
#![cfg(all(unix, any(feature = "sqlite", feature = "postgres")))]

#[macro_use]
mod harness;

#[cfg(feature = "postgres")]
mod api_roles;
mod backups;
mod bad_rows;
#[cfg(feature = "postgres")]
mod blocked_follow_ups;
mod busy_replicas;
mod checkpoint_statements;
mod checkpoints;
mod claims;
#[cfg(feature = "cron")]
mod clock_changes;
#[cfg(feature = "postgres")]
mod connection_limits;
mod differing_limits;
#[cfg(feature = "postgres")]
mod distant_batches;
mod documented_sql;
mod enqueue_statements;
mod enqueueing;
mod exactly_once;
mod far_future_leases;
mod fixtures;
#[cfg(feature = "postgres")]
mod full_server;
mod group_crashes;
#[cfg(feature = "postgres")]
mod group_plans;
#[cfg(feature = "postgres")]
mod group_transactions;
mod grouped_sql;
#[cfg(feature = "postgres")]
mod job_row_contention;
mod kept_successes;
mod kill_records;
#[cfg(feature = "postgres")]
mod large_follow_ups;
mod late_calls;
mod leases;
#[cfg(feature = "postgres")]
mod locked_leases;
#[cfg(feature = "postgres")]
mod locked_rows;
mod long_runs;
mod lost_lease_count;
#[cfg(feature = "tokio")]
mod lost_runtime;
mod maintenance_windows;
mod migrations;
#[cfg(feature = "postgres")]
mod migrations_under_load;
mod opening;
#[cfg(feature = "metrics")]
mod outage_reports;
mod outages;
mod own_transaction;
#[cfg(feature = "postgres")]
mod passfile;
#[cfg(feature = "postgres")]
mod pgbouncer;
#[cfg(feature = "postgres")]
mod postgres_connections;
#[cfg(feature = "postgres")]
mod postgres_plans;
#[cfg(feature = "postgres")]
mod postgres_server;
#[cfg(feature = "postgres")]
mod postgres_urls;
mod processes;
#[cfg(feature = "metrics")]
mod prometheus;
mod read_only;
mod releases_at_shutdown;
mod remote_cancels;
mod removal;
mod repeated_writes;
mod restarts;
mod rollouts;
#[cfg(feature = "postgres")]
mod row_security;
mod schedule_edits;
mod shared_limits;
#[cfg(feature = "postgres")]
mod shared_outages;
#[cfg(all(feature = "cron", feature = "sqlite"))]
mod shared_triggers;
mod sigterm;
mod slow_jobs;
#[cfg(feature = "postgres")]
mod slow_links;
#[cfg(feature = "sqlite")]
mod sqlite_file;
#[cfg(feature = "sqlite")]
mod sqlite_sharing;
mod standard_error;
#[cfg(feature = "postgres-ring")]
mod standbys;
#[cfg(feature = "postgres")]
mod statement_notices;
mod statement_rows;
#[cfg(feature = "cron")]
mod stored_rules;
mod stranded_one_shots;
mod suspect_backlog;
mod suspects;
#[cfg(feature = "postgres")]
mod suspended_claims;
#[cfg(feature = "postgres-ring")]
mod tls;
#[cfg(all(feature = "cron", feature = "sqlite"))]
#[path = "../support/trigger_fleet.rs"]
mod trigger_fleet;
#[cfg(feature = "postgres")]
mod waking;
