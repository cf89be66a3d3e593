//! The task cell, its handles and cancellation.
//!
//! A task is one allocation, shared by the queue and the handles. Its stage owns the closure, and
//! whoever claims the stage has won the race between running and cancelling. The cell knows
//! its executor only as a [`TaskExecutor`], and the thread that runs it only as a [`TaskRunner`].

mod cancel;
mod cell;
mod erased;
mod executor;
mod executor_ref;
mod handle;
mod id;
mod on_panic;
mod outcome;
mod pending;
mod runnable;
mod stage;
mod task_context;
mod task_set;

pub use cancel::CancelHandle;
pub use handle::{CancelGuard, TaskHandle};
pub use id::{TaskId, TaskInfo};
pub use outcome::{Cancellation, Cancelled, JoinError, Panic};
pub use pending::PendingTask;
pub use task_set::TaskSet;

pub(crate) use cell::{NewTask, Task, TaskRef, prefetch};
pub(crate) use erased::{AbortReason, AfterRun};
pub(crate) use executor::{TaskExecutor, TaskRunner};
pub(crate) use id::{Serial, TaskIds};
pub(crate) use on_panic::OnPanic;
pub(crate) use runnable::{InlineTask, Runnable};
pub(crate) use stage::{Once, RunningTask, Work};
pub(crate) use task_context::TaskContext;
