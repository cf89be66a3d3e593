//! A task's stages: pending, running and finished.

use std::any::Any;
use std::mem;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::cell::{ClaimError, NewTask, Task, TaskCell, TaskClaim, TaskRef};
use super::erased::{AbortReason, AfterRun, ErasedTask};
use super::executor::{TaskExecutor, TaskRunner};
use super::id::{Serial, TaskId};
use super::outcome::{Cancellation, JoinError, Panic};
use super::task_context::TaskContext;

use crate::sync::contain;
use crate::time::Deadline;

/// What a task does when it runs.
pub(crate) trait Work: Send + Sized + 'static {
    type Output: Send + 'static;
    /// What the queue may write to while another thread owns the closure.
    type Mailbox: Default + Send + Sync;
    const IS_PERIODIC: bool;

    /// Must end by finishing or pausing `running`, and must not unwind.
    fn run(self, running: RunningTask<'_, Self>, runner: &dyn TaskRunner) -> AfterRun;

    /// Its timer was moved to `deadline`. Called under the pool's lock.
    fn moved_to(_mailbox: &Self::Mailbox, _deadline: Deadline) {}

    /// Where a periodic task keeps its [`TaskRef::arrival`], or zero. Guarded by the pool's lock.
    fn requeued_as(_mailbox: &Self::Mailbox) -> Option<&AtomicU64> {
        None
    }
}

/// A closure that runs once.
pub(crate) struct Once<F>(pub(crate) F);

impl<T: Send + 'static, F: FnOnce() -> T + Send + 'static> Work for Once<F> {
    type Output = T;
    type Mailbox = ();
    const IS_PERIODIC: bool = false;

    #[inline]
    fn run(self, running: RunningTask<'_, Self>, runner: &dyn TaskRunner) -> AfterRun {
        let id = running.task().id();
        runner.before_run(id);
        let result = match Panic::catch(self.0) {
            // Its destructor is part of the run: a worker must not count as free during it.
            Ok(unwanted) if mem::needs_drop::<T>() && running.task().is_detached() => {
                contain("the destructor of a task or its result", || drop(unwanted));
                runner.after_run(id, None);
                return running.finish(Err(JoinError::Discarded), runner.executor());
            }
            result => result,
        };
        runner.after_run(id, result.as_ref().err());
        running.finish(result.map_err(JoinError::Panicked), runner.executor())
    }
}

enum TaskStage<W: Work> {
    Pending(W),
    Finished(Result<W::Output, JoinError>),
    /// The closure is running, or the result has been taken.
    Empty,
}

impl<W: Work> ErasedTask for TaskCell<TaskStage<W>, W::Mailbox> {
    fn run(&self, runner: &dyn TaskRunner) -> AfterRun {
        let Some(mut running) = self.claim_to_run().map(RunningTask) else {
            return AfterRun::Tombstone;
        };
        running.take_work().run(running, runner)
    }

    fn abort(&self, reason: AbortReason, executor: &dyn TaskExecutor) -> Cancellation {
        let mut running = match self.claim_to_abort(reason == AbortReason::Cancel) {
            Ok(claim) => RunningTask(claim),
            Err(ClaimError::Ended) => return Cancellation::Finished,
            Err(ClaimError::Running { is_watched }) => {
                if is_watched {
                    // It has not finished, so this is for its own sleep and not for its handle.
                    executor.watchers().wake_all_but_owner(self.task.serial());
                }
                return Cancellation::Requested;
            }
        };
        // The place is freed first, since the closure's destructor may want it.
        let queued = match reason {
            AbortReason::Cancel => executor.task_cancelled(&self.task),
            AbortReason::Shutdown => {
                executor.count_cancellation();
                None
            }
            AbortReason::Refuse | AbortReason::Discard => None,
        };
        let unrun = running.take_work();
        if mem::needs_drop::<W>() {
            TaskContext::dispose_of(&self.task, unrun);
        }
        let error = if reason == AbortReason::Discard {
            JoinError::Discarded
        } else {
            JoinError::Cancelled
        };
        running.finish_and_drop(Err(error), queued, executor);
        Cancellation::Prevented
    }

    fn moved_to(&self, deadline: Deadline) {
        W::moved_to(&self.mailbox, deadline);
    }

