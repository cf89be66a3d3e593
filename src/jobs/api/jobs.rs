//! Making a `Jobs`, and finding the store that has a job.

use std::fmt;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::blocking_pool::BlockingPool;
use super::enqueue_batcher::EnqueueBatcher;
use super::name_locks::NameLocks;
use super::route::Route;
use crate::error::{Error, ErrorKind};
use crate::jobs::model::hooks::{EnqueueHook, Hooks};
use crate::jobs::model::limits::{
    awaits_other_store, check_name, invalid, job_recurs, shut_down, unknown_job,
};
use crate::jobs::model::run::CheckFollowUp;
use crate::jobs::model::work::{WorkId, fresh_token};
use crate::jobs::runner::attempt::AttemptHooks;
use crate::jobs::runner::declared::Declared;
use crate::jobs::runner::driver::{Runner, RunnerHost, StoreKind};
use crate::jobs::runner::lifecycle::JobsAttachment;
use crate::jobs::runner::listeners::Listeners;
use crate::jobs::store::backend::Backend;
use crate::jobs::store::client::StoreClient;
use crate::jobs::store::memory::store::MemoryStore;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::settings::Store;
use crate::pool::{ExecutorService, Hold};
use crate::scheduler::{ScheduledExecutorService, SchedulerHandle};

/// Named jobs on a scheduler, with retries, timeouts, history, control and status.
///
/// Clones share the jobs, which run until the executor shuts down whether or not a clone is kept.
/// With a database, every method that is not async blocks for the store's answer.
///
/// ```
/// use punctual::{Job, Jobs, ManualClock, ScheduledThreadPoolExecutor};
/// use std::time::{Duration, UNIX_EPOCH};
///
/// let clock = ManualClock::starting_at(UNIX_EPOCH);
/// let executor = ScheduledThreadPoolExecutor::builder().clock(clock.clone()).build()?;
/// let jobs = Jobs::new(&executor);
/// jobs.add(Job::recurring("backup", "every 1h".parse()?, |_| Err("the disk is full".into())))?;
///
/// clock.advance(Duration::from_secs(3 * 3600));
/// let status = jobs.status("backup")?;
/// assert_eq!(status.consecutive_failures, 3);
/// assert_eq!(status.last_error.as_deref(), Some("the disk is full"));
/// # Ok::<(), punctual::Error>(())
/// ```
///
/// # Errors
///
/// Beside the errors that each method lists:
///
/// | Kind | When |
/// |---|---|
/// | `InvalidInput` | A name or key is not 1 to 255 bytes without NUL |
/// | `Shutdown` | The executor has shut down, and the call would change a job that is kept in memory |
/// | `Store` | The database failed or did not answer in time. The change may still have been made. |
#[derive(Clone)]
pub struct Jobs(pub(super) Arc<JobsState>);

pub(super) struct JobsState {
    /// `None` in a client, as is `memory`.
    pub executor: Option<SchedulerHandle>,
    /// Has every job if there is no database, and otherwise those that are `per_process`.
    pub memory: Option<Route>,
    pub database: Option<(Route, EnqueueBatcher)>,
    pub listeners: Arc<Listeners>,
    pub enqueue_hooks: Arc<Hooks<EnqueueHook>>,
    pub attempt_hooks: Arc<AttemptHooks>,
    pub names: NameLocks,
    pub blocking_pool: BlockingPool,
}

impl Jobs {
    /// Jobs that are kept in memory, on the executor's clock.
    pub fn new(executor: &impl ScheduledExecutorService) -> Self {
        Self::start(executor.handle(), &Store::memory())
            .expect("only a database's threads can fail")
    }

    /// Jobs that are kept in `store`. Processes that share a database run each occurrence and each
    /// one-shot once between them, except for jobs that are [`per_process`](crate::Job::per_process).
    ///
    /// # Errors
    ///
    /// `InvalidConfig` for a lease under 10 ms, a zero poll interval, an instance name that is not 1
    /// to 255 bytes without NUL, or a database with a manual clock. `Shutdown` if the executor has
    /// shut down. `ThreadSpawn` if the store's threads cannot start.
    pub fn with_store(
        executor: &impl ScheduledExecutorService,
        store: Store,
    ) -> Result<Self, Error> {
        store.check()?;
        let executor = executor.handle();
        if executor.is_shutdown() {
            return Err(shut_down());
        }
        if store.database.is_some() && executor.clock().manual().is_some() {
            let message = "a database keeps its own time; with a manual clock, use `memory:`";
            return Err(Error::new(ErrorKind::InvalidConfig, message));
        }
        Self::start(executor, &store)
    }

