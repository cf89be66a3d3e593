//! Pauses, and what becomes of the occurrences that they cover.
//!
//! An occurrence that a pause covered runs afterwards only if the schedule then in force has it,
//! and did not end over a day before. Under `catch-up` the end does not matter, and under `skip`
//! none runs. An occurrence that was already due when the pause began is kept.

use std::sync::Arc;

use super::state::{Occurrence, Recurrence, clock_of};
use crate::jobs::model::time::Now;
use crate::jobs::model::work::WorkKind;
use crate::schedule::{MissedRuns, Schedule};
use crate::time::{Moment, SECOND};

/// How long after its schedule has ended a covered occurrence is still worth running.
const LONGEST_AFTER_END: Moment = 86_400 * SECOND;

/// The latest pause of something, in wall times.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pause {
    pub is_on: bool,
    /// Release 0.2.0 does not store this, so one of its pauses covers all that is due.
    pub since: Option<Moment>,
    /// When the last pause ended. While one is on, that was an earlier one.
    pub until: Option<Moment>,
}

impl Pause {
    /// False if there has never been one.
    fn is_known(&self) -> bool {
        self.is_on || self.until.is_some()
    }

    fn start(&self) -> Moment {
        self.since.unwrap_or(Moment::MIN / 2)
    }
}

/// A pause that applies to a recurrence beside its own.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OuterPause {
    pub pause: Pause,
    /// Whether even a run on request waits for it, as a trigger's does.
    pub holds_requests: bool,
}

impl OuterPause {
    /// Those of a job's own row or of one of its triggers.
    pub fn all_of(kind: WorkKind, of_all_jobs: Pause, of_job: Option<Pause>) -> Vec<Self> {
        let is_trigger = kind == WorkKind::Trigger;
        let pauses = [Some(of_all_jobs), of_job.filter(|_| is_trigger)].into_iter().flatten();
        let outer = |pause| Self { pause, holds_requests: is_trigger };
        pauses.filter(Pause::is_known).map(outer).collect()
    }
}

impl Recurrence {
    pub fn own_pause(&self) -> Pause {
        Pause { is_on: self.paused, since: self.paused_at, until: self.resumed_at }
    }

    /// Whether its own pause or another holds it.
    pub fn is_held(&self) -> bool {
        self.pauses().any(|pause| pause.is_on)
    }

    pub(super) fn holds_requests(&self) -> bool {
        self.outer_pauses.iter().any(|outer| outer.pause.is_on && outer.holds_requests)
    }

    pub fn pause(&mut self, now: Now) {
        if !self.paused {
            // The times of the last pause are about to be lost.
            self.settle_pauses(now);
            (self.paused, self.paused_at) = (true, Some(now.wall));
        }
    }

    pub fn resume(&mut self, now: Now) {
        if self.paused {
            (self.paused, self.resumed_at) = (false, Some(now.wall));
            self.settle_pauses(now);
        }
    }

    /// Drops the covered occurrences that must not run, once every pause has ended. Ending an outer
    /// pause does not write the rows that it held, so this also comes before each claim and each edit.
    pub fn settle_pauses(&mut self, now: Now) {
        // An end that is ahead of the clock was dated before the clock was corrected.
        let ends = self.pauses().filter_map(|pause| pause.until).filter(|&at| at <= now.wall);
        let (Some(resumed_at), Some(schedule)) = (ends.max(), self.readable_schedule()) else {
            return;
        };
        if self.is_held() {
            return;
        }
        let schedule = Arc::clone(schedule);
        let clock = clock_of(&schedule);
        self.undo_correction(&schedule, now.on(clock));
        let until = now.to_clock(clock, resumed_at);
        let Some(next) = self.next.filter(|next| next.due <= until) else { return };
        let drops_covered = match schedule.missed_runs_policy() {
            MissedRuns::Skip => true,
            MissedRuns::RunOnce => schedule.has_ended_by(next.due, until - LONGEST_AFTER_END),
            MissedRuns::CatchUp => false,
        };
        if !drops_covered {
            return;
        }
        self.keep_occurrence_from_before_pause(&schedule, now);
        let Some(first) = self.first_covered(&schedule, until) else { return };
        self.gaps.note_dropped(now.to_wall(clock, first));
        self.last_due = Some(now.to_wall(clock, schedule.latest_due(first, until)));
        let next = schedule.next_after(first, until);
        self.next = next.map(|due| Occurrence::with_jitter(&schedule, due));
        self.forget_displaced_time();
    }

    /// Takes the next occurrence off the schedule if it was due before any pause that covers it.
    pub(super) fn keep_occurrence_from_before_pause(&mut self, schedule: &Schedule, now: Now) {
        // It has waited for an earlier run throughout the pause, so `skip` counts it as missed.
        if schedule.missed_runs_policy() == MissedRuns::Skip && !self.can_replace_current() {
            return;
        }
        let clock = clock_of(schedule);
        let Some(next) = self.next.filter(|it| !schedule.is_too_late(it.due, now.on(clock))) else {
            return;
        };
        let due_at = now.to_wall(clock, next.due);
        let has_not_ended_before = |pause: &Pause| pause.is_on || pause.until >= Some(due_at);
        let start = self.pauses().filter(has_not_ended_before).map(|pause| pause.start()).min();
        if let Some(start) = start.filter(|&start| start >= due_at) {
            self.keep_due_occurrence(now.back_to(start));
        }
    }

    /// The next occurrence, if it is due by `time`. While a fixed delay has a current occurrence, it
    /// has no real next one, since that counts from the end of the run.
    pub(super) fn first_covered(&self, schedule: &Schedule, time: Moment) -> Option<Moment> {
        if schedule.is_fixed_delay() && self.regular_current().is_some_and(|it| it.attempts == 0) {
            return None;
        }
        self.next.map(|next| next.due).filter(|&due| due <= time)
    }

    fn pauses(&self) -> impl Iterator<Item = Pause> {
        self.outer_pauses.iter().map(|outer| outer.pause).chain([self.own_pause()])
    }
}
