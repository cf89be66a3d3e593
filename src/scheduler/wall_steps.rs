//! How a recurring task on the wall clock notices that the clock was wrong, and where it goes on.
//!
//! A step shows as a change in the clock's *offset*: wall time less monotonic time.

use crate::schedule::{MissedRuns, Schedule};
use crate::time::{ClockReading, LARGE_STEP, Moment, SECOND};

/// No machine is suspended for a year, so a longer step forward is a clock that was or is wrong.
const LONGEST_SUSPEND: i64 = 366 * LARGE_STEP;
/// How many large steps a task remembers.
const REMEMBERED: usize = 4;

pub(super) struct WallSteps {
    /// The offset, in seconds, under which the coming occurrence was worked out.
    offset: i64,
    /// The offset and the coming occurrence before each large step, in case the clock returns.
    before_steps: Vec<(i64, Moment)>,
    /// Until this wall time, the latest step forward may yet be corrected.
    in_doubt_until: Option<Moment>,
}

impl WallSteps {
    pub(super) fn new(now: ClockReading) -> Self {
        Self { offset: now.wall_offset(), before_steps: Vec::new(), in_doubt_until: None }
    }

    pub(super) fn offset(&self) -> i64 {
        self.offset
    }

    /// While this is ahead, a series that has run out may have done so by a wrong clock.
    pub(super) fn in_doubt_until(&self) -> Option<Moment> {
        self.in_doubt_until
    }

    /// The wall time, leaving out a large step that [`follow`](Self::follow) has yet to see.
    pub(super) fn wall_before_step(&self, now: ClockReading) -> Moment {
        match now.wall_offset().saturating_sub(self.offset) {
            step if is_large(step) => now.wall - Moment::from(step) * SECOND,
            _ => now.wall,
        }
    }

    /// The occurrence that replaces `due`, if the clock has taken a large step since the last call.
    ///
    /// `anchor` is any occurrence of the series. `Moment::MAX` stands for no occurrence.
    pub(super) fn follow(
        &mut self,
        schedule: &Schedule,
        anchor: Moment,
        due: Moment,
        now: ClockReading,
    ) -> Option<Moment> {
        let before = std::mem::replace(&mut self.offset, now.wall_offset());
        let step = self.offset.saturating_sub(before);
        if !is_large(step) {
            return None;
        }
        let is_back_at =
            |&(offset, _): &(i64, Moment)| !is_large(self.offset.saturating_sub(offset));
        let returned_to = self.before_steps.iter().rposition(is_back_at);
        // Occurrences before this one have had their run.
        let not_before = returned_to.map(|index| self.before_steps.remove(index).1);
        if self.before_steps.len() == REMEMBERED {
            self.before_steps.remove(0);
        }
        self.before_steps.push((before, due));

        let is_leap = step > LONGEST_SUSPEND;
        self.in_doubt_until = (is_leap && not_before.is_none())
            .then(|| now.wall.saturating_add(Moment::from(LARGE_STEP) * SECOND));
        if step < 0 {
            let next = schedule.next_after(anchor, now.wall).unwrap_or(Moment::MAX);
            return Some(not_before.map_or(next, |first| first.max(next)));
        }
        let due = not_before.map_or(due, |first| first.max(due));
        // The time in between never passed, so there is nothing to catch up on.
        let never_passed = is_leap || not_before.is_some();
        let catches_up = schedule.missed_runs_policy() == MissedRuns::CatchUp;
        Some(if never_passed && catches_up { schedule.latest_due(due, now.wall) } else { due })
    }
}

fn is_large(step: i64) -> bool {
    step.saturating_abs() > LARGE_STEP
}
