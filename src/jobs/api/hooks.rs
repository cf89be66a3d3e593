//! Putting the application's own code around every enqueue and attempt, and after each record.

use std::sync::Arc;

use tracing::Span;

use super::jobs::Jobs;
use crate::jobs::model::history::RunRecord;
use crate::jobs::model::job::JobResult;
use crate::jobs::model::one_shot::OneShot;
use crate::jobs::model::run::Run;
use crate::jobs::runner::middleware::Next;
use crate::pool::ExecutorService;

impl Jobs {
    /// Lets `hook` see and change each one-shot that is enqueued through this `Jobs` or its clones,
    /// in any way, [`Run::then`] included. It runs on the caller's thread before that call returns,
    /// so it can read the current span or a task-local. Hooks run in the order in which they were
    /// added, under no lock.
    ///
    /// A hook lasts as long as any clone of this `Jobs`, so it should not capture one.
    ///
    /// ```
    /// use punctual::{Job, Jobs, OneShot, ScheduledThreadPoolExecutor};
    /// use std::cell::Cell;
    ///
    /// thread_local!(static TENANT: Cell<&'static str> = Cell::new("nobody"));
    ///
    /// let executor = ScheduledThreadPoolExecutor::new(1)?;
    /// let jobs = Jobs::new(&executor);
    /// jobs.on_enqueue(|one_shot| one_shot.header("tenant", TENANT.get()));
    /// let (started, runs) = std::sync::mpsc::channel();
    /// jobs.add(Job::on_demand("mail", move |run| Ok(started.send(run.clone())?)))?;
    ///
    /// TENANT.set("acme");
    /// jobs.enqueue(OneShot::new("mail"))?;
    /// assert_eq!(runs.recv().unwrap().header("tenant"), Some("acme"));
    /// # Ok::<(), punctual::Error>(())
    /// ```
    pub fn on_enqueue(&self, hook: impl Fn(OneShot) -> OneShot + Send + Sync + 'static) {
        self.0.enqueue_hooks.add(Arc::new(hook));
    }

    /// Puts middleware around every later attempt of every job, synchronous or async. The first that
    /// is added is the outermost. Call it before [`add`](Self::add), which may start a run at once.
    ///
    /// What it returns is the attempt's result, a timeout covers it, and a panic passes through it.
    /// For a synchronous job its future is polled on the worker, with no runtime, and awaiting `next`
    /// calls the body there. If it is waiting when the run is asked to stop, it is dropped.
    ///
    /// ```
    /// use punctual::{Job, Jobs, OneShot, ScheduledThreadPoolExecutor};
    ///
    /// let executor = ScheduledThreadPoolExecutor::new(1)?;
    /// let jobs = Jobs::new(&executor);
    /// let (report, reports) = std::sync::mpsc::channel();
    /// jobs.wrap(move |run, next| {
    ///     let report = report.clone();
    ///     async move {
    ///         let result = next.await;
    ///         if let Err(error) = &result {
    ///             report.send(format!("{}: {error}", run.job()))?;
    ///         }
    ///         result
    ///     }
    /// });
    /// jobs.add(Job::on_demand("mail", |_| Err("no such address".into())))?;
    /// jobs.enqueue(OneShot::new("mail"))?;
    /// assert_eq!(reports.recv().unwrap(), "mail: no such address");
    /// # Ok::<(), punctual::Error>(())
    /// ```
    pub fn wrap<F>(&self, middleware: impl Fn(Run, Next) -> F + Send + Sync + 'static)
    where
        F: Future<Output = JobResult> + Send + 'static,
    {
        let boxed = move |run, next| Box::pin(middleware(run, next)) as _;
        if self.may_run_jobs() {
            self.0.attempt_hooks.middleware.add(Arc::new(boxed));
        }
    }

    /// Lets `make` create the span of each later attempt, in place of ours. The middleware, the body
    /// and our own events about that attempt go inside it. If this is called again, the last wins.
    ///
    /// ```
    /// use punctual::{Jobs, ScheduledThreadPoolExecutor};
    ///
    /// let executor = ScheduledThreadPoolExecutor::new(1)?;
    /// let jobs = Jobs::new(&executor);
    /// jobs.span_with(|run| tracing::info_span!("job", job = run.job(), tenant = run.header("tenant")));
    /// # Ok::<(), punctual::Error>(())
    /// ```
    pub fn span_with(&self, make: impl Fn(&Run) -> Span + Send + Sync + 'static) {
        if self.may_run_jobs() {
            self.0.attempt_hooks.spans.add(Arc::new(make));
        }
    }

    /// Calls `listener` for each history record that this process makes, once the store has it, and
    /// also when no history is kept. It is called outside all locks, and a panic in it is contained.
    /// While it runs, this process's other outcomes may wait, so keep it short.
    pub fn on_run(&self, listener: impl Fn(&RunRecord) + Send + Sync + 'static) {
        // Nothing would free one that captures this `Jobs`.
        if !self.0.executor.as_ref().is_some_and(ExecutorService::is_terminated) {
            self.0.listeners.add(listener);
        }
    }

    /// A client or a terminated executor would never call a hook, and nothing would free one that captures this `Jobs`.
    fn may_run_jobs(&self) -> bool {
        self.0.executor.as_ref().is_some_and(|executor| !executor.is_terminated())
    }
}
