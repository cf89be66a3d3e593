//! The scheduler's work queue: the timers of both clocks, and the register of periodic tasks.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::timeline::{SortKey, SortTime, Time, Timeline, Timer};
use crate::clock::Clock;
use crate::pool::{Locked, Pool, RejectReason, Rejected, WakeAt, WorkQueue};
use crate::task::{NewTask, Once, Runnable, Serial, Task, TaskId, TaskIds, TaskRef};
use crate::time::{Deadline, Due, LARGE_STEP, Moment, Reading, duration_of, nanos_of};

/// The system does not announce a step of the wall clock or a suspend, so a worker looks this often
/// while a wall-clock timer waits.
const WALL_CHECK: Duration = Duration::from_secs(1);

/// The two clocks are read one after the other, so a wall time converts to a slightly different
/// deadline each time. That is no reason to wake a worker.
const READING_SKEW: Duration = Duration::from_micros(5);

pub(crate) struct DelayQueue {
    monotonic: Timeline<Deadline>,
    /// Kept in wall time, so that a step of that clock has nothing to re-sort.
    wall: Timeline<Moment>,
    /// The tasks in `wall` that were timed with [`Due::RecurringWall`].
    wake_on_correction: BTreeSet<Serial>,
    /// The highest offset of the wall clock under which one of those was timed.
    wall_offset: i64,
    /// Every periodic task that may run again, waiting or running. One that is missing here when its
    /// run ends is not re-armed, which settles the race with a shutdown or a cancellation.
    periodic: BTreeMap<Serial, TaskRef>,
    ids: TaskIds,
    /// Waiting one-shots, and all of `periodic`.
    pending: usize,
    max_pending: usize,
    /// The latest time read. A backlog that was due by then is served without reading the clock.
    seen: Deadline,
    /// A shutdown has shed the one-shots beyond this, so none may be moved there.
    horizon: Deadline,
}

impl Pool<DelayQueue> {
    /// Adds a new timer, and returns a reference for its handle.
    #[inline(always)]
    pub(super) fn arm(self: &Arc<Self>, task: NewTask, due: Due) -> Result<TaskRef, Rejected> {
        let mut state = self.lock();
        if !(state.has_core_threads() && state.queue.has_room()) {
            state = match self.make_ready_for_one_more(state) {
                Ok(state) => state,
                Err(reason) => {
                    return Err(self.reject(Runnable::Cell(task.into_ref(TaskId::next())), reason));
                }
            };
        }
        let (queued, held) = task.into_pair(state.queue.ids.take());
        state.queue.admit(queued, due);
        state.count_submission();
        if let Due::Monotonic(deadline) = due {
            let sort = state.queue.monotonic.sort_time_for(deadline);
            state.unlock_after_adding(sort.map_or(deadline, |sort| sort.latest));
        }
        Ok(held)
    }

    #[cold]
    fn make_ready_for_one_more<'a>(
        self: &'a Arc<Self>,
        state: Locked<'a, DelayQueue>,
    ) -> Result<Locked<'a, DelayQueue>, RejectReason> {
        drop(state);
        let state = self.lock_with_a_worker()?;
        match state.queue.has_room() {
            true => Ok(state),
            false => Err(RejectReason::TooManyPending(state.queue.max_pending)),
        }
    }
}

impl DelayQueue {
    pub(super) fn new(max_pending: usize) -> Self {
        Self {
            monotonic: Timeline::new(),
            wall: Timeline::new(),
            wake_on_correction: BTreeSet::new(),
            wall_offset: i64::MIN,
            periodic: BTreeMap::new(),
            ids: TaskIds::default(),
            pending: 0,
            max_pending: max_pending.min(u32::MAX as usize),
            seen: Deadline::ORIGIN,
            horizon: Deadline::NEVER,
        }
    }

    /// Takes every periodic task. Those that are running are then not re-armed.
    pub(super) fn take_periodic(&mut self) -> Vec<TaskRef> {
        let tasks: Vec<_> = mem::take(&mut self.periodic).into_values().collect();
        self.pending -= tasks.len();
        for task in &tasks {
            self.unlink(task);
        }
        tasks
    }

    /// Takes the one-shots that are due more than `grace` from now.
    pub(super) fn take_distant(&mut self, grace: Duration, clock: &Clock) -> Vec<TaskRef> {
        let now = clock.read();
        // A timer that is never due is beyond any grace.
        let horizon = now.monotonic.after(grace).min(Deadline::LAST);
        self.horizon = self.horizon.min(horizon);
        let wall_horizon = now.wall.saturating_add(nanos_of(grace));
        let monotonic = self.monotonic.take_where(|t| t.due > horizon && !t.task.is_periodic());
        let wall = self.wall.take_where(|t| t.due > wall_horizon && !t.task.is_periodic());
        self.pending -= monotonic.len() + wall.len();
        let tasks = monotonic.into_iter().map(|timer| timer.task);
        tasks.chain(wall.into_iter().map(|timer| timer.task)).collect()
    }

