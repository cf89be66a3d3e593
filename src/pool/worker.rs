//! The one worker loop.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::hooks::Hooks;
use super::roster::{Standing, Worker};
use super::{Lane, Locked, Look, Pool, WorkQueue};
use crate::clock::{Alarm, tighten_timer_slack};
use crate::sync::{JoinHandle, spin_until};
use crate::task::{Frame, Host, InlineTask, Panic, Ran, Runnable, Runner, Task, TaskId, TaskRef};
use crate::time::Due;

/// A periodic task between a run and its return to the queue.
type Rearm = (TaskRef, Due);

/// What a worker that found no task does next.
enum Rest {
    Sleep { alarm: Option<Alarm>, leave_at: Option<Instant> },
    Leave,
}

/// A worker at work.
struct Shift<'a, Q> {
    pool: &'a Arc<Pool<Q>>,
    worker: &'a Arc<Worker>,
    frame: &'a Frame,
    hooks: Arc<Hooks>,
}

impl<Q: WorkQueue> Pool<Q> {
    /// A worker's whole life.
    pub(super) fn work(self: &Arc<Self>, worker: &Arc<Worker>) {
        let Some((first_task, hooks)) = self.await_hire(worker) else { return };
        if Q::HAS_TIMERS {
            tighten_timer_slack();
        }
        self.ledger.open_account(worker);
        Frame::enter(Arc::clone(self) as _, true, |frame| {
            Shift { pool: self, worker, frame, hooks }.run_until_dismissed(first_task);
        });
        self.ledger.close_account(worker);
        self.terminate_if_done();
    }

    /// `None` if the factory reported a failure and yet ran the worker.
    fn await_hire(&self, worker: &Arc<Worker>) -> Option<(Option<Runnable>, Arc<Hooks>)> {
        loop {
            let mut state = self.lock();
            if state.roster.standing(worker)? == Standing::Hired {
                return Some((state.roster.take_first_task(worker), Arc::clone(&state.life.hooks)));
            }
            state.roster.arrive(worker);
            state.roster_changed();
            drop(state);
            worker.signal.wait(None);
        }
    }
}

