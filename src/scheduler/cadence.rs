//! Where a periodic task stands in its series of runs.

use std::time::Duration;

use super::wall_steps::WallSteps;
use crate::clock::Clock;
use crate::error::Error;
use crate::schedule::{Schedule, Turn};
use crate::time::{ClockReading, Deadline, Due, Moment, later, nanos_of};

/// The pause after a dynamic task panics without ever having named one.
const FALLBACK_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Cadence {
    rule: Rule,
    /// When the coming run is due, before jitter, on the rule's own clock.
    due: Moment,
    jitter: Duration,
    /// For a schedule on the wall clock.
    wall: Option<Box<WallState>>,
}

struct WallState {
    steps: WallSteps,
    /// The series has run out, and `due` is its last occurrence. The task waits only because the
    /// clock may be wrong.
    has_run_out: bool,
}

enum Rule {
    Fixed(Schedule),
    /// Each run names the next interval.
    Dynamic {
        counted_from: CountedFrom,
        last_interval: Duration,
    },
}

#[derive(Clone, Copy)]
pub(super) enum CountedFrom {
    EndOfRun,
    DueTime,
}

impl Cadence {
    pub(super) fn fixed(schedule: Schedule, clock: &Clock) -> Result<Self, Error> {
        let reading = schedule.follows_wall_clock().then(|| clock.read());
        let due =
            schedule.first_due(reading.map_or_else(|| clock.now().moment(), |now| now.wall))?;
        let wall = reading
            .map(|now| Box::new(WallState { steps: WallSteps::new(now), has_run_out: false }));
        let jitter = schedule.draw_jitter(due);
        Ok(Self { rule: Rule::Fixed(schedule), due, jitter, wall })
    }

    pub(super) fn dynamic(counted_from: CountedFrom, first_delay: Duration, clock: &Clock) -> Self {
        let last_interval = if first_delay.is_zero() { FALLBACK_INTERVAL } else { first_delay };
        Self {
            rule: Rule::Dynamic { counted_from, last_interval },
            due: clock.now().after(first_delay).moment(),
            jitter: Duration::ZERO,
            wall: None,
        }
    }

    /// When to start the coming run.
    pub(super) fn start(&self) -> Due {
        let start = later(self.due, self.jitter);
        match &self.wall {
            Some(wall) => Due::RecurringWall(start, wall.steps.offset()),
            None => Due::Monotonic(Deadline::from_moment(start)),
        }
    }

    /// Decides on the run that is about to start. `Err` skips it, and has the next start, if any.
    pub(super) fn take_turn(
        &mut self,
        moved_to: Option<Deadline>,
        clock: &Clock,
    ) -> Result<(), Option<Due>> {
        if self.wall.is_some() {
            return self.take_wall_turn(moved_to.is_some(), clock.read());
        }
        if let Some(deadline) = moved_to {
            (self.due, self.jitter) = (deadline.moment(), Duration::ZERO);
        }
        match self.rule {
            Rule::Fixed(_) => self.apply_policy(clock.now().moment()),
            Rule::Dynamic { .. } => Ok(()),
        }
    }

    fn take_wall_turn(&mut self, was_moved: bool, now: ClockReading) -> Result<(), Option<Due>> {
        let (Rule::Fixed(schedule), Some(wall)) = (&self.rule, &mut self.wall) else {
            return Ok(());
        };
        // A series that has run out must not repeat its last occurrence if the clock returns here.
        let coming = if wall.has_run_out { Moment::MAX } else { self.due };
        let corrected = wall.steps.follow(schedule, self.due, coming, now);
        if let Some(due) = corrected.filter(|&due| due != coming) {
            wall.has_run_out = due == Moment::MAX;
            if !wall.has_run_out {
                self.aim_at(due);
            }
        }
        if was_moved {
            // It stands in for the occurrence that was moved, and for any that it passed.
            (self.due, self.jitter) = (self.due.max(now.wall), Duration::ZERO);
            Ok(())
        } else if self.wall.as_ref().is_some_and(|wall| wall.has_run_out) {
            Err(self.run_out(now.wall))
        } else if now.wall < later(self.due, self.jitter) {
            Err(Some(self.start()))
        } else {
            self.apply_policy(now.wall)
        }
    }

    fn apply_policy(&mut self, now: Moment) -> Result<(), Option<Due>> {
        let Rule::Fixed(schedule) = &self.rule else { return Ok(()) };
        match schedule.turn(self.due, now - nanos_of(self.jitter)) {
            Turn::Run { due } => {
                self.due = due;
                Ok(())
            }
            Turn::Skip { next: Some(next) } => Err(Some(self.aim_at(next))),
            Turn::Skip { next: None } => Err(self.run_out(now)),
        }
    }

    /// Ends the series, unless a leap of the wall clock ended it that may yet be corrected.
    fn run_out(&mut self, now: Moment) -> Option<Due> {
        let wall = self.wall.as_mut()?;
        wall.has_run_out = true;
        let until = wall.steps.in_doubt_until().filter(|&until| now < until)?;
        Some(Due::RecurringWall(until, wall.steps.offset()))
    }

    /// Moves on, as a run ends, and returns the next start. `None` ends the series.
    pub(super) fn advance(&mut self, interval: Option<Duration>, clock: &Clock) -> Option<Due> {
        let next = match &mut self.rule {
            Rule::Fixed(schedule) => {
                let now = match &self.wall {
                    Some(wall) => wall.steps.wall_before_step(clock.read()),
                    None => clock.now().moment(),
                };
                match schedule.next_due(self.due, now) {
                    Some(next) => next,
                    None => return self.run_out(now),
                }
            }
            Rule::Dynamic { counted_from, last_interval } => {
                *last_interval = interval?;
                let from = match counted_from {
                    CountedFrom::EndOfRun => clock.now(),
                    CountedFrom::DueTime => Deadline::from_moment(self.due),
                };
                from.after(*last_interval).moment()
            }
        };
        Some(self.aim_at(next))
    }

    /// What stands in for the interval that a run which panicked did not name.
    pub(super) fn interval_after_panic(&self) -> Option<Duration> {
        match self.rule {
            Rule::Fixed(_) => None,
            Rule::Dynamic { last_interval, .. } => Some(last_interval),
        }
    }

    fn aim_at(&mut self, due: Moment) -> Due {
        self.due = due;
        if let Rule::Fixed(schedule) = &self.rule {
            self.jitter = schedule.draw_jitter(due);
        }
        self.start()
    }
}
