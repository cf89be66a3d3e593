//! Checkpoints in memory. Each is kept in the row of its work, so it is freed when that ends.

use std::sync::Arc;

use super::contents::Contents;
use crate::jobs::model::checkpoint::{Checkpoint, CheckpointId};
use crate::jobs::model::claim::Claim;
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::time::Now;
use crate::jobs::model::work::{WorkId, WorkKind};

/// The states of the checkpoints that a job's or trigger's occurrences name.
#[derive(Default)]
pub(super) struct States(Vec<(CheckpointId, Arc<[u8]>)>);

impl States {
    pub fn forget_ended(&mut self, recurrence: &Recurrence) {
        self.0.retain(|(id, _)| recurrence.checkpoint_ids().any(|named| named == *id));
    }

    fn get(&self, id: CheckpointId) -> Option<Arc<[u8]>> {
        self.0.iter().find(|it| it.0 == id).map(|(_, state)| Arc::clone(state))
    }

    fn set(&mut self, id: CheckpointId, state: &Arc<[u8]>) {
        self.0.retain(|it| it.0 != id);
        self.0.push((id, Arc::clone(state)));
    }
}

impl Contents {
    /// False if the lease is not the checkpoint's.
    pub fn write_checkpoint(&mut self, checkpoint: &Checkpoint, now: Now) -> bool {
        let Checkpoint { work: work @ WorkId { job, key, .. }, token, id, state, .. } = checkpoint;
        if self.lease_in_row(work, now).is_none_or(|(_, lease)| lease.token != *token) {
            return false;
        }
        let Some(entry) = self.jobs.get_mut(job) else { return false };
        match (work.kind, &mut entry.work) {
            (WorkKind::OneShot, Some(all)) => {
                all.one_shots.edit(key, |row| row.set_checkpoint(*id, state));
            }
            (WorkKind::Trigger, Some(all)) => {
                all.triggers.edit(key, 0, |row| row.states.set(*id, state));
            }
            _ => entry.states.set(*id, state),
        }
        true
    }

    pub fn read_checkpoint(&self, claim: &Claim) -> Option<Arc<[u8]>> {
        let (WorkId { kind, job, key }, id) = (&claim.work, claim.checkpoint_id?);
        match kind {
            WorkKind::OneShot => self.work(job)?.one_shots.get(key)?.checkpoint(),
            WorkKind::Trigger => self.work(job)?.triggers.get(key)?.states.get(id),
            WorkKind::Occurrence => self.jobs.get(job)?.states.get(id),
        }
    }
}
