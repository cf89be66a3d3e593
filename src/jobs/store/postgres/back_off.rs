//! Waits that grow from one try to the next.

use std::time::Duration;

#[derive(Clone, Copy)]
pub(super) struct BackOff {
    next: Duration,
    longest: Duration,
}

impl BackOff {
    pub const fn between(first: Duration, longest: Duration) -> Self {
        Self { next: first, longest }
    }

    /// Jitter keeps those that failed together from returning together.
    pub fn next_wait(&mut self) -> Duration {
        let wait = self.next.mul_f32(0.5 + fastrand::f32() / 2.0);
        self.next = self.longest.min(self.next * 2);
        wait
    }
}
