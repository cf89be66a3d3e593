//! Databases, replicas and the ways to wait for them.
#![allow(dead_code, reason = "each test binary and set of features uses a different part")]

pub mod application;
mod database;
pub mod fleet;
pub mod member;
#[cfg(feature = "postgres")]
#[path = "../../support/postgres.rs"]
pub mod postgres;
#[cfg(feature = "postgres")]
pub mod proxy;
mod service;
pub mod work;

use std::ops::Deref;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use punctual::prelude::*;
use punctual::{
    Error, ErrorKind, Job, JobResult, JobStatus, Jobs, OneShot, Outcome, Page, Query, Run,
    Schedule, ScheduledThreadPoolExecutor, Store,
};

#[allow(unused_imports, reason = "each test binary uses a different part")]
pub use self::database::{Database, Kind, Link};

/// Makes a test on each database of every function that takes a [`Database`].
///
/// `children run PROGRAM;` first names the function that the processes of their fleets run.
macro_rules! on_each_database {
    (children run $program:ident; $($tests:tt)*) => {
        on_each_database!(@tests crate::harness::member::Member::run_if_child(super::$program); $($tests)*);
    };
    (@tests $if_child:expr; $($(#[$attribute:meta])* $test:ident),* $(,)?) => {
        #[cfg(feature = "sqlite")]
        mod sqlite {$(
            #[test]
            $(#[$attribute])*
            fn $test() {
                $if_child;
                super::$test(&crate::harness::Database::sqlite());
            }
        )*}

        #[cfg(feature = "postgres")]
        mod postgres {$(
            #[test]
            #[ignore = "starts a PostgreSQL cluster"]
            $(#[$attribute])*
            fn $test() {
                $if_child;
                super::$test(&crate::harness::Database::postgres());
            }
        )*}
    };
    ($($tests:tt)*) => {
        on_each_database!(@tests crate::harness::fleet::serve_if_child(); $($tests)*);
    };
}

/// How long to wait for something that must happen, on a machine that may be very busy.
pub const PATIENCE: Duration = Duration::from_secs(90);
pub const POLL: Duration = Duration::from_millis(20);
pub const HOUR: Duration = Duration::from_secs(3_600);
pub const DAY: Duration = Duration::from_secs(24 * 3_600);
pub const WEEK: Duration = Duration::from_secs(7 * 24 * 3_600);

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(POLL);
    }
}

/// Asserts that opening fails with this kind and mentions `cause`, and returns the error.
#[track_caller]
pub fn assert_refused(url: &str, kind: ErrorKind, cause: &str) -> Error {
    let error = Store::open(url).expect_err(url);
    assert!(error.to_string().contains(cause), "{url}: `{error}` does not say `{cause}`");
    assert_eq!(error.kind(), kind, "{url}: {error}");
    error
}

/// All that `list` has for a query.
pub fn every_page<T>(query: Query, list: impl Fn(&Query) -> Result<Page<T>, Error>) -> Vec<T> {
    let query = query.limit(1_000);
    let mut page = list(&query).unwrap();
    let mut items = Vec::new();
    loop {
        items.append(&mut page.items);
        let Some(cursor) = page.next else { return items };
        page = list(&query.clone().after(cursor)).unwrap();
    }
}

/// What one process of a service has: an executor and its jobs.
pub struct Replica {
    pub jobs: Jobs,
    pub executor: ScheduledThreadPoolExecutor,
}

impl Replica {
    pub fn start(url: &str) -> Self {
        Self::with(2, Store::open(url).unwrap().poll_interval(POLL))
    }

    pub fn with_lease(url: &str, threads: usize, lease: Duration) -> Self {
        Self::with(threads, Store::open(url).unwrap().lease(lease).poll_interval(POLL))
    }

    pub fn with(threads: usize, store: Store) -> Self {
        let executor = ScheduledThreadPoolExecutor::new(threads).unwrap();
        Self { jobs: Jobs::with_store(&executor, store).unwrap(), executor }
    }

    /// Adds an on-demand job that succeeds at once.
    pub fn on_demand(&self, name: &str) -> Runs {
        let (body, runs) = reporting();
        self.add(Job::on_demand(name, body)).unwrap();
        runs
    }

    /// Adds a recurring job that succeeds at once.
    pub fn recurring(&self, name: &str, schedule: Schedule) -> Runs {
        let (body, runs) = reporting();
        self.add(Job::recurring(name, schedule, body)).unwrap();
        runs
    }

    /// Enqueues a one-shot that is due now.
    pub fn submit(&self, job: &str, key: &str) {
        self.enqueue(OneShot::new(job).key(key)).unwrap();
    }

    /// Returns once the engine has been through the store again, and would have claimed what it could.
    pub fn catch_up(&self) {
        let name = format!("marker-{}", fastrand::u64(..));
        let runs = self.on_demand(&name);
        for key in ["first", "second"] {
            self.submit(&name, key);
            runs.next();
        }
        self.remove(&name).unwrap();
    }

    #[track_caller]
    pub fn next_run(&self, job: &str) -> SystemTime {
        self.status(job).unwrap().next_run.expect("the job should have a next run")
    }

    #[track_caller]
    pub fn await_status(&self, job: &str, holds: impl Fn(&JobStatus) -> bool) {
        let start = Instant::now();
        loop {
            let status = self.status(job);
            if status.as_ref().is_ok_and(&holds) {
                return;
            }
            assert!(start.elapsed() < PATIENCE, "gave up waiting, with {status:#?}");
            thread::sleep(POLL);
        }
    }

    /// How each of a job's runs ended, oldest first.
    pub fn outcomes(&self, job: &str) -> Vec<Outcome> {
        let newest_first = every_page(Query::job(job), |query| self.history(query));
        newest_first.iter().rev().map(|record| record.outcome).collect()
    }

    pub fn stop(self) {
        self.executor.shutdown();
        assert!(self.executor.await_termination(PATIENCE));
    }
}

impl Deref for Replica {
    type Target = Jobs;

    fn deref(&self) -> &Jobs {
        &self.jobs
    }
}

/// Starts a replica that declares the job `report`, stops it, and returns the job's next run.
pub fn deploy(database: &Database, schedule: Schedule) -> SystemTime {
    let replica = Replica::start(&database.url);
    replica.recurring("report", schedule);
    let next_run = replica.next_run("report");
    replica.stop();
    next_run
}

/// The runs of a job, as they start.
pub struct Runs(Receiver<Run>);

impl Runs {
    #[track_caller]
    pub fn next(&self) -> Run {
        self.0.recv_timeout(PATIENCE).expect("a run should start")
    }

    /// Asserts that the next runs have these keys, in this order.
    #[track_caller]
    pub fn expect(&self, keys: &[&str]) {
        for key in keys {
            assert_eq!(self.next().key(), *key);
        }
    }

    /// Those that have started and that `next` has not returned.
    pub fn so_far(&self) -> Vec<Run> {
        self.0.try_iter().collect()
    }
}

pub trait Body: Fn(&Run) -> JobResult + Send + Sync + 'static {}
impl<F: Fn(&Run) -> JobResult + Send + Sync + 'static> Body for F {}

pub fn reporting() -> (impl Body, Runs) {
    let (started, runs) = mpsc::channel();
    let body = move |run: &Run| -> JobResult {
        let _ = started.send(run.clone());
        Ok(())
    };
    (body, Runs(runs))
}

/// A body whose runs each wait for a result from the sender, and succeed once that is dropped.
pub fn gated() -> (impl Body, Runs, Sender<JobResult>) {
    let (report, runs) = reporting();
    let (gate, results) = mpsc::channel();
    let results = Mutex::new(results);
    let body = move |run: &Run| -> JobResult {
        report(run)?;
        results.lock().unwrap().recv().unwrap_or(Ok(()))
    };
    (body, runs, gate)
}
