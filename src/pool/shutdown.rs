//! The ways to shut a pool down.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::{Duration, Instant};

use super::lifecycle::{Attachment, Phase};
use super::queue::WorkQueue;
use super::state::Locked;
use super::{Pool, PoolEvent};
#[cfg(feature = "jobs")]
use crate::error::Error;
use crate::sync::{Signal, contain};
use crate::task::{AbortReason, PendingTask, Runnable, Serial, TaskRef};

impl<Q: WorkQueue> Pool<Q> {
    /// The pool keeps `attachment` until it terminates.
    #[cfg(feature = "jobs")]
    pub(crate) fn attach(&self, attachment: Arc<dyn Attachment>) -> Result<(), Error> {
        let mut state = self.lock();
        state.lifecycle.check_running()?;
        state.lifecycle.attachments.push(attachment);
        Ok(())
    }

    pub(super) fn shutdown(&self) {
        self.enter_phase(Phase::ShutDown, |_| (), |(), _| ());
    }

    pub(super) fn shutdown_now(self: &Arc<Self>) -> Vec<PendingTask> {
        let on_panic = self.lock().lifecycle.hooks.on_panic.clone();
        let hand_back = |task| {
            PendingTask::new(task, Arc::clone(self) as _, on_panic.clone(), AbortReason::Shutdown)
        };
        self.stop(|unstarted| unstarted.into_iter().map(hand_back).collect())
    }

    /// Asks running tasks to stop, and gives the others to `dispose`.
    fn stop<R>(&self, dispose: impl FnOnce(Vec<TaskRef>) -> R) -> R {
        let take_tasks = |state: &mut Locked<'_, Q>| {
            self.stopping.store(true, Release);
            (state.workers.take_first_tasks(), state.queue.drain(&self.clock))
        };
        self.enter_phase(Phase::Stopping, take_tasks, |(mut tasks, list_queued), attachments| {
            self.event_watchers.wake(PoolEvent::Interruption);
            notify_attachments(attachments, |attachment| attachment.on_stop());
            tasks.extend(list_queued());
            dispose(self.live_cells(tasks))
        })
    }

    fn stop_and_cancel(&self) {
        self.stop(|unstarted| self.cancel_all(unstarted));
    }

    fn await_attachments(&self) {
        let attachments = self.lock().lifecycle.attachments.clone();
        notify_attachments(&attachments, |attachment| attachment.await_stop());
        // If the pool has terminated meanwhile, these are the last references to user code.
        for attachment in attachments {
            contain("the destructor of a job", || drop(attachment));
        }
    }

    pub(super) fn shutdown_timeout(self: &Arc<Self>, grace: Duration) -> bool {
        let limit = Instant::now().checked_add(grace);
        let take_tasks =
            |state: &mut Locked<'_, Q>| state.queue.take_for_shutdown(grace, &self.clock);
        self.enter_phase(Phase::ShutDown, take_tasks, |tasks, _| self.cancel_all(tasks));
        if self.depends_on_this_thread() {
            // It cannot terminate under us, but the other workers still get their grace.
            let are_done = || self.lock().workers.len() <= usize::from(self.is_worker_thread());
            self.event_watchers.block_until(
                PoolEvent::WorkersChanged,
                &Signal::new(None),
                limit,
                are_done,
            );
        } else if self.await_termination(limit) {
            return true;
        }
        self.stop_and_cancel();
        self.await_attachments();
        false
    }

    pub(crate) fn owner_dropped(self: &Arc<Self>) {
        let mut state = self.lock();
        state.lifecycle.is_owner_dropped = true;
        let hooks = state.lifecycle.take_finished_hooks();
        drop(state);
        drop(hooks);
        if std::thread::panicking() {
            self.stop_and_cancel();
        } else {
            self.shut_down_without_owner();
        }
        if !self.stopping.load(Acquire) {
            self.await_termination(None);
        } else if !self.depends_on_this_thread() {
            self.await_attachments();
        }
    }

    fn shut_down_without_owner(&self) {
        let take_tasks =
            |state: &mut Locked<'_, Q>| state.queue.take_for_shutdown(Duration::ZERO, &self.clock);
        self.enter_phase(Phase::ShutDown, take_tasks, |tasks, attachments| {
            self.cancel_all(tasks);
            notify_attachments(attachments, |attachment| attachment.on_owner_dropped());
            if self.clock.is_manual() {
                self.sleeps_interrupted.store(true, Release);
                self.event_watchers.wake(PoolEvent::Interruption);
            }
        });
    }

    /// Ends tasks that a shutdown took from the queue. One that has started is left to finish.
    pub(crate) fn cancel_all(&self, tasks: impl IntoIterator<Item = TaskRef>) {
        let mut tasks = Vec::from_iter(tasks.into_iter().map(|task| (task.serial(), task)));
        // Oldest first, since a closure's destructor may join an older task whose handle it holds.
        sort_by_serial(&mut tasks);
        for (_, task) in tasks {
            task.abort(AbortReason::Shutdown, self);
        }
    }

    /// The tasks of a drained queue, without its tombstones.
    pub(super) fn live_cells(&self, tasks: Vec<Runnable>) -> Vec<TaskRef> {
        let is_live = |task: &TaskRef| match &self.unbounded {
            Some(unbounded) => !unbounded.clear_if_tombstone(task),
            None => !task.is_aborted(),
        };
        tasks.into_iter().map(Runnable::into_cell).filter(is_live).collect()
    }

    /// Moves on to `phase`, unless the pool is past it. `decide` runs under the same lock, and `act`
    /// after it. The hooks of a first shutdown come last, so that they may wait for what `act` ends.
    fn enter_phase<D, R>(
        &self,
        phase: Phase,
        decide: impl FnOnce(&mut Locked<'_, Q>) -> D,
        act: impl FnOnce(D, &[Arc<dyn Attachment>]) -> R,
    ) -> R {
        let mut state = self.lock();
        let is_first = state.lifecycle.is_running();
        state.lifecycle.phase = state.lifecycle.phase.max(phase);
        state.lifecycle.holds += 1;
        state.close_gate();
        state.wake_blocked();
        let decided = decide(&mut state);
        let hooks = std::mem::take(&mut state.lifecycle.on_shutdown);
        let attachments = state.lifecycle.attachments.clone();
        drop(state);

        let result = self.run_callback(|| {
            if is_first {
                notify_attachments(&attachments, |attachment| attachment.on_shutdown());
            }
            let result = act(decided, &attachments);
            for hook in hooks {
                contain("the on_shutdown hook", || hook(self));
            }
            result
        });
        drop(attachments);
        self.release_hold();
        result
    }
}

fn notify_attachments(attachments: &[Arc<dyn Attachment>], notify: impl Fn(&dyn Attachment)) {
    for attachment in attachments {
        contain("a job's shutdown", || notify(&**attachment));
    }
}

/// It is not generic, so that the sort is compiled only once.
fn sort_by_serial(tasks: &mut [(Serial, TaskRef)]) {
    tasks.sort_unstable_by_key(|&(serial, _)| serial);
}
