//! Per-name locks for `add` and `remove`.
//!
//! Either changes the store and then the runner, so two at once could leave a job in one of them
//! alone. A single lock would hold up `per_process` jobs while a database is down.

use std::collections::HashMap;
use std::ops::Range;

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub(super) struct NameLocks {
    /// The tickets of the holder and of those who wait, who are served in order.
    tickets: Mutex<HashMap<String, Range<u64>>>,
    unlocked: Condvar,
}

/// Drop it before a body, whose destructor may add or remove the same name.
pub(super) struct NameGuard<'a> {
    locks: &'a NameLocks,
    name: &'a str,
}

impl NameLocks {
    pub fn lock<'a>(&'a self, name: &'a str) -> NameGuard<'a> {
        let mut tickets = self.tickets.lock();
        let line = tickets.entry(name.to_owned()).or_default();
        let ticket = line.end;
        line.end += 1;
        self.unlocked.wait_while(&mut tickets, |tickets| tickets[name].start != ticket);
        NameGuard { locks: self, name }
    }
}

impl Drop for NameGuard<'_> {
    fn drop(&mut self) {
        let mut tickets = self.locks.tickets.lock();
        if let Some(line) = tickets.get_mut(self.name) {
            line.start += 1;
            if line.is_empty() {
                tickets.remove(self.name);
            }
        }
        self.locks.unlocked.notify_all();
    }
}
