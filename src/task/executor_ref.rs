//! A handle's reference to its executor.

use std::cell::Cell;
use std::ops::Deref;
use std::sync::Arc;

use super::executor::TaskExecutor;
use crate::sync::per_thread;

per_thread! {
    /// The reference of the handle that this thread dropped last. It may outlive its executor, whose
    /// tasks and hooks have been dropped by then.
    static SPARE: Cell<Option<Arc<dyn TaskExecutor>>> = Cell::new(None);
}

/// An `Arc` that is passed from each handle that a thread drops to the next that it makes.
///
/// That saves two atomic writes for each task, to a count that all submitters share.
#[derive(Clone)]
pub(super) struct ExecutorRef(Option<Arc<dyn TaskExecutor>>);

impl ExecutorRef {
    pub(super) fn new(executor: Arc<dyn TaskExecutor>) -> Self {
        Self(Some(executor))
    }

    #[inline]
    pub(super) fn reusing_spare(executor: &Arc<impl TaskExecutor + 'static>) -> Self {
        let spare = SPARE.try_with(Cell::take).ok().flatten();
        let spare =
            spare.filter(|spare| std::ptr::addr_eq(Arc::as_ptr(spare), Arc::as_ptr(executor)));
        Self::new(spare.unwrap_or_else(|| Arc::clone(executor) as _))
    }
}

impl Deref for ExecutorRef {
    type Target = dyn TaskExecutor;

    #[inline]
    fn deref(&self) -> &Self::Target {
        self.0.as_deref().expect("present until dropped")
    }
}

impl Drop for ExecutorRef {
    #[inline(always)]
    fn drop(&mut self) {
        let _ = SPARE.try_with(|spare| spare.set(self.0.take()));
    }
}
