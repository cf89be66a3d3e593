//! A claim from its arrival to the end of its run.

use std::sync::Arc;
use std::time::Duration;

use crate::jobs::model::claim::{Claim, Completion, Verdict};
use crate::jobs::model::job::Spec;
use crate::jobs::model::time::earlier;
use crate::jobs::model::verdict::unfit_to_run;
use crate::jobs::model::work::LeasePhase;
use crate::jobs::runner::core::added_jobs::JobId;
use crate::jobs::runner::core::claims::{Body, Held, Stage};
use crate::jobs::runner::core::event::{Action, ClaimId, Start, WorkSelection};
use crate::jobs::runner::core::state::Core;
use crate::time::{Deadline, Moment};

/// How long a claim may wait to start before it goes back to the store, for another process to run.
const LONGEST_UNSTARTED: Duration = Duration::from_millis(250);

impl Core {
    /// Holds a new claim, and queues it for a worker unless it must not start.
    pub(super) fn admit(
        &mut self,
        claim: Claim,
        spec: &Arc<Spec>,
        asked_at: Deadline,
        is_outdated: bool,
    ) {
        let job = self.jobs.id_or_new(&spec.name);
        let (unfit, is_suspect, is_last_try) =
            (unfit_to_run(&claim), claim.is_suspect(), claim.is_last_try());
        let cost = self.capacity.cost(job, spec);
        let id = self.claims.insert(job, Arc::clone(spec), Arc::new(claim), cost, self.now);
        self.leases.keep(id, asked_at);

        let is_added = self.jobs.spec(job).is_some_and(|added| Arc::ptr_eq(added, spec));
        if let Some(completion) = unfit {
            self.log_given_up(id, &completion);
            self.end(id, completion);
        } else if is_outdated || !is_added || self.is_closed || self.suspect.is_alone(self.now) {
            self.release(id);
        } else if !is_suspect {
            self.starts.push(job, id, self.now);
        } else if is_last_try {
            self.release_unstarted_before(id);
            let lease = self.settings.lease.unwrap_or(Duration::MAX);
            self.suspect.fill_for_last_try(id, lease, self.now);
        } else {
            self.suspect.fill(id);
            self.mark_as_started(id);
        }
    }

    /// A suspect is queued for a worker only once the store knows that it is about to start. If
    /// the process then dies, the loss counts against the suspect.
    fn mark_as_started(&mut self, id: ClaimId) {
        if let Some(held) = self.claims.get(id) {
            self.outcomes.push(id, held.claim.completion(Verdict::Mark(LeasePhase::Started)));
        }
    }

    /// Offers the job a turn to start one of its claims, and a turn to claim more, if it can use
    /// them.
    pub(super) fn offer_turns(&mut self, job: JobId) {
        if self.claims.tally(job).unstarted > 0 && self.may_start(job) {
            self.starts.offer_turn(job);
        }
        self.offer_claim_turn(job);
    }

    pub(super) fn may_start(&self, job: JobId) -> bool {
        self.jobs.spec(job).is_some_and(|spec| self.capacity.may_start(job, spec, &self.claims))
    }

    pub(super) fn use_worker(&mut self, wall: Moment) {
        let are_workers_slow = self.starts.are_workers_slow(self.now);
        self.starts.note_worker_came(self.now);
        let is_claiming = self.has_claim_for_worker(are_workers_slow)
            && self.starts.take_turn_to_claim()
            && self.claim_on_worker(are_workers_slow);
        if !is_claiming {
            self.start_next(wall);
        }
    }

    /// Starts the next claim, if there is one, on the worker that is free.
    pub(super) fn start_next(&mut self, wall: Moment) {
        let Self { jobs, capacity, claims, starts, .. } = self;
        let may_start = |job| jobs.spec(job).is_some_and(|it| capacity.may_start(job, it, claims));
        if let Some(id) = starts.pop(may_start) {
            self.start(id, wall);
        }
    }

