//! What to do with the reply to a claim.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::LONGEST_BACK_OFF;
use crate::jobs::model::history::{Outcome, Record};
use crate::jobs::model::time::between;
use crate::jobs::model::work::{Source, WorkId, WorkKind};
use crate::jobs::runner::core::added_jobs::JobId;
use crate::jobs::runner::core::claim_call::Claimant;
use crate::jobs::runner::core::event::{Incident, Lane};
use crate::jobs::runner::core::state::Core;
use crate::jobs::store::batch_size::ROW_BYTES;
use crate::jobs::store::client::claim::{ClaimBatch, ClaimRequest};
use crate::jobs::store::queue::{Found, Wanted};
use crate::time::Moment;

impl Core {
    pub(super) fn claimed_ahead(&mut self, request: ClaimRequest, batch: ClaimBatch) {
        self.take_claims(Claimant::Ahead, &request, batch);
        for wanted in &request.wanted {
            if let Some(job) = self.jobs.id(&wanted.spec.name) {
                self.offer_turns(job);
            }
        }
    }

    /// The worker starts the first of its claims, or else whatever is next.
    pub(super) fn claimed_on_worker(
        &mut self,
        request: ClaimRequest,
        batch: ClaimBatch,
        wall: Moment,
    ) {
        self.take_claims(Claimant::Worker, &request, batch);
        if let Some(job) = self.jobs.id(&request.wanted[0].spec.name) {
            if self.may_start(job)
                && let Some(id) = self.starts.pop_of(job)
            {
                return self.start(id, wall);
            }
            self.offer_turns(job);
        }
        self.start_next(wall);
    }

    fn take_claims(&mut self, claimant: Claimant, request: &ClaimRequest, batch: ClaimBatch) {
        let ClaimBatch { found, records, defects, now, error } = batch;
        let (sent_at, outdated) = self.call_of(claimant).end();
        if let Some(now) = now {
            self.clock.note_reply(now, sent_at, self.now);
        }
        let has_failed = self.note_reply(Lane::Claims, error.map_or(Ok(()), Err)).is_none();
        let (took, is_late) = (sent_at.until(self.now), self.leases.is_too_old(sent_at, self.now));
        if is_late && found.iter().any(|found| !found.claims.is_empty()) {
            self.log(Incident::SlowClaim(took));
        }

        let (mut bytes, mut skipped_jobs) = (0, 0);
        for (wanted, mut found) in request.wanted.iter().zip(found) {
            let sizes = || found.claims.iter().map(|claim| claim.size());
            bytes +=
                (found.claims.len() + found.skipped).max(1) * ROW_BYTES + sizes().sum::<usize>();
            if wanted.source.kind == WorkKind::Occurrence {
                skipped_jobs += found.skipped;
            }
            if wanted.source.holds_suspects {
                self.suspect.end_reservation();
            }
            let known_job = self.jobs.id(&wanted.spec.name);
            if let Some(job) = known_job {
                self.capacity.note_claimed(job, wanted.most, sizes().max().unwrap_or(0));
            }
            let count = found.claims.len();
            for claim in mem::take(&mut found.claims) {
                let is_outdated = is_late || outdated.covers(&claim);
                self.admit(claim, &wanted.spec, sent_at, is_outdated);
            }
            for claim in mem::take(&mut found.incomplete) {
                self.admit(claim, &wanted.spec, sent_at, true);
            }
            if let Some(job) = known_job {
                self.note_found(job, wanted, &found, count);
                self.find_next_time(job, wanted, &found, count, has_failed);
            }
        }
        if self.settings.claims_ahead {
            self.call_of(claimant).note_size(bytes, (!has_failed).then_some(took));
            self.capacity.note_skipped_jobs(skipped_jobs);
        }
        self.note_records(records, defects);
    }

    /// Takes in what a claim of `count` runs has shown about its source.
    fn note_found(&mut self, job: JobId, wanted: &Wanted, found: &Found, count: usize) {
        let (source, now) = (wanted.source, self.clocks());
        if let (Some(until), Some((_, per))) = (found.limited_until, wanted.spec.limits.rate) {
            self.due.limit_for(job, between(now.store.monotonic, until).min(per), now);
        }
        self.note_lease_overdue_at(job, found.leased_until);
        if let (Some(reached), false) = (found.reached, source.holds_suspects) {
            self.scans.end_claim(job, source.kind, reached);
        }
        if source == Source::ordinary(WorkKind::Trigger) {
            self.capacity.note_skipped_triggers(job, found.skipped);
        }
        let has_given_any = count + found.skipped > 0;
        self.due.end_claim(job, source, has_given_any);
        if has_given_any {
            return;
        }
        if found.limited_until.is_some() || found.ready_at.is_some_and(|at| !at.has_come(now.store))
        {
            // The store has said when to come back.
            self.due.end_back_off(job, source);
        } else if wanted.most > 0 {
            let longest =
                self.settings.poll_interval.unwrap_or(Duration::MAX).min(LONGEST_BACK_OFF);
            self.due.back_off(job, source, longest, self.now);
        }
    }

    /// After a claim, notes when its source will next have work. If neither the reply nor the run's
    /// outcome can tell, it requests a peek.
    fn find_next_time(
        &mut self,
        job: JobId,
        wanted: &Wanted,
        found: &Found,
        count: usize,
        has_failed: bool,
    ) {
        let source = wanted.source;
        if source.kind == WorkKind::Occurrence && count > 0 {
            // The write of the run's outcome will say when the job is next ready.
        } else if found.has_suspect {
            self.note_due_now(job, Source::suspects(source.kind));
        } else if let Some(ready_at) = found.ready_at {
            self.note_ready(job, Source::ordinary(source.kind), ready_at);
        } else if count == 0 && found.limited_until.is_some() {
            // The rate limit refused this claim. The source is marked as due again, and `limit_for`
            // holds it back until the limit has room. That keeps its turn, which it would lose to
            // the job's other sources by waiting for a peek.
            self.note_due_now(job, source);
        } else if count > 0 && count == wanted.most && self.settings.claims_ahead && !has_failed {
            // A claim that came back full has probably left more, so a peek would only delay it.
            self.note_due_now(job, source);
        } else {
            self.peeks.request(job);
        }
    }

    fn note_records(&mut self, records: Vec<Record>, defects: Vec<(WorkId, Arc<str>)>) {
        for (work, defect) in defects {
            let is_news = match self.jobs.id(&work.job) {
                Some(job) if work.kind == WorkKind::Occurrence => {
                    self.incidents.note_unreadable(job)
                }
                _ => true,
            };
            if is_news {
                self.log(Incident::Unreadable(work, defect));
            }
        }
        let skipped = || records.iter().filter(|record| record.outcome == Outcome::Skipped);
        if let Some(latest) = skipped().next_back()
            && let Some(gaps) = self.incidents.note_skips(skipped().count(), self.now)
        {
            self.log(Incident::Skipped(gaps, Arc::clone(&latest.work.job)));
        }
        self.note_recorded(records);
    }
}
