//! An attempt: one lease, and the body that ran under it.

use std::time::Duration;

use super::ledger::Ledger;
use crate::jobs::model::history::Outcome;
use crate::jobs::model::job::RunLimits;
use crate::jobs::model::work::{MOST_LOST_LEASES, SUSPECT_LOST_LEASES, Token, WorkId, WorkKind};
use crate::jobs::simulation::clock::true_time_of;
use crate::jobs::simulation::commit::LeaseRow;
use crate::jobs::simulation::tasks::{ProcessId, now};
use crate::jobs::simulation::workload::{Enqueue, LEASE, Serial};
use crate::time::Moment;

pub type AttemptId = usize;

#[derive(Debug)]
pub struct Attempt {
    pub work: WorkId,
    pub claimed_as: ClaimedAs,
    pub holder: ProcessId,
    /// The limits that its holder declares.
    pub limits: RunLimits,
    /// When its claim committed, in true time and by the store's clock.
    pub claimed: Duration,
    pub claimed_at: Moment,
    pub token: Token,
    /// It is as its row last showed it.
    pub lease: LeaseRow,
    pub body: Option<SeenBody>,
    /// What replaced its one-shot meanwhile.
    pub replaced_by: Vec<Serial>,
    /// When its row was deleted under it.
    pub detached: Option<Duration>,
    pub ended: Option<Duration>,
    /// The outcome in its record. A claim that goes back unstarted has none.
    pub outcome: Option<Outcome>,
    /// Its lease was ended as expired.
    pub has_expired: bool,
    /// It went back unstarted, for no better reason than that its holder had no worker for it.
    pub was_wasted: bool,
}

/// What the row said of its work when it was claimed.
#[derive(Clone, Copy, Debug)]
pub struct ClaimedAs {
    pub due_at: Moment,
    pub attempts: u32,
    pub lost: u32,
    /// Only a one-shot has one.
    pub serial: Option<Serial>,
    pub is_backfill: bool,
}

#[derive(Debug)]
pub struct SeenBody {
    pub started: Duration,
    /// This is by its replica's wall clock, as its record will show it.
    pub started_at: Moment,
    pub is_killer: bool,
    pub timeout: Option<Duration>,
    /// When its own replica gives it up, if it is still running.
    pub abandoned_at: Option<Duration>,
    pub was_stopped: bool,
    pub was_revoked: bool,
    pub end: Option<BodyEnd>,
    /// How long the link needs for its follow-ups, and for those that waited when it ended.
    pub transfer_time: Duration,
}

/// A body that was cut short has neither failed nor succeeded.
#[derive(Debug)]
pub struct BodyEnd {
    pub at: Duration,
    pub has_failed: bool,
    pub has_succeeded: bool,
    pub follow_ups: Vec<Enqueue>,
}

impl Attempt {
    /// When the call that made its claim may have begun. Faults count as excuses from then on.
    pub fn began(&self) -> Duration {
        self.claimed.saturating_sub(LEASE / 6)
    }

    pub fn is_suspect(&self) -> bool {
        self.claimed_as.lost >= SUSPECT_LOST_LEASES
    }

    /// Whether it ended as the claim that fails work which has lost too many leases.
    pub fn gave_work_up(&self) -> bool {
        self.claimed_as.lost >= MOST_LOST_LEASES && self.ended.is_some() && self.outcome.is_none()
    }

    /// Whether it ended in a way that uses up one of the work's attempts.
    pub fn has_failed(&self) -> bool {
        self.outcome.is_some_and(uses_an_attempt)
    }

    /// Whether it ended in a way that may end its occurrence.
    pub fn has_verdict(&self) -> bool {
        self.outcome == Some(Outcome::Success) || self.has_failed() || self.gave_work_up()
    }

    pub fn was_abandoned(&self) -> bool {
        let is_overdue = |body: &SeenBody| {
            let last_running = body.end.as_ref().map_or(now(), |end| end.at);
            body.abandoned_at.is_some_and(|at| at <= last_running)
        };
        self.outcome == Some(Outcome::Abandoned) || self.body.as_ref().is_some_and(is_overdue)
    }

    pub fn body_end(&self) -> Option<&BodyEnd> {
        self.body.as_ref()?.end.as_ref()
    }

    pub fn follow_ups(&self) -> &[Enqueue] {
        self.body_end().map_or(&[], |end| &end.follow_ups)
    }
}

pub fn uses_an_attempt(outcome: Outcome) -> bool {
    outcome.is_failure() && outcome != Outcome::Lost
}

/// The row that a keyed one-shot goes to.
pub fn row_of(enqueue: &Enqueue) -> Option<WorkId> {
    Some(WorkId::new(WorkKind::OneShot, enqueue.job, enqueue.key.clone()?))
}

impl Ledger {
    /// When the last lock ends on a row that the attempt's outcome writes.
    pub(super) fn rows_unlocked_at(&self, attempt: &Attempt) -> Duration {
        let follow_ups = attempt.follow_ups().iter().filter_map(row_of);
        let locks = follow_ups.map(|work| self.unlocked_at(&work));
        locks.fold(self.unlocked_at(&attempt.work), Duration::max)
    }

    pub(super) fn job_was_removed_during(&self, attempt: &Attempt) -> bool {
        let job = &self.jobs[&attempt.work.job];
        // A job that has no row can be removed again, and no row shows that.
        let had_no_row = job.removed_at.is_some()
            && (self.job_row(&attempt.work.job).is_none() || job.edited_at >= attempt.claimed);
        job.removed_at >= Some(attempt.claimed) || (had_no_row && attempt.detached.is_some())
    }

    pub(super) fn may_have_detached_lease(&self, work: &WorkId) -> bool {
        self.detached
            .iter()
            .map(|&id| &self.attempts[id])
            .any(|it| it.work == *work && it.ended.is_none())
    }

    /// Whether anything may have kept its holder from renewing or ending its lease.
    pub(super) fn was_obstructed(&self, attempt: &Attempt) -> bool {
        self.was_disturbed_since(attempt.holder, attempt.began())
            || self.rows_unlocked_at(attempt) > attempt.claimed
    }

    /// When its body stopped running, which is now if it has not. `None` if it never started.
    pub(super) fn ran_until(&self, attempt: &Attempt) -> Option<Duration> {
        let ended_at = attempt.body.as_ref()?.end.as_ref().map(|end| end.at);
        Some(ended_at.or(self.processes[attempt.holder].exited_at).unwrap_or(now()))
    }

    /// The latest time until which it may have had a lease, and now if it may still have one.
    ///
    /// The checks do not see where the lease of a deleted row is kept. So unless a record has ended
    /// one, it is taken to last until it must have expired and been found.
    pub(super) fn leased_until(&self, attempt: &Attempt) -> Duration {
        match (attempt.ended, attempt.detached) {
            (Some(ended), _) => ended,
            (None, Some(_)) if self.has_had_wrong_date => now(),
            (None, Some(detached)) => {
                let last_renewal = self.ran_until(attempt).unwrap_or_default().max(detached);
                let last_fault =
                    self.connected_since(attempt.holder).max(self.rows_unlocked_at(attempt));
                // A step back of the store's clock makes the lease last that much longer.
                let expiry = true_time_of(attempt.lease.until);
                now().min(expiry.max(last_renewal.max(last_fault) + LEASE) + LEASE)
            }
            (None, None) => now(),
        }
    }
}
