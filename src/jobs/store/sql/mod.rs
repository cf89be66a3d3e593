//! The store that SQLite and PostgreSQL share.
//!
//! Every call is one transaction of a few statements, all known before the first is sent. So no
//! lock waits on a process that may have stalled, and a call takes one round trip.
//!
//! Each statement is a whole file under `statements`, here or beside its driver, or under
//! `application` if the application runs it. [`statement`] has the parameters that they use, and
//! [`columns`] has each table's columns.

mod admin;
mod admission;
mod application;
pub(crate) mod argument;
mod checkpoints;
mod columns;
mod counts;
pub(crate) mod database;
mod enqueue;
mod fleet;
mod fragments;
mod groups;
mod history;
mod kept;
mod leases;
mod limits;
mod one_shots;
mod outcomes;
mod pauses;
mod peek;
mod queue;
pub(crate) mod read_only;
mod recurrence_extras;
mod recurrences;
pub(crate) mod rows;
mod scans;
mod schedule_cache;
pub(crate) mod statement;
pub(crate) mod store;
mod stranded;
mod unreadable;
pub(crate) mod value;
