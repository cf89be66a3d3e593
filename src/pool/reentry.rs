//! Detects calls from a pool's own workers and callbacks, which must not wait for that pool.

use std::cell::Cell;

use super::{Pool, PoolNumber};
use crate::sync::per_thread;

// Neither has a destructor, so both can still be read from the destructors of other thread-locals.
per_thread! {
    /// Never cleared: the pool joins the whole thread, not only its time as a worker.
    static WORKER_OF: Cell<Option<PoolNumber>> = Cell::new(None);
    /// The pool whose factory, shutdown or termination this thread is in the middle of.
    static IN_CALLBACK_OF: Cell<Option<PoolNumber>> = Cell::new(None);
}

impl<Q> Pool<Q> {
    pub(super) fn mark_worker_thread(&self) {
        WORKER_OF.with(|pool| pool.set(Some(self.number)));
    }

    /// Runs `step`, which calls user code that the pool's progress depends on. It must not unwind.
    pub(super) fn run_callback<T>(&self, step: impl FnOnce() -> T) -> T {
        let outer = IN_CALLBACK_OF.with(|pool| pool.replace(Some(self.number)));
        let result = step();
        IN_CALLBACK_OF.with(|pool| pool.set(outer));
        result
    }

    pub(super) fn is_worker_thread(&self) -> bool {
        WORKER_OF.with(Cell::get) == Some(self.number)
    }

    /// Whether the calling thread would wait for itself if it waited for this pool.
    pub(super) fn depends_on_this_thread(&self) -> bool {
        self.is_worker_thread() || IN_CALLBACK_OF.with(Cell::get) == Some(self.number)
    }
}
