//! Counters that cost their writer no atomic addition.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
// No race is settled by these numbers, so the loom models need not explore them.
use std::sync::atomic::{AtomicBool, AtomicU64};

/// A counter with one writer at a time, which therefore needs no atomic addition.
#[derive(Default)]
pub(super) struct SingleWriterCounter(AtomicU64);

impl SingleWriterCounter {
    #[inline]
    pub(super) fn add_one(&self) {
        self.0.store(self.0.load(Relaxed) + 1, Release);
    }

    pub(super) fn get(&self) -> u64 {
        self.0.load(Acquire)
    }
}

/// Written by one worker.
#[derive(Default)]
pub(super) struct RunCounts {
    pub(super) is_active: AtomicBool,
    pub(super) completed: SingleWriterCounter,
    pub(super) panicked: SingleWriterCounter,
}

impl RunCounts {
    #[inline]
    pub(super) fn begin(&self) {
        self.is_active.store(true, Relaxed);
    }

    #[inline]
    pub(super) fn end(&self, panicked: bool) {
        self.completed.add_one();
        if panicked {
            self.panicked.add_one();
        }
        self.is_active.store(false, Release);
    }
}
