//! One way to drive jobs on any store: a manual clock for memory, short real times for a database.

use std::convert::identity;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use punctual::prelude::*;
use punctual::{
    Job, JobResult, JobStatus, Jobs, ManualClock, OneShot, Run, Schedule,
    ScheduledThreadPoolExecutor, SchedulerHandle, Store, current,
};
use tempfile::TempDir;

/// The unit of time in tests that run on every store.
pub const TICK: Duration = Duration::from_millis(20);
pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);
/// Real time after which a wait has failed.
pub const PATIENCE: Duration = Duration::from_secs(30);
pub const THREADS: usize = 2;

/// Makes a test of each function for each store.
macro_rules! on_every_store {
    ($($test:ident),+ $(,)?) => {
        mod memory {
            $(#[test]
            fn $test() {
                super::$test(crate::rig::Rig::memory());
            })+
        }
        on_each_database!($($test),+);
    };
}

/// Makes a test of each function for each database.
macro_rules! on_each_database {
    ($($test:ident),+ $(,)?) => {
        #[cfg(feature = "sqlite")]
        mod sqlite {
            $(#[test]
            fn $test() {
                super::$test(crate::rig::Rig::sqlite());
            })+
        }
        #[cfg(all(unix, feature = "postgres"))]
        mod postgres {
            $(#[test]
            #[ignore = "starts a throwaway PostgreSQL cluster"]
            fn $test() {
                super::$test(crate::rig::Rig::postgres());
            })+
        }
    };
}

pub struct Rig {
    jobs: Jobs,
    _stop_on_panic: StopOnPanic,
    pub executor: ScheduledThreadPoolExecutor,
    pub clock: Option<ManualClock>,
    pub url: String,
    folder: Option<Arc<TempDir>>,
    another: fn() -> Self,
}

/// Dropping an executor waits for its runs, so a test that failed with one held up would hang.
struct StopOnPanic(SchedulerHandle);

impl Drop for StopOnPanic {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.shutdown_now();
        }
    }
}

impl Rig {
    pub fn memory() -> Self {
        let clock = ManualClock::starting_at(start());
        Self { another: Self::memory, ..Self::build("memory:", Some(clock), identity) }
    }

    #[cfg(feature = "sqlite")]
    pub fn sqlite() -> Self {
        let folder = TempDir::new().unwrap();
        let rig = Self::on(&format!("sqlite:{}", folder.path().join("jobs.db").display()));
        Self { folder: Some(Arc::new(folder)), another: Self::sqlite, ..rig }
    }

    #[cfg(all(unix, feature = "postgres"))]
    pub fn postgres() -> Self {
        let rig = Self::on(&crate::postgres::Cluster::shared().fresh_database());
        Self { another: Self::postgres, ..rig }
    }

    pub fn memory_on_real_time() -> Self {
        Self::on("memory:")
    }

    /// For runs that block or never end, each of which would hold up a manual clock.
    pub fn on_real_time(self) -> Self {
        if self.is_database() { self } else { Self::memory_on_real_time() }
    }

    /// A fresh rig of the same kind.
    #[cfg(feature = "tokio")]
    pub fn another(&self) -> Self {
        (self.another)()
    }

    /// Shuts down and starts again with other settings and no jobs. A database keeps its rows.
    pub fn restart(self, configure: impl FnOnce(Store) -> Store) -> Self {
        self.executor.shutdown();
        self.await_termination();
        let rig = Self::build(&self.url, self.clock, configure);
        Self { folder: self.folder, another: self.another, ..rig }
    }

    /// Another instance on the same database. It polls, so it sees what others change.
    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    pub fn replica(&self, name: &str) -> Self {
        let rig = Self::build(&self.url, None, |it| it.instance_name(name).poll_interval(TICK));
        Self { folder: self.folder.clone(), another: self.another, ..rig }
    }

    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    pub fn client(&self) -> Jobs {
        Jobs::client(Store::open(&self.url).unwrap()).unwrap()
    }

    /// Runs SQL on a connection of its own.
    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    pub fn sql(&self, statement: &str) {
        #[cfg(feature = "sqlite")]
        if let Some(path) = self.url.strip_prefix("sqlite:") {
            return rusqlite::Connection::open(path).unwrap().execute_batch(statement).unwrap();
        }
        #[cfg(all(unix, feature = "postgres"))]
        crate::postgres::psql(&self.url, statement);
    }

    /// The one number that a query gives.
    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    pub fn number(&self, query: &str) -> i64 {
        #[cfg(all(unix, feature = "postgres"))]
        if self.url.starts_with("postgres") {
            return crate::postgres::psql(&self.url, query).trim().parse().unwrap();
        }
        #[cfg(feature = "sqlite")]
        if let Some(path) = self.url.strip_prefix("sqlite:") {
            return rusqlite::Connection::open(path)
                .unwrap()
                .query_row(query, [], |row| row.get(0))
                .unwrap();
        }
        unreachable!("{} is no database", self.url)
    }

    fn on(url: &str) -> Self {
        Self::build(url, None, identity)
    }

    /// By default the store is never polled, so the runner has to notice its own changes.
    fn build(
        url: &str,
        clock: Option<ManualClock>,
        configure: impl FnOnce(Store) -> Store,
    ) -> Self {
        let mut builder = ScheduledThreadPoolExecutor::builder().core_threads(THREADS);
        if let Some(clock) = &clock {
            builder = builder.clock(clock.clone());
        }
        let executor = builder.build().unwrap();
        let store = configure(Store::open(url).unwrap().poll_interval(Duration::MAX));
        Self {
            jobs: Jobs::with_store(&executor, store).unwrap(),
            _stop_on_panic: StopOnPanic(executor.handle()),
            executor,
            clock,
            url: url.to_owned(),
            folder: None,
            another: Self::memory_on_real_time,
        }
    }

