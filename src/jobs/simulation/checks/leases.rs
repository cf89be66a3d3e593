//! Leases: who takes, renews and ends them, and with which record.

use super::attempts::{Attempt, AttemptId, ClaimedAs, SeenBody};
use super::ledger::Ledger;
use super::named::Check;
use super::routing::LeaseChange;
use crate::jobs::model::history::Outcome;
use crate::jobs::model::work::{MOST_LOST_LEASES, Token, WorkId, WorkKind};
use crate::jobs::simulation::clock::store_now;
use crate::jobs::simulation::commit::{Author, LeaseRow, RecordRow};
use crate::jobs::simulation::replica::instance_name;
use crate::jobs::simulation::tasks::now;
use crate::jobs::simulation::workload::{LEASE, limits};
use crate::jobs::store::purpose::Purpose;
use crate::time::later;

impl Ledger {
    /// `row` is `None` if the row was deleted, and otherwise has the lease that the row now shows.
    /// The caller reports a new lease to `lease_taken`.
    pub(super) fn follow_lease(
        &mut self,
        by: Author,
        work: &WorkId,
        row: Option<Option<LeaseRow>>,
    ) -> LeaseChange {
        let lease = row.flatten();
        let Some(&id) = self.leased.get(work) else {
            return LeaseChange { ended: None, is_claimed: lease.is_some() };
        };
        let is_recorded = self.attempts[id].outcome.is_some();
        if let (Some(lease), false) = (lease, is_recorded) {
            self.lease_kept(by, id, lease);
            return LeaseChange::default();
        }
        self.leased.remove(work);
        if row.is_none() && !is_recorded {
            self.attempts[id].detached = Some(now());
            self.detached.push(id);
            return LeaseChange::default();
        }
        let attempt = &self.attempts[id];
        let is_kept = lease.is_some_and(|lease| lease.token == attempt.token);
        assert!(!is_kept, "an outcome ended no lease: {attempt:?}");
        self.lease_ended(by, id);
        LeaseChange { ended: Some(id), is_claimed: lease.is_some() }
    }

    /// The application ends a lease only through `abandon`, which leaves no record of a removed job.
    pub(super) fn detached_lease_ended(&mut self, by: Author, work: &WorkId, token: Token) {
        let is_it =
            |id: &AttemptId| self.attempts[*id].work == *work && self.attempts[*id].token == token;
        let Some(id) = self.detached.iter().copied().find(is_it) else { return };
        let attempt = &self.attempts[id];
        if by.purpose == Purpose::Request && attempt.ended.is_none() {
            assert!(self.job_was_removed_during(attempt), "it has no record: {attempt:?}");
            self.attempts[id].outcome = Some(Outcome::Abandoned);
            self.lease_ended(by, id);
        }
    }

    pub(super) fn lease_taken(
        &mut self,
        by: Author,
        work: &WorkId,
        lease: LeaseRow,
        claimed_as: ClaimedAs,
    ) {
        let (id, holder) = (self.attempts.len(), by.process);
        let release = self.processes[holder].release.expect("a client claims nothing");
        self.check_job_is_not_paused(by, work);
        self.leased.insert(work.clone(), id);
        self.job(&work.job).attempts.push(id);
        self.attempts.push(Attempt {
            work: work.clone(),
            claimed_as,
            holder,
            limits: limits(&work.job, release),
            claimed: now(),
            claimed_at: store_now(),
            token: lease.token,
            lease,
            body: None,
            replaced_by: Vec::new(),
            detached: None,
            ended: None,
            outcome: None,
            has_expired: false,
            was_wasted: false,
        });
        if self.attempts[id].is_suspect() {
            self.processes[holder].suspects.push(id);
        }
    }