    /// For a process that runs no jobs, such as a web tier or a tool. It needs no executor, and
    /// every call but [`add`](Self::add) works.
    ///
    /// # Errors
    ///
    /// `InvalidConfig` for `memory:`, which no other process could see, and for the settings that
    /// [`with_store`](Self::with_store) refuses.
    pub fn client(store: Store) -> Result<Self, Error> {
        store.check()?;
        let Some(database) = store.database.clone() else {
            let message = "a client needs a database, since nothing else could run the jobs of \
                           its `memory:` store; use Jobs::with_store";
            return Err(Error::new(ErrorKind::InvalidConfig, message));
        };
        let client = store.client(database, fresh_token());
        let route = Route::new(client, None, Some(store.poll_interval));
        Ok(Self::assemble(None, None, Some(route), Arc::default()))
    }

    fn start(executor: SchedulerHandle, store: &Store) -> Result<Self, Error> {
        let (declared, instance) = (<[Arc<Declared>; 2]>::default(), fresh_token());
        let (mut attachment, host) = JobsAttachment::new(&executor, declared.clone());
        let mut start = |client: Arc<StoreClient>, kind, poll_interval: Option<Duration>| {
            let database = store.database.as_ref().map(Arc::downgrade);
            let check = follow_up_check(declared.clone(), database, poll_interval.is_none());
            let runner = Runner::start(host.clone(), Arc::clone(&client), kind, check)?;
            attachment.runners.push(Arc::clone(&runner));
            Ok::<_, Error>(Route::new(client, Some(runner), poll_interval))
        };
        let poll_interval = store.poll_interval;
        let database = store.database.clone().map(|database| {
            let kind = StoreKind::Database { poll_interval };
            start(store.client(database, instance), kind, Some(poll_interval))
        });
        let database = database.transpose()?;
        let in_memory = store.for_memory();
        let contents = Arc::new(MemoryStore::new(executor.clock().clone(), in_memory.retention()));
        let client = in_memory.client(Arc::clone(&contents) as _, instance);
        let memory = start(client, StoreKind::Memory(contents), None)?;
        attachment.attach(&executor);
        #[cfg(feature = "metrics")]
        crate::jobs::metrics::describe();
        Ok(Self::assemble(Some(&host), Some(memory), database, Arc::clone(&host.listeners)))
    }

    /// Jobs in a database, with the caller's own runner. They have no executor and start no thread.
    #[cfg(test)]
    #[allow(dead_code, reason = "only the simulation calls it, and that needs SQLite")]
    pub(crate) fn with_runner(
        client: Arc<StoreClient>,
        runner: Arc<dyn crate::jobs::runner::local::LocalRunner>,
        poll_interval: Duration,
        listeners: Arc<Listeners>,
    ) -> Self {
        let route = Route::new(client, Some(runner), Some(poll_interval));
        let jobs = Self::assemble(None, None, Some(route), listeners);
        if let Some((_, batcher)) = &jobs.0.database {
            batcher.stop_threads();
        }
        jobs
    }

    fn assemble(
        host: Option<&RunnerHost>,
        memory: Option<Route>,
        database: Option<Route>,
        listeners: Arc<Listeners>,
    ) -> Self {
        for route in memory.iter().chain(&database) {
            listeners.add_waiters(&route.waiters);
        }
        let database = database.map(|route| (route.clone(), EnqueueBatcher::new(route)));
        let (names, blocking_pool) = Default::default();
        Self(Arc::new(JobsState {
            executor: host.map(|host| host.executor.clone()),
            memory,
            database,
            listeners,
            enqueue_hooks: host.map(|host| Arc::clone(&host.enqueue_hooks)).unwrap_or_default(),
            attempt_hooks: host.map(|host| Arc::clone(&host.attempt_hooks)).unwrap_or_default(),
            names,
            blocking_pool,
        }))
    }

