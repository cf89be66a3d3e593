//! The thread that makes the rounds of admission, one at a time.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::planner::AdmissionPlanner;
use crate::clock::Clock;
use crate::error::Error;
use crate::jobs::runner::core::event::Event;
use crate::jobs::store::client::StoreClient;
use crate::jobs::telemetry;
use crate::jobs::threads::spawn_named;

/// Dropping it ends the thread, as [`Event::Close`] does.
pub(crate) struct AdmissionThread(Arc<Shared>);

struct Shared {
    client: Arc<StoreClient>,
    clock: Clock,
    planner: Mutex<AdmissionPlanner>,
    changed: Condvar,
}

impl AdmissionThread {
    /// `tell_core` is called under no lock.
    pub fn spawn(
        client: Arc<StoreClient>,
        clock: Clock,
        tell_core: impl Fn(Event) + Send + 'static,
    ) -> Result<Self, Error> {
        let planner = Mutex::new(AdmissionPlanner::new(client.instance, client.lease));
        let shared = Arc::new(Shared { client, clock, planner, changed: Condvar::new() });
        let thread = Self(Arc::clone(&shared));
        spawn_named("punctual-admit", move || shared.make_rounds(&tell_core))?;
        Ok(thread)
    }

    pub fn observe(&self, event: &Event) {
        if !AdmissionPlanner::may_concern(event) {
            return;
        }
        let mut planner = self.0.planner.lock();
        let planned_at = planner.next_round();
        planner.observe(event, self.0.clock.now());
        if planner.is_closed() || planner.next_round() != planned_at {
            self.0.changed.notify_one();
        }
    }
}

impl Drop for AdmissionThread {
    fn drop(&mut self) {
        self.observe(&Event::Close);
    }
}

impl Shared {
    fn make_rounds(&self, tell_core: &dyn Fn(Event)) {
        let mut planner = self.planner.lock();
        while !planner.is_closed() {
            let now = self.clock.now();
            let Some(request) = planner.begin_round(now) else {
                match planner.next_round() {
                    Some(at) => _ = self.changed.wait_for(&mut planner, now.until(at)),
                    None => self.changed.wait(&mut planner),
                }
                continue;
            };
            let result = MutexGuard::unlocked(&mut planner, || self.client.store.admit(&request));
            let effects = planner.end_round(request, result, self.clock.now());
            MutexGuard::unlocked(&mut planner, || {
                effects.event.into_iter().for_each(tell_core);
                effects.notices.into_iter().for_each(|notice| self.client.store.announce(notice));
                effects.incident.into_iter().for_each(telemetry::incident);
            });
        }
    }
}
