//! Where the frequent scans of a job's work begin.
//!
//! PostgreSQL keeps the index entries of finished work for as long as any snapshot could see them,
//! which during a backup is hours. A scan from the beginning walks over all of those, so a scan
//! starts where the last one ended. It goes back to the beginning now and then, to find the rows
//! that were locked or not yet committed when it passed.

use std::time::Duration;

use crate::jobs::model::history::RecordClass;
use crate::jobs::model::one_shot::Priority;
use crate::time::Moment;

/// A row's ready time, and its `place` among the rows that have the same one.
pub(crate) type ClaimOrder = (Moment, i64);

/// For each priority, the first position to look at. Triggers have the normal priority.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ScanStart([ClaimOrder; 3]);

impl ScanStart {
    pub const BEGINNING: Self = Self::at(Moment::MIN);
    pub const END: Self = Self::at(Moment::MAX);

    pub const fn at(ready_at: Moment) -> Self {
        Self([(ready_at, i64::MIN); 3])
    }

    #[cfg(any(feature = "sqlite", feature = "postgres", test))]
    pub fn of(&self, priority: Priority) -> ClaimOrder {
        self.0[priority as usize]
    }

    pub fn set(&mut self, priority: Priority, position: ClaimOrder) {
        self.0[priority as usize] = position;
    }

    /// The latest time at any priority.
    pub fn latest_time(&self) -> Moment {
        self.0.iter().map(|&(at, _)| at).max().unwrap_or(Moment::MIN)
    }

    /// The earlier position at each priority.
    pub fn min(self, other: Self) -> Self {
        Self(std::array::from_fn(|level| self.0[level].min(other.0[level])))
    }

    /// The later position at each priority.
    pub fn max(self, other: Self) -> Self {
        Self(std::array::from_fn(|level| self.0[level].max(other.0[level])))
    }
}

/// The start time from which to prune each [`RecordClass`] of a job's history.
pub(crate) type PruningStart = [Moment; RecordClass::ALL.len()];

/// The start time and id of the oldest record to keep in each class, or `None` if all are kept.
pub(crate) type PruningEnd = [Option<(Moment, i64)>; RecordClass::ALL.len()];

/// How long to wait for the next scan from the beginning, after one that took this long. Such
/// scans then take a fiftieth of the time, or happen every ten seconds if that is more often.
pub(crate) fn rest_after_full_scan(took: Duration) -> Duration {
    took.saturating_mul(50).min(Duration::from_secs(10))
}