impl<Q: WorkQueue> Shift<'_, Q> {
    fn run_until_dismissed(&self, first_task: Option<Runnable>) {
        let mut rearm = first_task.and_then(|task| self.run(task));
        while let Some(task) = self.next_task(rearm) {
            rearm = self.run(task);
            if let Some(lane) = &self.pool.lane {
                self.run_from_lane(lane);
            }
        }
    }

    /// Runs tasks without taking the lock, for as long as they keep coming.
    fn run_from_lane(&self, lane: &Lane) {
        while !self.worker.is_recalled.load(Relaxed) {
            let Some(task) = lane.pop() else { return };
            self.run(task);
        }
        self.worker.is_recalled.store(false, Relaxed);
    }

    #[inline]
    fn run(&self, task: Runnable) -> Option<Rearm> {
        match task {
            Runnable::Inline(task) => self.run_inline(task),
            Runnable::Cell(task) => match self.frame.run(task, self) {
                (task, Ran::Again(due)) => return Some((task, due)),
                (_, Ran::Finished) => {}
                (task, Ran::Tombstone) => self.clear_tombstone(&task),
            },
        }
        None
    }

    fn clear_tombstone(&self, task: &Task) {
        if let Some(lane) = &self.pool.lane {
            lane.clear_tombstone();
        } else if self.pool.occupancy.is_counted() {
            let _state = self.pool.lock();
            self.pool.occupancy.vacate_unrun(task);
        }
    }

    /// An id costs a write that all threads share, so the task gets one only if a hook will see it.
    #[inline]
    fn run_inline(&self, task: InlineTask) {
        let hooks = &self.hooks;
        let id = hooks.see_every_run().then(TaskId::next);
        self.worker.runs.begin();
        id.inspect(|&id| hooks.before(id));
        let panic = Panic::catch(|| task.call()).err();
        if id.is_some() || panic.is_some() {
            hooks.after(id.unwrap_or_else(TaskId::next), panic.as_ref());
        }
        self.end_run(panic.is_some());
    }

    #[inline]
    fn end_run(&self, panicked: bool) {
        self.worker.runs.end(panicked);
        self.pool.occupancy.vacate();
    }

    /// Blocks until there is a task for this worker. `None` once it has left the pool.
    fn next_task(&self, rearm: Option<Rearm>) -> Option<Runnable> {
        let Self { pool, worker, .. } = *self;
        let mut state = match rearm {
            Some((task, due)) => self.rearm(task, due),
            None => pool.lock_between_tasks(),
        };
        let mut idle_since = None;
        while state.roster.hired() <= state.sizes.max_threads {
            if let Some(task) = state.queue.pop(&pool.clock) {
                if idle_since.is_some() {
                    state.idle.leave(&worker.signal);
                }
                pool.occupancy.occupy(&task);
                if Q::HAS_TIMERS {
                    pool.ledger.taken.add_one();
                    if state.needs_timed_out_thread_back() {
                        drop(pool.hire(state));
                    }
                }
                return Some(task);
            }
            let was_busy = idle_since.is_none();
            let idle_since = *idle_since.get_or_insert_with(Instant::now);
            let Rest::Sleep { alarm, leave_at } = self.choose_rest(&mut state, idle_since) else {
                break;
            };
            state.idle.join(&worker.signal);
            drop(state);
            if was_busy && alarm.is_none() && !pool.clock.is_manual() {
                // Work tends to come in bursts.
                spin_until(|| worker.signal.is_raised());
            }
            pool.clock.wait(&worker.signal, alarm, leave_at);
            state = pool.lock();
            state.idle.woke(&worker.signal);
        }
        self.leave(state);
        None
    }

    /// Puts a periodic task back, and keeps the lock for the next look at the queue.
    fn rearm(&self, task: TaskRef, due: Due) -> Locked<'_, Q> {
        let pool = self.pool;
        let mut state = pool.lock_between_tasks();
        if let Err(ended) = state.queue.rearm(task, due) {
            drop(state);
            pool.cancel_all(vec![ended]);
            return pool.lock();
        }
        // Threads that timed out must come back, even if nobody submits anything again.
        if state.roster.len() < state.sizes.core_threads.min(state.queue.len()) {
            return pool.hire(state).0;
        }
        state
    }

    fn choose_rest(&self, state: &mut Locked<'_, Q>, idle_since: Instant) -> Rest {
        let Self { pool, worker, .. } = *self;
        if !state.life.is_running() && state.queue.is_spent() {
            return Rest::Leave;
        }
        let may_shrink = state.sizes.may_shrink_from(state.roster.hired());
        let leave_at = idle_since.checked_add(state.sizes.keep_alive).filter(|_| may_shrink);
        let is_expired = leave_at.is_some_and(|leave_at| Instant::now() >= leave_at);
        if is_expired {
            // A push that is under way must be seen below, since it counts on this worker.
            state.close_lane();
        }

        // A second timekeeper would keep a thread alive that ought to leave.
        let timekeepers = if may_shrink { 1 } else { 2 };
        let Some(look) = self.unattended_look(state, timekeepers) else {
            return if is_expired { Rest::Leave } else { Rest::Sleep { alarm: None, leave_at } };
        };
        let relieved = state.idle.keep_time(&worker.signal, look.at, is_expired, timekeepers);
        state.wake(relieved);
        let spin = if look.is_deadline { pool.spin_before_deadline } else { Duration::ZERO };
        let alarm = Some(Alarm { at: look.at, spin });
        Rest::Sleep { alarm, leave_at: leave_at.filter(|_| !is_expired) }
    }

    /// The first of the queue's next `timekeepers` looks that no other worker will be awake for.
    fn unattended_look(&self, state: &Locked<'_, Q>, timekeepers: usize) -> Option<Look> {
        let next = state.queue.next_look(&self.pool.clock)?;
        if !state.idle.is_awake_for(next) {
            return Some(next);
        }
        let second = state.queue.second_look(&self.pool.clock)?;
        (state.idle.awake_for(second) < timekeepers).then_some(second)
    }

    fn leave(&self, mut state: Locked<'_, Q>) {
        let finished = state.roster.take_finished();
        state.idle.leave(&self.worker.signal);
        state.roster.strike_off(self.worker);
        state.roster_changed();
        state.wake_blocked();
        drop(state);
        // Whoever joins this thread has then joined those too.
        join_all(finished);
    }
}

impl<Q: WorkQueue> Runner for Shift<'_, Q> {
    fn host(&self) -> &dyn Host {
        &**self.pool
    }

    fn keeps_schedule(&self) -> bool {
        true
    }

    fn before_run(&self, task: TaskId) {
        self.worker.runs.begin();
        self.hooks.before(task);
    }

    fn after_run(&self, task: TaskId, panic: Option<&Panic>) {
        self.hooks.after(task, panic);
        self.end_run(panic.is_some());
    }
}

pub(super) fn join_all(threads: Vec<JoinHandle<()>>) {
    for thread in threads {
        // Only a factory's own code can have panicked, and the panic hook has reported that.
        drop(thread.join().map_err(Panic::new));
    }
}
