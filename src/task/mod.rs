//! The task cell, its handles and cancellation.
//!
//! A task is one allocation, shared by the queue and the handles. Its stage owns the closure, and
//! whoever claims the stage has won the race between running and cancelling. The cell knows
//! its executor only as a [`Host`], and the thread that runs it only as a [`Runner`].

mod cancel;
mod cell;
mod frame;
mod handle;
mod host;
mod host_ref;
mod id;
mod on_panic;
mod outcome;
mod pending;
mod runnable;
mod stage;

pub use cancel::{CancelGuard, CancelHandle, Cancellation};
pub use handle::TaskHandle;
pub use id::{TaskId, TaskInfo};
pub use outcome::{Cancelled, JoinError, Panic};
pub use pending::PendingTask;

pub(crate) use cell::{NewTask, Task, TaskRef, prefetch};
pub(crate) use frame::Frame;
pub(crate) use host::{Host, Runner};
pub(crate) use id::{Serial, TaskIds};
pub(crate) use on_panic::OnPanic;
pub(crate) use runnable::{InlineTask, Runnable};
pub(crate) use stage::{Abort, Once, Ran, Running, Work};