    fn check_job_is_not_paused(&self, by: Author, work: &WorkId) {
        let job = self.series.get(&WorkId::job(work.job.clone()));
        let pauses =
            job.and_then(|series| series.paused_since).into_iter().chain(self.all_paused_since);
        let Some(since) = pauses.min() else { return };
        let is_allowed = match work.kind {
            // It may run on request, which `occurrences` checks.
            WorkKind::Occurrence => true,
            WorkKind::OneShot => false,
            // Its claim may have loaded it before the pause.
            WorkKind::Trigger => {
                now() - since < LEASE / 10 || self.was_disturbed_since(by.process, since)
            }
        };
        assert!(is_allowed, "{work:?} was claimed while its job was paused");
    }

    fn lease_kept(&mut self, by: Author, id: AttemptId, after: LeaseRow) {
        let before = std::mem::replace(&mut self.attempts[id].lease, after);
        let attempt = &self.attempts[id];
        assert!(after.token == before.token, "{:?} has two leases: {attempt:?}", attempt.work);
        // Any process brings a lease's end back once a wrong date has been corrected. Two may do so
        // at once, and the second then renews what the first wrote.
        let is_renewal = by.purpose == Purpose::Renew && after.is_timed_out == before.is_timed_out;
        let is_redated = self.has_had_wrong_date && (after.until < before.until || is_renewal);
        if after == before || is_redated {
            return;
        }
        let is_fenced = by.process == attempt.holder;
        assert!(is_fenced, "an unfenced write by {by:?} to {attempt:?}");
        if after.until != before.until {
            self.has_renewed_late |= after.until < later(store_now(), LEASE - LEASE / 6);
            self.check_max_running_after_renewal(id);
        }
    }

    /// A replica has taken the lease from its holder, as expired.
    fn check_expiry(&mut self, id: AttemptId) {
        let attempt = &self.attempts[id];
        let holder = &self.processes[attempt.holder];
        let has_clock_stepped = self.has_clock_stepped_since(attempt.claimed);
        assert!(
            attempt.lease.until <= store_now() || has_clock_stepped || attempt.detached.is_some(),
            "a valid lease was taken over: {attempt:?}"
        );
        assert!(self.was_obstructed(attempt), "a healthy replica let a lease expire: {attempt:?}");
        let is_going = |body: &SeenBody| body.end.is_none() && !body.was_stopped;
        let could_not_stop =
            holder.exited_at.is_some() || holder.stalled_until >= now() || has_clock_stepped;
        assert!(
            could_not_stop || !attempt.body.as_ref().is_some_and(is_going),
            "a run was not asked to stop before its lease ended: {attempt:?}"
        );
    }

    /// Finds the attempt that a new record is of, and checks that its author may write it.
    pub(super) fn attempt_recorded(&mut self, by: Author, record: &RecordRow) -> AttemptId {
        let is_it = |&id: &AttemptId| {
            let attempt = &self.attempts[id];
            let is_by_body =
                attempt.body.as_ref().map(|it| it.started_at) == Some(record.started_at);
            attempt.work == record.work
                && attempt.outcome.is_none()
                && instance_name(attempt.holder) == record.instance
                && (is_by_body || attempt.lease.claimed_at == record.started_at)
        };
        let candidates = self.leased.get(&record.work).into_iter().chain(&self.detached);
        let id = candidates.copied().find(is_it);
        let id = id.unwrap_or_else(|| panic!("a record has no lease: {record:?}"));
        self.attempts[id].outcome = Some(record.outcome);
        let attempt = &self.attempts[id];
        // Another process makes its record from the row, which may have been replaced.
        let is_due_at_right =
            record.due_at == attempt.claimed_as.due_at || !attempt.replaced_by.is_empty();
        assert!(is_due_at_right, "the wrong record for {attempt:?}");
        // A cancelled run whose holder has gone silent is recorded by the process that ends its lease.
        let is_cancelled_and_lost =
            record.outcome == Outcome::Cancelled && by.purpose == Purpose::Claim;
        if record.outcome == Outcome::Lost || is_cancelled_and_lost {
            self.attempts[id].has_expired = true;
            self.check_expiry(id);
            self.check_shared_outage_repeats_nothing(by, id);
        } else if by.purpose == Purpose::Request {
            assert_eq!(record.outcome, Outcome::Abandoned, "the application ended {attempt:?}");
        } else {
            self.check_holders_record(by, attempt, record);
        }
        if self.attempts[id].detached.is_some() {
            self.lease_ended(by, id);
        }
        id
    }

