//! Jobs that survive restarts, cron that runs once across replicas, a precise scheduler and a thread pool.
//!
//! ```
//! use punctual::{ManualClock, ScheduledThreadPoolExecutor, prelude::*};
//! use std::time::{Duration, SystemTime};
//!
//! // Leave out the clock, and it runs on real time.
//! let clock = ManualClock::starting_at(SystemTime::now());
//! let scheduler = ScheduledThreadPoolExecutor::builder().clock(clock.clone()).build()?;
//!
//! let hour = Duration::from_secs(3600);
//! scheduler.schedule_at_fixed_rate(hour, hour, || println!("sweeping"))?;
//! let answer = scheduler.schedule(2 * hour, || 6 * 7)?;
//!
//! clock.advance(24 * hour);
//! assert_eq!(answer.join()?, 42);
//! assert_eq!(scheduler.stats().completed, 25);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | Run closures on a pool of threads | [`ThreadPoolExecutor`], [`ExecutorService`] |
//! | Run them later, or again and again | [`ScheduledThreadPoolExecutor`], [`ScheduledExecutorService`] |
//! | Wait for a task, or cancel it | [`TaskHandle`], [`TaskSet`], [`current`] |
//! | Read a schedule from text | [`Schedule`] |
//! | Add names, retries, timeouts and status | [`Jobs`] |
//! | Let users choose their own schedules | [`Trigger`] |
//! | Deliver webhooks and reminders | [`OneShot`], [`Failure`] |
//! | See what ran and what is wrong, and repair it | [`Jobs::health`], [`Jobs::history`], [`Query`] |
//! | Survive restarts, and share jobs among replicas | [`Store`] |
//! | Enqueue in your own transaction, carry a trace, or add middleware | [`Jobs::enqueue_statement`], [`Jobs::on_enqueue`], [`Jobs::wrap`] |
//! | Test all of that without sleeping | [`ManualClock`] |
//!
//! The manual is in the package's `docs` folder.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `cron` (default) | `Cron`, `Dialect`, `schedule_cron`, and cron, English times and dates in [`Schedule`] |
//! | `jobs` (default) | `Jobs` and all that goes with it, on the memory store. The features from `json` down imply it. |
//! | `serde` | [`Schedule`] and `Cron` as strings; `Serialize` for [`Stats`], and for the status, health and lists of [`Jobs`] |
//! | `json` | `TypedJob`, for payloads as JSON |
//! | `tokio` | Async jobs |
//! | `metrics` | Counters, gauges and histograms through the `metrics` facade |
//! | `sqlite`, `sqlite-bundled` | The embedded store, on the system's SQLite or on one compiled in |
//! | `postgres` | The store that replicas share, with TLS by the rustls provider that you install |
//! | `postgres-ring` | The same, with *ring* as the provider if you install none |
//! | `dashboard` | `Dashboard`: web pages that show and repair jobs, as a tower service |
//! | `cli` | The `punctual` command line, with both databases and the dashboard |
#![cfg_attr(docsrs, feature(doc_cfg))]

mod clock;
#[cfg(feature = "cron")]
mod cron;
pub mod current;
#[cfg(feature = "dashboard")]
mod dashboard;
mod error;
#[cfg(feature = "jobs")]
mod jobs;
#[cfg(all(test, punctual_loom))]
mod loom_models;
mod pool;
mod schedule;
mod scheduler;
mod sync;
mod task;
mod text_cleanup;
mod time;

#[cfg(feature = "cron")]
pub use self::cron::{Cron, Dialect};
pub use clock::ManualClock;
#[cfg(feature = "dashboard")]
pub use dashboard::{Access, Dashboard};
pub use error::{Error, ErrorKind};
#[cfg(feature = "json")]
pub use jobs::TypedJob;
#[cfg(feature = "jobs")]
pub use jobs::{
    ActiveRun, Cursor, FailedOneShot, Failure, GroupStatus, Health, Instance, Job, JobHealth,
    JobResult, JobStatus, Jobs, Next, NextRuns, OneShot, OneShotState, OneShotStatus, Outcome,
    Page, Priority, Query, Reason, Retry, Run, RunRecord, Snapshot, Statement, Store, Trigger,
    TriggerStatus,
};
pub use pool::{
    Builder, ExecutorService, PoolHandle, Rejected, RejectionPolicy, Stats, Terminated,
    ThreadPoolExecutor, WorkerThread,
};
pub use schedule::{MissedRuns, Schedule};
pub use scheduler::{ScheduledExecutorService, ScheduledThreadPoolExecutor, SchedulerHandle};
pub use task::{
    CancelGuard, CancelHandle, Cancellation, Cancelled, JoinError, Panic, PendingTask, TaskHandle,
    TaskId, TaskInfo, TaskSet,
};

/// The two traits that give the executors their methods.
pub mod prelude {
    pub use crate::{ExecutorService, ScheduledExecutorService};
}

/// Makes tests of the snippets in the README and the manual.
#[cfg(all(
    doctest,
    feature = "cron",
    feature = "json",
    feature = "serde",
    feature = "sqlite",
    feature = "tokio"
))]
mod manual {
    macro_rules! pages {
        ($($page:ident),*) => {
            $(#[doc = include_str!(concat!("../docs/", stringify!($page), ".md"))] mod $page {})*
        };
    }
    pages!(databases, durability, jobs, migrating, pool, schedules, shutdown, testing);
    pages!(application, callbacks, groups, maintenance, operations, triggers);
    #[cfg(feature = "dashboard")]
    pages!(dashboard);

    #[doc = include_str!("../README.md")]
    mod readme {}
}
