//! What a work queue holds.

use smallbox::{SmallBox, smallbox};

use super::cell::{Task, TaskRef};
use super::stage::Once;

pub(crate) enum Runnable {
    /// A task without a handle needs no cell, so it costs no allocation.
    Inline(InlineTask),
    Cell(TaskRef),
}

impl Runnable {
    pub(crate) fn into_cell(self) -> TaskRef {
        match self {
            Self::Inline(task) => TaskRef::new(Once(move || task.call())),
            Self::Cell(task) => task,
        }
    }

    pub(crate) fn is(&self, task: &Task) -> bool {
        matches!(self, Self::Cell(cell) if std::ptr::eq(&**cell, task))
    }
}

/// A closure, stored in place if it fits in three words and boxed otherwise.
pub(crate) struct InlineTask(SmallBox<dyn CallOnce, [usize; 3]>);

impl InlineTask {
    #[inline]
    pub(crate) fn new(closure: impl FnOnce() + Send + 'static) -> Self {
        Self(smallbox!(Some(closure)))
    }

    #[inline]
    pub(crate) fn call(mut self) {
        self.0.call_once();
    }
}

/// `dyn FnOnce` can be called only out of a `Box`.
trait CallOnce: Send {
    fn call_once(&mut self);
}

impl<F: FnOnce() + Send> CallOnce for Option<F> {
    fn call_once(&mut self) {
        if let Some(closure) = self.take() {
            closure();
        }
    }
}