    #[inline]
    fn has_room(&self) -> bool {
        self.pending < self.max_pending
    }

    #[inline(always)]
    fn admit(&mut self, task: TaskRef, due: Due) {
        if task.is_periodic() {
            self.periodic.insert(task.serial(), task.clone());
        }
        self.pending += 1;
        self.link(task, due);
    }

    #[inline(always)]
    fn link(&mut self, task: TaskRef, due: Due) {
        match due {
            Due::Monotonic(due) => self.monotonic.push(Timer { due, task }),
            Due::Wall(due) => self.wall.push(Timer { due: due.min(Moment::MAX - 1), task }),
            Due::RecurringWall(due, offset) => {
                self.wall_offset = self.wall_offset.max(offset);
                self.wake_on_correction.insert(task.serial());
                self.wall.push(Timer { due: due.min(Moment::MAX - 1), task });
            }
        }
    }

    fn forget_wall_timer(&mut self, task: &Task) {
        self.wake_on_correction.remove(&task.serial());
    }

    /// Makes the timers of recurring work due now, so that each can work out its time again.
    #[cold]
    fn wake_after_correction(&mut self, now: Reading) {
        self.wall_offset = i64::MIN;
        let serials = mem::take(&mut self.wake_on_correction);
        for Timer { task, .. } in
            self.wall.take_where(|timer| serials.contains(&timer.task.serial()))
        {
            self.monotonic.push(Timer { due: now.monotonic, task });
        }
    }

    #[inline(always)]
    fn unlink(&mut self, task: &Task) -> Option<TaskRef> {
        match self.monotonic.remove(task) {
            None => self.wall.remove(task).inspect(|task| self.forget_wall_timer(task)),
            found => found,
        }
    }

    #[inline]
    fn pop_monotonic(&mut self, clock: &Clock) -> Option<TaskRef> {
        if self.monotonic.len() == 0 {
            return None;
        }
        self.monotonic.pop(self.seen).or_else(|| {
            self.seen = clock.now();
            self.monotonic.pop(self.seen).or_else(|| {
                self.monotonic.sort_step(self.seen);
                self.monotonic.pop(self.seen)
            })
        })
    }

    fn pop_either(&mut self, now: Reading) -> Option<TaskRef> {
        if self.wall_offset.saturating_sub(now.wall_offset()) > LARGE_STEP {
            self.wake_after_correction(now);
        }
        self.pop_earlier(now).or_else(|| {
            self.monotonic.sort_step(now.monotonic);
            self.wall.sort_step(now.wall);
            self.pop_earlier(now)
        })
    }

    fn pop_earlier(&mut self, now: Reading) -> Option<TaskRef> {
        let wall = self.wall.first().map(|key| wall_rank(key, now));
        let monotonic = self.monotonic.first().map(|key| monotonic_rank(key, now));
        if monotonic.is_none_or(|monotonic| wall.is_some_and(|wall| wall < monotonic)) {
            self.wall.pop(now.wall).inspect(|task| self.forget_wall_timer(task))
        } else {
            self.monotonic.pop(now.monotonic)
        }
    }

    /// The wake-up in the given place (0 or 1) among those that the timers of both clocks need.
    fn wake_for_both(&self, place: usize, clock: &Clock) -> Option<WakeAt> {
        let now = clock.read();
        let skew = if clock.is_manual() { Duration::ZERO } else { READING_SKEW };
        let [a, b, c] = wake_times(&self.monotonic, |deadline| deadline);
        let [d, e, f] = wake_times(&self.wall, |moment| now.deadline_of(moment));
        let wake = nth_earliest([a, b, c, d, e, f], place)?;
        let check = now.monotonic.after(WALL_CHECK);
        if wake.at <= check || clock.is_manual() {
            return Some(WakeAt { latest: wake.latest.after(skew), ..wake });
        }
        // One worker is enough to watch the wall clock.
        (place == 0).then_some(WakeAt::check_at(check))
    }
}

/// The wake-ups for a timeline's first two timers and for its next sorting step.
fn wake_times<T: Time>(
    timeline: &Timeline<T>,
    deadline_of: impl Fn(T) -> Deadline,
) -> [Option<WakeAt>; 3] {
    let to_sort = |SortTime { at, latest }| WakeAt {
        latest: deadline_of(latest),
        ..WakeAt::check_at(deadline_of(at))
    };
    let to_run = |due| WakeAt::at_deadline(deadline_of(due));
    let first = timeline.first().map(|first| first.due);
    [first.map(to_run), timeline.second_due().map(to_run), timeline.next_sort().map(to_sort)]
}

fn nth_earliest<const N: usize>(
    mut wake_times: [Option<WakeAt>; N],
    place: usize,
) -> Option<WakeAt> {
    wake_times.sort_unstable_by_key(|wake| wake.map_or(Deadline::BEYOND, |wake| wake.at));
    // Its leeway must not make a worker late for the ones after it.
    let latest = wake_times[place..].iter().flatten().map(|wake| wake.latest).min()?;
    wake_times[place].map(|wake| WakeAt { latest, ..wake })
}

