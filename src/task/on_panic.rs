//! Where a task's panic is reported.

use std::sync::Arc;

use super::id::{TaskId, TaskInfo};
use super::outcome::Panic;
use crate::sync::contain;

type PanicHook = dyn Fn(&TaskInfo, &Panic) + Send + Sync;

/// The `on_panic` hook. A task that is handed back takes it along, since it may outlive its executor.
#[derive(Clone, Default)]
pub(crate) struct OnPanic(pub(crate) Option<Arc<PanicHook>>);

impl OnPanic {
    #[cold]
    pub(crate) fn report(&self, task: TaskId, panic: &Panic) {
        contain("the on_panic hook", || match &self.0 {
            Some(hook) => hook(&TaskInfo::new(task), panic),
            None => tracing::error!(%task, panic = panic.message(), "a task panicked"),
        });
    }
}
