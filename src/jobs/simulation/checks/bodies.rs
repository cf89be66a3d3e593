//! Bodies: under which lease they start, beside which others, and why they stop.

use super::attempts::{Attempt, AttemptId, BodyEnd, SeenBody};
use super::ledger::Ledger;
use super::named::Check;
use crate::jobs::model::claim::Claim;
use crate::jobs::model::history::Outcome;
use crate::jobs::model::job::{Spec, Workers};
use crate::jobs::model::run::Stop;
use crate::jobs::simulation::clock::store_now;
use crate::jobs::simulation::random::millis;
use crate::jobs::simulation::tasks::{ProcessId, now};
use crate::jobs::simulation::trace::trace;
use crate::jobs::simulation::workload::{LEASE, POLL_INTERVAL, serial_of};
use crate::time::Moment;

impl Ledger {
    pub fn body_started(
        &mut self,
        by: ProcessId,
        claim: &Claim,
        spec: &Spec,
        started_at: Moment,
        is_killer: bool,
    ) -> AttemptId {
        trace!("r{by} starts {:?}{}", claim.work, if is_killer { ", a killer" } else { "" });
        let is_it = |it: &Attempt| it.token == claim.token && it.work == claim.work;
        let id = self.attempts.iter().rposition(is_it).expect("a run has a claim that committed");
        self.check_start_is_leased(by, &self.attempts[id], claim);
        self.check_starts_from_last_checkpoint(&self.attempts[id], claim);
        self.check_process_has_room(by, &self.attempts[id], spec);
        self.check_key_runs_alone(id);
        let abandoned_after =
            spec.timeout.zip(spec.abandon_after).map(|(time, grace)| time + grace);
        self.attempts[id].body = Some(SeenBody {
            started: now(),
            started_at,
            is_killer,
            timeout: spec.timeout,
            abandoned_at: abandoned_after.map(|time| now() + time),
            was_stopped: false,
            was_revoked: false,
            end: None,
            transfer_time: Default::default(),
        });
        self.processes[by].running.insert(id);
        self.job(&claim.work.job).last_start = now();
        self.causes += 1;
        id
    }

    fn check_start_is_leased(&self, by: ProcessId, attempt: &Attempt, claim: &Claim) {
        assert!(self.processes[by].closed_at.is_none(), "a run started after shutdown");
        assert!(attempt.body.is_none() && attempt.holder == by, "a claim ran twice: {attempt:?}");
        let is_valid = attempt.ended.is_none() && attempt.lease.until > store_now();
        let could_not_know = attempt.detached.is_some()
            || attempt.outcome == Some(Outcome::Abandoned)
            || self.has_clock_stepped_since(attempt.claimed);
        assert!(is_valid || could_not_know, "a run started without a lease: {attempt:?}");
        let row = attempt.claimed_as;
        let serial = row.serial.map(|_| serial_of(&claim.payload));
        assert_eq!(
            (claim.due_at, claim.attempt, serial, claim.is_backfill),
            (row.due_at, row.attempts + 1, row.serial, row.is_backfill),
            "the run is not what its row said: {attempt:?}"
        );
    }

    fn check_process_has_room(&self, by: ProcessId, attempt: &Attempt, spec: &Spec) {
        let (mut of_job, mut suspects) = (0, 0);
        for other in self.processes[by].running.iter().map(|&id| &self.attempts[id]) {
            let body = other.body.as_ref().expect("it is running");
            // A recurring job waits even for a run that was abandoned.
            if other.work.job == spec.name && (spec.recurs() || !body.was_revoked) {
                of_job += 1;
            }
            if other.is_suspect() && !body.was_stopped {
                suspects += 1;
            }
        }
        assert!(of_job < self.runs_at_once(by, spec), "too many runs at once: {attempt:?}");
        assert!(!attempt.is_suspect() || suspects == 0, "two suspects run at once in r{by}");
    }

    pub(super) fn runs_at_once(&self, id: ProcessId, spec: &Spec) -> usize {
        let process = &self.processes[id];
        let has_several_jobs = process.jobs.len() > 1;
        spec.runs_at_once(Workers { threads: process.threads, has_several_jobs })
    }

