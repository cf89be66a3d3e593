//! Claiming work of all three kinds.

use std::sync::Arc;

use super::StoreClient;
use crate::error::Error;
use crate::jobs::model::claim::Claim;
use crate::jobs::model::history::Record;
use crate::jobs::model::one_shot::Priority;
use crate::jobs::model::time::{Now, ReadyAt};
use crate::jobs::model::work::{Fenced, Token, WorkId, WorkKind};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::{
    Found, Grant, LeaseTerms, ReadyRecurrence, Save, SaveBatch, Wanted,
};
use crate::jobs::store::scan_start::ScanStart;

/// The most rounds of saves in one claim. A later round tries other triggers, in place of those
/// that were locked or taken by another process.
const MOST_ROUNDS: usize = 3;

#[derive(Clone, Debug)]
pub(crate) struct ClaimRequest {
    pub wanted: Vec<Wanted>,
    /// The most bytes of payloads, shared evenly among the sources that have payloads. Each source
    /// gets its first row, however large that is.
    pub most_bytes: usize,
}

/// What a claim brought. It is worth having even if one of its calls failed.
#[derive(Default)]
pub(crate) struct ClaimBatch {
    /// One for each of the wanted.
    pub found: Vec<Found>,
    /// The `Skipped` records that were written.
    pub records: Vec<Record>,
    /// Rows that this build cannot use, and why.
    pub defects: Vec<(WorkId, Arc<str>)>,
    pub now: Option<Now>,
    pub error: Option<Error>,
}

/// A recurrence that may be ready, after the index of its source in [`ClaimRequest::wanted`].
type Candidate = (usize, ReadyRecurrence);

impl StoreClient {
    pub fn claim(&self, request: &ClaimRequest) -> ClaimBatch {
        let mut batch = ClaimBatch::default();
        batch.found.resize_with(request.wanted.len(), Found::default);
        let with_payloads =
            request.wanted.iter().filter(|it| it.source.kind != WorkKind::Occurrence);
        let bytes_each = request.most_bytes / with_payloads.count().max(1);
        let mut claimer = Claimer { client: self, wanted: &request.wanted, bytes_each, batch };
        let claimed = claimer.claim_all();
        claimer.batch.error = self.read_checkpoints(&mut claimer.batch.found).and(claimed).err();
        claimer.batch
    }
}

struct Claimer<'a> {
    client: &'a StoreClient,
    wanted: &'a [Wanted],
    bytes_each: usize,
    batch: ClaimBatch,
}

