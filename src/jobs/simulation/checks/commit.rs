//! What the checks hear from a connection.

use crate::jobs::model::claim::{Claim, Completion};
use crate::jobs::model::one_shot::NewOneShot;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::{HeldLease, Save};

/// Replicas are numbered in the order in which they start.
pub type ReplicaId = usize;

/// A change to one row. Those that are not of a job or trigger are of a one-shot.
pub enum Commit<'a> {
    Enqueued(&'a NewOneShot),
    Claimed(&'a Claim),
    Renewed(&'a HeldLease),
    Seized(&'a Claim),
    Finished(Purpose, &'a Completion),
    /// Each has a job and a key, whose row may not exist.
    Cancelled(&'a str, &'a str),
    Retried(&'a str, &'a str),
    TriggerRemoved(&'a str, &'a str),
    Saved(Purpose, &'a Save),
}
