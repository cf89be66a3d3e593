//! Saving checkpoints, reading them for claims, and deleting those that have ended.

use std::mem;

use super::StoreClient;
use crate::error::Error;
use crate::jobs::model::checkpoint::{Checkpoint, CheckpointId};
use crate::jobs::model::work::{Fenced, WorkKind};
use crate::jobs::store::fleet::StoredCheckpoint;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::Found;

impl StoreClient {
    /// Saves each checkpoint whose run still has its lease. No run may come twice.
    ///
    /// The row names the id before the state is written. So a state whose id is not named has ended
    /// for good, and can be deleted without a lock.
    pub fn save_checkpoints(&self, checkpoints: &[&Checkpoint]) -> Result<Vec<Fenced>, Error> {
        let mut results = vec![Fenced::Applied; checkpoints.len()];
        let attachment = |(index, it): (usize, &&Checkpoint)| Some((index, it.attachment.clone()?));
        let (attaching, mut attachments): (Vec<_>, Vec<_>) =
            checkpoints.iter().enumerate().filter_map(attachment).unzip();
        let attached = self.finish(&self.writer(Purpose::Finish), &mut attachments)?;
        for (index, written) in attaching.into_iter().zip(attached) {
            results[index] = written.result;
        }

        let ready = Vec::from_iter((0..results.len()).filter(|&it| results[it] == Fenced::Applied));
        if ready.is_empty() {
            return Ok(results);
        }
        let batch = Vec::from_iter(ready.iter().map(|&index| checkpoints[index]));
        let written = ready.into_iter().zip(self.store.write_checkpoints(&batch)?);
        let refused = Vec::from_iter(written.filter(|(_, is_written)| !is_written).map(|it| it.0));
        if refused.is_empty() {
            return Ok(results);
        }
        let leases =
            refused.iter().map(|&index| (&checkpoints[index].work, checkpoints[index].token));
        let (_, locations) = self.store.locate_leases(Purpose::Finish, &Vec::from_iter(leases))?;
        for (index, location) in refused.into_iter().zip(locations) {
            results[index] = match location.map(|it| it.detachment) {
                Some(None) => Fenced::Locked,
                // Its trigger or job was removed. The run is left to end, and has nothing to save.
                Some(Some(detachment)) if !detachment.is_cancelled => Fenced::Applied,
                Some(Some(_)) | None => Fenced::Lost,
            };
        }
        Ok(results)
    }

    /// Gives each claim that names a checkpoint its state. If that fails, they must all go back.
    pub(super) fn read_checkpoints(&self, found: &mut [Found]) -> Result<(), Error> {
        let claims = found.iter_mut().flat_map(|it| &mut it.claims);
        let resuming = Vec::from_iter(claims.filter(|claim| claim.checkpoint_id.is_some()));
        if resuming.is_empty() {
            return Ok(());
        }
        match self.store.read_checkpoints(&Vec::from_iter(resuming.iter().map(|claim| &**claim))) {
            Ok(states) => {
                for (claim, state) in resuming.into_iter().zip(states) {
                    claim.checkpoint = state;
                }
                Ok(())
            }
            Err(error) => {
                for Found { claims, incomplete, .. } in found {
                    let (lacking, whole): (Vec<_>, _) =
                        mem::take(claims).into_iter().partition(|it| it.checkpoint_id.is_some());
                    incomplete.extend(lacking);
                    *claims = whole;
                }
                Err(error)
            }
        }
    }

    /// Deletes those of the checkpoints that no row names any more, and gives how many.
    pub fn delete_ended_checkpoints(&self, stored: &[StoredCheckpoint]) -> Result<usize, Error> {
        let (of_one_shots, of_recurrences): (Vec<_>, Vec<_>) =
            stored.iter().partition(|it| it.work.kind == WorkKind::OneShot);
        let unnamed = of_one_shots.iter().filter(|it| !it.is_named_by_one_shot);
        let mut ended: Vec<CheckpointId> = unnamed.map(|it| it.id).collect();
        if !of_recurrences.is_empty() {
            let ids = Vec::from_iter(of_recurrences.iter().map(|it| it.work.clone()));
            let (_, rows) = self.store.load(Purpose::Report, &ids)?;
            for (checkpoint, row) in of_recurrences.into_iter().zip(rows) {
                if row.is_none_or(|row| row.checkpoint_ids().all(|id| id != checkpoint.id)) {
                    ended.push(checkpoint.id);
                }
            }
        }
        if !ended.is_empty() {
            self.store.delete_checkpoints(&ended)?;
        }
        Ok(ended.len())
    }
}