    /// Two bodies of one key overlap only after a lapsed lease or an `abandon`.
    fn check_key_runs_alone(&mut self, id: AttemptId) {
        let attempt = &self.attempts[id];
        let is_excused = |it: &Attempt| {
            let may_have_lapsed = it.detached.is_some() && self.was_obstructed(it);
            it.was_abandoned() || it.has_expired || may_have_lapsed
        };
        let live = self.processes.iter().filter(|process| process.exited_at.is_none());
        let mut running = live.flat_map(|process| &process.running).map(|&id| &self.attempts[id]);
        let other = running.find(|other| other.work == attempt.work && !is_excused(other));
        if let Some(other) = other
            && !is_excused(attempt)
        {
            let message = format_args!("r{} starts it during {other:?}", attempt.holder);
            Check::KeyRunsAlone.fail(message);
        }
    }

    pub fn body_stopped(&mut self, id: AttemptId, why: Stop) {
        let attempt = &self.attempts[id];
        trace!("r{} asks {:?} to stop: {why:?}", attempt.holder, attempt.work);
        let body = attempt.body.as_ref().expect("it has started");
        let has_timed_out = body.timeout.is_some_and(|timeout| now() >= body.started + timeout);
        let has_reason = has_timed_out
            || attempt.detached.is_some()
            || attempt.was_abandoned()
            || self.was_obstructed(attempt);
        assert!(has_reason, "a healthy run was stopped ({why:?}): {attempt:?}");
        let body = self.attempts[id].body.as_mut().expect("it has started");
        body.was_stopped = true;
        body.was_revoked |= !matches!(why, Stop::Timeout | Stop::Lapsed);
    }

    pub fn body_ended(&mut self, id: AttemptId, end: BodyEnd) {
        let holder = self.attempts[id].holder;
        trace!("r{holder} body of {:?} ends: {end:?}", self.attempts[id].work);
        self.processes[holder].running.remove(&id);
        self.note_follow_ups_asked(id, &end.follow_ups);
        self.attempts[id].body.as_mut().expect("it has started").end = Some(end);
        self.await_outcome(id);
    }

    pub(super) fn check_running_bodies(&mut self) {
        let live = self.processes.iter().filter(|process| process.exited_at.is_none());
        let running: Vec<_> = live.flat_map(|process| &process.running).copied().collect();
        for id in running {
            self.check_overrun_shows(&self.attempts[id]);
            self.check_cancel_is_heard(id);
        }
    }

    fn check_overrun_shows(&self, attempt: &Attempt) {
        let body = attempt.body.as_ref().expect("it is running");
        let is_over = body.timeout.is_some_and(|time| now() > body.started + time + LEASE / 3);
        let is_on_row = attempt.ended.is_none() && attempt.detached.is_none();
        let must_show = is_over && is_on_row && !self.was_obstructed(attempt);
        assert!(attempt.lease.is_timed_out || !must_show, "a timeout does not show: {attempt:?}");
    }

    /// The run of a cancelled one-shot is asked to stop as fast as an enqueue is heard.
    fn check_cancel_is_heard(&mut self, id: AttemptId) {
        let attempt = &self.attempts[id];
        let (Some(body), Some(cancelled)) = (&attempt.body, attempt.detached) else { return };
        // The runs of a trigger or a job that was removed are left to end.
        let is_removed =
            attempt.claimed_as.serial.is_none() || self.job_was_removed_during(attempt);
        // A process that loses the reply to its `cancel` tells nobody.
        let may_be_untold =
            (0..self.processes.len()).any(|it| self.was_disturbed_since(it, cancelled));
        if body.was_stopped || is_removed || may_be_untold {
            return;
        }
        let poll = if self.has_notices { Default::default() } else { POLL_INTERVAL };
        let since = cancelled.max(body.started);
        if now() > since + poll + millis(250) + 4 * self.slowest_call_since(cancelled) {
            Check::CancelIsHeard.fail(format_args!("it goes on: {attempt:?}"));
        }
    }
}
