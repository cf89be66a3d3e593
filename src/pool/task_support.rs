//! What the pool does for its tasks and their handles.

use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::time::{Duration, SystemTime};

use super::queue::WorkQueue;
use super::{Pool, PoolEvent};
use crate::clock::Alarm;
use crate::sync::{Signal, WatcherId, Watchers};
use crate::task::{Cancelled, Serial, Task, TaskContext, TaskExecutor, TaskRef};

impl<Q: WorkQueue> TaskExecutor for Pool<Q> {
    fn watchers(&self) -> &Watchers<Serial> {
        &self.task_watchers
    }

    fn task_cancelled(&self, task: &Task) -> Option<TaskRef> {
        let mut state = self.lock();
        let queued = state.queue.remove(task);
        self.occupancy.vacate_unrun(task);
        self.counters.cancelled.add_one();
        state.unlock_after_removing();
        queued
    }

    fn task_retired(&self, task: &Task) {
        self.lock().queue.remove(task);
    }

    fn count_cancellation(&self) {
        let _state = self.lock();
        self.counters.cancelled.add_one();
    }

    fn remaining_delay(&self, task: &Task) -> Option<Duration> {
        self.lock().queue.remaining_delay(task, &self.clock)
    }

    fn reschedule(&self, task: &Task, delay: Duration) -> bool {
        let deadline = self.clock.now().after(delay);
        self.lock().queue.reschedule(task, deadline)
    }

    fn is_stopping(&self) -> bool {
        self.stopping.load(Acquire)
    }

    fn wall_time(&self) -> SystemTime {
        self.clock.wall()
    }

    fn sleep(&self, context: &TaskContext, duration: Duration) -> Result<(), Cancelled> {
        let alarm = Alarm { at: self.clock.now().after(duration), spin: Duration::ZERO };
        let (signal, watcher, task) =
            (Signal::yielding_to_clock(), WatcherId::new(), context.task());
        let outcome = loop {
            self.event_watchers.watch(PoolEvent::Interruption, watcher, Arc::clone(&signal).into());
            if let Some(task) = &task {
                self.task_watchers.watch(task.serial(), watcher, Arc::clone(&signal).into());
                task.mark_watched();
            }
            if context.is_cancelled() || self.sleeps_interrupted.load(Acquire) {
                break Err(Cancelled);
            }
            if self.clock.now() >= alarm.at {
                break Ok(());
            }
            self.clock.wait(&signal, Some(alarm), None);
        };
        self.event_watchers.unwatch(PoolEvent::Interruption, watcher);
        if let Some(task) = task {
            self.task_watchers.unwatch(task.serial(), watcher);
        }
        outcome
    }
}
