//! The real `punctual` binary, against a store on which this process runs jobs.
//!
//! The tests on PostgreSQL are ignored by default: run them with `--include-ignored`.
#![cfg(all(unix, feature = "cli"))]

#[macro_use]
#[allow(unused_imports, reason = "these tests use only part of it")]
#[path = "../durable/harness/mod.rs"]
mod harness;

mod bulk;
mod command;
mod control;
mod create;
mod dashboard;
mod inspect;
mod opening;
mod output;
mod reasons;
mod terminal;
mod usage;
