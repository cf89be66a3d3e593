//! What a thread factory is given.

use std::fmt;
use std::sync::Arc;

use super::worker_set::Worker;
use crate::sync::Busy;

/// A worker that needs a thread. See [`Builder::thread_factory`](crate::Builder::thread_factory).
pub struct WorkerThread {
    name: String,
    /// `None` once it has been run.
    assignment: Option<(Arc<dyn WorkerOwner>, Arc<Worker>)>,
    busy: Busy,
}

impl WorkerThread {
    pub(super) fn new(
        name: String,
        pool: Arc<dyn WorkerOwner>,
        worker: Arc<Worker>,
        busy: Busy,
    ) -> Self {
        Self { name, assignment: Some((pool, worker)), busy }
    }

    /// The name that the default factory would give the thread.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Runs tasks until the worker leaves the pool. Call it on the new thread.
    pub fn run(mut self) {
        if let Some((pool, worker)) = self.assignment.take() {
            self.busy.enrol(|| pool.run_worker(&worker));
        }
    }
}

impl Drop for WorkerThread {
    fn drop(&mut self) {
        if let Some((pool, worker)) = self.assignment.take() {
            pool.abandon_worker(&worker);
        }
    }
}

impl fmt::Debug for WorkerThread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorkerThread").field("name", &self.name).finish_non_exhaustive()
    }
}

/// A pool of either kind, as a [`WorkerThread`] sees it.
pub(super) trait WorkerOwner: Send + Sync {
    fn run_worker(self: Arc<Self>, worker: &Arc<Worker>);

    /// Removes a worker that will never run.
    fn abandon_worker(&self, worker: &Arc<Worker>);
}
