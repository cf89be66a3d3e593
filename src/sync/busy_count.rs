//! How a manual clock knows that everything due has run.

use std::cell::RefCell;
use std::sync::Arc;

use super::primitives::{Condvar, Mutex, per_thread};

per_thread! {
    static ENROLLED: RefCell<Option<Arc<BusyCount>>> = RefCell::new(None);
}

/// Counts the threads and async runs that can make progress without time moving.
///
/// A thread that wakes another counts it before it runs (see [`super::Signal`]), so
/// the count never reaches zero while work passes between threads.
#[derive(Default)]
pub(crate) struct BusyCount {
    busy: Mutex<usize>,
    settled: Condvar,
}

impl BusyCount {
    pub(super) fn enter(&self) {
        *self.busy.lock() += 1;
    }

    pub(super) fn leave(&self) {
        let mut busy = self.busy.lock();
        *busy -= 1;
        if *busy == 0 {
            self.settled.notify_all();
        }
    }

    pub(crate) fn is_settled(&self) -> bool {
        *self.busy.lock() == 0
    }

    /// Blocks until nothing is busy, or until `limit`.
    pub(crate) fn settle(&self, limit: Option<std::time::Instant>) {
        let mut busy = self.busy.lock();
        while *busy > 0 && super::signal::wait_once(&self.settled, &mut busy, limit) {}
    }

    /// The count that includes the calling thread, if any.
    pub(super) fn of_this_thread() -> Option<Arc<Self>> {
        ENROLLED.try_with(|enrolled| enrolled.borrow().clone()).ok().flatten()
    }
}

/// Keeps a manual clock from moving on while it lives.
pub(crate) struct Busy(Option<Arc<BusyCount>>);

impl Busy {
    pub(crate) fn new(busy_count: Option<Arc<BusyCount>>) -> Self {
        if let Some(busy_count) = &busy_count {
            busy_count.enter();
        }
        Self(busy_count)
    }

    /// Runs `work` as the thread that this guard counts, so that a sleep or a join inside it lets
    /// the clock move.
    pub(crate) fn enrol(&self, work: impl FnOnce()) {
        let outer = ENROLLED.with(|enrolled| enrolled.replace(self.0.clone()));
        work();
        ENROLLED.with(|enrolled| enrolled.replace(outer));
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        if let Some(busy_count) = &self.0 {
            busy_count.leave();
        }
    }
}
