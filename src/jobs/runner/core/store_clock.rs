//! The core's estimate of the store's time, which decides when work is due.

use crate::jobs::model::time::{Now, between};
use crate::time::{Deadline, Moment, nanos_of};

pub(super) struct StoreClock {
    reading: Now,
    /// Our own time when the reading arrived.
    read_at: Deadline,
}

impl StoreClock {
    /// The estimate counts from when the reading arrived, so it is never ahead of the store.
    pub fn at(&self, now: Deadline) -> Now {
        let Now { wall, monotonic, skew } = self.reading;
        let elapsed = nanos_of(self.read_at.until(now));
        Now { wall: wall + elapsed, monotonic: monotonic + elapsed, skew }
    }

    /// Our own time when the store's monotonic clock reaches `moment`, or `now` if it has.
    pub fn when(&self, moment: Moment, now: Deadline) -> Deadline {
        now.after(between(self.at(now).monotonic, moment))
    }

    /// Takes the reading even if it is behind the estimate, since the store's clock can go back.
    pub fn set(&mut self, reading: Now, now: Deadline) {
        (self.reading, self.read_at) = (reading, now);
    }

    /// Takes the reading only if it is ahead of the estimate, since it may have been slow to arrive.
    pub fn refine(&mut self, reading: Now, now: Deadline) {
        if reading.monotonic > self.at(now).monotonic {
            self.set(reading, now);
        }
    }

    /// Normally a reading only moves the estimate forward. But one that is earlier than the
    /// estimate for `sent_at` shows that the store's clock has gone back, and replaces the
    /// estimate. That test is skipped if a newer reading arrived during the call.
    pub fn note_reply(&mut self, reading: Now, sent_at: Deadline, now: Deadline) {
        if self.read_at <= sent_at && reading.monotonic < self.at(sent_at).monotonic {
            self.set(reading, now);
        } else {
            self.refine(reading, now);
        }
    }
}

impl Default for StoreClock {
    fn default() -> Self {
        Self { reading: Now::single(0), read_at: Deadline::default() }
    }
}
