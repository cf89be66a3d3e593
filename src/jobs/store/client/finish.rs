//! Writing outcomes.

use std::collections::HashSet;

use super::StoreClient;
use crate::error::Error;
use crate::jobs::model::claim::{Completion, Verdict};
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::time::Now;
use crate::jobs::model::work::{Fenced, LeasePhase, WorkKind};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::{CallNumber, Save, Writer, Written};

/// What the runner writes in one call.
pub(crate) struct OutcomeBatch {
    pub call: CallNumber,
    /// The earliest call that had one of these and failed. It may have committed all the same.
    pub first_failed_call: Option<CallNumber>,
    pub completions: Vec<Completion>,
}

impl StoreClient {
    /// Like [`Self::finish`], but what an earlier call wrote is `Applied` too, and not `Lost`.
    pub fn write_outcomes(&self, batch: &mut OutcomeBatch) -> Result<Vec<Written>, Error> {
        let writer = Writer { call: batch.call, ..self.writer(Purpose::Finish) };
        let mut written = vec![Written::of(Fenced::Lost); batch.completions.len()];
        // A write that is repeated is refused, and finding out why takes several transactions.
        self.apply_receipts(batch, &mut written)?;
        self.finish_the_rest(&writer, &mut batch.completions, &mut written)?;
        // Until a token is refused, the earlier call may still commit.
        if written.iter().any(|it| it.result == Fenced::Lost) {
            self.apply_receipts(batch, &mut written)?;
        }
        Ok(written)
    }

    /// Marks as `Applied` each write that a failed call has committed.
    fn apply_receipts(&self, batch: &OutcomeBatch, written: &mut [Written]) -> Result<(), Error> {
        let Some(first_call) = batch.first_failed_call else { return Ok(()) };
        let receipts = HashSet::<_>::from_iter(self.store.receipts(self.instance, first_call)?);
        for (completion, written) in batch.completions.iter().zip(written) {
            if completion.receipt().is_some_and(|claim| receipts.contains(&claim)) {
                written.result = Fenced::Applied;
            }
        }
        Ok(())
    }

    /// Writes each completion whose claim still has the lease. No claim may come twice.
    ///
    /// The completions are edited to match what was written: one whose lease is detached loses what
    /// no longer applies, and a record's `will_retry` is cleared if the next occurrence replaces
    /// the retry.
    pub fn finish(
        &self,
        writer: &Writer<'_>,
        completions: &mut [Completion],
    ) -> Result<Vec<Written>, Error> {
        let mut written = vec![Written::of(Fenced::Lost); completions.len()];
        self.finish_the_rest(writer, completions, &mut written)?;
        Ok(written)
    }

    /// Writes those that `written` does not have as `Applied`.
    fn finish_the_rest(
        &self,
        writer: &Writer<'_>,
        completions: &mut [Completion],
        written: &mut [Written],
    ) -> Result<(), Error> {
        let (mut one_shots, mut recurrences) = (Vec::new(), Vec::new());
        for (index, completion) in completions.iter().enumerate() {
            match (completion.detachment, completion.work.kind) {
                _ if written[index].result == Fenced::Applied => {}
                (Some(_), _) => {}
                (None, WorkKind::OneShot) => one_shots.push(index),
                (None, _) => recurrences.push(index),
            }
        }
        self.finish_leases(writer, completions, &one_shots, written)?;

        let ids: Vec<_> = recurrences.iter().map(|&i| completions[i].work.clone()).collect();
        self.update(
            writer,
            &ids,
            |at, stored, now| apply(&mut completions[recurrences[at]], stored?, now),
            |at, result, save, now| {
                written[recurrences[at]] = match result {
                    Fenced::Applied => Written::applied(now, save.recurrence.ready_at()),
                    refusal => Written::of(refusal),
                };
            },
        )?;
        self.follow_up_refusals(writer, completions, written)
    }

    fn finish_leases(
        &self,
        writer: &Writer<'_>,
        completions: &[Completion],
        indexes: &[usize],
        written: &mut [Written],
    ) -> Result<(), Error> {
        if !indexes.is_empty() {
            let batch: Vec<_> = indexes.iter().map(|&index| &completions[index]).collect();
            for (&index, result) in indexes.iter().zip(self.store.finish_leases(writer, &batch)?) {
                written[index] = result;
            }
        }
        Ok(())
    }

