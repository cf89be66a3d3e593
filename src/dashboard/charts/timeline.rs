//! When each job is due in the next 24 hours.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::axis::{Fraction, TimeAxis};
use crate::dashboard::view::time::{When, age, in_utc};
use crate::jobs::NextRuns;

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
    /// The first time in each slot at which something is due.
    first_due: [Option<SystemTime>; SLOTS],
}

/// Neighbouring slots with work due.
pub(crate) struct DueSpan {
    pub x: Fraction,
    pub width: Fraction,
    pub title: String,
    /// When the first of the work is due.
    pub start: ClockTime,
    /// The end of the last slot, if there are several.
    pub end: Option<ClockTime>,
}

/// A time of day.
pub(crate) struct ClockTime {
    /// "09:30"
    pub in_utc: String,
    /// RFC 3339, for a browser to show in its own zone.
    pub machine: String,
}

impl ClockTime {
    fn of(time: SystemTime) -> Self {
        let machine = When::new(time, time).machine;
        Self { in_utc: in_utc(time).strftime("%R").to_string(), machine }
    }
}

impl Lane {
    pub fn new(axis: TimeAxis) -> Self {
        Self { axis, first_due: [None; SLOTS] }
    }

    /// Marks and returns the slot of `time`, or `None` past the end. Overdue work is in the first.
    pub fn mark(&mut self, time: SystemTime) -> Option<usize> {
        let time = time.max(self.axis.start);
        let slot = usize::try_from(age(self.axis.start, time).as_secs() / SLOT.as_secs()).ok()?;
        let first = self.first_due.get_mut(slot)?;
        *first = Some(first.map_or(time, |other| other.min(time)));
        Some(slot)
    }

    /// It takes one step for each slot that it marks, however often the runs are due.
    pub fn mark_all(&mut self, mut runs: NextRuns) {
        while let Some(due) = runs.next()
            && let Some(slot) = self.mark(due)
        {
            runs.skip_to(self.start_of(slot + 1));
        }
    }

    pub fn spans(&self) -> Vec<DueSpan> {
        let (mut spans, mut first) = (Vec::new(), 0);
        for slots in self.first_due.chunk_by(|a, b| a.is_some() == b.is_some()) {
            let end = first + slots.len();
            if let Some(due) = slots[0] {
                let clock = |slot| in_utc(self.start_of(slot)).strftime("%a %R").to_string();
                spans.push(DueSpan {
                    x: Fraction(first as f64 / SLOTS as f64),
                    width: Fraction(slots.len() as f64 / SLOTS as f64),
                    title: format!("Due between {} and {} UTC", clock(first), clock(end)),
                    start: ClockTime::of(due),
                    end: (slots.len() > 1).then(|| ClockTime::of(self.start_of(end))),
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
