//! Per-name locks for `add` and `remove`.
//!
//! Either changes the store and then the runner, so two at once could leave a job in one of them
//! alone. A single lock would hold up `per_process` jobs while a database is down.

use std::collections::HashSet;

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub(super) struct NameLocks {
    locked: Mutex<HashSet<String>>,
    unlocked: Condvar,
}

/// Drop it before a body, whose destructor may add or remove the same name.
pub(super) struct NameGuard<'a> {
    locks: &'a NameLocks,
    name: &'a str,
}

impl NameLocks {
    pub fn lock<'a>(&'a self, name: &'a str) -> NameGuard<'a> {
        let mut locked = self.locked.lock();
        while !locked.insert(name.to_owned()) {
            self.unlocked.wait(&mut locked);
        }
        NameGuard { locks: self, name }
    }
}

impl Drop for NameGuard<'_> {
    fn drop(&mut self) {
        self.locks.locked.lock().remove(self.name);
        self.locks.unlocked.notify_all();
    }
}
