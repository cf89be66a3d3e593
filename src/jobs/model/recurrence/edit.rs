//! Deploys, edits and controls. None of them loses or repeats an occurrence.

use std::sync::Arc;

use super::state::{Current, Displaced, Occurrence, Recurrence, StoredSchedule, clock_of};
use crate::error::Error;
use crate::jobs::model::time::{Now, earlier};
use crate::schedule::Schedule;
use crate::time::Moment;

impl Recurrence {
    /// Puts a declaration in force. False if it was already, so nothing moves.
    ///
    /// It `has_stayed_live` if a process has declared it all the while that another was in force.
    /// It then comes back as it was, with its timer and any `reschedule`.
    pub fn declare(
        &mut self,
        schedule: Option<&Arc<Schedule>>,
        has_stayed_live: bool,
        now: Now,
    ) -> bool {
        let declared: Option<Arc<str>> = schedule.map(|schedule| schedule.to_string().into());
        if declared == self.declared {
            return false;
        }
        let comes_back =
            |it: &Displaced| has_stayed_live && Some(&it.declared) == declared.as_ref();
        let displaced = self.as_displaced(now);
        let returning =
            std::mem::replace(&mut self.previous, displaced).filter(|it| comes_back(it));
        self.declared = declared;
        match (schedule, returning) {
            (Some(declared), Some(returning)) => self.restore(declared, &returning, now),
            (Some(declared), None) => {
                if self.schedule.is_none() && !has_stayed_live {
                    (self.requested, self.last_due) = (0, None);
                    self.cancel_backfill();
                }
                self.edit(declared, now);
            }
            // A run, a retry and a request stay, in case the schedule comes back.
            (None, _) => (self.schedule, self.next) = (None, None),
        }
        true
    }

    fn as_displaced(&self, now: Now) -> Option<Box<Displaced>> {
        let clock = self.readable_schedule().map(|schedule| clock_of(schedule));
        Some(Box::new(Displaced {
            declared: self.declared.clone()?,
            schedule: self.schedule.as_ref()?.text(),
            due_at: self.next.zip(clock).map(|(next, clock)| now.to_wall(clock, next.due)),
        }))
    }

    fn restore(&mut self, declared: &Arc<Schedule>, displaced: &Displaced, now: Now) {
        let schedule = displaced.schedule.parse().map_or_else(|_| Arc::clone(declared), Arc::new);
        let Some(due_at) = displaced.due_at else { return self.edit(&schedule, now) };
        let due = now.to_clock(clock_of(&schedule), due_at);
        // If its own occurrence is due, that stands for the other declaration's.
        if due_at > now.wall {
            self.replace_schedule(&schedule, now, |_| Some(due));
        } else {
            self.start(&schedule, Some(due));
        }
    }

    /// Changes the schedule as a deploy does. A change of modifiers moves no due time, and a
    /// changed period counts from the last occurrence.
    pub fn edit(&mut self, schedule: &Arc<Schedule>, now: Now) {
        self.settle_pauses(now);
        let clock = clock_of(schedule);
        let Some(old) = self.readable_schedule().map(Arc::clone) else {
            let first = match self.last_due.map(|last| now.to_clock(clock, last)) {
                // Only a period has a grid for the last occurrence to fix.
                Some(last) if !schedule.is_cron() => schedule.next_due(last, last),
                _ => schedule.first_occurrence(now.on(clock)),
            };
            return self.start(schedule, first);
        };
        let old_next = |this: &Self| this.next.map(|next| now.to_wall(clock_of(&old), next.due));
        // Either schedule may have dates, so the two are compared in wall times.
        let new_next = |this: &Self| {
            let claimed = this.current.filter(|it| it.grid.is_some()).map(|it| it.due_at);
            let due =
                schedule.due_after_edit(&old, old_next(this), claimed.or(this.last_due), now.wall);
            due.map(|due| now.to_clock(clock, due))
        };
        let old_next = old_next(self).map(|due| now.to_clock(clock, due));
        let Some(unmoved) = old_next.filter(|&due| new_next(self) == Some(due)) else {
            return self.replace_schedule(schedule, now, new_next);
        };
        if clock != clock_of(&old) {
            return self.start(schedule, Some(unmoved));
        }
        if unmoved > now.on(clock) {
            self.next = Some(Occurrence::with_jitter(schedule, unmoved));
        }
        (self.schedule, self.defect) = (Some(StoredSchedule::Readable(Arc::clone(schedule))), None);
    }

