//! Those who hear of each record that this process makes.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use crate::jobs::model::history::{Record, RunRecord};
use crate::jobs::telemetry;
use crate::jobs::waiters::{WaitList, Waiters};
use crate::sync::contain;

type Listener = Arc<dyn Fn(&RunRecord) + Send + Sync>;

#[derive(Default)]
pub(crate) struct Listeners {
    listeners: Mutex<Vec<Listener>>,
    /// Those of each store.
    waiters: RwLock<Vec<Arc<WaitList>>>,
}

impl Listeners {
    pub fn add(&self, listener: impl Fn(&RunRecord) + Send + Sync + 'static) {
        self.listeners.lock().push(Arc::new(listener));
    }

    pub fn add_waiters(&self, waiters: &Waiters) {
        self.waiters.write().push(waiters.list());
    }

    /// Passes each record to every listener. Listeners are user code, so the caller must hold no
    /// lock.
    pub fn tell(&self, records: &[Record]) {
        self.waiters.read().iter().for_each(|waiters| waiters.note_recorded(records));
        telemetry::recorded(records);
        let listeners = self.listeners.lock().clone();
        if listeners.is_empty() {
            return;
        }
        for record in records {
            let record = record.to_public();
            for listener in &listeners {
                contain("a run listener", || listener(&record));
            }
        }
    }

    /// Frees them, and with them any `Jobs` that they captured.
    pub(super) fn clear(&self) {
        let listeners = std::mem::take(&mut *self.listeners.lock());
        contain("the destructor of a run listener", || drop(listeners));
    }
}