    pub fn is_database(&self) -> bool {
        self.clock.is_none()
    }

    pub fn now(&self) -> SystemTime {
        self.clock.as_ref().map_or_else(SystemTime::now, ManualClock::now)
    }

    /// Lets time pass, to show that something does not happen in it.
    pub fn pass(&self, duration: Duration) {
        match &self.clock {
            Some(clock) => clock.advance(duration),
            None => std::thread::sleep(duration),
        }
    }

    /// Lets time pass until `has_happened`.
    #[track_caller]
    pub fn until(&self, mut has_happened: impl FnMut() -> bool) {
        let began = Instant::now();
        self.pass(Duration::ZERO);
        while !has_happened() {
            assert!(began.elapsed() < PATIENCE, "still waiting, with {:#?}", self.statuses());
            self.pass(TICK / 4);
        }
    }

    /// The first status of `job` that `is_wanted`.
    #[track_caller]
    pub fn status_when(&self, job: &str, is_wanted: impl Fn(&JobStatus) -> bool) -> JobStatus {
        let mut wanted = None;
        self.until(|| {
            wanted = Some(self.status(job).unwrap()).filter(&is_wanted);
            wanted.is_some()
        });
        wanted.unwrap()
    }

    /// Keeps every worker from the jobs for that long.
    pub fn occupy_workers(&self, time: Duration) {
        for _ in 0..THREADS {
            self.executor.execute(move || _ = current::sleep(time)).unwrap();
        }
    }

    /// Enqueues a one-shot that is due now.
    pub fn send(&self, job: &str, key: &str) {
        self.enqueue(OneShot::new(job).key(key)).unwrap();
    }

    /// Adds a recurring job that succeeds, and returns its runs.
    pub fn recurring(&self, name: &str, schedule: Schedule) -> Probe {
        let probe = Probe::open();
        self.add(Job::recurring(name, schedule, probe.body())).unwrap();
        probe
    }

    /// Adds an on-demand job that succeeds, and returns its runs.
    pub fn on_demand(&self, name: &str) -> Probe {
        let probe = Probe::open();
        self.add(Job::on_demand(name, probe.body())).unwrap();
        probe
    }

    #[track_caller]
    pub fn await_termination(&self) {
        self.until(|| self.executor.is_terminated());
        assert!(self.executor.await_termination(PATIENCE));
    }
}

impl Deref for Rig {
    type Target = Jobs;

    fn deref(&self) -> &Jobs {
        &self.jobs
    }
}

/// Where the manual clock starts: 2030-01-01, at midnight UTC.
pub fn start() -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1_893_456_000)
}

/// Due at once, and then not within any test.
pub fn once() -> Schedule {
    Schedule::fixed_rate(HOUR).first_after(Duration::ZERO)
}

/// Watches a job's runs, and can hold them up.
#[derive(Clone, Default)]
pub struct Probe {
    runs: Arc<Mutex<Vec<(Run, SystemTime)>>>,
    is_open: Arc<AtomicBool>,
}

impl Probe {
    /// Its runs end at once.
    pub fn open() -> Self {
        let probe = Self::shut();
        probe.let_go();
        probe
    }

    /// Its runs last until [`Probe::let_go`], or fail when they are asked to stop.
    pub fn shut() -> Self {
        Self::default()
    }

    pub fn let_go(&self) {
        self.is_open.store(true, SeqCst);
    }

    pub fn note(&self, run: &Run) {
        self.runs.lock().unwrap().push((run.clone(), current::now()));
    }

    pub fn body(&self) -> impl Fn(&Run) -> JobResult + Send + Sync + use<> {
        let probe = self.clone();
        move |run| {
            probe.note(run);
            while !probe.is_open.load(SeqCst) {
                current::sleep(TICK / 4)?;
            }
            Ok(())
        }
    }

    /// The same, except that it does not stop when asked. It needs real time.
    pub fn deaf_body(&self) -> impl Fn(&Run) -> JobResult + Send + Sync + use<> {
        let probe = self.clone();
        move |run| {
            probe.note(run);
            let began = Instant::now();
            while !probe.is_open.load(SeqCst) && began.elapsed() < PATIENCE {
                std::thread::sleep(TICK / 4);
            }
            Ok(())
        }
    }

    /// The same as `body`, except that each run fails.
    pub fn failing_body(&self) -> impl Fn(&Run) -> JobResult + Send + Sync + use<> {
        let body = self.body();
        move |run| body(run).and(Err(format!("attempt {} failed", run.attempt()).into()))
    }

    pub fn count(&self) -> usize {
        self.runs.lock().unwrap().len()
    }

    pub fn each<T>(&self, read: impl Fn(&Run) -> T) -> Vec<T> {
        self.runs.lock().unwrap().iter().map(|(run, _)| read(run)).collect()
    }

    pub fn keys(&self) -> Vec<String> {
        self.each(|run| run.key().to_owned())
    }

    pub fn starts(&self) -> Vec<SystemTime> {
        self.runs.lock().unwrap().iter().map(|&(_, started)| started).collect()
    }
}