    /// Makes any blocking call off the caller's async runtime, which may be of any kind. The call
    /// goes ahead even if the future is dropped.
    ///
    /// ```
    /// use punctual::{Jobs, ScheduledThreadPoolExecutor};
    ///
    /// let executor = ScheduledThreadPoolExecutor::new(1)?;
    /// let jobs = Jobs::new(&executor);
    /// let health = futures_executor::block_on(jobs.call_async(|jobs| jobs.health()))?;
    /// assert!(health.is_empty());
    /// # Ok::<(), punctual::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of the call, and `Store` if it panics.
    pub fn call_async<T, F>(
        &self,
        call: F,
    ) -> impl Future<Output = Result<T, Error>> + Send + 'static + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Jobs) -> Result<T, Error> + Send + 'static,
    {
        let jobs = self.clone();
        self.0.blocking_pool.call(self.hold(), move || call(&jobs))
    }

    /// Keeps the executor from terminating under a call that nobody awaits.
    pub(super) fn hold(&self) -> Option<Hold> {
        self.0.executor.as_ref()?.hold()
    }

    /// The store that has the job, or would have it.
    pub(super) fn route(&self, job: &str) -> Result<&Route, Error> {
        check_name(job)?;
        let per_process = self.0.memory.as_ref().filter(|memory| memory.spec(job).is_some());
        Ok(per_process.unwrap_or_else(|| self.main_route()))
    }

    /// The same, for a change. What is changed in memory after shutdown would be lost.
    pub(super) fn route_to_change(&self, job: &str) -> Result<&Route, Error> {
        self.if_changeable(self.route(job)?)
    }

    /// The store of the jobs that are not `per_process`.
    pub(super) fn main_route(&self) -> &Route {
        self.routes().next().expect("there is always a store")
    }

    pub(super) fn if_changeable<'a>(&self, route: &'a Route) -> Result<&'a Route, Error> {
        if route.is_memory() && self.is_shut_down() { Err(shut_down()) } else { Ok(route) }
    }

    /// The database first, if there is one.
    pub(super) fn routes(&self) -> impl Iterator<Item = &Route> {
        self.0.database.iter().map(|(route, _)| route).chain(&self.0.memory)
    }

    pub(super) fn is_shut_down(&self) -> bool {
        self.0.executor.as_ref().is_some_and(|executor| executor.is_shutdown())
    }
}

/// What `Run::then` asks of a follow-up's job, for the runs of one of the two stores.
fn follow_up_check(
    [in_memory, in_database]: [Arc<Declared>; 2],
    database: Option<Weak<dyn Backend>>,
    is_for_memory: bool,
) -> Box<CheckFollowUp> {
    Box::new(move |follow_up| {
        let job = &*follow_up.job;
        let local = in_memory.get(job);
        if let (Some(awaited), Some(_)) = (follow_up.awaited_group(), &database)
            && in_memory.get(&awaited.job).is_some() != local.is_some()
        {
            return Err(awaits_other_store(job, &awaited.job));
        }
        let recurs = match (local.is_some(), &database, is_for_memory) {
            (false, None, _) => return Err(unknown_job(job)),
            (true, _, true) => local.is_some_and(|spec| spec.recurs()),
            (false, Some(database), false) => match in_database.get(job) {
                Some(spec) => spec.recurs(),
                None => {
                    let database = database.upgrade().ok_or_else(shut_down)?;
                    let (_, rows) = database.load(Purpose::Request, &[WorkId::job(job)])?;
                    rows.iter().flatten().any(|row| row.schedule.is_some())
                }
            },
            _ => {
                return Err(invalid(format!(
                    "a follow-up of job {job:?} cannot commit with this run, since one of the two \
                     jobs is per_process and the other is in the database; use Jobs::enqueue"
                )));
            }
        };
        if recurs { Err(job_recurs(job)) } else { Ok(()) }
    })
}

impl fmt::Debug for Jobs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Jobs").field("durable", &self.0.database.is_some()).finish_non_exhaustive()
    }
}
