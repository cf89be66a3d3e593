//! Keeps a stored due time right when the clock is corrected or a zone's rules change.

use std::sync::Arc;
use std::time::Duration;

use super::state::{Current, Occurrence, Recurrence, clock_of};
use crate::jobs::model::time::{LARGEST_STEP_BACK, Now};
use crate::schedule::Schedule;
use crate::time::{Moment, SECOND, later};

/// An occurrence that is found this late, after a correction, was reached by a step and not by
/// the passing of time.
const LATE_BY_A_STEP: Moment = 60 * SECOND;

impl Recurrence {
    /// If the clock has gone back by over a day, goes on from the new time. True if it had.
    pub fn follow_corrected_clock(&mut self, now: Now) -> bool {
        let Some(schedule) = self.readable_schedule().map(Arc::clone) else { return false };
        let clock = clock_of(&schedule);
        let time = now.on(clock);
        // A schedule that seemed to have ended has no next time to go by.
        let after_last = self.last_due.map(|last| now.to_clock(clock, last) + SECOND);
        let Some(due) = self.next.map(|next| next.due).or(after_last) else { return false };
        if !is_too_far_ahead(&schedule, due, time) {
            return false;
        }
        self.next = schedule.next_after(due, time).map(|it| Occurrence::with_jitter(&schedule, it));
        (self.abandoned_due, self.last_due) = (Some(due), None);
        self.requested_at = self.requested_at.map(|at| at.min(now.monotonic));
        for it in self.unended_occurrences() {
            (it.grid, it.ready_at) = (None, it.ready_at.min(now.monotonic));
        }
        true
    }

    fn unended_occurrences(&mut self) -> impl Iterator<Item = &mut Current> {
        let of_backfill = self.backfill.as_mut().map(|backfill| &mut backfill.occurrence);
        [self.current.as_mut(), self.set_aside.as_deref_mut(), of_backfill].into_iter().flatten()
    }

    /// Brings back a lease or a request that was dated while the clock was over a day ahead.
    /// A lease then has `lease` to run, for its holder to renew it. True if any moved.
    pub fn redate_waits(&mut self, lease: Duration, now: Now) -> bool {
        let bring_back = |at: Option<&mut Moment>, to: Moment| {
            at.filter(|at| **at - to > LARGEST_STEP_BACK).map(|at| *at = to).is_some()
        };
        bring_back(self.lease.as_mut().map(|it| &mut it.until), later(now.monotonic, lease))
            | bring_back(self.requested_at.as_mut(), now.monotonic)
    }

    /// If it was the step back that was wrong, and the clock has come forward again, returns to
    /// where the schedule was. So the years in between are neither run nor counted as missed.
    pub(super) fn undo_correction(&mut self, schedule: &Schedule, time: Moment) {
        let is_back = |due: &mut Moment| !is_too_far_ahead(schedule, *due, time);
        let Some(abandoned) = self.abandoned_due.take_if(is_back) else { return };
        // One that gave way to a request starts when its retry would have, however old it is.
        let is_late = |next: Occurrence| {
            time - next.start > LATE_BY_A_STEP || time - next.due > LARGEST_STEP_BACK
        };
        if self.next.is_some_and(|next| next.due < abandoned && is_late(next)) {
            let is_delay = schedule.is_fixed_delay();
            let due = if is_delay {
                Some(abandoned)
            } else {
                schedule.next_after(abandoned, abandoned - 1)
            };
            self.next = due.map(|due| Occurrence::with_jitter(schedule, due));
            // An occurrence that was claimed while the clock was behind must not go back on the
            // schedule, or the schedule would resume from that time.
            self.unended_occurrences().for_each(|it| it.grid = None);
        }
    }

    /// Moves a cron time that this process's zone rules do not give to the nearest that they do.
    /// True if it moved.
    pub fn follow_zone_rules(&mut self) -> bool {
        let (Some(schedule), Some(next)) = (self.readable_schedule(), self.next) else {
            return false;
        };
        let due = self.aligned(schedule, next.due);
        if due != next.due {
            self.next = Some(Occurrence::with_jitter(schedule, due));
        }
        due != next.due
    }

    /// The fire time that `due` stands for, if it was worked out under other zone rules.
    pub(super) fn aligned(&self, schedule: &Schedule, due: Moment) -> Moment {
        let may_be_first_delay = schedule.has_first_delay() && self.last_due.is_none();
        if !schedule.is_cron() || may_be_first_delay {
            return due;
        }
        let after = schedule.next_after(due, due - 1);
        if after == Some(due) {
            return due;
        }
        // No zone moves by more than a day.
        let reach = after.map_or(LARGEST_STEP_BACK, |after| LARGEST_STEP_BACK.min(after - due));
        let from = (due - reach).max(self.last_due.unwrap_or(Moment::MIN));
        let before = schedule.next_after(due, from).filter(|&first| first < due);
        let before = before.map(|first| schedule.latest_due(first, due));
        before.or(after).unwrap_or(due)
    }
}

/// Whether the schedule could not have given `due` even if the clock read a day later than `time`.
fn is_too_far_ahead(schedule: &Schedule, due: Moment, time: Moment) -> bool {
    let time = time + LARGEST_STEP_BACK;
    let is_beyond = |other: Option<Moment>| other.is_some_and(|other| due > other);
    due > time
        && is_beyond(schedule.next_after(due, time))
        && is_beyond(schedule.first_occurrence(time))
}
