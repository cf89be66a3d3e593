//! Which task a thread is running.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

#[cfg(feature = "jobs")]
use super::cancel::CancelHandle;
use super::cell::{Task, TaskRef};
use super::erased::AfterRun;
use super::executor::{TaskExecutor, TaskRunner};
#[cfg(feature = "jobs")]
use super::executor_ref::ExecutorRef;
use super::id::TaskId;
use super::outcome::Cancelled;
use crate::sync::{contain, per_thread};

per_thread! {
    static INNERMOST: RefCell<Option<Rc<TaskContext>>> = RefCell::new(None);
    /// The cancelled tasks whose closures this thread is dropping. They finish only afterwards.
    static DISPOSING: RefCell<Vec<TaskId>> = RefCell::new(Vec::new());
}

/// The task that a thread is running, and its executor.
///
/// A worker has one for its whole life. A task that runs another itself, through `CallerRuns`,
/// `PendingTask::run` or `invoke_all`, nests a second inside it.
pub(crate) struct TaskContext {
    executor: Arc<dyn TaskExecutor>,
    /// False if the run began after `shutdown_now`, on a task that it handed back.
    obeys_stop: bool,
    /// `None` between tasks, and for a task without a handle.
    task: RefCell<Option<TaskRef>>,
    is_last_run: Cell<bool>,
    /// The task counts as asked to stop from this time on.
    time_limit: Cell<Option<Instant>>,
    outer: Option<Rc<TaskContext>>,
}

impl TaskContext {
    /// Runs `work`, which must not unwind, inside a new context.
    pub(crate) fn enter(
        executor: Arc<dyn TaskExecutor>,
        obeys_stop: bool,
        work: impl FnOnce(&Self),
    ) {
        let context = Rc::new(Self {
            executor,
            obeys_stop,
            task: RefCell::new(None),
            is_last_run: Cell::new(false),
            time_limit: Cell::new(None),
            outer: Self::current(),
        });
        // This fails only in a thread-local's destructor, where tasks then run without a context.
        let set = |context| _ = INNERMOST.try_with(|innermost| innermost.replace(context));
        set(Some(Rc::clone(&context)));
        work(&context);
        set(context.outer.clone());
    }

    pub(crate) fn current() -> Option<Rc<Self>> {
        INNERMOST.try_with(|innermost| innermost.borrow().clone()).ok().flatten()
    }

    /// Runs `task` and gives it back.
    #[inline]
    pub(crate) fn run(&self, task: TaskRef, runner: &dyn TaskRunner) -> (TaskRef, AfterRun) {
        self.is_last_run.set(false);
        // Moved in and out again, to spare the reference count.
        self.task.replace(Some(task));
        let ran = self.task.borrow().as_ref().map(|task| task.run(runner));
        self.task.take().zip(ran).expect("only this method changes the context's task")
    }

    pub(crate) fn executor(&self) -> &dyn TaskExecutor {
        &*self.executor
    }

    fn task(&self) -> Option<TaskRef> {
        self.task.borrow().clone()
    }

    pub(crate) fn sleep(&self, duration: Duration) -> Result<(), Cancelled> {
        self.executor
            .sleep(duration, self.task().as_deref(), self.time_limit.get(), &|| self.is_cancelled())
    }

    #[cfg(feature = "jobs")]
    pub(crate) fn cancel_handle(&self) -> Option<CancelHandle> {
        Some(CancelHandle {
            task: self.task()?,
            executor: ExecutorRef::new(Arc::clone(&self.executor)),
        })
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.task.borrow().as_ref().is_some_and(|task| task.is_stop_requested())
            || (self.obeys_stop && self.executor.is_stopping())
            || self.time_limit.get().is_some_and(|limit| Instant::now() >= limit)
    }

    /// For a task that runs on the very thread that would otherwise cancel it at `limit`.
    pub(crate) fn set_time_limit(&self, limit: Option<Instant>) {
        self.time_limit.set(limit);
    }

    pub(crate) fn stop_repeating(&self) {
        self.is_last_run.set(true);
    }

    pub(crate) fn is_last_run(&self) -> bool {
        self.is_last_run.get()
    }

    /// Drops the closure of `task`, whose destructor counts as inside that task.
    pub(super) fn dispose_of<W>(task: &Task, unrun: W) {
        let _ = DISPOSING.try_with(|tasks| tasks.borrow_mut().push(task.id()));
        contain("the destructor of a task", || drop(unrun));
        let _ = DISPOSING.try_with(|tasks| tasks.borrow_mut().pop());
    }

    /// Whether the calling thread is inside `task`, at any depth.
    pub(super) fn is_inside(task: &Task) -> bool {
        let runs_it = |context: Rc<Self>| {
            context.task.borrow().as_ref().is_some_and(|own| own.id() == task.id())
        };
        std::iter::successors(Self::current(), |context| context.outer.clone()).any(runs_it)
            || DISPOSING.try_with(|tasks| tasks.borrow().contains(&task.id())).unwrap_or(false)
    }
}