    /// A write that was not applied may have met a locked row, or a lease that has been detached.
    fn follow_up_refusals(
        &self,
        writer: &Writer<'_>,
        completions: &mut [Completion],
        written: &mut [Written],
    ) -> Result<(), Error> {
        let refused: Vec<_> =
            (0..written.len()).filter(|&index| written[index].result == Fenced::Lost).collect();
        if refused.is_empty() {
            return Ok(());
        }
        let leases: Vec<_> =
            refused.iter().map(|&i| (&completions[i].work, completions[i].token)).collect();
        let (_, locations) = self.store.locate_leases(writer.purpose, &leases)?;
        let mut detached = Vec::new();
        for (index, location) in refused.into_iter().zip(locations) {
            match location.map(|it| it.detachment) {
                Some(Some(detachment)) => {
                    completions[index].detach(detachment);
                    detached.push(index);
                }
                Some(None) => written[index].result = Fenced::Locked,
                None => {}
            }
        }
        self.finish_leases(writer, completions, &detached, written)?;
        // These have changed again since they were located, so the next try must look once more.
        for index in detached {
            if written[index].result == Fenced::Lost {
                written[index].result = Fenced::Locked;
            }
        }
        Ok(())
    }
}

fn apply(completion: &mut Completion, mut recurrence: Recurrence, now: Now) -> Option<Save> {
    let lease = recurrence.lease.as_ref().filter(|lease| lease.token == completion.token)?;
    if matches!(completion.verdict, Verdict::Expire { .. }) && lease.until > now.monotonic {
        return None;
    }
    let was_counted = lease.phase == LeasePhase::TimedOut;
    let has_taken_backfill = recurrence.has_taken_backfill();
    recurrence.complete(&completion.verdict, completion.on_request, now);
    match (&completion.verdict, &mut completion.record) {
        (_, Some(record)) if record.is_backfill => record.will_retry &= has_taken_backfill,
        (Verdict::Retry { .. }, Some(record)) => record.will_retry = recurrence.will_retry(now),
        _ => {}
    }
    Some(Save {
        report: completion.report.clone(),
        was_counted,
        records: Vec::from_iter(completion.record.clone()),
        follow_ups: completion.follow_ups.clone(),
        receipt: completion.receipt(),
        ..Save::new(completion.work.clone(), recurrence)
    })
}

#[cfg(all(test, feature = "sqlite"))]
mod tests {
    use super::*;
    use crate::Store;
    use crate::jobs::model::claim::Claim;
    use crate::jobs::model::work::WorkId;
    use crate::jobs::store::migration::Migrate;
    use crate::jobs::store::open::{self, Access};

    /// No public call shows how many transactions a write took.
    #[test]
    fn a_write_that_a_failed_call_has_committed_is_not_made_again() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("jobs.db");
        let url = format!("sqlite:{}", path.display());
        let store = open::database(&url, Access::ReadWrite(Migrate::UntilDone)).unwrap().unwrap();
        let (client, sql) = (Store::memory().client(store, 1), rusqlite::Connection::open(path));
        let execute = |text| sql.as_ref().unwrap().execute_batch(text).unwrap();
        execute(
            "INSERT INTO punctual_one_shots (job, key, due_at, lease_token, lease_until)
             VALUES ('mail', 'a', 0, 7, 0)",
        );
        let claim = Claim::new(WorkId::new(WorkKind::OneShot, "mail", "a"), 7, 0);
        let done = Completion { claim_id: Some(3), ..claim.completion(Verdict::Done) };
        let mut batch = OutcomeBatch { call: 1, first_failed_call: None, completions: vec![done] };
        assert_eq!(client.write_outcomes(&mut batch).unwrap()[0].result, Fenced::Applied);

        execute("DROP TABLE punctual_one_shots");
        let mut repeat = OutcomeBatch { call: 2, first_failed_call: Some(1), ..batch };
        assert_eq!(client.write_outcomes(&mut repeat).unwrap()[0].result, Fenced::Applied);
    }
}
