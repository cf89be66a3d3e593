//! The cases, a file each.

mod async_start;
mod bulk;
mod burst;
mod cancel;
mod checkpoint;
mod commit_to_start;
mod crowded;
mod dashboard;
mod drain;
mod enqueue;
mod groups;
mod history;
mod idle;
mod latency;
mod lists;
mod memory_runs;
mod overload;
mod snapshot;
mod soak;
mod together;
mod transactions;
mod wait;

use crate::case::Case;

pub static ALL: &[&Case] = &[
    &drain::CASE,
    &drain::FAILING_CASE,
    &drain::HEADER_CASE,
    &drain::WRAP_CASE,
    &drain::NO_HISTORY_CASE,
    &drain::SLEEPING_CASE,
    &latency::CASE,
    &commit_to_start::CASE,
    &cancel::CASE,
    &wait::CASE,
    &checkpoint::CASE,
    &enqueue::CASE,
    &enqueue::ASYNC_CASE,
    &enqueue::ALL_CASE,
    &transactions::CASE,
    &together::CASE,
    &snapshot::CASE,
    &snapshot::LONG_CASE,
    &memory_runs::CASE,
    &crowded::CASE,
    &crowded::KEPT_CASE,
    &groups::enqueue::CASE,
    &groups::drain::CASE,
    &groups::drain::ONE_GROUP_CASE,
    &groups::drain::BLOCKED_CASE,
    &groups::drain::SNAPSHOT_CASE,
    &groups::quiet::CASE,
    &overload::CASE,
    &async_start::CASE,
    &burst::CASE,
    &lists::CASE,
    &dashboard::CASE,
    &idle::JOBS_CASE,
    &idle::TRIGGERS_CASE,
    &bulk::CASE,
    &history::CASE,
    &soak::CASE,
];
