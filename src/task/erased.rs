//! What can be done with a task whose closure's type is not known.

use std::any::Any;
use std::sync::atomic::AtomicU64;

use super::executor::{TaskExecutor, TaskRunner};
use super::outcome::Cancellation;
use crate::time::{Deadline, Due};

/// The part of a task that depends on the closure's type.
pub(super) trait ErasedTask: Send + Sync {
    fn run(&self, runner: &dyn TaskRunner) -> AfterRun;

    fn abort(&self, reason: AbortReason, executor: &dyn TaskExecutor) -> Cancellation;

    fn moved_to(&self, deadline: Deadline);

    fn requeued_as(&self) -> Option<&AtomicU64>;

    /// Moves the result into `place`, an `Option<Result<T, JoinError>>`.
    fn take_outcome(&self, place: &mut dyn Any);
}

/// What became of a task that was taken from the queue.
#[derive(Debug)]
pub(crate) enum AfterRun {
    Finished,
    /// It had been cancelled, so nothing ran.
    Tombstone,
    /// It is periodic and must go back in the queue.
    Again(Due),
}

/// Why a task is to end without running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AbortReason {
    /// Its handle asked. Only this reason disturbs a run in progress.
    Cancel,
    /// A shutdown took it from the queue.
    Shutdown,
    /// The executor never accepted it.
    Refuse,
    Discard,
}
