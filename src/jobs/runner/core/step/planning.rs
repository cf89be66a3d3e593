//! When to claim, who makes the claim, and what it asks for. `docs/claiming.md` explains the rules.

use std::sync::Arc;

use crate::jobs::model::job::Spec;
use crate::jobs::model::time::earlier;
use crate::jobs::model::work::WorkKind;
use crate::jobs::runner::core::added_jobs::JobId;
use crate::jobs::runner::core::claim_call::Claimant;
use crate::jobs::runner::core::event::{Action, Call, Lane};
use crate::jobs::runner::core::run_time::LEAST_COST;
use crate::jobs::runner::core::state::Core;
use crate::jobs::store::client::claim::ClaimRequest;
use crate::jobs::store::queue::{LARGEST_BATCH, Wanted};
use crate::jobs::store::scan_start::ScanStart;
use crate::time::Deadline;

impl Core {
    /// Offers a turn to each job whose time has come, or that has waited for the suspect slot.
    pub(super) fn note_due_jobs(&mut self) {
        let now = self.clocks();
        while let Some(job) = self.due.pop_agenda(now) {
            self.offer_claim_turn(job);
        }
        for job in self.suspect.take_waiting() {
            self.offer_claim_turn(job);
        }
    }

    /// Gives the job a turn to be claimed if it has both work and room. This must be called
    /// whenever it may have gained either.
    pub(super) fn offer_claim_turn(&mut self, job: JobId) {
        if !self.due.needs_turn(job, true) {
            return;
        }
        if !self.suspect.is_free() && !self.due.needs_turn(job, false) {
            return self.suspect.wait_for_slot(job);
        }
        let Some(spec) = self.jobs.spec(job) else { return };
        if self.capacity.room(job, spec, &self.claims) > 0 {
            let is_ahead = self.settings.claims_ahead && spec.limits.rate.is_none();
            self.due.give_turn(job, if is_ahead { Claimant::Ahead } else { Claimant::Worker });
        }
    }

    pub(super) fn send_peek_or_claim(&mut self) {
        if self.is_calling(Claimant::Ahead) || self.is_backing_off(Lane::Claims) {
            return;
        }
        let had_just_claimed = std::mem::take(&mut self.has_just_claimed);
        let has_sent = if self.is_closed {
            self.send_peek()
        } else if had_just_claimed {
            self.send_expiry() || self.send_peek() || self.claim_ahead()
        } else {
            self.claim_ahead() || self.send_expiry() || self.send_peek()
        };
        if has_sent {
            self.claim_calls[Claimant::Ahead as usize].start(self.now);
        }
    }

    /// When a tick is next needed, for work that falls due or for a call of the runner's own thread.
    pub(super) fn next_claim(&self) -> Option<Deadline> {
        if !self.settings.claims_ahead {
            return None;
        }
        let (mut due_at, mut call_at) = (None, self.next_peek());
        if !self.is_closed {
            due_at = self.due.next_ready_at().earliest().map(|at| self.clock.when(at, self.now));
            let claim_at = self.may_claim_ahead().then_some(self.now);
            call_at = earlier(call_at, earlier(claim_at, self.expiries.next()));
        }
        if self.is_calling(Claimant::Ahead) {
            return due_at;
        }
        earlier(due_at, call_at.map(|at| self.after_back_off(Lane::Claims, at)))
    }

    fn is_calling(&self, claimant: Claimant) -> bool {
        self.claim_calls[claimant as usize].is_under_way()
    }

    fn may_claim_ahead(&self) -> bool {
        let budget = self.capacity.budget();
        // While there is something to start, waiting for more room makes for larger batches.
        let enough = if self.starts.has_turns() { budget / 2 + LEAST_COST } else { budget };
        self.due.has_turns(&[Claimant::Ahead])
            && self.claims.load() < enough
            && !self.starts.are_workers_slow(self.now)
            && !self.suspect.is_alone(self.now)
    }

