//! The application's functions that see every enqueue, attempt or record.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::RwLock;

use super::one_shot::{NewOneShot, OneShot};
use crate::error::Error;
use crate::sync::contain;

pub(crate) type EnqueueHook = dyn Fn(OneShot) -> OneShot + Send + Sync;

/// Functions in the order in which they were added. They are user code, so a caller takes a
/// snapshot and calls them under no lock.
pub(crate) struct Hooks<F: ?Sized> {
    list: RwLock<Option<Arc<[Arc<F>]>>>,
    /// Most programs add none, and this spares each of their runs a turn at the lock.
    is_used: AtomicBool,
}

impl<F: ?Sized> Hooks<F> {
    pub fn add(&self, hook: Arc<F>) {
        let mut list = self.list.write();
        let earlier = list.iter().flat_map(|hooks| hooks.iter()).cloned();
        *list = Some(earlier.chain([hook]).collect());
        self.is_used.store(true, Ordering::Release);
    }

    /// `None` if there are none.
    pub fn snapshot(&self) -> Option<Arc<[Arc<F>]>> {
        if self.is_used.load(Ordering::Acquire) { self.list.read().clone() } else { None }
    }

    /// Frees them, and with them any `Jobs` that they captured.
    pub fn clear(&self) {
        let list = self.list.write().take();
        contain("the destructor of a hook or a listener", || drop(list));
    }
}

impl<F: ?Sized> Default for Hooks<F> {
    fn default() -> Self {
        Self { list: RwLock::new(None), is_used: AtomicBool::new(false) }
    }
}

impl Hooks<EnqueueHook> {
    /// Passes a one-shot through each hook, and checks what comes out.
    pub fn prepare(&self, mut one_shot: OneShot) -> Result<NewOneShot, Error> {
        for hook in self.snapshot().as_deref().unwrap_or_default() {
            one_shot = hook(one_shot);
        }
        one_shot.checked()
    }
}
