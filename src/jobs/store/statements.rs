//! What a store gives the application to run in a transaction of its own.

use std::time::Duration;

use crate::jobs::model::checkpoint::Checkpoint;
use crate::jobs::model::claim::Claim;
use crate::jobs::model::one_shot::NewOneShot;
use crate::jobs::model::statement::Statement;

/// None of these uses the database. The memory store gives `None`.
pub(crate) trait Statements: Send + Sync {
    /// It has the effect of `Admin::enqueue`, and tells other processes of the one-shots that are due
    /// within `notice_within`. Its keys are left for the caller to add.
    fn enqueue_statement(&self, _: &[NewOneShot], _notice_within: Duration) -> Option<Statement> {
        None
    }

    /// It saves and attaches the checkpoint, or fails if the claim's lease has ended.
    fn checkpoint_statement(
        &self,
        _: &Claim,
        _: &Checkpoint,
        _lease: Duration,
    ) -> Option<Statement> {
        None
    }
}
