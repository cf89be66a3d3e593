//! How far a run has come, saved for whichever attempt comes next.
//!
//! A checkpoint has a random id, and counts only while the row of its work names that id. So
//! whatever ends the work, or replaces it, also ends the checkpoint without having to know of it.
//! The first save *attaches* the id to the row, and the later ones write only the state.

use std::sync::Arc;

use super::claim::{Claim, Completion, Verdict};
use super::work::{Token, WorkId, fresh_token};

pub(crate) type CheckpointId = Token;

/// One save of a checkpoint.
#[derive(Clone, Debug)]
pub(crate) struct Checkpoint {
    pub work: WorkId,
    pub token: Token,
    pub id: CheckpointId,
    /// It counts the run's saves, so that one which commits late never overwrites a newer one.
    #[cfg_attr(not(any(feature = "sqlite", feature = "postgres")), expect(dead_code))]
    pub serial: u64,
    pub state: Arc<[u8]>,
    /// The write that the work's row needs first, if it needs one.
    pub attachment: Option<Completion>,
}

impl Claim {
    /// Whether saving this state would show that the work has moved on since it was claimed.
    pub fn is_progress(&self, state: &[u8]) -> bool {
        self.checkpoint.as_deref() != Some(state)
    }
}

/// What a run knows of the checkpoints that it has saved.
pub(crate) struct CheckpointSeries {
    id: CheckpointId,
    saves: u64,
    is_attached: bool,
    /// The work's count of lost leases has yet to be reset.
    has_lost_leases: bool,
}

impl CheckpointSeries {
    pub fn of(claim: &Claim) -> Self {
        Self {
            id: claim.checkpoint_id.unwrap_or_else(fresh_token),
            saves: 0,
            is_attached: claim.checkpoint_id.is_some(),
            has_lost_leases: claim.lost > 0,
        }
    }

    /// Work that makes progress is not what kills its process, so a new state resets its count of
    /// lost leases.
    pub fn next(&mut self, claim: &Claim, state: Arc<[u8]>) -> Checkpoint {
        self.saves += 1;
        let is_progress = claim.is_progress(&state);
        let must_write_row = !self.is_attached || (self.has_lost_leases && is_progress);
        let verdict = Verdict::Attach { checkpoint: self.id, is_progress };
        Checkpoint {
            work: claim.work.clone(),
            token: claim.token,
            id: self.id,
            serial: self.saves,
            state,
            attachment: must_write_row.then(|| claim.completion(verdict)),
        }
    }

    pub fn note_saved(&mut self, saved: &Checkpoint) {
        if let Some(Completion { verdict: Verdict::Attach { is_progress, .. }, .. }) =
            saved.attachment
        {
            self.is_attached = true;
            self.has_lost_leases &= !is_progress;
        }
    }
}
