//! The methods that every executor and handle has.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Pool;
use super::queue::WorkQueue;
use super::rejected::Rejected;
use super::stats::Stats;
use super::termination::Terminated;
use crate::error::Error;
use crate::task::{JoinError, PendingTask, TaskHandle};

/// Seals the public traits, and gives their methods the pool to work on.
pub(crate) trait HasPool {
    type Queue: WorkQueue;

    fn pool(&self) -> &Arc<Pool<Self::Queue>>;
}

/// Running tasks and shutting down, for both executors and their handles.
///
/// The trait is sealed. Bring it into scope with `use punctual::prelude::*`.
#[expect(private_bounds, reason = "the private supertrait is the seal")]
pub trait ExecutorService: HasPool {
    /// Runs `task` on a worker, without a handle. A panic in it reaches the `on_panic` hook.
    ///
    /// # Errors
    ///
    /// Hands the task back if the executor has shut down, is full, or cannot start any thread.
    #[inline]
    fn execute(&self, task: impl FnOnce() + Send + 'static) -> Result<(), Rejected> {
        Self::Queue::execute(self.pool(), task)
    }

    /// Runs `task` on a worker, and returns the handle to its result.
    ///
    /// # Errors
    ///
    /// As for [`execute`](Self::execute).
    fn submit<T: Send + 'static>(
        &self,
        task: impl FnOnce() -> T + Send + 'static,
    ) -> Result<TaskHandle<T>, Rejected> {
        self.pool().submit(task)
    }

    /// Runs all of `tasks`, waits for them, and returns their results in the same order.
    ///
    /// Called from one of the executor's own tasks, it runs those that have not started, and those
    /// that do not fit in the queue, on the calling worker. So it cannot deadlock, and no rejection
    /// policy applies. After [`shutdown_now`](Self::shutdown_now) it cancels those that have not
    /// started.
    ///
    /// # Errors
    ///
    /// Hands back the first task that is refused. The others are cancelled; some may have run.
    ///
    /// # Examples
    ///
    /// ```
    /// use punctual::{ThreadPoolExecutor, prelude::*};
    ///
    /// let pool = ThreadPoolExecutor::new(2)?;
    /// let squares = pool.invoke_all((1..=3).map(|n| move || n * n))?;
    /// assert_eq!(squares.into_iter().collect::<Result<Vec<_>, _>>()?, [1, 4, 9]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn invoke_all<T: Send + 'static, F: FnOnce() -> T + Send + 'static>(
        &self,
        tasks: impl IntoIterator<Item = F>,
    ) -> Result<Vec<Result<T, JoinError>>, Rejected> {
        self.pool().invoke_all(tasks)
    }

    /// [`invoke_all`](Self::invoke_all) that cancels the tasks which have not ended after `timeout`
    /// of real time. Those give [`JoinError::Cancelled`], even if they had started, and it does not
    /// wait for them. Time spent waiting for room in the queue counts.
    ///
    /// Called from one of the executor's own tasks, it runs those that no free worker takes on the
    /// calling worker. A task that is running on the calling thread when the time is up is asked to
    /// stop like the others, but the call can return only when it has.
    ///
    /// # Errors
    ///
    /// As for [`invoke_all`](Self::invoke_all).
    ///
    /// # Examples
    ///
    /// ```
    /// use punctual::{JoinError, ThreadPoolExecutor, current, prelude::*};
    /// use std::time::Duration;
    ///
    /// let pool = ThreadPoolExecutor::new(2)?;
    /// let slow = || current::sleep(Duration::from_secs(3600));
    /// let results = pool.invoke_all_timeout(Duration::from_millis(10), [slow])?;
    /// assert!(matches!(results[..], [Err(JoinError::Cancelled)]));
    /// # Ok::<(), punctual::Error>(())
    /// ```
    fn invoke_all_timeout<T: Send + 'static, F: FnOnce() -> T + Send + 'static>(
        &self,
        timeout: Duration,
        tasks: impl IntoIterator<Item = F>,
    ) -> Result<Vec<Result<T, JoinError>>, Rejected> {
        self.pool().invoke_all_timeout(timeout, tasks)
    }

    /// Runs `tasks`, returns the first `Ok` and cancels the others. `None` if every task fails. It
    /// submits no more tasks once one has succeeded.
    ///
    /// Called from one of the executor's own tasks, it runs those that no free worker takes on the
    /// calling worker. If another succeeds meanwhile, the one that it is running is asked to stop,
    /// and the call returns when it has.
    ///
    /// # Errors
    ///
    /// Hands back the first task that is refused, unless another has succeeded. If the executor is
    /// full, it first cancels the tasks that are queued and waits for those that have a worker.
    ///
    /// # Examples
    ///
    /// ```
    /// use punctual::{ThreadPoolExecutor, prelude::*};
    ///
    /// let pool = ThreadPoolExecutor::new(2)?;
    /// let number = pool.invoke_any(["seven", "7"].map(|text| move || text.parse::<u8>()))?;
    /// assert_eq!(number, Some(7));
    /// # Ok::<(), punctual::Error>(())
    /// ```
    fn invoke_any<
        T: Send + 'static,
        E: Send + 'static,
        F: FnOnce() -> Result<T, E> + Send + 'static,
    >(
        &self,
        tasks: impl IntoIterator<Item = F>,
    ) -> Result<Option<T>, Rejected> {
        self.pool().invoke_any(tasks)
    }

    /// Waits until no task is running or due, without shutting down. Timers that are not yet due do
    /// not count, and tasks that other tasks submit meanwhile do.
    ///
    /// False after `timeout` of real time, and at once on one of the executor's own workers.
    ///
    /// ```
    /// use punctual::{ThreadPoolExecutor, prelude::*};
    /// use std::time::Duration;
    ///
    /// let pool = ThreadPoolExecutor::new(4)?;
    /// for page in 1..=10 {
    ///     pool.execute(move || println!("fetching page {page}"))?;
    /// }
    /// assert!(pool.wait_idle(Duration::MAX));
    /// assert_eq!(pool.stats().completed, 10);
    /// # Ok::<(), punctual::Error>(())
    /// ```
    fn wait_idle(&self, timeout: Duration) -> bool {
        self.pool().wait_idle(Instant::now().checked_add(timeout))
    }

    /// Starts the core threads that are missing, and returns how many. Otherwise each starts with a
    /// task.
    ///
    /// # Errors
    ///
    /// If the executor has shut down, or a thread cannot be started.
    fn prestart_core_threads(&self) -> Result<usize, Error> {
        self.pool().prestart_core_threads()
    }

    /// Refuses new tasks and lets accepted ones finish. It does not wait.
    ///
    /// By default a scheduler cancels its periodic tasks and keeps its one-shot timers, however
    /// distant.
    fn shutdown(&self) {
        self.pool().shutdown();
    }

    /// Refuses new tasks, asks running ones to stop, and returns those that have not started, in
    /// the order in which they would have run. It does not wait.
    fn shutdown_now(&self) -> Vec<PendingTask> {
        self.pool().shutdown_now()
    }

    /// Shuts down, cancels periodic tasks and timers due after `grace`, and waits up to `grace`.
    /// True if the executor terminated in that time; if not, it ends with
    /// [`shutdown_now`](Self::shutdown_now) and cancels the tasks that have not started. It then
    /// waits up to two more seconds while the runs of jobs in a database hold leases.
    ///
    /// ```
    /// use punctual::{ScheduledThreadPoolExecutor, prelude::*};
    /// use std::time::Duration;
    ///
    /// let scheduler = ScheduledThreadPoolExecutor::new(1)?;
    /// scheduler.schedule(Duration::from_secs(3600), || println!("too far off to wait for"))?;
    /// assert!(scheduler.shutdown_timeout(Duration::from_secs(30)));
    /// assert_eq!(scheduler.stats().cancelled, 1);
    /// # Ok::<(), punctual::Error>(())
    /// ```
    fn shutdown_timeout(&self, grace: Duration) -> bool {
        self.pool().shutdown_timeout(grace)
    }

    /// Waits up to `timeout` for termination, and joins the worker threads. It starts no shutdown.
    ///
    /// False on timeout, and at once on one of the executor's own workers.
    fn await_termination(&self, timeout: Duration) -> bool {
        self.pool().await_termination(Instant::now().checked_add(timeout))
    }

    /// How async code waits for termination.
    fn terminated(&self) -> Terminated {
        self.pool().terminated()
    }

    /// Whether new tasks are refused.
    fn is_shutdown(&self) -> bool {
        self.pool().is_shutdown()
    }

    /// Whether the last task has ended after a shutdown, and the `on_terminated` hook has run.
    fn is_terminated(&self) -> bool {
        self.pool().is_terminated()
    }

    /// The sizes and totals. Reading them does not take the queue's lock.
    fn stats(&self) -> Stats {
        self.pool().stats()
    }
}
