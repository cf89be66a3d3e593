//! When each job is due in the next 24 hours.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::axis::{Fraction, TimeAxis};
use crate::dashboard::view::schedule::Series;
use crate::dashboard::view::time::{age, in_utc};
use crate::schedule::Schedule;

const SLOT: Duration = Duration::from_secs(600);
const SLOTS: usize = 144;

/// The 24 hours from the start of the current slot, so that marks stay put between refreshes.
pub(crate) fn next_day(now: SystemTime) -> TimeAxis {
    let slots = age(UNIX_EPOCH, now).as_secs() / SLOT.as_secs();
    let start = UNIX_EPOCH + Duration::from_secs(slots * SLOT.as_secs());
    TimeAxis { start, span: SLOT * SLOTS as u32 }
}

/// The slots of ten minutes in which one job has work due.
pub(crate) struct Lane {
    axis: TimeAxis,
    is_due: [bool; SLOTS],
}

/// Neighbouring slots with work due.
pub(crate) struct DueSpan {
    pub x: Fraction,
    pub width: Fraction,
    pub title: String,
}

impl Lane {
    pub fn new(axis: TimeAxis) -> Self {
        Self { axis, is_due: [false; SLOTS] }
    }

    /// Marks and returns the slot of `time`, or `None` past the end. Overdue work is in the first.
    pub fn mark(&mut self, time: SystemTime) -> Option<usize> {
        let slot = usize::try_from(age(self.axis.start, time).as_secs() / SLOT.as_secs()).ok()?;
        *self.is_due.get_mut(slot)? = true;
        Some(slot)
    }

    /// Marks a schedule's runs. It takes at most two steps a slot, however often they are due.
    pub fn mark_series(&mut self, schedule: &Schedule, next_run: SystemTime) {
        let series = Series::of(schedule);
        let (mut next, mut previous_slot) = (Some(next_run), None);
        while let Some(due) = next
            && let Some(slot) = self.mark(due)
        {
            let is_second_in_slot = previous_slot.replace(slot) == Some(slot);
            let end_of_slot = self.start_of(slot + 1) - Duration::from_micros(1);
            next = series.after(if is_second_in_slot { end_of_slot.max(due) } else { due });
        }
    }

    pub fn spans(&self) -> Vec<DueSpan> {
        let (mut spans, mut first) = (Vec::new(), 0);
        for slots in self.is_due.chunk_by(|a, b| a == b) {
            let end = first + slots.len();
            if slots[0] {
                let clock = |slot| in_utc(self.start_of(slot)).strftime("%a %R").to_string();
                spans.push(DueSpan {
                    x: Fraction(first as f64 / SLOTS as f64),
                    width: Fraction(slots.len() as f64 / SLOTS as f64),
                    title: format!("Due between {} and {} UTC", clock(first), clock(end)),
                });
            }
            first = end;
        }
        spans
    }

    fn start_of(&self, slot: usize) -> SystemTime {
        self.axis.start + SLOT * slot as u32
    }
}
