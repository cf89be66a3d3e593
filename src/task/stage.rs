//! A task's way from waiting to finished.

use std::any::Any;
use std::mem;

use super::cell::{Cell, Claim, Unclaimed};
use super::{Cancellation, Frame, Host, JoinError, NewTask, Panic, Runner, Task, TaskId, TaskRef};

use crate::sync::contain;
use crate::time::{Deadline, Due};

/// What a task does when its turn comes.
pub(crate) trait Work: Send + Sized + 'static {
    type Output: Send + 'static;
    /// Where news is left for the next run.
    type Mailbox: Default + Send + Sync;
    const IS_PERIODIC: bool;

    /// Must end by finishing or pausing `running`, and must not unwind.
    fn run(self, running: Running<'_, Self>, runner: &dyn Runner) -> Ran;

    /// Its timer was moved to `deadline`. Called under the pool's lock.
    fn moved_to(_mailbox: &Self::Mailbox, _deadline: Deadline) {}
}

/// A closure that runs once.
pub(crate) struct Once<F>(pub(crate) F);

impl<T: Send + 'static, F: FnOnce() -> T + Send + 'static> Work for Once<F> {
    type Output = T;
    type Mailbox = ();
    const IS_PERIODIC: bool = false;

    #[inline]
    fn run(self, running: Running<'_, Self>, runner: &dyn Runner) -> Ran {
        let id = running.task().id();
        runner.before_run(id);
        let result = match Panic::catch(self.0) {
            // Its destructor is part of the run: a worker must not count as free during it.
            Ok(unwanted) if mem::needs_drop::<T>() && running.task().is_detached() => {
                contain("the destructor of a task or its result", || drop(unwanted));
                runner.after_run(id, None);
                return running.finish(Err(JoinError::Discarded), runner.host());
            }
            result => result,
        };
        runner.after_run(id, result.as_ref().err());
        running.finish(result.map_err(JoinError::Panicked), runner.host())
    }
}

/// What became of a task that was taken from the queue.
#[derive(Debug)]
pub(crate) enum Ran {
    Finished,
    /// It had been cancelled, so nothing ran.
    Tombstone,
    /// It is periodic and must go back in the queue.
    Again(Due),
}

/// Why a task is to end without running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Abort {
    /// Its handle asked. Only this reason disturbs a run in progress.
    Cancel,
    /// A shutdown took it from the queue.
    Shed,
    /// The executor never accepted it.
    Refuse,
    Discard,
}

enum Stage<W: Work> {
    Pending(W),
    Finished(Result<W::Output, JoinError>),
    /// The closure is running, or the result has been taken.
    Empty,
}

/// The part of a task that depends on the closure's type.
pub(super) trait Body: Send + Sync {
    fn run(&self, runner: &dyn Runner) -> Ran;

    fn abort(&self, reason: Abort, host: &dyn Host) -> Cancellation;

    fn moved_to(&self, deadline: Deadline);

    /// Moves the result into `place`, an `Option<Result<T, JoinError>>`.
    fn take_outcome(&self, place: &mut dyn Any);
}

impl<W: Work> Body for Cell<Stage<W>, W::Mailbox> {
    fn run(&self, runner: &dyn Runner) -> Ran {
        let Some(mut running) = self.claim_to_run().map(Running) else { return Ran::Tombstone };
        running.take_work().run(running, runner)
    }

    fn abort(&self, reason: Abort, host: &dyn Host) -> Cancellation {
        let mut running = match self.claim_to_abort(reason == Abort::Cancel) {
            Ok(claim) => Running(claim),
            Err(Unclaimed::Ended) => return Cancellation::Finished,
            Err(Unclaimed::Running { is_watched }) => {
                if is_watched {
                    host.watchers().wake(self.task.serial());
                }
                return Cancellation::Requested;
            }
        };
        // The place is freed first, since the closure's destructor may want it.
        let queued = match reason {
            Abort::Cancel => host.task_cancelled(&self.task),
            Abort::Shed => {
                host.count_cancellation();
                None
            }
            Abort::Refuse | Abort::Discard => None,
        };
        let unrun = running.take_work();
        if mem::needs_drop::<W>() {
            Frame::dispose_of(&self.task, unrun);
        }
        let error =
            if reason == Abort::Discard { JoinError::Discarded } else { JoinError::Cancelled };
        running.finish_and_drop(Err(error), queued, host);
        Cancellation::Prevented
    }

    fn moved_to(&self, deadline: Deadline) {
        W::moved_to(&self.mailbox, deadline);
    }

    fn take_outcome(&self, place: &mut dyn Any) {
        let place: &mut Option<_> = place.downcast_mut().expect("a handle has its task's type");
        if let Some(Stage::Finished(outcome)) = self.take_finished(Stage::Empty) {
            *place = Some(outcome);
        }
    }
}

/// The right to decide how a task goes on, held by the thread that took its closure.
pub(crate) struct Running<'a, W: Work>(Claim<'a, Stage<W>, W::Mailbox>);

impl<'a, W: Work> Running<'a, W> {
    pub(crate) fn task(&self) -> &'a Task {
        &self.0.cell().task
    }

    pub(crate) fn mailbox(&self) -> &W::Mailbox {
        &self.0.cell().mailbox
    }

    #[inline]
    pub(crate) fn finish(self, outcome: Result<W::Output, JoinError>, host: &dyn Host) -> Ran {
        self.finish_and_drop(outcome, None, host);
        Ran::Finished
    }

    #[inline]
    fn finish_and_drop(
        mut self,
        outcome: Result<W::Output, JoinError>,
        spare: Option<TaskRef>,
        host: &dyn Host,
    ) {
        let task = self.task();
        self.fill(Stage::Finished(outcome));
        if self.0.finish(spare) {
            host.watchers().wake(task.serial());
        }
    }

    /// Puts the closure back for another run, unless the task was cancelled during this one.
    pub(crate) fn pause(mut self, work: W) -> Result<(), (Self, W)> {
        self.fill(Stage::Pending(work));
        self.0.release().map_err(|claim| {
            let mut running = Self(claim);
            let work = running.take_work();
            (running, work)
        })
    }

    /// The stage is empty, and not reading it back spares the processor a stall.
    #[inline]
    fn fill(&mut self, stage: Stage<W>) {
        mem::forget(self.0.swap(stage));
    }

    #[inline]
    fn take_work(&mut self) -> W {
        match self.0.swap(Stage::Empty) {
            Stage::Pending(work) => work,
            _ => unreachable!("a task that can be claimed has its closure"),
        }
    }
}

impl NewTask {
    #[inline]
    pub(crate) fn new<W: Work>(work: W) -> Self {
        Cell::allocate(Stage::Pending(work), W::Mailbox::default(), W::IS_PERIODIC)
    }
}

impl TaskRef {
    pub(crate) fn new(work: impl Work) -> Self {
        NewTask::new(work).into_ref(TaskId::next())
    }

    #[inline]
    pub(super) fn run(&self, runner: &dyn Runner) -> Ran {
        self.body().run(runner)
    }

    #[inline]
    pub(crate) fn abort(&self, reason: Abort, host: &dyn Host) -> Cancellation {
        self.body().abort(reason, host)
    }

    /// Its place among timers with the same deadline.
    #[inline]
    pub(crate) fn arrival(&self) -> super::Serial {
        self.serial()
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