    /// Starts `schedule` from now. An occurrence of the old one that is due or running is kept.
    pub fn reschedule(&mut self, schedule: &Arc<Schedule>, now: Now) -> Result<(), Error> {
        let first = schedule.first_due(now.on(clock_of(schedule)))?;
        self.replace_schedule(schedule, now, |_| Some(first));
        self.last_due = None;
        Ok(())
    }

    /// Settles what is due on the old schedule, and then starts the new one at `first`.
    fn replace_schedule(
        &mut self,
        schedule: &Arc<Schedule>,
        now: Now,
        first: impl Fn(&Self) -> Option<Moment>,
    ) {
        self.settle_pauses(now);
        let (Some(old), true) = (self.readable_schedule().map(Arc::clone), self.is_held()) else {
            self.keep_due_occurrence(now);
            return self.start(schedule, first(self));
        };
        self.keep_occurrence_from_before_pause(&old, now);
        let mut first = first(self);
        if let Some(covered) = self.first_covered(&old, now.on(clock_of(&old))) {
            let covered = now.to_wall(clock_of(&old), covered);
            first = earlier(first, schedule.first_shared_with(&old, covered, now.wall));
            if first.is_none_or(|first| now.to_wall(clock_of(schedule), first) > covered) {
                self.gaps.note_dropped(covered);
            }
        }
        self.start(schedule, first);
    }

    fn start(&mut self, schedule: &Arc<Schedule>, first: Option<Moment>) {
        if let Some(current) = &mut self.current {
            self.last_due = current.grid.take().map(|_| current.due_at).or(self.last_due);
        }
        self.next = first.map(|due| Occurrence::with_jitter(schedule, due));
        self.schedule = Some(StoredSchedule::Readable(Arc::clone(schedule)));
        (self.abandoned_due, self.defect) = (None, None);
    }

    /// False while an occurrence is running or is owed a run.
    pub(super) fn can_replace_current(&self) -> bool {
        let is_waiting_to_run = |current: Current| current.is_unfinished() || self.catches_up();
        self.lease.is_none() && !self.current.is_some_and(is_waiting_to_run)
    }

    /// Takes the next occurrence off the schedule if it is due, even in its jitter.
    pub(super) fn keep_due_occurrence(&mut self, now: Now) {
        let Some(schedule) = self.readable_schedule().map(Arc::clone) else { return };
        let clock = clock_of(&schedule);
        let Some(next) = self.next.filter(|next| next.due <= now.on(clock)) else { return };
        // A fixed delay has no real next occurrence until its current one has ended.
        let is_provisional = schedule.is_fixed_delay() && self.regular_current().is_some();
        if self.can_replace_current() {
            self.take_next(&schedule, now);
        } else if !self.is_held() && !is_provisional {
            // Only one occurrence can be current, so this one waits as a request does. That cannot
            // be done during a pause, which requests ignore.
            let latest = schedule.latest_due(next.due, now.on(clock));
            if latest != next.due {
                self.gaps.note_dropped(now.to_wall(clock, next.due));
            }
            self.gaps.note_kept();
            let due_at = now.to_wall(clock, latest);
            self.add_request(due_at - now.skew);
            self.last_due = Some(due_at);
            let following = schedule.next_after(next.due, now.on(clock));
            self.next = following.map(|due| Occurrence::with_jitter(&schedule, due));
            self.current.iter_mut().for_each(|current| current.grid = None);
            self.forget_displaced_time();
        }
    }

    /// Adds one run. Requests that are made during a run add one between them.
    pub fn request_run(&mut self, now: Now) {
        if self.requested == 0 || self.valid_lease(now).is_none() {
            self.add_request(now.monotonic);
        }
    }
}
