//! The settings that both executors have.

use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use crossbeam_utils::CachePadded;

use super::admission::RejectionPolicy;
use super::config::Sizes;
use super::hooks::Hooks;
use super::lifecycle::{PoolLifecycle, ShutdownHook};
use super::occupancy::Occupancy;
use super::queue::WorkQueue;
use super::spawn::Spawner;
use super::state::PoolState;
use super::worker_thread::WorkerThread;
use super::{Pool, PoolNumber};
use crate::clock::Clock;
use crate::error::{Error, ErrorKind};
use crate::sync::{AtomicBool, JoinHandle, Mutex, Watchers};
use crate::task::{OnPanic, Panic, TaskInfo};

/// The settings of a [`ThreadPoolExecutor`](crate::ThreadPoolExecutor) or a
/// [`ScheduledThreadPoolExecutor`](crate::ScheduledThreadPoolExecutor).
///
/// No hook runs under a lock, so any of them may call the executor. A panic in one is logged and
/// harms nothing.
///
/// ```
/// use punctual::{RejectionPolicy, ThreadPoolExecutor, prelude::*};
///
/// let pool = ThreadPoolExecutor::builder()
///     .core_threads(2)
///     .max_threads(8)
///     .queue_capacity(100)
///     .rejection_policy(RejectionPolicy::Block)
///     .thread_name("resize")
///     .build()?;
/// let name = pool.submit(|| std::thread::current().name().map(String::from))?.join()?;
/// assert_eq!(name.as_deref(), Some("resize-1"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "a builder does nothing until `build` is called"]
pub struct Builder<E> {
    core_threads: Option<usize>,
    pub(super) max_threads: Option<usize>,
    keep_alive: Duration,
    core_threads_time_out: bool,
    thread_name: Option<String>,
    stack_size: Option<usize>,
    pub(super) hooks: Hooks,
    on_shutdown: Option<Box<dyn FnOnce() + Send>>,
    on_terminated: Option<Box<dyn FnOnce() + Send>>,
    pub(super) queue_capacity: Option<usize>,
    pub(super) rejection_policy: RejectionPolicy,
    pub(crate) timers: TimerSettings,
    executor: PhantomData<fn() -> E>,
}

/// What only a scheduler's builder can set.
#[derive(Clone, Debug)]
pub(crate) struct TimerSettings {
    pub(crate) run_delayed_after_shutdown: bool,
    pub(crate) continue_periodic_after_shutdown: bool,
    pub(crate) continue_periodic_after_panic: bool,
    pub(crate) max_pending: usize,
    pub(crate) spin_before_deadline: Duration,
    pub(crate) clock: Clock,
}

impl<E> Builder<E> {
    pub(crate) fn new() -> Self {
        Self {
            core_threads: None,
            max_threads: None,
            keep_alive: Duration::from_secs(60),
            core_threads_time_out: false,
            thread_name: None,
            stack_size: None,
            hooks: Hooks::default(),
            on_shutdown: None,
            on_terminated: None,
            queue_capacity: None,
            rejection_policy: RejectionPolicy::Abort,
            timers: TimerSettings {
                run_delayed_after_shutdown: true,
                continue_periodic_after_shutdown: false,
                continue_periodic_after_panic: false,
                max_pending: usize::MAX,
                spin_before_deadline: Duration::ZERO,
                clock: Clock::Real,
            },
            executor: PhantomData,
        }
    }

    /// The number of threads to keep. Each starts when a task first needs it.
    ///
    /// The default is [`available_parallelism`](std::thread::available_parallelism), or
    /// `max_threads` if that is lower.
    pub fn core_threads(mut self, threads: usize) -> Self {
        self.core_threads = Some(threads);
        self
    }

    /// How long a thread beyond the core size stays without work. The default is 60 s.
    pub fn keep_alive(mut self, keep_alive: Duration) -> Self {
        self.keep_alive = keep_alive;
        self
    }

    /// Whether core threads leave after the keep-alive too. The default is false.
    pub fn allow_core_thread_timeout(mut self, allow: bool) -> Self {
        self.core_threads_time_out = allow;
        self
    }

    /// Names the threads `prefix-1`, `prefix-2` and so on. The default prefix is `punctual-` and
    /// the pool's number.
    pub fn thread_name(mut self, prefix: impl Into<String>) -> Self {
        self.thread_name = Some(prefix.into());
        self
    }

