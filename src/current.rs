//! The running task's view of itself, in place of Java's interrupt flag.
//!
//! Outside a task, and in the body of an async job, nothing is cancelled and time is real.
//!
//! ```
//! use punctual::{ThreadPoolExecutor, current, prelude::*};
//! use std::{sync::mpsc, time::Duration};
//!
//! let pool = ThreadPoolExecutor::new(1)?;
//! let (started, has_started) = mpsc::channel();
//! let poller = pool.submit(move || {
//!     started.send(()).unwrap();
//!     while current::sleep(Duration::from_secs(60)).is_ok() {}
//!     "stopped"
//! })?;
//! has_started.recv()?;
//! poller.cancel();
//! assert_eq!(poller.join()?, "stopped");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::time::{Duration, SystemTime};

use crate::task::{Cancelled, TaskContext};

/// Whether this task has been asked to stop, by its handle or by `shutdown_now`.
pub fn is_cancelled() -> bool {
    TaskContext::current().is_some_and(|context| context.is_cancelled())
}

/// Sleeps on the executor's clock.
///
/// # Errors
///
/// At once, if the task is asked to stop before or during the sleep.
pub fn sleep(duration: Duration) -> Result<(), Cancelled> {
    let Some(context) = TaskContext::current() else {
        std::thread::sleep(duration);
        return Ok(());
    };
    context.sleep(duration)
}

/// The wall time on the executor's clock.
pub fn now() -> SystemTime {
    TaskContext::current().map_or_else(SystemTime::now, |context| context.executor().wall_time())
}

/// Makes this run of a periodic task its last. Its handle then gives `Ok`.
///
/// It has no effect in a one-shot or in a [`Job`](crate::Job).
pub fn stop_repeating() {
    if let Some(context) = TaskContext::current() {
        context.stop_repeating();
    }
}

/// Cancels the task that calls this, if it has a handle.
#[cfg(feature = "jobs")]
pub(crate) fn cancel_handle() -> Option<crate::task::CancelHandle> {
    TaskContext::current()?.cancel_handle()
}
