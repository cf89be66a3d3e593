//! The hooks and the thread factory, which a pool calls many times.

use std::io;

use super::worker_thread::WorkerThread;
use crate::sync::{JoinHandle, contain};
use crate::task::{OnPanic, Panic, PendingTask, TaskId, TaskInfo};

type BeforeExecute = dyn Fn(&TaskInfo) + Send + Sync;
type AfterExecute = dyn Fn(&TaskInfo, Option<&Panic>) + Send + Sync;
type OnRejected = dyn Fn(PendingTask) + Send + Sync;
type ThreadFactory = dyn Fn(WorkerThread) -> io::Result<JoinHandle<()>> + Send + Sync;

#[derive(Default)]
pub(super) struct Hooks {
    pub(super) before_execute: Option<Box<BeforeExecute>>,
    pub(super) after_execute: Option<Box<AfterExecute>>,
    pub(super) on_panic: OnPanic,
    /// Takes the place of the rejection policy.
    pub(super) on_rejected: Option<Box<OnRejected>>,
    pub(super) thread_factory: Option<Box<ThreadFactory>>,
}

impl Hooks {
    /// Whether a run that does not panic is shown to any hook.
    #[inline]
    pub(super) fn see_every_run(&self) -> bool {
        self.before_execute.is_some() || self.after_execute.is_some()
    }

    #[inline]
    pub(super) fn before(&self, task: TaskId) {
        if let Some(hook) = &self.before_execute {
            contain("the before_execute hook", || hook(&TaskInfo::new(task)));
        }
    }

    #[inline]
    pub(super) fn after(&self, task: TaskId, panic: Option<&Panic>) {
        if let Some(panic) = panic {
            self.on_panic.report(task, panic);
        }
        if let Some(hook) = &self.after_execute {
            contain("the after_execute hook", || hook(&TaskInfo::new(task), panic));
        }
    }
}

impl Drop for Hooks {
    fn drop(&mut self) {
        fn dispose_of(hook: &mut impl Default) {
            contain("the destructor of a hook", || drop(std::mem::take(hook)));
        }
        dispose_of(&mut self.before_execute);
        dispose_of(&mut self.after_execute);
        dispose_of(&mut self.on_panic);
        dispose_of(&mut self.on_rejected);
        dispose_of(&mut self.thread_factory);
    }
}