    pub(super) fn start(&mut self, id: ClaimId, started_at: Moment) {
        let body = Body { since: self.now, started_at, has_timed_out: false, is_cancelled: false };
        self.claims.set_stage(id, Stage::Running(body));
        let held = self.claims.get(id).expect("a claim that is queued is held");
        let (job, claim, spec) = (held.job, Arc::clone(&held.claim), Arc::clone(&held.spec));
        if let Some(timeout) = spec.timeout {
            self.timeouts.bring_forward(id, self.now.after(timeout));
        }
        let lateness = claim.lateness.saturating_add(held.claimed_at.until(self.now));
        let start = Start { id, claim, spec, at: self.now, started_at, lateness };
        self.actions.push(Action::Start(start));
        self.offer_turns(job);
    }

    pub(super) fn end_run(&mut self, id: ClaimId, completion: Completion, took: Duration) {
        let Some(held) = self.claims.get(id) else { return };
        self.capacity.note_run(held.job, held.spec.recurs(), took);
        self.end(id, completion);
        // The jobs that have abandoned bodies share some workers, and one of those may now be free.
        for job in self.claims.hung_jobs() {
            self.offer_turns(job);
        }
    }

    /// Ends a claim, started or not, and writes its completion unless it was abandoned.
    fn end(&mut self, id: ClaimId, completion: Completion) {
        let Some(&Held { job, stage, .. }) = self.claims.get(id) else { return };
        let is_release =
            stage == Stage::Unstarted && matches!(completion.verdict, Verdict::Release);
        self.claims
            .set_stage(id, if is_release { Stage::Releasing } else { self.unwritten_stage(id) });
        self.timeouts.remove(id);
        self.suspect.vacate(id);
        match stage {
            Stage::Abandoned(_) => self.forget_if_done(id),
            Stage::Unstarted => {
                self.starts.remove(job, id);
                self.outcomes.push(id, completion);
            }
            _ => self.outcomes.push(id, completion),
        }
        self.offer_turns(job);
    }

    pub(super) fn unwritten_stage(&self, id: ClaimId) -> Stage {
        if self.leases.has_lapsed(id) { Stage::Lapsed } else { Stage::Unwritten }
    }

    /// Gives back a claim that has not started. Does nothing to any other.
    pub(super) fn release(&mut self, id: ClaimId) {
        if let Some(Held { stage: Stage::Unstarted, claim, .. }) = self.claims.get(id) {
            self.end(id, claim.completion(Verdict::Release));
        }
    }

    pub(super) fn release_unstarted_before(&mut self, end: ClaimId) {
        let mut ids: Vec<_> = self.claims.iter().map(|(id, _)| id).filter(|&id| id < end).collect();
        ids.sort_unstable();
        for id in ids {
            self.release(id);
        }
    }

    /// Acts on timeouts, on claims that no worker has taken, and on a suspect that waits.
    pub(super) fn watch_runs(&mut self) {
        while let Some(id) = self.timeouts.pop_passed(self.now) {
            self.pass_deadline(id);
        }
        self.starts.forget_departed();
        while let Some((job, at)) = self.next_to_go_back()
            && at <= self.now
        {
            self.capacity.note_overclaimed(job);
            // The job's later claims go back too, or they would start out of order.
            let name = Arc::clone(&self.jobs.spec(job).expect("it has a claim to start").name);
            self.release_outdated(job, &name, &WorkSelection::All);
            self.starts.forget_departed();
        }
        if let Some(id) = self.suspect.end_wait(self.claims.has_bodies(), self.now) {
            self.mark_as_started(id);
        }
    }

    pub(super) fn next_run_check(&self) -> Option<Deadline> {
        let goes_back_at = self.next_to_go_back().map(|(_, at)| at);
        earlier(earlier(self.timeouts.next(), goes_back_at), self.suspect.next_change(self.now))
    }

    /// The job of the claim that has waited longest to start, and when that claim goes back.
    fn next_to_go_back(&self) -> Option<(JobId, Deadline)> {
        let (job, since) = self.starts.oldest()?;
        Some((job, since.after(LONGEST_UNSTARTED)))
    }
}