    fn check_holders_record(&self, by: Author, attempt: &Attempt, record: &RecordRow) {
        let is_fenced = by.process == attempt.holder;
        assert!(is_fenced, "an unfenced write by {by:?} to {attempt:?}");
        let started_at = attempt.body.as_ref().map(|body| body.started_at);
        assert_eq!(Some(record.started_at), started_at, "the wrong record for {attempt:?}");
        if record.outcome == Outcome::Abandoned {
            return assert!(attempt.was_abandoned(), "it was abandoned early: {attempt:?}");
        }
        let end = attempt.body_end();
        let end = end.unwrap_or_else(|| panic!("a run was recorded before it ended: {attempt:?}"));
        assert!(
            end.has_failed || !record.outcome.is_failure(),
            "a healthy run used up an attempt: {attempt:?}"
        );
        // The record of a cancelled run may say so, however its body ended.
        assert!(
            !end.has_succeeded || record.outcome == Outcome::Success || attempt.detached.is_some(),
            "a success was not recorded as one: {attempt:?}"
        );
    }

    /// A lease that a body ran under ends with a record.
    fn lease_ended(&mut self, by: Author, id: AttemptId) {
        let attempt = &self.attempts[id];
        self.attempts[id].was_wasted = attempt.outcome.is_none() && !self.may_go_unstarted(attempt);
        self.attempts[id].ended = Some(now());
        self.unwritten.remove(&id);
        let attempt = &self.attempts[id];
        if attempt.outcome.is_some() {
            return;
        }
        let is_fenced = by.process == attempt.holder;
        assert!(is_fenced, "an unfenced write by {by:?} to {attempt:?}");
        assert!(attempt.body.is_none(), "a run left no record: {attempt:?}");
        if attempt.gave_work_up() {
            self.check_given_up(attempt);
        }
    }

    /// Healthy work is given up only if faults struck its last try too, or that outlasted the time
    /// for which it runs alone.
    fn check_given_up(&self, attempt: &Attempt) {
        let is_last_try = |other: &&Attempt| {
            other.work == attempt.work
                && other.claimed_as.due_at == attempt.claimed_as.due_at
                && other.claimed_as.lost == MOST_LOST_LEASES - 1
        };
        let last = self.attempts.iter().rfind(is_last_try);
        let last = last.unwrap_or_else(|| panic!("it was given up early: {attempt:?}"));
        let is_killer = last.body.as_ref().is_some_and(|body| body.is_killer);
        let was_long = last.lease.until > later(last.claimed_at, LEASE + LEASE / 2);
        assert!(
            is_killer || was_long || self.was_obstructed(last),
            "healthy work was given up: {last:?}"
        );
    }

    /// Any outcome of a body that ran resets its work's count of lost leases. `lost` is the count
    /// that the attempt's end left.
    pub(super) fn check_outcome_resets_lost_count(&mut self, id: AttemptId, lost: u32) {
        let attempt = &self.attempts[id];
        let has_outcome = attempt.outcome.is_some_and(|outcome| outcome != Outcome::Lost);
        if has_outcome && attempt.body.is_some() && lost > 0 {
            let message = format_args!("the count is still {lost} after {attempt:?}");
            Check::OutcomeResetsLostCount.fail(message);
        }
    }

    pub(super) fn check_no_lease_outlasts_shutdown(&self) {
        for attempt in self.leased.values().map(|&id| &self.attempts[id]) {
            let is_excused = self.was_obstructed(attempt);
            assert!(is_excused, "a lease outlasted its replica's shutdown: {attempt:?}");
        }
    }
}