/// Orders the timers of both clocks: by how far off they are, and then by arrival.
type Rank = (Moment, Serial);

fn monotonic_rank(key: SortKey<Deadline>, now: Reading) -> Rank {
    (key.due.moment() - now.monotonic.moment(), key.arrival)
}

fn wall_rank(key: SortKey<Moment>, now: Reading) -> Rank {
    (key.due.saturating_sub(now.wall), key.arrival)
}

impl WorkQueue for DelayQueue {
    const HAS_TIMERS: bool = true;

    fn execute(
        pool: &Arc<Pool<Self>>,
        task: impl FnOnce() + Send + 'static,
    ) -> Result<(), Rejected> {
        Self::submit(pool, NewTask::new(Once(task))).map(drop)
    }

    fn submit(pool: &Arc<Pool<Self>>, task: NewTask) -> Result<TaskRef, Rejected> {
        pool.arm(task, Due::Monotonic(pool.clock().now()))
    }

    #[inline]
    fn pop(&mut self, clock: &Clock) -> Option<Runnable> {
        let task = match self.wall.len() {
            0 => self.pop_monotonic(clock),
            _ => self.pop_either(clock.read()),
        }?;
        self.pending -= usize::from(!task.is_periodic());
        Some(Runnable::Cell(task))
    }

    #[inline]
    fn next_wake(&self, clock: &Clock) -> Option<WakeAt> {
        match self.wall.len() {
            0 => {
                let first = self.monotonic.first()?.due;
                Some(match self.monotonic.next_sort().filter(|sort| sort.at < first) {
                    Some(sort) => {
                        WakeAt { latest: sort.latest.min(first), ..WakeAt::check_at(sort.at) }
                    }
                    None => WakeAt::at_deadline(first),
                })
            }
            _ => self.wake_for_both(0, clock),
        }
    }

    fn second_wake(&self, clock: &Clock) -> Option<WakeAt> {
        match self.wall.len() {
            0 => nth_earliest(wake_times(&self.monotonic, |deadline| deadline), 1),
            _ => self.wake_for_both(1, clock),
        }
    }

    #[inline]
    fn len(&self) -> usize {
        self.monotonic.len() + self.wall.len()
    }

    fn is_drained(&self) -> bool {
        self.pending == 0
    }

    #[inline(always)]
    fn remove(&mut self, task: &Task) -> Option<TaskRef> {
        let waiting = self.unlink(task);
        let had_place = match task.is_periodic() {
            true => self.periodic.remove(&task.serial()).is_some(),
            false => waiting.is_some(),
        };
        self.pending -= usize::from(had_place);
        waiting
    }

    fn drain(&mut self, clock: &Clock) -> Vec<Runnable> {
        let now = clock.read();
        // A task that is not waiting is in a worker's hands, so these are never the last references.
        self.periodic.clear();
        self.pending = 0;
        let monotonic = self.monotonic.take_where(|_| true).into_iter();
        let wall = self.wall.take_where(|_| true).into_iter();
        let mut ranked: Vec<_> = monotonic
            .map(|timer| (monotonic_rank(timer.key(), now), timer.task))
            .chain(wall.map(|timer| (wall_rank(timer.key(), now), timer.task)))
            .collect();
        ranked.sort_unstable_by_key(|&(rank, _)| rank);
        ranked.into_iter().map(|(_, task)| Runnable::Cell(task)).collect()
    }

    fn restore(&mut self, task: Runnable) {
        self.admit(task.into_cell(), Due::Monotonic(self.seen));
    }

    fn rearm(&mut self, task: TaskRef, due: Due) -> Result<(), TaskRef> {
        if !self.periodic.contains_key(&task.serial()) {
            return Err(task);
        }
        self.link(task, due);
        Ok(())
    }

    fn remaining_delay(&self, task: &Task, clock: &Clock) -> Option<Duration> {
        let now = clock.read();
        let (ahead, _) = match self.monotonic.get(task) {
            Some(timer) if timer.due == Deadline::NEVER => return Some(Duration::MAX),
            Some(timer) => monotonic_rank(timer.key(), now),
            None => wall_rank(self.wall.get(task)?.key(), now),
        };
        Some(duration_of(ahead))
    }

    fn reschedule(&mut self, task: &Task, deadline: Deadline) -> bool {
        if deadline > self.horizon && !task.is_periodic() {
            return false;
        }
        let Some(task) = self.unlink(task) else { return false };
        task.moved_to(deadline);
        self.link(task, Due::Monotonic(deadline));
        true
    }

    fn take_for_shutdown(&mut self, grace: Duration, clock: &Clock) -> Vec<TaskRef> {
        let mut tasks = self.take_periodic();
        tasks.append(&mut self.take_distant(grace, clock));
        tasks
    }
}
