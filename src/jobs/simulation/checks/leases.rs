//! Leases, and the bodies that run under them.

use std::time::Duration;

use super::commit::ReplicaId;
use super::ledger::{Ledger, SeenAttempt, WatchedBody};
use crate::jobs::model::claim::Claim;
use crate::jobs::model::history::{Outcome, Record};
use crate::jobs::model::run::Stop;
use crate::jobs::model::time::Now;
use crate::jobs::model::work::{LeasePhase, MOST_LOST_LEASES, Token, WorkId, WorkKind};
use crate::jobs::simulation::workload::{LEASE, limits};
use crate::jobs::store::purpose::Purpose;
use crate::time::{Moment, later};

impl Ledger {
    pub(super) fn reading(&self) -> Now {
        Now::single(self.store_now)
    }

    pub(super) fn lease_taken(&mut self, by: ReplicaId, claim: &Claim, until: Moment) {
        let Claim { work, token, due_at, attempt, lost, .. } = claim;
        self.trace(format_args!(
            "r{by} claims {work:?} due {due_at} attempt {attempt} lost {lost}"
        ));
        let is_allowed = |since: Duration| match work.kind {
            WorkKind::Occurrence => true,
            WorkKind::OneShot => false,
            // Its claim may have loaded it before the pause.
            WorkKind::Trigger => {
                self.now - since < LEASE / 10 || self.was_disturbed_since(by, since)
            }
        };
        assert!(self.paused_since(&work.job).is_none_or(is_allowed), "{work:?} is paused");
        let other = self.leased.insert(work.clone(), self.attempts.len());
        assert!(other.is_none(), "{work:?} has two leases");
        self.attempts.push(SeenAttempt {
            work: work.clone(),
            due_at: *due_at,
            holder: by,
            token: *token,
            claimed: self.now,
            claimed_at: self.store_now,
            until,
            lost: *lost,
            seized_with: None,
            is_revoked: false,
            is_marked_timed_out: false,
            counted: [false; 2],
            body: None,
        });
        self.neglected.retain(|(job, _), _| *job != work.job);
        if until > self.store_now {
            self.check_max_running(&work.job);
        }
        if let (Some((runs, per)), None) = (limits(&work.job).rate, self.clock_stepped_at) {
            let recent = self
                .attempts
                .iter()
                .rev()
                .take_while(|it| later(it.claimed_at, per) > self.store_now);
            let claims = recent.filter(|it| it.work.job == work.job).count();
            assert!(claims <= runs as usize, "{} is over its rate limit", work.job);
        }
    }

    pub(super) fn valid_leases(&self, job: &str) -> usize {
        let of_job = self.leased.iter().filter(|(work, _)| &*work.job == job);
        of_job.filter(|&(_, &index)| self.attempts[index].until > self.store_now).count()
    }

    fn check_max_running(&self, job: &str) {
        let is_within = limits(job).max_running.is_none_or(|most| self.valid_leases(job) <= most);
        assert!(is_within, "{job} is over its max_running");
    }

    fn lease_on(&mut self, work: &WorkId) -> &mut SeenAttempt {
        let index =
            self.leased.get(work).unwrap_or_else(|| panic!("{work:?} was written without a lease"));
        &mut self.attempts[*index]
    }

    pub(super) fn check_token(&mut self, work: &WorkId, token: Token) {
        let lease = self.lease_on(work);
        assert!(
            lease.seized_with.unwrap_or(lease.token) == token,
            "an unfenced write to {lease:?}"
        );
    }

    pub(super) fn lease_renewed(
        &mut self,
        by: ReplicaId,
        work: &WorkId,
        token: Token,
        until: Moment,
    ) {
        self.trace(format_args!("r{by} renews {work:?}"));
        self.check_token(work, token);

        let lease = self.lease_on(work);
        assert_eq!(lease.holder, by, "another replica renewed {lease:?}");
        lease.until = until;
        self.has_renewed_late |= until < later(self.store_now, LEASE - LEASE / 6);
        // Either can make a lease valid again after its place was taken.
        if self.clock_stepped_at.is_none() && !self.has_renewed_late {
            self.check_max_running(&work.job);
        }
    }

    pub(super) fn lease_marked(&mut self, by: ReplicaId, work: &WorkId, phase: LeasePhase) {
        self.trace(format_args!("r{by} marks {work:?} {phase:?}"));
        let lease = self.lease_on(work);
        assert_eq!(lease.holder, by, "another replica marked {lease:?}");
        lease.is_marked_timed_out |= phase == LeasePhase::TimedOut;
    }

