//! What a store keeps of a schedule and its progress.

use std::sync::Arc;

use super::backfill::Backfill;
use super::pause::OuterPause;
use crate::jobs::model::checkpoint::CheckpointId;
use crate::jobs::model::claim::Claim;
use crate::jobs::model::time::{ClockKind, Now, ReadyAt, between, earlier};
use crate::jobs::model::work::{Lease, Token, WorkId};
use crate::schedule::{MissedRuns, Schedule};
use crate::time::{Moment, later};

/// A job's settings and timer, or a trigger's. An on-demand job's has no schedule.
#[derive(Clone, Debug, Default)]
pub(crate) struct Recurrence {
    /// New with each save. Zero if it has never been saved.
    pub revision: Token,
    /// The text of the declaration in force. A trigger has none.
    pub declared: Option<Arc<str>>,
    /// `declared`, unless the job was rescheduled since.
    pub schedule: Option<StoredSchedule>,
    /// What was in force before `declared`, in case a process that declares it outlives a rollout.
    pub previous: Option<Box<Displaced>>,
    pub paused: bool,
    /// The wall time at which its latest pause began.
    pub paused_at: Option<Moment>,
    /// The wall time at which its last pause ended.
    pub resumed_at: Option<Moment>,
    /// The latest pause of all jobs, and that of a trigger's job. They are loaded with the row, and
    /// never saved with it.
    pub outer_pauses: Vec<OuterPause>,
    /// Calls of `run_now` whose runs have not been claimed.
    pub requested: u32,
    /// When the first of those was made, on the monotonic clock.
    pub requested_at: Option<Moment>,
    /// The wall time of the last occurrence that ran or was skipped.
    pub last_due: Option<Moment>,
    /// The first occurrence that has not been claimed.
    pub next: Option<Occurrence>,
    /// What `next` was when the clock went back, in case it comes forward again.
    pub abandoned_due: Option<Moment>,
    /// The occurrence that is running or waits for an attempt.
    pub current: Option<Current>,
    /// The claim on `current`.
    pub lease: Option<Lease>,
    pub backfill: Option<Box<Backfill>>,
    /// A regular occurrence that waits for a retry, while `current` is a backfill's.
    pub set_aside: Option<Box<Current>>,
    /// What the rules have dropped since the row was loaded. Whoever saves the row records it.
    pub gaps: Gaps,
    /// Why this build cannot use the row as it was loaded.
    pub defect: Option<Arc<str>>,
    /// Whether a database has the trigger marked as failing.
    pub is_failing: bool,
}

/// The runs of consecutive occurrences that were dropped.
#[derive(Clone, Debug, Default)]
pub(crate) struct Gaps {
    /// The wall time of the first occurrence of each.
    starts: Vec<Moment>,
    /// Whether no occurrence has been kept since the last one was dropped.
    is_open: bool,
}

impl Gaps {
    /// `due_at` is a wall time.
    pub(super) fn note_dropped(&mut self, due_at: Moment) {
        if !self.is_open {
            self.starts.push(due_at);
            self.is_open = true;
        }
    }

    pub(super) fn note_kept(&mut self) {
        self.is_open = false;
    }

    pub fn take_starts(&mut self) -> Vec<Moment> {
        std::mem::take(self).starts
    }
}

#[derive(Clone, Debug)]
pub(crate) enum StoredSchedule {
    Readable(Arc<Schedule>),
    /// Kept as it is, for a build that can read it.
    #[cfg_attr(not(any(feature = "sqlite", feature = "postgres")), expect(dead_code))]
    Unreadable(Arc<str>),
}

impl StoredSchedule {
    pub fn text(&self) -> Arc<str> {
        match self {
            Self::Readable(schedule) => schedule.to_string().into(),
            Self::Unreadable(text) => Arc::clone(text),
        }
    }
}

/// A declaration that another has replaced, and how its timer stood.
#[derive(Clone, Debug)]
pub(crate) struct Displaced {
    pub declared: Arc<str>,
    pub schedule: Arc<str>,
    /// Its next occurrence as a wall time, until the other declaration has had one.
    pub due_at: Option<Moment>,
}

