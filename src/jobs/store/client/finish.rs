//! Writing outcomes.

use super::StoreClient;
use crate::error::Error;
use crate::jobs::model::claim::{Claim, Completion, Verdict};
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::time::{Now, ReadyAt};
use crate::jobs::model::work::{Fenced, Lease, LeasePhase, WorkId, WorkKind};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::Save;

/// What came of one completion.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Written {
    pub result: Fenced,
    /// When a recurrence is next ready, if it was applied.
    pub ready_at: Option<ReadyAt>,
}

impl StoreClient {
    /// Writes each completion whose claim still has the lease. It is safe to repeat. No claim may
    /// come twice. A record's `will_retry` is cleared if the next occurrence replaces the retry.
    pub fn finish(
        &self,
        purpose: Purpose,
        completions: &mut [Completion],
    ) -> Result<Vec<Written>, Error> {
        let mut written = vec![Written { result: Fenced::Lost, ready_at: None }; completions.len()];
        let (one_shots, recurrences): (Vec<_>, Vec<_>) = (0..completions.len())
            .partition(|&index| completions[index].work.kind == WorkKind::OneShot);
        if !one_shots.is_empty() {
            let batch: Vec<_> = one_shots.iter().map(|&index| &completions[index]).collect();
            let results = self.store.finish_one_shots(purpose, &batch, self.retention.is_on())?;
            one_shots.into_iter().zip(results).for_each(|(i, result)| written[i].result = result);
        }

        let ids: Vec<_> = recurrences.iter().map(|&i| completions[i].work.clone()).collect();
        self.update(
            purpose,
            &ids,
            |at, stored, now| apply(&mut completions[recurrences[at]], stored?, now),
            |at, result, save| {
                let ready_at = (result == Fenced::Applied).then(|| save.recurrence.ready_at());
                written[recurrences[at]] = Written { result, ready_at };
            },
        )?;
        Ok(written)
    }

    /// The claim that some process holds on the work, if its lease is valid, and the time.
    pub fn valid_claim(&self, work: &WorkId) -> Result<Option<(Claim, Lease, Now)>, Error> {
        let one_shot = match work.kind {
            WorkKind::OneShot => self.store.leased_one_shot(work)?,
            _ => None,
        };
        // A one-shot's job is loaded for the time alone.
        let id =
            if work.kind == WorkKind::OneShot { WorkId::job(&*work.job) } else { work.clone() };
        let (now, mut stored) = self.store.load(Purpose::Report, &[id])?;
        let recurrence = stored.pop().flatten().filter(|_| work.kind != WorkKind::OneShot);
        let held = one_shot.map(|leased| (leased.claim, leased.lease)).or_else(|| {
            let Recurrence { current, lease, .. } = recurrence?;
            let (current, lease) = current.zip(lease)?;
            Some((current.claim(work, lease.token, now), lease))
        });
        let valid = held.filter(|(_, lease)| lease.until > now.monotonic);
        Ok(valid.map(|(claim, lease)| (claim, lease, now)))
    }
}

fn apply(completion: &mut Completion, mut recurrence: Recurrence, now: Now) -> Option<Save> {
    let lease = recurrence.lease.as_ref().filter(|lease| lease.token == completion.token)?;
    let was_counted = lease.phase == LeasePhase::TimedOut;
    recurrence.complete(&completion.verdict, completion.on_request, now);
    if let (Verdict::Retry { .. }, Some(record)) = (&completion.verdict, &mut completion.record) {
        record.will_retry = recurrence.will_retry(now);
    }
    Some(Save {
        report: completion.report.clone(),
        was_counted,
        records: Vec::from_iter(completion.record.clone()),
        follow_ups: completion.follow_ups.clone(),
        ..Save::new(completion.work.clone(), recurrence)
    })
}
