//! The real `punctual` binary, against a store on which this process runs jobs.
//!
//! The tests on PostgreSQL are ignored by default: run them with `--include-ignored`.
#![cfg(all(unix, feature = "cli"))]

#[macro_use]
#[allow(unused_imports, reason = "these tests use only part of it")]
#[path = "../durable/harness/mod.rs"]
mod harness;

mod backfill;
mod bulk;
mod command;
mod control;
mod create;
mod dashboard;
mod groups;
mod headers;
mod inspect;
mod long_runs;
mod opening;
mod output;
mod pause_of_all;
mod reasons;
mod terminal;
mod usage;