    /// The stack size of each thread. A [`thread_factory`](Self::thread_factory) sets its own.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.stack_size = Some(bytes);
        self
    }

    /// Makes every thread with `factory`, which must start one that calls [`WorkerThread::run`].
    ///
    /// If it fails, panics or drops the worker while the executor has no other thread, the
    /// submission returns an error. To learn of that, the submitter waits up to a second for an
    /// executor's only thread to call `run`.
    ///
    /// ```
    /// use punctual::{ThreadPoolExecutor, prelude::*};
    ///
    /// let pool = ThreadPoolExecutor::builder()
    ///     .thread_factory(|worker| {
    ///         std::thread::Builder::new().name(worker.name().to_uppercase()).spawn(|| worker.run())
    ///     })
    ///     .thread_name("io")
    ///     .build()?;
    /// assert!(pool.submit(|| std::thread::current().name() == Some("IO-1"))?.join()?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn thread_factory(
        mut self,
        factory: impl Fn(WorkerThread) -> io::Result<JoinHandle<()>> + Send + Sync + 'static,
    ) -> Self {
        self.hooks.thread_factory = Some(Box::new(factory));
        self
    }

    /// Runs on the worker before each run of a task.
    pub fn before_execute(mut self, hook: impl Fn(&TaskInfo) + Send + Sync + 'static) -> Self {
        self.hooks.before_execute = Some(Box::new(hook));
        self
    }

    /// Runs on the worker after each run, before its result is visible. It gets `Some` if the run
    /// panicked.
    pub fn after_execute(
        mut self,
        hook: impl Fn(&TaskInfo, Option<&Panic>) + Send + Sync + 'static,
    ) -> Self {
        self.hooks.after_execute = Some(Box::new(hook));
        self
    }

    /// Runs once for each panic in a task, whether or not anyone holds its handle. The default is a
    /// `tracing` error event.
    pub fn on_panic(mut self, hook: impl Fn(&TaskInfo, &Panic) + Send + Sync + 'static) -> Self {
        self.hooks.on_panic = OnPanic(Some(Arc::new(hook)));
        self
    }

    /// Runs once, for whichever of `shutdown`, `shutdown_now` and `Drop` comes first. A scheduler
    /// has cancelled its periodic tasks by then.
    ///
    /// `shutdown_now` hands waiting tasks to its caller instead, after this hook, so the hook must
    /// not wait for one of those.
    pub fn on_shutdown(mut self, hook: impl FnOnce() + Send + 'static) -> Self {
        self.on_shutdown = Some(Box::new(hook));
        self
    }

    /// Runs once, after the last task and before `await_termination` returns true.
    pub fn on_terminated(mut self, hook: impl FnOnce() + Send + 'static) -> Self {
        self.on_terminated = Some(Box::new(hook));
        self
    }

    /// `own_shutdown_hook` runs before the user's.
    pub(crate) fn build_pool<Q: WorkQueue>(
        self,
        queue: Q,
        own_shutdown_hook: Option<ShutdownHook<Q>>,
    ) -> Result<Arc<Pool<Q>>, Error> {
        let sizes = self.sizes();
        sizes.check()?;
        if self.thread_name.as_ref().is_some_and(|name| name.contains('\0')) {
            let cause = "the thread name holds a NUL byte, which no system allows; remove it";
            return Err(Error::new(ErrorKind::InvalidConfig, cause));
        }
        let users_shutdown_hook =
            self.on_shutdown.map(|hook| Box::new(|_: &Pool<Q>| hook()) as ShutdownHook<Q>);
        let on_shutdown = own_shutdown_hook.into_iter().chain(users_shutdown_hook).collect();
        let number = PoolNumber::next();
        let pool = Pool {
            unbounded: queue.unbounded(),
            occupancy: Occupancy::new(queue.capacity().is_some()),
            state: CachePadded::new(Mutex::new(PoolState {
                queue,
                sizes,
                workers: Default::default(),
                idle: Default::default(),
                blocked: Default::default(),
                busy_workers: 0,
                times_idle: 0,
                is_idle_awaited: false,
                wakeups: Default::default(),
                lifecycle: PoolLifecycle::new(self.hooks, on_shutdown, self.on_terminated),
            })),
            counters: Default::default(),
            stopping: AtomicBool::new(false),
            sleeps_interrupted: AtomicBool::new(false),
            task_watchers: Watchers::new(),
            event_watchers: Watchers::new(),
            joining: Mutex::new(()),
            number,
            clock: self.timers.clock,
            spin_before_deadline: self.timers.spin_before_deadline,
            rejection_policy: self.rejection_policy,
            spawner: Spawner {
                name_prefix: self.thread_name.unwrap_or_else(|| format!("punctual-{}", number.0)),
                stack_size: self.stack_size,
                started: Default::default(),
            },
        };
        pool.counters.set_sizes(&sizes);
        pool.warn_if_max_is_out_of_reach(sizes.core_threads, sizes.max_threads);
        Ok(Arc::new(pool))
    }

    fn sizes(&self) -> Sizes {
        let core_threads = self.core_threads.unwrap_or_else(|| {
            let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
            cores.min(self.max_threads.unwrap_or(usize::MAX))
        });
        Sizes {
            core_threads,
            max_threads: self.max_threads.unwrap_or(core_threads.max(1)),
            keep_alive: self.keep_alive,
            core_threads_time_out: self.core_threads_time_out,
        }
    }
}

impl<E> fmt::Debug for Builder<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("sizes", &self.sizes())
            .field("thread_name", &self.thread_name)
            .finish_non_exhaustive()
    }
}
