//! Those who hear of each record that this process makes.

use std::sync::Arc;

use parking_lot::RwLock;

use crate::jobs::model::history::{Record, RunRecord};
use crate::jobs::model::hooks::Hooks;
use crate::jobs::telemetry;
use crate::jobs::waiters::{WaitList, Waiters};
use crate::sync::contain;

type Listener = dyn Fn(&RunRecord) + Send + Sync;

#[derive(Default)]
pub(crate) struct Listeners {
    listeners: Hooks<Listener>,
    /// Those of each store.
    waiters: RwLock<Vec<Arc<WaitList>>>,
}

impl Listeners {
    pub fn add(&self, listener: impl Fn(&RunRecord) + Send + Sync + 'static) {
        self.listeners.add(Arc::new(listener));
    }

    pub fn add_waiters(&self, waiters: &Waiters) {
        self.waiters.write().push(waiters.list());
    }

    /// Passes each record to every listener. Listeners are user code, so the caller must hold no
    /// lock.
    pub fn tell(&self, records: &[Record]) {
        self.waiters.read().iter().for_each(|waiters| waiters.note_recorded(records));
        telemetry::recorded(records);
        let Some(listeners) = self.listeners.snapshot() else { return };
        for record in records {
            let record = record.to_public();
            for listener in &*listeners {
                contain("a run listener", || listener(&record));
            }
        }
    }

    /// Frees them, and with them any `Jobs` that they captured.
    pub(super) fn clear(&self) {
        self.listeners.clear();
    }
}
