//! Tests of the core's parts, each on its own. The simulation tests them together.

mod capacity;
mod due_jobs;
mod leases;
mod outcome_queue;
mod scans;
mod start_queue;

use std::time::Duration;

use crate::jobs::model::claim::Claim;
use crate::jobs::model::work::{WorkId, WorkKind};
use crate::time::Deadline;

fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn at(count: u64) -> Deadline {
    Deadline::default().after(millis(count))
}

fn claim_of_key(job: &str, key: &str) -> Claim {
    Claim::new(WorkId::new(WorkKind::OneShot, job, key), 1, 0)
}
