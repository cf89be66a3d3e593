//! A task that runs again and again.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use super::cadence::Cadence;
use crate::clock::Clock;
use crate::sync::{Mutex, contain};
use crate::task::{AfterRun, JoinError, Panic, RunningTask, TaskContext, TaskRunner, Work};
use crate::time::{Deadline, Due};

pub(super) struct Periodic<F> {
    /// Returns what only a dynamic cadence uses: the time to the next run.
    pub(super) body: F,
    pub(super) cadence: Cadence,
    pub(super) clock: Clock,
    pub(super) survives_panics: bool,
}

#[derive(Default)]
pub(super) struct PeriodicMailbox {
    /// Where the handle has moved the coming run to.
    moved_to: Mutex<Option<Deadline>>,
    requeued_as: AtomicU64,
}

impl<F: FnMut() -> Option<Duration> + Send + 'static> Work for Periodic<F> {
    type Output = ();
    type Mailbox = PeriodicMailbox;
    const IS_PERIODIC: bool = true;

    fn run(mut self, running: RunningTask<'_, Self>, runner: &dyn TaskRunner) -> AfterRun {
        let task = running.task();
        if runner.keeps_schedule() {
            let moved_to = running.mailbox().moved_to.lock().take();
            if let Err(next) = self.cadence.take_turn(moved_to, &self.clock) {
                return self.go_on(next, running, runner);
            }
        }

        runner.before_run(task.id());
        let (interval, panic) = match Panic::catch(&mut self.body) {
            Ok(interval) => (interval, None),
            Err(panic) => (self.cadence.interval_after_panic(), Some(panic)),
        };
        let is_fatal = panic.is_some() && !(self.survives_panics && runner.keeps_schedule());
        let is_last = is_fatal
            || !runner.keeps_schedule()
            || TaskContext::current().is_some_and(|context| context.is_last_run());
        let next = if is_last { None } else { self.cadence.advance(interval, &self.clock) };

        if next.is_some() && !task.is_stop_requested() {
            runner.after_run(task.id(), panic.as_ref());
            drop(panic);
            return self.go_on(next, running, runner);
        }
        self.dispose();
        runner.after_run(task.id(), panic.as_ref());
        end(panic.filter(|_| is_fatal), running, runner)
    }

    fn moved_to(mailbox: &Self::Mailbox, deadline: Deadline) {
        *mailbox.moved_to.lock() = Some(deadline);
    }

    fn requeued_as(mailbox: &Self::Mailbox) -> Option<&AtomicU64> {
        Some(&mailbox.requeued_as)
    }
}

impl<F: FnMut() -> Option<Duration> + Send + 'static> Periodic<F> {
    fn go_on(
        self,
        next: Option<Due>,
        running: RunningTask<'_, Self>,
        runner: &dyn TaskRunner,
    ) -> AfterRun {
        let (running, ended) = match next {
            Some(due) => match running.pause(self) {
                Ok(()) => return AfterRun::Again(due),
                Err(cancelled) => cancelled,
            },
            None => (running, self),
        };
        ended.dispose();
        end(None, running, runner)
    }

    fn dispose(self) {
        contain("the destructor of a task", || drop(self));
    }
}

/// Frees the task's place, and only then shows the result.
fn end<W: Work<Output = ()>>(
    panic: Option<Panic>,
    running: RunningTask<'_, W>,
    runner: &dyn TaskRunner,
) -> AfterRun {
    let (task, executor) = (running.task(), runner.executor());
    let outcome = match panic {
        Some(panic) => Err(JoinError::Panicked(panic)),
        None if task.is_stop_requested() => Err(JoinError::Cancelled),
        None => Ok(()),
    };
    match outcome {
        Err(JoinError::Cancelled) => drop(executor.task_cancelled(task)),
        _ => executor.task_retired(task),
    }
    running.finish(outcome, executor)
}
