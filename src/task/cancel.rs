//! Cancelling a task without owning its result.

use std::fmt;
use std::ops::Deref;

use super::cell::TaskRef;
use super::executor_ref::ExecutorRef;
use super::handle::TaskHandle;
use super::stage::AbortReason;

/// What a call to `cancel` achieved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cancellation {
    /// The task was waiting and will not start. Only one call ever gets this answer.
    Prevented,
    /// The task is running. It has been asked to stop and will not run again.
    Requested,
    /// The task had already ended or been cancelled.
    Finished,
}

/// Cancels one task, from anywhere. See [`TaskHandle::cancel_handle`].
#[derive(Clone)]
pub struct CancelHandle {
    pub(super) task: TaskRef,
    pub(super) executor: ExecutorRef,
}

impl CancelHandle {
    /// The same as [`TaskHandle::cancel`].
    #[inline]
    pub fn cancel(&self) -> Cancellation {
        self.task.abort(AbortReason::Cancel, &*self.executor)
    }
}

impl fmt::Debug for CancelHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CancelHandle").field("id", &self.task.id()).finish_non_exhaustive()
    }
}

/// Cancels its task when dropped. See [`TaskHandle::cancel_on_drop`].
#[must_use = "dropping the guard cancels the task at once"]
pub struct CancelGuard<T>(pub(super) TaskHandle<T>);

impl<T> Deref for CancelGuard<T> {
    type Target = TaskHandle<T>;

    fn deref(&self) -> &TaskHandle<T> {
        &self.0
    }
}

impl<T> Drop for CancelGuard<T> {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl<T> fmt::Debug for CancelGuard<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CancelGuard").field(&self.0).finish()
    }
}