impl Claimer<'_> {
    /// Sources of the same kind share a call, unless they need one of their own.
    fn claim_all(&mut self) -> Result<(), Error> {
        for kind in [WorkKind::Occurrence, WorkKind::Trigger, WorkKind::OneShot] {
            let mut sharing = Vec::new();
            for (index, Wanted { spec, source, .. }) in self.wanted.iter().enumerate() {
                if source.kind != kind {
                    continue;
                }
                if spec.limits.is_set() || source.holds_suspects || self.wanted.len() == 1 {
                    self.claim_group(&[index])?;
                } else {
                    sharing.push(index);
                }
            }
            if !sharing.is_empty() {
                self.claim_group(&sharing)?;
            }
        }
        Ok(())
    }

    fn claim_group(&mut self, group: &[usize]) -> Result<(), Error> {
        let Wanted { spec, source, most, .. } = &self.wanted[group[0]];
        let token = self.client.store.fresh_token();
        let grant = spec.limits.is_set().then(|| Grant {
            job: Arc::clone(&spec.name),
            limits: spec.limits,
            most: *most,
            token,
        });
        if source.kind != WorkKind::OneShot {
            return self.claim_recurrences(group, token, grant.as_ref());
        }
        let wanted: Vec<_> = group.iter().map(|&index| &self.wanted[index]).collect();
        let (store, terms) = (&self.client.store, self.terms(token));
        let claimed = store.claim_one_shots(&wanted, self.bytes_each, &terms, grant.as_ref())?;
        self.batch.now = claimed.now.or(self.batch.now);
        for (&index, found) in group.iter().zip(claimed.found) {
            self.batch.found[index] = found;
        }
        Ok(())
    }

    /// The one path by which recurring jobs and triggers are claimed.
    fn claim_recurrences(
        &mut self,
        group: &[usize],
        token: Token,
        grant: Option<&Grant>,
    ) -> Result<(), Error> {
        let (now, mut candidates) = self.load_candidates(group)?;
        self.batch.now = Some(now);
        // A grant is settled by counting the leases that have its token. A second round would count
        // the first round's leases again.
        for _ in 0..if grant.is_some() { 1 } else { MOST_ROUNDS } {
            let mut leased: Vec<_> = self.batch.found.iter().map(|it| it.claims.len()).collect();
            let mut saves = Vec::with_capacity(candidates.len());
            let (mut outcomes, mut unwanted) = (Vec::with_capacity(candidates.len()), Vec::new());
            for (index, ready) in candidates {
                let is_full = leased[index] == self.wanted[index].most;
                let unchanged = if is_full { Some(ready.clone()) } else { None };
                let Some((mut save, claim)) = self.take(index, ready, token, now) else {
                    continue;
                };
                if let (Some(_), Some(ready)) = (&claim, unchanged) {
                    self.note_ready_at(index, ready.recurrence.claimable_at());
                    unwanted.push((index, ready));
                    continue;
                }
                save.rank = claim.is_some().then_some(leased[index]);
                leased[index] += usize::from(claim.is_some());
                saves.push(save);
                outcomes.push((index, claim));
            }
            if saves.is_empty() {
                break;
            }
            let batch = SaveBatch { grant, ..self.client.batch_of(&saves) };
            let saved = self.client.store.save(&self.client.writer(Purpose::Claim), &batch)?;
            self.batch.found[group[0]].limited_until = saved.limited_until;
            let is_complete = saved.results.iter().all(|&result| result == Fenced::Applied);
            for ((save, (index, claim)), result) in
                saves.iter_mut().zip(outcomes).zip(saved.results)
            {
                if result != Fenced::Applied {
                    continue;
                }
                self.batch.records.append(&mut save.records);
                if let Some(claim) = claim {
                    self.batch.found[index].claims.push(claim);
                } else {
                    self.batch.found[index].skipped += 1;
                    self.note_ready_at(index, save.recurrence.claimable_at());
                }
            }
            if is_complete {
                break;
            }
            candidates = unwanted;
        }
        Ok(())
    }

    fn load_candidates(&mut self, group: &[usize]) -> Result<(Now, Vec<Candidate>), Error> {
        let store = &self.client.store;
        if self.wanted[group[0]].source.kind == WorkKind::Occurrence {
            let id = |&index: &usize| WorkId::job(Arc::clone(&self.wanted[index].spec.name));
            let ids: Vec<_> = group.iter().map(id).collect();
            let (now, stored) = store.load(Purpose::Poll, &ids)?;
            let found = group.iter().zip(ids).zip(stored).filter_map(|((&index, work), stored)| {
                Some((
                    index,
                    ReadyRecurrence { work, recurrence: stored?, payload: Arc::default() },
                ))
            });
            return Ok((now, found.collect()));
        }
        let (mut latest, mut candidates) = (Now::single(0), Vec::new());
        for &index in group {
            let (now, ready) = store.ready_triggers(&self.wanted[index], self.bytes_each)?;
            // Even the first may be left to a later claim, so the next scan starts with it.
            if let Some(first) = ready.first().and_then(|it| it.recurrence.ready_at().earliest()) {
                let mut reached = ScanStart::BEGINNING;
                reached.set(Priority::Normal, (first.min(now.monotonic), i64::MIN));
                self.batch.found[index].reached = Some(reached);
            }
            latest = now;
            candidates.extend(ready.into_iter().map(|ready| (index, ready)));
        }
        Ok((latest, candidates))
    }

    /// What to save of a candidate, and its claim if it is to run. `None` leaves it alone.
    fn take(
        &mut self,
        index: usize,
        ReadyRecurrence { work, recurrence, payload }: ReadyRecurrence,
        token: Token,
        now: Now,
    ) -> Option<(Save, Option<Claim>)> {
        let mut save = Save::new(work, recurrence);
        let Save { work, recurrence, .. } = &mut save;
        if let Some(defect) = &recurrence.defect {
            self.batch.defects.push((work.clone(), Arc::clone(defect)));
            // Saving mends a count that is out of range. A schedule that this build cannot read is
            // left as it is, for a process that can read it.
            let is_mended = recurrence.readable_schedule().is_some();
            save.defect = Some(Arc::clone(defect));
            return (save.work.kind == WorkKind::Trigger && is_mended).then_some((save, None));
        }
        if let Some(lease) = &recurrence.lease {
            self.batch.found[index].leased_until = Some(lease.until);
            return None;
        }
        if !recurrence.claimable_at().has_come(now) {
            self.note_ready_at(index, recurrence.claimable_at());
            // A trigger that was listed as ready but is not has had its `claim_at` edited by hand.
            // Saving it corrects that.
            return (work.kind == WorkKind::Trigger).then_some((save, None));
        }
        let schedule = Arc::clone(recurrence.readable_schedule()?);
        let taken = recurrence.take(&schedule, now);
        save.record_gaps(&self.client.instance_name, now);

        let Some(current) = taken.run else { return Some((save, None)) };
        let claim = current.claim(&save.work, token, now);
        if claim.is_suspect() && !self.wanted[index].source.holds_suspects {
            self.batch.found[index].has_suspect = true;
            return None;
        }
        save.recurrence.lease = Some(self.terms(token).lease(now));
        let claim = Claim {
            payload,
            retry_window: save.recurrence.retry_window(now),
            on_request: taken.on_request,
            ..claim
        };
        Some((save, Some(claim)))
    }

    fn terms(&self, token: Token) -> LeaseTerms {
        let StoreClient { instance_name, lease, .. } = self.client;
        LeaseTerms { token, length: *lease, instance: Arc::clone(instance_name) }
    }

    fn note_ready_at(&mut self, index: usize, ready_at: ReadyAt) {
        if self.wanted[index].source.kind == WorkKind::Occurrence {
            self.batch.found[index].ready_at = Some(ready_at);
        }
    }
}
