//! The ways to shut a pool down.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::{Duration, Instant};

use super::hooks::Hooks;
use super::queue::WorkQueue;
use super::rejected::RejectReason;
use super::state::Locked;
use super::{Pool, PoolEvent};
use crate::error::Error;
use crate::sync::{Signal, contain};
use crate::task::{AbortReason, PendingTask, Runnable, TaskRef};

/// A pool's progress toward its end, which only moves forward.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Running,
    /// New tasks are refused, and accepted ones go on.
    ShutDown,
    /// The queue has been handed back, and running tasks asked to stop.
    Stopping,
    /// Every worker has left, and one thread is running `on_terminated`.
    Finishing,
    Terminated,
}

/// A step of a pool's first shutdown.
pub(super) type ShutdownHook<Q> = Box<dyn FnOnce(&Pool<Q>) + Send>;

/// Something that lives on an executor and must end with it. No method is called under a lock.
pub(crate) trait Attachment: Send + Sync {
    /// Called once, for whichever of `shutdown`, `shutdown_now` and `Drop` comes first.
    fn on_shutdown(&self);

    /// Called by `shutdown_now`.
    fn on_stop(&self);

    /// Called before the owner's `Drop` waits for termination.
    fn on_owner_dropped(&self);
}

pub(super) struct PoolLifecycle<Q> {
    pub(super) phase: Phase,
    is_owner_dropped: bool,
    /// Termination waits for these to be released.
    pub(super) holds: usize,
    pub(super) attachments: Vec<Arc<dyn Attachment>>,
    pub(super) hooks: Arc<Hooks>,
    on_shutdown: Vec<ShutdownHook<Q>>,
    pub(super) on_terminated: Option<Box<dyn FnOnce() + Send>>,
}

impl<Q> PoolLifecycle<Q> {
    pub(super) fn new(
        hooks: Hooks,
        on_shutdown: Vec<ShutdownHook<Q>>,
        on_terminated: Option<Box<dyn FnOnce() + Send>>,
    ) -> Self {
        Self {
            phase: Phase::Running,
            is_owner_dropped: false,
            holds: 0,
            attachments: Vec::new(),
            hooks: Arc::new(hooks),
            on_shutdown,
            on_terminated,
        }
    }

    #[inline]
    pub(super) fn is_running(&self) -> bool {
        self.phase == Phase::Running
    }

    /// Gives up the hooks once the pool has terminated and lost its owner. Drop them after the unlock.
    ///
    /// Handles may live on, and a hook that holds one would otherwise never be freed.
    pub(super) fn take_finished_hooks(&mut self) -> Option<Arc<Hooks>> {
        (self.phase == Phase::Terminated && self.is_owner_dropped)
            .then(|| std::mem::take(&mut self.hooks))
    }

    pub(super) fn check_running(&self) -> Result<(), RejectReason> {
        match (self.is_running(), self.is_owner_dropped) {
            (true, _) => Ok(()),
            (false, false) => Err(RejectReason::ShutDown),
            (false, true) => Err(RejectReason::OwnerDropped),
        }
    }
}

impl<Q: WorkQueue> Pool<Q> {
    /// The pool keeps `attachment` until it terminates.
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
            let mut tasks = state.workers.take_first_tasks();
            tasks.extend(state.queue.drain(&self.clock));
            tasks
        };
        self.enter_phase(Phase::Stopping, take_tasks, |tasks, attachments| {
            self.event_watchers.wake(PoolEvent::Interruption);
            notify_attachments(attachments, |attachment| attachment.on_stop());
            dispose(self.live_cells(tasks))
        })
    }

    fn stop_and_cancel(&self) {
        self.stop(|unstarted| self.cancel_all(unstarted));
    }

    pub(super) fn shutdown_timeout(self: &Arc<Self>, grace: Duration) -> bool {
        let limit = Instant::now().checked_add(grace);
        let take_for_shutdown =
            |state: &mut Locked<'_, Q>| state.queue.take_for_shutdown(grace, &self.clock);
        self.enter_phase(Phase::ShutDown, take_for_shutdown, |tasks, _| self.cancel_all(tasks));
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
        false
    }

    pub(crate) fn owner_dropped(self: &Arc<Self>) {
        let mut state = self.lock();
        state.lifecycle.is_owner_dropped = true;
        let hooks = state.lifecycle.take_finished_hooks();
        drop(state);
        drop(hooks);
        if std::thread::panicking() {
            return self.stop_and_cancel();
        }
        let take_for_shutdown =
            |state: &mut Locked<'_, Q>| state.queue.take_for_shutdown(Duration::ZERO, &self.clock);
        self.enter_phase(Phase::ShutDown, take_for_shutdown, |tasks, attachments| {
            self.cancel_all(tasks);
            notify_attachments(attachments, |attachment| attachment.on_owner_dropped());
            if self.clock.is_manual() {
                self.sleeps_interrupted.store(true, Release);
                self.event_watchers.wake(PoolEvent::Interruption);
            }
        });
        if !self.stopping.load(Acquire) {
            self.await_termination(None);
        }
    }

    /// Ends tasks that a shutdown took from the queue. One that has started is left to finish.
    pub(crate) fn cancel_all(&self, mut tasks: Vec<TaskRef>) {
        // Oldest first, since a closure's destructor may join an older task whose handle it holds.
        tasks.sort_by_cached_key(|task| task.serial());
        for task in tasks {
            task.abort(AbortReason::Shutdown, self);
        }
    }

    /// The tasks of a drained queue, without its tombstones.
    pub(super) fn live_cells(&self, tasks: Vec<Runnable>) -> Vec<TaskRef> {
        tasks
            .into_iter()
            .map(Runnable::into_cell)
            .filter(|task| {
                let is_tombstone = task.is_aborted();
                if let Some(unbounded) = self.unbounded.as_ref().filter(|_| is_tombstone) {
                    unbounded.clear_tombstone();
                }
                !is_tombstone
            })
            .collect()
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

fn notify_attachments(attachments: &[Arc<dyn Attachment>], news: impl Fn(&dyn Attachment)) {
    for attachment in attachments {
        contain("a job's shutdown", || news(&**attachment));
    }
}
