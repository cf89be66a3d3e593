//! Running a range of past occurrences, one at a time, whenever nothing regular is due.
//!
//! The oldest that has not ended waits in [`Backfill::occurrence`]. It is `Recurrence::current` only
//! from its claim until that attempt has ended, so that it is leased like any other occurrence.

use std::sync::Arc;

use super::state::{Current, Recurrence, StoredSchedule, clock_of};
use crate::jobs::model::time::Now;
use crate::schedule::Schedule;
use crate::time::Moment;

#[derive(Clone, Debug)]
pub(crate) struct Backfill {
    /// The one that was in force when it began. A later edit does not change its times.
    pub schedule: StoredSchedule,
    /// The occurrences that have not ended, `occurrence` among them.
    pub left: u32,
    pub occurrence: Current,
    /// Whether `occurrence` has become `Recurrence::current`, which then has its latest state.
    pub is_taken: bool,
}

impl Recurrence {
    pub fn backfill_left(&self) -> u64 {
        self.backfill.as_ref().map_or(0, |backfill| backfill.left.into())
    }

    /// The wall time of an occurrence of `schedule`, which is in force. That fixes a period's grid.
    pub fn point_on_grid(&self, schedule: &Schedule, now: Now) -> Moment {
        let next = self.next.map(|next| now.to_wall(clock_of(schedule), next.due));
        next.or(self.last_due).unwrap_or(now.wall)
    }

    /// `first` is a wall time.
    pub fn start_backfill(&mut self, schedule: Arc<Schedule>, first: Moment, count: u32, now: Now) {
        self.backfill = Some(Box::new(Backfill {
            schedule: StoredSchedule::Readable(schedule),
            left: count,
            occurrence: unattempted(first, now),
            is_taken: false,
        }));
    }

    /// An attempt that is leased goes on, and is the last.
    pub fn cancel_backfill(&mut self) {
        self.backfill = None;
        if self.lease.is_none() {
            self.put_backfill_back();
        }
    }

    /// Whether `current` belongs to a backfill that has not been cancelled.
    pub fn has_taken_backfill(&self) -> bool {
        self.backfill.as_ref().is_some_and(|backfill| backfill.is_taken)
    }

    /// When a backfill's next attempt may start, on the monotonic clock.
    pub(super) fn backfill_ready_at(&self) -> Option<Moment> {
        let backfill = self.backfill.as_ref()?;
        Some(if backfill.is_taken { self.current? } else { backfill.occurrence }.ready_at)
    }

    /// Makes the backfill's occurrence current, if it may start.
    pub(super) fn take_backfill(&mut self, now: Now) {
        let is_ready = self.backfill_ready_at().is_some_and(|at| at <= now.monotonic);
        let (Some(backfill), true) = (&mut self.backfill, is_ready) else { return };
        backfill.is_taken = true;
        // An edit cannot reach the retry while it is set aside, so it leaves its schedule now.
        let waiting = self.current.replace(backfill.occurrence);
        self.set_aside = waiting.map(|waiting| Box::new(Current { grid: None, ..waiting }));
    }

    /// Undoes [`Self::take_backfill`], and keeps what its attempts have changed.
    pub(super) fn put_backfill_back(&mut self) {
        let Some(current) = self.current.take_if(|current| current.is_backfill) else { return };
        self.current = self.set_aside.take().map(|waiting| *waiting);
        if let Some(backfill) = self.backfill.as_mut().filter(|backfill| backfill.is_taken) {
            (backfill.occurrence, backfill.is_taken) = (Current { lost: 0, ..current }, false);
        }
    }

    /// The lease on a backfill's occurrence has ended. It is still current if it is to run again.
    pub(super) fn end_backfill_attempt(&mut self, now: Now) {
        match self.current {
            // It goes before any other run. The row must also show its lost leases, which is how
            // the claim of a suspect finds it.
            Some(it) if (it.lost > 0 || it.is_interrupted) && self.has_taken_backfill() => {}
            Some(_) => self.put_backfill_back(),
            None => {
                self.current = self.set_aside.take().map(|waiting| *waiting);
                self.advance_backfill(now);
            }
        }
    }

    fn advance_backfill(&mut self, now: Now) {
        let Some(mut backfill) = self.backfill.take_if(|it| it.is_taken) else { return };
        if backfill.left <= 1 {
            return;
        }
        let ended = backfill.occurrence.due_at;
        let StoredSchedule::Readable(schedule) = &backfill.schedule else {
            return self.gaps.note_dropped(ended);
        };
        let Some(due_at) = schedule.next_after(ended, ended) else { return };
        backfill.left -= 1;
        (backfill.occurrence, backfill.is_taken) = (unattempted(due_at, now), false);
        self.backfill = Some(backfill);
    }
}

fn unattempted(due_at: Moment, now: Now) -> Current {
    Current { is_backfill: true, ..Current::unattempted(due_at, None, now.monotonic) }
}