    pub(super) fn lease_seized(&mut self, by: ReplicaId, work: &WorkId, token: Token) {
        self.trace(format_args!("r{by} seizes {work:?}"));
        self.lease_on(work).seized_with = Some(token);
        let lease = &self.attempts[self.leased[work]];
        let holder = &self.replicas[lease.holder];
        assert!(
            lease.until <= self.store_now || self.has_clock_stepped_since(lease.claimed),
            "a valid lease was taken over: {lease:?}"
        );
        let is_excused = holder.was_killed || self.was_disturbed_since(lease.holder, lease.claimed);
        assert!(is_excused, "a healthy replica let a lease expire: {lease:?}");
        let is_going = |body: &WatchedBody| body.has_failed.is_none() && !body.was_stopped;
        let could_not_stop = holder.has_exited
            || holder.stalled_until >= self.now
            || self.has_clock_stepped_since(lease.claimed);
        let overlaps = lease.body.as_ref().is_some_and(is_going) && !could_not_stop;
        assert!(!overlaps, "a run was not asked to stop before its lease ended: {lease:?}");
    }

    /// A lease that a body ran under ends with exactly one record.
    pub(super) fn lease_ended(
        &mut self,
        by: ReplicaId,
        purpose: Purpose,
        work: &WorkId,
        record: Option<&Record>,
        is_reported: bool,
    ) {
        let outcome = record.map(|record| record.outcome);
        self.trace(format_args!("r{by} ends {work:?}: {outcome:?}"));
        self.causes += u64::from(record.is_some());
        self.lease_on(work).is_revoked = purpose == Purpose::Request;
        let lease = &self.attempts[self.leased.remove(work).unwrap()];
        match purpose {
            Purpose::Request => return assert_eq!(outcome, Some(Outcome::Abandoned)),
            Purpose::Claim => return assert_eq!(outcome, Some(Outcome::Lost)),
            _ => assert_eq!(lease.holder, by, "an unfenced write to {lease:?}"),
        }
        let started_at = lease.body.as_ref().map(|body| body.started_at);
        assert_eq!(record.map(|it| it.started_at), started_at, "the wrong record for {lease:?}");
        if let (Some(body), Some(outcome)) = (&lease.body, outcome) {
            let is_own = body.has_failed == Some(true) || outcome == Outcome::Abandoned;
            assert!(is_own || !outcome.is_failure(), "a healthy run used up an attempt: {lease:?}");
        } else if is_reported {
            self.check_given_up(lease);
        }
    }

    /// Healthy work is given up only if faults struck its last try too, or that outlasted the time
    /// for which it runs alone.
    fn check_given_up(&self, lease: &SeenAttempt) {
        let is_same = |it: &&SeenAttempt| it.work == lease.work && it.due_at == lease.due_at;
        let mut tries = self.attempts.iter().rev().filter(is_same);
        let last = tries.find(|it| it.lost == MOST_LOST_LEASES - 1);
        let last = last.unwrap_or_else(|| panic!("it was given up early: {lease:?}"));
        let is_killer = last.body.as_ref().is_some_and(|body| body.is_killer);
        let was_long = last.until - last.claimed_at > later(0, LEASE + LEASE / 2);
        let was_struck = self.was_disturbed_since(last.holder, last.claimed);
        assert!(is_killer || was_struck || was_long, "healthy work was given up: {last:?}");
    }

    fn attempt_of(&self, claim: &Claim) -> usize {
        let is_it = |it: &SeenAttempt| it.token == claim.token && it.work == claim.work;
        self.attempts.iter().rposition(is_it).expect("a run has a claim that committed")
    }

    pub fn body_started(
        &mut self,
        by: ReplicaId,
        claim: &Claim,
        started_at: Moment,
        is_killer: bool,
    ) {
        self.trace(format_args!("r{by} starts {:?}, killer: {is_killer}", claim.work));
        self.causes += 1;
        let index = self.attempt_of(claim);
        let lease = &self.attempts[index];
        let is_valid = self.leased.get(&claim.work) == Some(&index) && lease.until > self.store_now;
        let could_not_know = lease.is_revoked || self.has_clock_stepped_since(lease.claimed);
        assert!(is_valid || could_not_know, "a run started without a lease: {lease:?}");
        assert!(lease.body.is_none() && lease.holder == by, "a claim ran twice: {lease:?}");
        let body = WatchedBody {
            started: self.now,
            started_at,
            is_killer,
            was_stopped: false,
            has_failed: None,
        };
        self.attempts[index].body = Some(body);
    }

    pub fn body_stopped(&mut self, claim: &Claim, why: Stop) {
        self.trace(format_args!("stop {:?}: {why:?}", claim.work));
        let index = self.attempt_of(claim);
        let lease = &self.attempts[index];
        let has_reason = why == Stop::Timeout
            || lease.is_revoked
            || lease.body.as_ref().is_some_and(|body| body.was_stopped)
            || self.was_disturbed_since(lease.holder, lease.claimed - lease.claimed.min(LEASE / 6));
        assert!(has_reason, "a healthy run was stopped ({why:?}): {lease:?}");
        self.attempts[index].body.iter_mut().for_each(|body| body.was_stopped = true);
    }

    pub fn body_ended(&mut self, claim: &Claim, has_failed: bool) {
        self.trace(format_args!("body of {:?} ends, failed: {has_failed}", claim.work));
        let index = self.attempt_of(claim);
        self.attempts[index].body.iter_mut().for_each(|body| body.has_failed = Some(has_failed));
    }
}
