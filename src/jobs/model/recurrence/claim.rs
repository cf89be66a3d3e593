//! Claiming an occurrence, and ending its lease.

use std::sync::Arc;

use super::state::{Current, Occurrence, Recurrence, clock_of};
use crate::jobs::model::claim::{RetryWindow, Verdict};
use crate::jobs::model::time::{Now, between};
use crate::schedule::{Schedule, Turn};
use crate::time::{Moment, later};

/// What came of trying to claim a recurrence that was ready.
#[derive(Default)]
pub(crate) struct Taken {
    /// What is to run. `None` if it was skipped.
    pub run: Option<Current>,
    pub on_request: bool,
}

impl Recurrence {
    /// Chooses what is to run, once [`Recurrence::claimable_at`] has come and no lease is left. The
    /// caller leases it.
    pub fn take(&mut self, schedule: &Schedule, now: Now) -> Taken {
        self.settle_pauses(now);
        let is_ready = |current: &Current| current.ready_at <= now.monotonic;
        if self.is_held() || !self.current.as_ref().is_some_and(is_ready) {
            self.put_backfill_back();
        }
        let owed = self.current.filter(|it| is_ready(it) && it.is_unfinished());
        let is_owed = owed.is_some();
        let is_among_requests = owed.is_some_and(|it| it.is_requested && self.requested > 0);
        let mut taken = Taken::default();
        if is_owed && !self.is_held() && !is_among_requests {
            // It runs as it is.
        } else if self.requested > 0 {
            self.take_request(is_owed, schedule, now);
            taken.on_request = true;
        } else if self.current.is_none() || !self.catches_up() {
            let is_due = self.next.is_some_and(|next| next.start <= now.on(clock_of(schedule)));
            if is_due {
                self.take_next(schedule, now);
            }
        }
        if !self.current.as_ref().is_some_and(is_ready) {
            self.take_backfill(now);
        }
        taken.run = self.current.filter(is_ready);
        taken
    }

    /// The run takes the place of `current`, which goes back on the schedule if it is to be kept.
    /// One from an earlier schedule has nowhere to go back to, and one with a checkpoint would lose
    /// that, so either is itself the run.
    fn take_request(&mut self, is_owed: bool, schedule: &Schedule, now: Now) {
        let asked_at = self.requested_at.map_or(now.monotonic, |at| at.min(now.monotonic));
        let mut run = Current::unattempted(asked_at + now.skew, None, asked_at);
        let kept = if is_owed || self.catches_up() { self.current } else { None };
        match kept {
            Some(Current { grid: Some(due), ready_at, checkpoint_id: None, .. }) => {
                let ready_at = now.to_clock(clock_of(schedule), ready_at + now.skew);
                self.next = Some(Occurrence { due, start: ready_at.max(due) });
                self.forget_displaced_time();
            }
            Some(kept)
                if is_owed
                    || kept.checkpoint_id.is_some()
                    || Some(kept.due_at) <= self.last_due =>
            {
                run = Current { ready_at: asked_at, lost: 0, is_requested: false, ..kept };
            }
            _ => {}
        }
        self.current = Some(run);
        self.requested -= 1;
        self.requested_at = (self.requested > 0).then_some(now.monotonic);
    }

    /// Makes the next occurrence current or skips it, as `MissedRuns` decides.
    pub(super) fn take_next(&mut self, schedule: &Schedule, now: Now) {
        let clock = clock_of(schedule);
        let time = now.on(clock);
        self.undo_correction(schedule, time);
        let Some(next) = self.next.filter(|next| next.due <= time) else { return };
        let jitter = next.start.min(time) - next.due;
        let (ran, following) = match schedule.turn(next.due, time - jitter) {
            Turn::Run { due } => {
                let ready_at = now.monotonic - (time - jitter - due);
                let due_at = now.to_wall(clock, due);
                self.current = Some(Current::unattempted(due_at, Some(due), ready_at));
                (Some(due), schedule.next_due(due.max(self.aligned(schedule, due)), time))
            }
            Turn::Skip { next: following } => {
                self.current = None;
                self.last_due = Some(now.to_wall(clock, schedule.latest_due(next.due, time)));
                (None, following)
            }
        };
        self.next = following.map(|due| Occurrence::with_jitter(schedule, due));
        self.forget_displaced_time();
        if ran != Some(next.due) {
            self.gaps.note_dropped(now.to_wall(clock, next.due));
        }
        if ran.is_some() {
            self.gaps.note_kept();
        }
    }

    /// Once an occurrence has left the schedule or gone back on it, returning to the time at which
    /// an earlier declaration stood would repeat or lose one.
    pub(super) fn forget_displaced_time(&mut self) {
        self.previous.iter_mut().for_each(|previous| previous.due_at = None);
    }

