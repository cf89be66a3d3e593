//! Waiting until no task is running or due.

use std::time::Instant;

use super::queue::WorkQueue;
use super::{Pool, PoolEvent};
use crate::sync::Signal;

impl<Q: WorkQueue> Pool<Q> {
    pub(super) fn wait_idle(&self, limit: Option<Instant>) -> bool {
        if self.is_worker_thread() {
            return false;
        }
        // An idle moment counts even if a new task has come by the time that we wake.
        let times_idle = self.lock().times_idle;
        self.event_watchers.block_until(PoolEvent::Idle, &Signal::new(None), limit, || {
            let mut state = self.lock();
            let has_been_idle = state.times_idle != times_idle || state.is_idle();
            state.is_idle_awaited |= !has_been_idle;
            has_been_idle
        })
    }
}
