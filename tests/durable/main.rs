//! What a database adds to named jobs: restarts, replicas, outages and bad input.
//!
//! A database has its own clock, so these tests run in real time. Those on PostgreSQL, and the
//! long ones, are ignored by default: run them with `--include-ignored`.
#![cfg(all(unix, any(feature = "sqlite", feature = "postgres")))]

#[macro_use]
mod harness;

mod claims;
mod fixtures;
mod leases;
mod migrations;
#[cfg(feature = "postgres")]
mod migrations_under_load;
mod opening;
mod outages;
mod own_transaction;
#[cfg(feature = "postgres")]
mod pgbouncer;
#[cfg(feature = "postgres")]
mod postgres_connections;
#[cfg(feature = "postgres")]
mod postgres_server;
#[cfg(feature = "postgres")]
mod postgres_urls;
mod processes;
mod restarts;
#[cfg(feature = "sqlite")]
mod sqlite_file;
#[cfg(feature = "sqlite")]
mod sqlite_sharing;
#[cfg(feature = "postgres-ring")]
mod standbys;
#[cfg(feature = "postgres-ring")]
mod tls;
#[cfg(feature = "postgres")]
mod waking;