    /// Applies the verdict of whoever holds the lease.
    pub fn complete(&mut self, verdict: &Verdict, on_request: bool, now: Now) {
        if verdict.keeps_lease() {
            return self.mark(verdict);
        }
        self.lease = None;
        let Some(current) = self.current.take() else { return };
        self.end_attempt(current, verdict, on_request, now);
        if current.is_backfill {
            self.end_backfill_attempt(now);
        }
    }

    fn end_attempt(&mut self, current: Current, verdict: &Verdict, on_request: bool, now: Now) {
        match *verdict {
            Verdict::Release | Verdict::Mark(_) | Verdict::Attach { .. } => {
                return self.put_back(current, on_request, now);
            }
            Verdict::Interrupted => {
                let is_interrupted = current.checkpoint_id.is_some();
                self.put_back(Current { is_interrupted, ..current }, on_request, now);
                return self.current.iter_mut().for_each(|current| current.lost = 0);
            }
            Verdict::Expire { lost } => {
                let ready_at = current.ready_at.min(now.monotonic);
                self.current = Some(Current { ready_at, lost, ..current });
                return;
            }
            Verdict::Retry { attempts, wait, is_undecoded } => {
                let ready_at = later(now.monotonic, wait);
                let undecoded_since =
                    is_undecoded.then(|| current.undecoded_since.unwrap_or(now.wall));
                self.current = Some(Current {
                    ready_at,
                    attempts,
                    lost: 0,
                    undecoded_since,
                    is_interrupted: false,
                    is_requested: false,
                    ..current
                });
            }
            Verdict::Done | Verdict::Fail { .. } => {}
        }
        let (Some(schedule), Some(due)) = (self.readable_schedule().map(Arc::clone), current.grid)
        else {
            return;
        };
        self.last_due = Some(current.due_at);
        if schedule.is_fixed_delay() {
            let next = schedule.next_due(due, now.on(clock_of(&schedule)));
            self.next = next.map(|due| Occurrence::with_jitter(&schedule, due));
        }
    }

    fn mark(&mut self, verdict: &Verdict) {
        match (verdict, &mut self.lease, &mut self.current) {
            (&Verdict::Mark(phase), Some(lease), _) => lease.phase = phase,
            (&Verdict::Attach { checkpoint, is_progress }, _, Some(current)) => {
                current.checkpoint_id = Some(checkpoint);
                current.lost = if is_progress { 0 } else { current.lost };
            }
            _ => {}
        }
    }

    /// When a retry of the current occurrence would have to be due, in order to be made.
    pub fn retry_window(&self, now: Now) -> RetryWindow {
        let (Some(current), Some(schedule)) = (self.current, self.readable_schedule()) else {
            return RetryWindow::Unlimited;
        };
        let time = now.on(clock_of(schedule));
        let window = match current.grid {
            _ if self.catches_up() || current.is_backfill => None,
            Some(due) if schedule.is_fixed_delay() => {
                schedule.next_due(due, time).map(|next| RetryWindow::Within(between(time, next)))
            }
            _ => self.next_in_wall_time(now).map(|next| RetryWindow::Before(next.start)),
        };
        window.unwrap_or(RetryWindow::Unlimited)
    }

    /// Whether the waiting retry comes before the occurrence that would replace it.
    pub fn will_retry(&self, now: Now) -> bool {
        let (Some(current), Some(schedule)) = (self.waiting_occurrence(), self.readable_schedule())
        else {
            return false;
        };
        let next = self.next.map(|next| now.to_wall(clock_of(schedule), next.start));
        self.catches_up() || next.is_none_or(|next| current.ready_at + now.skew < next)
    }

    /// Undoes a claim, so that a pause or `MissedRuns` can still decide on what never ran.
    fn put_back(&mut self, current: Current, on_request: bool, now: Now) {
        match current {
            Current { checkpoint_id: Some(_), .. } => {
                self.current = Some(Current { is_requested: on_request, ..current });
                if on_request {
                    self.add_request(current.ready_at);
                }
            }
            _ if on_request => self.add_request(current.due_at - now.skew),
            Current { grid: Some(due), attempts: 0, lost: 0, undecoded_since: None, .. } => {
                self.next = Some(Occurrence { due, start: due });
                self.forget_displaced_time();
            }
            _ => self.current = Some(current),
        }
    }

    /// `at` is on the monotonic clock.
    pub(super) fn add_request(&mut self, at: Moment) {
        let waiting_since = if self.requested > 0 { self.requested_at } else { None };
        self.requested_at = Some(waiting_since.map_or(at, |since| since.min(at)));
        self.requested = self.requested.saturating_add(1);
    }
}
