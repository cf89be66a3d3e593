//! The timers of both clocks, as one sequence.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::time::Duration;

use super::timeline::{SortKey, SortTime, Time, Timeline, Timer};
use crate::clock::Clock;
use crate::pool::WakeAt;
use crate::task::{Serial, Task, TaskRef};
use crate::time::{ClockReading, Deadline, Due, LARGE_STEP, Moment, duration_of};

/// The system does not announce a step of the wall clock or a suspend, so a worker looks this often
/// while a wall-clock timer waits.
const WALL_CHECK: Duration = Duration::from_secs(1);

/// The two clocks are read one after the other, so a wall time converts to a slightly different
/// deadline each time. That is no reason to wake a worker.
const READING_SKEW: Duration = Duration::from_micros(5);

pub(super) struct Timers {
    monotonic: Timeline<Deadline>,
    /// Kept in wall time, so that a step of that clock has nothing to re-sort.
    wall: Timeline<Moment>,
    /// The tasks in `wall` that were timed with [`Due::RecurringWall`].
    wake_on_correction: BTreeSet<Serial>,
    /// The highest offset of the wall clock under which one of those was timed.
    wall_offset: i64,
    /// The latest time read. A backlog that was due by then is served without reading the clock.
    seen: Deadline,
}

impl Timers {
    pub(super) fn new() -> Self {
        Self {
            monotonic: Timeline::new(),
            wall: Timeline::new(),
            wake_on_correction: BTreeSet::new(),
            wall_offset: i64::MIN,
            seen: Deadline::ORIGIN,
        }
    }

    /// Takes the next timer that is due. It may give none and only sort, in which case
    /// [`Timers::next_wake`] is in the past.
    #[inline]
    pub(super) fn pop(&mut self, clock: &Clock) -> Option<TaskRef> {
        match self.wall.len() {
            0 => self.pop_monotonic(clock),
            _ => self.pop_either(clock.read()),
        }
    }

    #[inline]
    pub(super) fn next_wake(&self, clock: &Clock) -> Option<WakeAt> {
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

    pub(super) fn second_wake(&self, clock: &Clock) -> Option<WakeAt> {
        match self.wall.len() {
            0 => nth_earliest(&mut wake_times(&self.monotonic, |deadline| deadline), 1),
            _ => self.wake_for_both(1, clock),
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.monotonic.len() + self.wall.len()
    }

    /// By when a worker must be awake for a new timer on the monotonic clock.
    #[inline]
    pub(super) fn latest_wake_for(&self, deadline: Deadline) -> Deadline {
        self.monotonic.sort_time_for(deadline).map_or(deadline, |sort| sort.latest)
    }

    pub(super) fn may_have_due_task(&self, clock: &Clock) -> bool {
        let now = clock.read();
        self.monotonic.first().is_some_and(|first| first.due <= now.monotonic)
            || self.wall.first().is_some_and(|first| first.due <= now.wall)
    }

    pub(super) fn remaining_delay(&self, task: &Task, clock: &Clock) -> Option<Duration> {
        let now = clock.read();
        let (ahead, _) = match self.monotonic.get(task) {
            Some(timer) if timer.due == Deadline::NEVER => return Some(Duration::MAX),
            Some(timer) => monotonic_rank(timer.key(), now),
            None => wall_rank(self.wall.get(task)?.key(), now),
        };
        Some(duration_of(ahead))
    }

    /// Takes the timers that are due after the given time on their own clock, but for those of
    /// the tasks in `kept`.
    pub(super) fn take_after(
        &mut self,
        horizon: Deadline,
        wall_horizon: Moment,
        kept: &BTreeMap<Serial, TaskRef>,
    ) -> impl Iterator<Item = TaskRef> + use<> {
        let mut monotonic = self.monotonic.split_off(horizon);
        let mut wall = self.wall.split_off(wall_horizon);
        for task in kept.values() {
            monotonic.transfer(task, &mut self.monotonic);
            wall.transfer(task, &mut self.wall);
        }
        let tasks = monotonic.into_timers().map(|timer| timer.task);
        tasks.chain(wall.into_timers().map(|timer| timer.task))
    }

    /// Every task, in the order in which they would have run.
    pub(super) fn into_ordered(self, now: ClockReading) -> Vec<TaskRef> {
        let (monotonic, wall) = (self.monotonic.into_timers(), self.wall.into_timers());
        let mut ranked: Vec<_> = monotonic
            .map(|timer| (monotonic_rank(timer.key(), now), timer.task))
            .chain(wall.map(|timer| (wall_rank(timer.key(), now), timer.task)))
            .collect();
        ranked.sort_unstable_by_key(|&(rank, _)| rank);
        ranked.into_iter().map(|(_, task)| task).collect()
    }

    #[inline(always)]
    pub(super) fn push(&mut self, task: TaskRef, due: Due) {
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
    fn wake_after_correction(&mut self, now: ClockReading) {
        self.wall_offset = i64::MIN;
        let serials = mem::take(&mut self.wake_on_correction);
        for timer in mem::replace(&mut self.wall, Timeline::new()).into_timers() {
            if serials.contains(&timer.task.serial()) {
                self.monotonic.push(Timer { due: now.monotonic, task: timer.task });
            } else {
                self.wall.push(timer);
            }
        }
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, task: &Task) -> Option<TaskRef> {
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

    fn pop_either(&mut self, now: ClockReading) -> Option<TaskRef> {
        if self.wall_offset.saturating_sub(now.wall_offset()) > LARGE_STEP {
            self.wake_after_correction(now);
        }
        self.pop_earlier(now).or_else(|| {
            self.monotonic.sort_step(now.monotonic);
            self.wall.sort_step(now.wall);
            self.pop_earlier(now)
        })
    }

    fn pop_earlier(&mut self, now: ClockReading) -> Option<TaskRef> {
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
        let wake = nth_earliest(&mut [a, b, c, d, e, f], place)?;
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

fn nth_earliest(wake_times: &mut [Option<WakeAt>], place: usize) -> Option<WakeAt> {
    wake_times.sort_unstable_by_key(|wake| wake.map_or(Deadline::BEYOND, |wake| wake.at));
    // Its leeway must not make a worker late for the ones after it.
    let latest = wake_times[place..].iter().flatten().map(|wake| wake.latest).min()?;
    wake_times[place].map(|wake| WakeAt { latest, ..wake })
}

/// Orders the timers of both clocks: by how far off they are, and then by arrival.
type Rank = (Moment, Serial);

fn monotonic_rank(key: SortKey<Deadline>, now: ClockReading) -> Rank {
    (key.due.moment() - now.monotonic.moment(), key.arrival)
}

fn wall_rank(key: SortKey<Moment>, now: ClockReading) -> Rank {
    (key.due.saturating_sub(now.wall), key.arrival)
}
