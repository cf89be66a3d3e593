//! Renewing leases.

use std::sync::Arc;

use super::StoreClient;
use crate::error::Error;
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::time::Now;
use crate::jobs::model::work::{Fenced, WorkId, WorkKind};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::{HeldLease, Save, renewal_margin};
use crate::time::later;

impl StoreClient {
    /// Renews each lease. `Gone` means that a one-shot was cancelled. The lease of a job or trigger
    /// that was removed counts as renewed, since its run is left to end.
    pub fn renew(&self, held: &[HeldLease]) -> Result<Vec<Fenced>, Error> {
        let mut results = vec![Fenced::Applied; held.len()];
        let (one_shots, recurrences): (Vec<_>, Vec<_>) =
            (0..held.len()).partition(|&index| held[index].work.kind == WorkKind::OneShot);
        if !one_shots.is_empty() {
            let leases: Vec<_> = one_shots.iter().map(|&index| held[index].clone()).collect();
            let renewed = self.store.renew_one_shots(&leases, self.lease)?;
            one_shots.iter().zip(renewed).for_each(|(&index, result)| results[index] = result);
            self.excuse_removed_jobs(held, &mut results)?;
        }

        let ids: Vec<_> = recurrences.iter().map(|&index| held[index].work.clone()).collect();
        let mut written = Vec::new();
        let edit = |at: usize, stored: Option<Recurrence>, now: Now| {
            let (index, mut recurrence) = (recurrences[at], stored?);
            let HeldLease { work, token, must_be_valid } = &held[index];
            results[index] = Fenced::Lost;
            let lease = recurrence.lease.as_mut().filter(|lease| lease.token == *token)?;
            // It must still be valid when the save commits. By now its run has been asked to stop.
            if *must_be_valid && lease.until <= later(now.monotonic, renewal_margin(self.lease)) {
                return None;
            }
            lease.until = later(now.monotonic, self.lease);
            Some(Save::new(work.clone(), recurrence))
        };
        self.update(Purpose::Renew, &ids, edit, |at, result, _| written.push((at, result)))?;
        written.into_iter().for_each(|(at, result)| results[recurrences[at]] = result);
        Ok(results)
    }

    fn excuse_removed_jobs(&self, held: &[HeldLease], results: &mut [Fenced]) -> Result<(), Error> {
        let gone: Vec<_> = (0..held.len()).filter(|&i| results[i] == Fenced::Gone).collect();
        if gone.is_empty() {
            return Ok(());
        }
        let jobs: Vec<_> =
            gone.iter().map(|&i| WorkId::job(Arc::clone(&held[i].work.job))).collect();
        let (_, rows) = self.store.load(Purpose::Renew, &jobs)?;
        for (index, _) in gone.into_iter().zip(rows).filter(|(_, row)| row.is_none()) {
            results[index] = Fenced::Applied;
        }
        Ok(())
    }
}