/// A point of a schedule, on the clock that the schedule follows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Occurrence {
    pub due: Moment,
    /// `due` plus its jitter.
    pub start: Moment,
}

impl Occurrence {
    pub fn with_jitter(schedule: &Schedule, due: Moment) -> Self {
        Self { due, start: later(due, schedule.draw_jitter(due)) }
    }
}

/// An occurrence that has left the schedule and has not ended.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Current {
    /// The wall time that its runs see.
    pub due_at: Moment,
    /// Its place on the schedule in force. `None` for a run on request or from an earlier schedule.
    pub grid: Option<Moment>,
    /// When its next attempt may start, on the monotonic clock.
    pub ready_at: Moment,
    /// Attempts that have failed.
    pub attempts: u32,
    /// Leases in a row that expired.
    pub lost: u32,
    /// The wall time at which a trigger's payload first failed to decode, if it has not since.
    pub undecoded_since: Option<Moment>,
    pub checkpoint_id: Option<CheckpointId>,
    /// It has a checkpoint, and its last attempt was interrupted.
    pub is_interrupted: bool,
    /// It has a checkpoint, and was interrupted or given back as a run on request. It counts as one
    /// of the requests, so that it goes on during a pause.
    pub is_requested: bool,
    pub is_backfill: bool,
}

impl Current {
    pub fn unattempted(due_at: Moment, grid: Option<Moment>, ready_at: Moment) -> Self {
        Self {
            due_at,
            grid,
            ready_at,
            attempts: 0,
            lost: 0,
            undecoded_since: None,
            checkpoint_id: None,
            is_interrupted: false,
            is_requested: false,
            is_backfill: false,
        }
    }

    /// Whether its next attempt has yet to end, and so gives way to no other run as a retry does.
    pub fn is_unfinished(&self) -> bool {
        self.attempts == 0 || self.lost > 0 || self.is_interrupted || self.is_requested
    }

    /// A claim on its next attempt, with no payload.
    pub fn claim(&self, work: &WorkId, token: Token, now: Now) -> Claim {
        Claim {
            attempt: self.attempts.saturating_add(1),
            lost: self.lost,
            lateness: between(self.ready_at, now.monotonic),
            undecoded_for: self.undecoded_since.map(|since| between(since, now.wall)),
            checkpoint_id: self.checkpoint_id,
            is_backfill: self.is_backfill,
            ..Claim::new(work.clone(), token, self.due_at)
        }
    }
}

pub(super) fn clock_of(schedule: &Schedule) -> ClockKind {
    if schedule.follows_wall_clock() { ClockKind::Wall } else { ClockKind::Monotonic }
}

impl Recurrence {
    pub fn readable_schedule(&self) -> Option<&Arc<Schedule>> {
        match &self.schedule {
            Some(StoredSchedule::Readable(schedule)) => Some(schedule),
            _ => None,
        }
    }

    pub fn unreadable_schedule(&self) -> Option<String> {
        match &self.schedule {
            Some(StoredSchedule::Unreadable(text)) => Some(text.to_string()),
            _ => None,
        }
    }

    pub fn valid_lease(&self, now: Now) -> Option<&Lease> {
        self.lease.as_ref().filter(|lease| lease.until > now.monotonic)
    }

    /// When it can next be claimed if no outer pause holds it. A store keeps this in an index, so
    /// that such a pause need not write the row.
    pub fn ready_at(&self) -> ReadyAt {
        self.ready_at_if(self.paused)
    }

    /// When it can next be claimed.
    pub fn claimable_at(&self) -> ReadyAt {
        if self.holds_requests() { ReadyAt::default() } else { self.ready_at_if(self.is_held()) }
    }

    fn ready_at_if(&self, is_paused: bool) -> ReadyAt {
        if self.schedule.is_none() || (is_paused && self.requested == 0) {
            return ReadyAt::default();
        }
        if let Some(lease) = &self.lease {
            return ReadyAt::monotonic(Some(lease.until));
        }
        let backfill = if is_paused { None } else { self.backfill_ready_at() };
        self.next_start(self.current, is_paused).or(ReadyAt::monotonic(backfill))
    }

