//! Monotonic time.

use std::time::Duration;

use super::moment::{Moment, nanos_of};

/// Nanoseconds since the origin of a monotonic clock.
///
/// It is half the size of an `Instant`, compares in one instruction, and saturates where `Instant`
/// panics.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Deadline(u64);

impl Deadline {
    pub(crate) const ORIGIN: Self = Self(0);
    /// The last time that a clock shows, 584 years after its origin.
    pub(crate) const LAST: Self = Self(u64::MAX - 2);
    /// Where arithmetic saturates. No clock reaches it.
    pub(crate) const NEVER: Self = Self(u64::MAX - 1);
    /// Later than every timer, even one that is never due.
    pub(crate) const BEYOND: Self = Self(u64::MAX);

    #[inline]
    pub(crate) fn from_nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    #[inline]
    pub(crate) fn as_nanos(self) -> u64 {
        self.0
    }

    #[inline]
    pub(crate) fn after(self, delay: Duration) -> Self {
        let whole_seconds = delay.as_secs().saturating_mul(1_000_000_000);
        Self(self.0.saturating_add(whole_seconds).saturating_add(delay.subsec_nanos().into()))
            .min(Self::NEVER)
    }

    pub(crate) fn before(self, margin: Duration) -> Self {
        Self::from_moment(self.moment() - nanos_of(margin))
    }

    /// Zero if `later` is not later.
    pub(crate) fn until(self, later: Self) -> Duration {
        Duration::from_nanos(later.0.saturating_sub(self.0))
    }

    #[inline]
    pub(crate) fn moment(self) -> Moment {
        self.0.into()
    }

    pub(crate) fn from_moment(moment: Moment) -> Self {
        Self(moment.clamp(0, Self::NEVER.moment()) as u64)
    }
}
