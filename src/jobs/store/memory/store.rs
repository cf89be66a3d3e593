//! The memory store's lock and clocks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};

use parking_lot::{Mutex, MutexGuard};

use super::contents::Contents;
use crate::clock::Clock;
use crate::jobs::model::history::Retention;
use crate::jobs::model::time::{LARGEST_STEP_BACK, Now};
use crate::jobs::model::work::Token;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::statements::Statements;
use crate::time::{Moment, moment_of};

/// A smaller change in the distance between the two clocks is noise from reading them in turn.
const SMALLEST_STEP: Moment = 1_000_000;

pub(crate) struct MemoryStore {
    clock: Clock,
    contents: Mutex<Contents>,
    next_token: AtomicI64,
    /// Whether [`Contents::admitted_jobs`] may have any. It spares each run a turn at the lock.
    has_admitted: AtomicBool,
}

impl MemoryStore {
    pub fn new(clock: Clock, retention: Retention) -> Self {
        Self {
            clock,
            contents: Mutex::new(Contents::new(retention)),
            next_token: AtomicI64::new(1),
            has_admitted: AtomicBool::new(false),
        }
    }

    /// The time, and whether schedules have moved for a corrected clock since the last such call.
    pub fn now(&self) -> (Now, bool) {
        let (mut contents, now) = self.lock();
        (now, std::mem::take(&mut contents.was_corrected))
    }

    /// A job for which admission may have made work, which its runner has yet to hear of.
    pub fn pop_admitted_job(&self) -> Option<Arc<str>> {
        if !self.has_admitted.load(Ordering::Acquire) {
            return None;
        }
        let mut contents = self.contents.lock();
        let job = contents.admitted_jobs.pop();
        self.has_admitted.store(!contents.admitted_jobs.is_empty(), Ordering::Release);
        job
    }

    /// Ends a call that may have changed one-shots.
    pub(super) fn admit_changes(&self, contents: &mut Contents, now: Now) {
        contents.admit(now);
        if !contents.admitted_jobs.is_empty() {
            self.has_admitted.store(true, Ordering::Release);
        }
    }

    /// The store has one user, so counting will do, and it saves a system call.
    pub(super) fn next_token(&self) -> Token {
        self.next_token.fetch_add(1, Ordering::Relaxed)
    }

    pub(super) fn lock(&self) -> (MutexGuard<'_, Contents>, Now) {
        let mut contents = self.contents.lock();
        let last_skew = contents.last_reading.map(|last| last.skew);
        let now = read(&self.clock, last_skew);
        contents.last_reading = Some(now);
        if last_skew.is_some_and(|skew| skew - now.skew > LARGEST_STEP_BACK) {
            contents.follow_corrected_clock(now, self.next_token());
        }
        (contents, now)
    }

    /// Like [`Self::lock`], for a call that directly follows another. The runner's calls follow its
    /// reading of [`Self::now`], and a save follows its load. Reading both clocks again for each
    /// would be a large part of the cost of a run.
    pub(super) fn lock_again(&self) -> (MutexGuard<'_, Contents>, Now) {
        let contents = self.contents.lock();
        match contents.last_reading {
            Some(now) => (contents, now),
            None => {
                drop(contents);
                self.lock()
            }
        }
    }

    pub(super) fn lock_for(&self, purpose: Purpose) -> (MutexGuard<'_, Contents>, Now) {
        match purpose {
            Purpose::Poll | Purpose::Claim | Purpose::Finish => self.lock_again(),
            _ => self.lock(),
        }
    }
}

/// Holds the skew still between steps, so that the `due_at` of a fixed rate lies exactly on its grid.
fn read(clock: &Clock, last_skew: Option<Moment>) -> Now {
    // In this order the skew is never too large, so no run starts before its `due_at`.
    let read_wall = || moment_of(clock.wall());
    let (wall, monotonic) = (read_wall(), clock.now().moment());
    let mut skew = last_skew.unwrap_or(wall - monotonic);
    let drift = wall - monotonic - skew;
    // What looks like a step back may be a hold-up between the two readings.
    if drift.abs() >= SMALLEST_STEP && (drift > 0 || read_wall() - monotonic < skew) {
        skew += drift;
    }
    Now { wall, monotonic, skew }
}

impl Statements for MemoryStore {}
