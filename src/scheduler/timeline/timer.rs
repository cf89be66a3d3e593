//! A waiting task and its time.

use crate::task::{Serial, Task, TaskRef};
use crate::time::{Deadline, Moment};

/// A time on one of the two clocks.
pub(crate) trait Time: Copy + Ord {
    const MIN: Self;
    /// Later than any timer.
    const MAX: Self;

    fn plus_nanos(self, nanos: u64) -> Self;
    fn minus_nanos(self, nanos: u64) -> Self;
}

impl Time for Deadline {
    const MIN: Self = Self::ORIGIN;
    const MAX: Self = Self::BEYOND;

    #[inline]
    fn plus_nanos(self, nanos: u64) -> Self {
        Self::from_nanos(self.as_nanos().saturating_add(nanos)).min(Self::NEVER)
    }

    #[inline]
    fn minus_nanos(self, nanos: u64) -> Self {
        Self::from_nanos(self.as_nanos().saturating_sub(nanos))
    }
}

impl Time for Moment {
    const MIN: Self = i128::MIN;
    const MAX: Self = i128::MAX;

    fn plus_nanos(self, nanos: u64) -> Self {
        self.saturating_add(nanos.into()).min(i128::MAX - 1)
    }

    fn minus_nanos(self, nanos: u64) -> Self {
        self.saturating_sub(nanos.into())
    }
}

/// The time sits beside the pointer, so that scanning and sorting timers touches no task.
pub(crate) struct Timer<T> {
    pub(crate) due: T,
    pub(crate) task: TaskRef,
}

/// Timers run in this order: by time, and then first come, first served.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SortKey<T> {
    pub(crate) due: T,
    pub(crate) arrival: Serial,
}

impl<T: Time> Timer<T> {
    #[inline]
    pub(crate) fn key(&self) -> SortKey<T> {
        SortKey { due: self.due, arrival: self.task.arrival() }
    }

    #[inline]
    pub(super) fn is_for(&self, task: &Task) -> bool {
        std::ptr::eq(&*self.task, task)
    }
}

impl<T: Time> SortKey<T> {
    /// `<` without a branch, which a heap would mispredict half of the time.
    #[inline]
    pub(super) fn precedes(&self, other: &Self) -> bool {
        (self.due < other.due) | ((self.due == other.due) & (self.arrival < other.arrival))
    }
}
