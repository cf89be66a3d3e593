//! Deleting the checkpoints that have ended.
//!
//! Work can end in ways that know nothing of its checkpoint, such as the application's own `INSERT`.
//! So this goes round all the checkpoints, and deletes those that their work no longer names.

use std::time::{Duration, Instant};

use crate::error::Error;
use crate::jobs::model::checkpoint::CheckpointId;
use crate::jobs::store::client::StoreClient;
use crate::jobs::store::queue::LARGEST_BATCH;
use crate::jobs::system;

const REST: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct CheckpointSweeper {
    /// Where the round goes on. `None` is the beginning.
    next_id: Option<CheckpointId>,
    swept_at: Option<Instant>,
}

impl CheckpointSweeper {
    /// Looks at one page, and at more for as long as it finds checkpoints to delete.
    pub fn sweep_if_due(
        &mut self,
        client: &StoreClient,
        has_time: impl Fn() -> bool,
    ) -> Result<(), Error> {
        if self.swept_at.is_some_and(|at| system::elapsed(at) < REST) {
            return Ok(());
        }
        loop {
            let first = self.next_id.unwrap_or(CheckpointId::MIN);
            let page = client.store.checkpoints(first, LARGEST_BATCH)?;
            let deleted = client.delete_ended_checkpoints(&page)?;
            self.next_id = page.get(LARGEST_BATCH - 1).and_then(|last| last.id.checked_add(1));
            if self.next_id.is_none() || deleted == 0 {
                self.swept_at = Some(system::instant());
                return Ok(());
            }
            if !has_time() {
                return Ok(());
            }
        }
    }
}