    /// The wall time of the next run or retry, apart from those of a backfill.
    pub fn next_run(&self, now: Now) -> Option<Moment> {
        self.schedule.as_ref()?;
        if self.holds_requests() {
            return None;
        }
        let next_run = self.next_start(self.waiting_occurrence(), self.is_held()).to_wall(now);
        // A store of format 1 does not say when a run was requested.
        if self.requested > 0 && self.requested_at.is_none() { Some(now.wall) } else { next_run }
    }

    /// The first occurrence that has not been claimed, in wall times.
    pub fn next_in_wall_time(&self, now: Now) -> Option<Occurrence> {
        let (clock, next) = (clock_of(self.readable_schedule()?), self.next?);
        Some(Occurrence {
            due: now.to_wall(clock, next.due),
            start: now.to_wall(clock, next.start),
        })
    }

    /// The wall time of a run on request, or else of a waiting attempt that will be made.
    pub fn next_extra_run(&self, now: Now) -> Option<Moment> {
        if self.holds_requests() {
            return None;
        }
        if self.requested > 0 {
            return Some(self.requested_at.map_or(now.wall, |at| at + now.skew));
        }
        if self.is_held() || !self.will_retry(now) {
            return None;
        }
        self.waiting_occurrence().map(|waiting| waiting.ready_at + now.skew)
    }

    /// The wall time from which a run is, or will be, kept waiting.
    pub fn waiting_since(&self, now: Now) -> Option<Moment> {
        let Some(lease) = &self.lease else {
            return earlier(self.next_run(now), self.backfill_ready_at().map(|at| at + now.skew));
        };
        // A fixed delay has no next time until its run has ended.
        let is_delay = self.readable_schedule().is_some_and(|schedule| schedule.is_fixed_delay());
        let next_run = if is_delay { None } else { self.next_run(now) };
        earlier(next_run, Some(lease.until + now.skew))
    }

    /// The current occurrence as it would be without a backfill.
    pub(super) fn regular_current(&self) -> Option<Current> {
        match self.current {
            Some(current) if current.is_backfill => self.set_aside.as_deref().copied(),
            current => current,
        }
    }

    /// Those that its occurrences name. Any other checkpoint of its work has ended.
    pub fn checkpoint_ids(&self) -> impl Iterator<Item = CheckpointId> {
        let of_backfill = self.backfill.as_ref().filter(|it| !it.is_taken).map(|it| &it.occurrence);
        let all = [self.current.as_ref(), self.set_aside.as_deref(), of_backfill];
        all.into_iter().filter_map(|occurrence| occurrence?.checkpoint_id)
    }

    /// The regular occurrence that waits for an attempt.
    pub(super) fn waiting_occurrence(&self) -> Option<Current> {
        match self.current {
            Some(current) if current.is_backfill => self.set_aside.as_deref().copied(),
            _ if self.lease.is_some() => None,
            current => current,
        }
    }

    /// Under `catch-up` each occurrence gets all its attempts before the next starts.
    pub(super) fn catches_up(&self) -> bool {
        self.readable_schedule().is_some_and(|it| it.missed_runs_policy() == MissedRuns::CatchUp)
    }

    fn next_start(&self, waiting: Option<Current>, is_paused: bool) -> ReadyAt {
        let request = (self.requested > 0).then(|| self.requested_at.unwrap_or(0));
        if is_paused {
            return ReadyAt::monotonic(request);
        }
        // Unreadable text comes from a database, whose two clocks are one.
        let clock = self.readable_schedule().map_or(ClockKind::Wall, |it| clock_of(it));
        let next = if waiting.is_some() && self.catches_up() { None } else { self.next };
        ReadyAt::monotonic(earlier(request, waiting.map(|current| current.ready_at)))
            .or(ReadyAt::at(clock, next.map(|next| next.start)))
    }
}
