//! [`jobs::Jobs`], with a file for each group of calls. Only `add` needs a runner.

mod backfill;
mod blocking_pool;
mod control;
mod declare;
mod enqueue;
mod enqueue_batcher;
mod groups;
mod hooks;
mod inspect;
pub(super) mod jobs;
mod lists;
mod name_locks;
mod reasons;
mod repair;
mod route;
mod scans;
mod statements;
mod triggers;
mod wait;