    /// Gives jobs their turns until the workers' time, or the call's rows or bytes, are used up.
    /// False if there is nothing to claim.
    fn claim_ahead(&mut self) -> bool {
        if !self.settings.claims_ahead || !self.may_claim_ahead() {
            return false;
        }
        let size = self.call_of(Claimant::Ahead).size();
        let (most_bytes, mut rows) = (size.bytes(), size.rows().min(LARGEST_BATCH));
        let mut time = self.capacity.budget().saturating_sub(self.claims.load());
        let (mut bytes, mut extra_jobs) = (most_bytes, self.capacity.extra_jobs());
        let mut wanted = Vec::new();
        while rows > 0 && bytes > 0 && (!time.is_zero() || extra_jobs > 0) {
            let Some(job) = self.due.pop_turn(&[Claimant::Ahead]) else { break };
            let Some(spec) = self.jobs.spec(job).cloned() else { continue };
            let room = self.capacity.room(job, &spec, &self.claims);
            if room == 0 {
                continue;
            }
            if time.is_zero() && !spec.recurs() {
                self.due.return_turn(job, Claimant::Ahead);
                break;
            }
            if time.is_zero() {
                // Asking for no run of a recurring job still skips the occurrences that it missed.
                extra_jobs -= 1;
            }
            let cost = self.capacity.cost(job, &spec);
            let affordable = time.as_nanos().div_ceil(cost.as_nanos()).min(rows as u128) as usize;
            let Some(one) = self.want(job, spec, room.min(affordable)) else { continue };
            time = time.saturating_sub(cost * one.most as u32);
            rows -= one.most.max(1);
            if one.source.kind != WorkKind::Occurrence {
                bytes = bytes.saturating_sub(self.capacity.largest_payload(job));
            }
            wanted.push(one);
        }
        if wanted.is_empty() {
            return false;
        }
        self.actions.push(Action::Call(Call::Claim(ClaimRequest { wanted, most_bytes })));
        self.has_just_claimed = true;
        true
    }

    /// While the store is failing, only the runner's own thread tries it, so that an outage does
    /// not keep a worker waiting.
    pub(super) fn has_claim_for_worker(&self, are_workers_slow: bool) -> bool {
        self.due.has_turns(turns_for_worker(are_workers_slow))
            && !self.is_closed
            && !self.is_calling(Claimant::Worker)
            && !self.back_offs[Lane::Claims as usize].is_failing()
            && !self.suspect.is_alone(self.now)
    }

    /// Tells the free worker to claim for the next job that can start a run at once. False if there
    /// is no such job.
    pub(super) fn claim_on_worker(&mut self, are_workers_slow: bool) -> bool {
        let size = self.call_of(Claimant::Worker).size();
        let (most_bytes, rows) = (size.bytes(), size.rows().min(LARGEST_BATCH));
        // This worker starts only one run. While workers are slow to come, further claims would
        // only wait. On the memory store, claiming several at once saves nothing.
        let rows = if are_workers_slow || !self.settings.claims_ahead { 1 } else { rows };
        while let Some(job) = self.due.pop_turn(turns_for_worker(are_workers_slow)) {
            let Some(spec) = self.jobs.spec(job).cloned() else { continue };
            let room = self.capacity.room(job, &spec, &self.claims);
            let may_start = self.claims.tally(job).unstarted == 0
                && self.capacity.may_start(job, &spec, &self.claims);
            if room == 0 || !may_start {
                continue;
            }
            let Some(one) = self.want(job, spec, room.min(rows)) else { continue };
            self.claim_calls[Claimant::Worker as usize].start(self.now);
            self.actions
                .push(Action::ClaimOnWorker(ClaimRequest { wanted: vec![one], most_bytes }));
            return true;
        }
        false
    }

    /// Asks the job's next source for up to `most` runs. It is `None` if no source can be claimed.
    fn want(&mut self, job: JobId, spec: Arc<Spec>, mut most: usize) -> Option<Wanted> {
        let Some(source) = self.due.begin_claim(job, self.suspect.is_free()) else {
            self.offer_claim_turn(job);
            return None;
        };
        let mut start = ScanStart::BEGINNING;
        if source.holds_suspects {
            self.suspect.reserve();
            most = most.min(1);
        } else {
            start = self.scans.begin_claim(job, source.kind);
        }
        self.capacity.note_requested(job, most);
        self.offer_claim_turn(job);
        let extra_triggers =
            if source.kind == WorkKind::Trigger { self.capacity.extra_triggers(job) } else { 0 };
        Some(Wanted { spec, source, most, extra_triggers, start })
    }
}

/// While workers are slow to come, nothing is claimed ahead. Workers then also take the turns of
/// the jobs that would have been claimed ahead.
fn turns_for_worker(are_workers_slow: bool) -> &'static [Claimant] {
    if are_workers_slow { &[Claimant::Worker, Claimant::Ahead] } else { &[Claimant::Worker] }
}
