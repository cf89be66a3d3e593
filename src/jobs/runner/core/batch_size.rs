//! How much to claim from a database at once.
//!
//! A process claims what it expects to start within [`HORIZON`]. For a slow job that is one run for
//! each free worker, which leaves the rest to other replicas. For a quick one it is hundreds, which
//! spreads the cost of a commit.

use std::time::Duration;

use crate::jobs::store::queue::LARGEST_BATCH;

pub(super) const HORIZON: Duration = Duration::from_millis(50);
/// The cost of the quickest run. It caps the claims for each worker, here at 1,000.
pub(super) const LEAST_COST: Duration = Duration::from_micros(50);

const FEW_ROWS: usize = 32;
const FIRST_BYTES: usize = 256 << 10;
const MOST_BYTES: usize = 16 << 20;
/// How long a claim may take because of its size. Every other job's claim waits for it.
const CLAIM_TIME: Duration = Duration::from_millis(200);

/// A moving average of the time that a job's run takes.
#[derive(Clone, Copy)]
pub(super) struct RunTime(Duration);

impl RunTime {
    /// A job counts as slow until it proves quick.
    pub const SLOW: Self = Self(HORIZON);

    pub fn of(duration: Duration) -> Self {
        Self(duration.min(4 * HORIZON))
    }

    /// The share of a worker's horizon that one run takes.
    pub fn cost(self) -> Duration {
        self.0.clamp(LEAST_COST, HORIZON)
    }

    /// How many claims to hold, started or not, for a job that may have `at_once` runs.
    pub fn claims_for(self, at_once: usize, horizon: Duration) -> usize {
        at_once.saturating_mul(((horizon.as_nanos() / self.cost().as_nanos()) as usize).max(1))
    }

    pub fn add(self, duration: Duration) -> Self {
        Self((3 * self.0 + Self::of(duration).0) / 4)
    }
}

/// The bytes of payload that one claim may bring. It follows the speed of the link.
pub(super) struct ClaimBytes(usize);

impl ClaimBytes {
    pub fn get(&self) -> usize {
        self.0
    }

    /// After a failure each claim is of one row of one job, until one succeeds.
    pub fn is_minimal(&self) -> bool {
        self.0 == 0
    }

    pub fn note_claim(&mut self, bytes: usize, took: Duration) {
        let affordable = (bytes as u128 * CLAIM_TIME.as_nanos() / took.as_nanos().max(1)) as usize;
        let next = if took > CLAIM_TIME {
            affordable.max(self.0 / 8).min(self.0)
        } else {
            affordable.min(4 * bytes).max(self.0)
        };
        self.0 = next.clamp(FIRST_BYTES / 16, MOST_BYTES);
    }

    pub fn note_failure(&mut self) {
        self.0 = 0;
    }
}

impl Default for ClaimBytes {
    fn default() -> Self {
        Self(FIRST_BYTES)
    }
}

/// The rows that one call may claim or write. It follows the speed of the database, so that a slow
/// one still answers well within a lease.
pub(super) struct BatchRows(usize);

impl BatchRows {
    pub fn get(&self) -> usize {
        self.0
    }

    /// With `None`, the call failed.
    pub fn note_call(&mut self, rows: usize, took: Option<Duration>) {
        self.0 = match took {
            None => (rows / 2).max(1),
            // A distant database is slow at any size, so this never goes down to a row a call.
            Some(took) if took > CLAIM_TIME => {
                (rows.max(self.0 / 2) / 2).clamp(self.0.min(FEW_ROWS), self.0)
            }
            Some(_) => self.0.max(2 * rows).clamp(FEW_ROWS, LARGEST_BATCH),
        };
    }
}

impl Default for BatchRows {
    fn default() -> Self {
        Self(LARGEST_BATCH)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_runs(count: usize, duration: Duration) -> RunTime {
        (0..count).fold(RunTime::SLOW, |average, _| average.add(duration))
    }

    #[test]
    fn a_new_or_slow_job_gets_one_claim_for_each_worker() {
        assert_eq!(RunTime::SLOW.claims_for(2, HORIZON), 2);
        assert_eq!(after_runs(100, Duration::MAX).claims_for(2, HORIZON), 2);
    }

    #[test]
    fn a_quick_job_gets_hundreds_until_one_run_is_slow() {
        let quick = after_runs(30, Duration::from_micros(1));
        assert_eq!(quick.claims_for(2, HORIZON), 2000);
        assert_eq!(quick.add(Duration::from_secs(1)).claims_for(2, HORIZON), 2);
    }

    #[test]
    fn batches_shrink_on_a_slow_database_and_grow_again() {
        let mut rows = BatchRows::default();
        (0..9).for_each(|_| rows.note_call(rows.get(), Some(2 * CLAIM_TIME)));
        assert_eq!(rows.get(), FEW_ROWS);
        (0..9).for_each(|_| rows.note_call(rows.get(), Some(CLAIM_TIME / 9)));
        assert_eq!(rows.get(), LARGEST_BATCH);
    }

    #[test]
    fn the_bytes_of_a_claim_follow_the_link() {
        let mut bytes = ClaimBytes::default();
        (0..9).for_each(|_| bytes.note_claim(bytes.get(), Duration::from_millis(5)));
        assert_eq!(bytes.get(), MOST_BYTES);
        bytes.note_claim(MOST_BYTES, 4 * CLAIM_TIME);
        assert_eq!(bytes.get(), MOST_BYTES / 4);
    }
}
