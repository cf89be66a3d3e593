//! Waits that double while something keeps failing.

use std::time::Duration;

use crate::time::Deadline;

/// How soon a renewal or an outcome is tried again after it met a lock.
pub(super) const RETRY_LOCKED: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Default)]
pub(crate) struct Cooldown {
    wait: Duration,
    pub until: Deadline,
}

impl Cooldown {
    /// Gives the wait.
    pub fn fail(&mut self, now: Deadline, first: Duration, longest: Duration) -> Duration {
        self.wait = self.wait.saturating_mul(2).max(first).min(longest);
        self.until = now.after(self.wait);
        self.wait
    }

    pub fn is_failing(&self) -> bool {
        !self.wait.is_zero()
    }

    /// True if it had been failing.
    pub fn reset(&mut self) -> bool {
        !std::mem::take(self).wait.is_zero()
    }
}