    fn requeued_as(&self) -> Option<&AtomicU64> {
        W::requeued_as(&self.mailbox)
    }

    fn take_outcome(&self, place: &mut dyn Any) {
        let place: &mut Option<_> = place.downcast_mut().expect("a handle has its task's type");
        if let Some(TaskStage::Finished(outcome)) = self.take_finished(TaskStage::Empty) {
            *place = Some(outcome);
        }
    }
}

/// A claimed task whose closure has been taken out. Its holder must finish or pause it.
pub(crate) struct RunningTask<'a, W: Work>(TaskClaim<'a, TaskStage<W>, W::Mailbox>);

impl<'a, W: Work> RunningTask<'a, W> {
    pub(crate) fn task(&self) -> &'a Task {
        &self.0.cell().task
    }

    pub(crate) fn mailbox(&self) -> &W::Mailbox {
        &self.0.cell().mailbox
    }

    #[inline]
    pub(crate) fn finish(
        self,
        outcome: Result<W::Output, JoinError>,
        executor: &dyn TaskExecutor,
    ) -> AfterRun {
        self.finish_and_drop(outcome, None, executor);
        AfterRun::Finished
    }

    #[inline]
    fn finish_and_drop(
        mut self,
        outcome: Result<W::Output, JoinError>,
        spare: Option<TaskRef>,
        executor: &dyn TaskExecutor,
    ) {
        let task = self.task();
        self.fill(TaskStage::Finished(outcome));
        if self.0.finish(spare) {
            executor.watchers().wake(task.serial());
        }
    }

    /// Puts the closure back for another run, unless the task was cancelled during this one.
    pub(crate) fn pause(mut self, work: W) -> Result<(), (Self, W)> {
        self.fill(TaskStage::Pending(work));
        self.0.release().map_err(|claim| {
            let mut running = Self(claim);
            let work = running.take_work();
            (running, work)
        })
    }

    /// The stage is empty, and not reading it back spares the processor a stall.
    #[inline]
    fn fill(&mut self, stage: TaskStage<W>) {
        mem::forget(self.0.swap(stage));
    }

    #[inline]
    fn take_work(&mut self) -> W {
        match self.0.swap(TaskStage::Empty) {
            TaskStage::Pending(work) => work,
            _ => unreachable!("a task that can be claimed has its closure"),
        }
    }
}

impl NewTask {
    #[inline]
    pub(crate) fn new<W: Work>(work: W) -> Self {
        TaskCell::allocate(TaskStage::Pending(work), W::Mailbox::default(), W::IS_PERIODIC)
    }
}

impl TaskRef {
    pub(crate) fn new(work: impl Work) -> Self {
        NewTask::new(work).into_ref(TaskId::next())
    }

    #[inline]
    pub(super) fn run(&self, runner: &dyn TaskRunner) -> AfterRun {
        self.body().run(runner)
    }

    #[inline]
    pub(crate) fn abort(&self, reason: AbortReason, executor: &dyn TaskExecutor) -> Cancellation {
        self.body().abort(reason, executor)
    }

    /// Its place among timers with the same deadline: its serial, unless it is catching up.
    #[inline]
    pub(crate) fn arrival(&self) -> Serial {
        let requeued = self.is_periodic().then(|| self.body().requeued_as()).flatten();
        requeued.map_or(0, |arrival| arrival.load(Relaxed)).max(self.serial())
    }

    /// Gives a periodic task that is not queued a later arrival, or with `None` its own again.
    pub(crate) fn set_arrival(&self, arrival: Option<Serial>) {
        if let Some(requeued) = self.body().requeued_as() {
            requeued.store(arrival.unwrap_or(0), Relaxed);
        }
    }

    /// Tells a periodic task that its timer was moved. Runs no user code.
    pub(crate) fn moved_to(&self, deadline: Deadline) {
        self.body().moved_to(deadline);
    }

    /// `None` if the task has not finished, or if the result has been taken.
    pub(super) fn take_outcome<T: 'static>(&self) -> Option<Result<T, JoinError>> {
        let mut outcome = None;
        self.body().take_outcome(&mut outcome);
        outcome
    }
}
