//! The tasks, each of which checks how it is run and dropped.

use std::cell::Cell;
use std::panic;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use punctual::{JoinError, PendingTask, current};

/// Which tasks this thread may drop unrun in the call that it is making.
#[derive(Clone, Copy, PartialEq)]
pub enum MayDrop {
    Nothing,
    Timers,
    Anything,
}

thread_local!(static MAY_DROP: Cell<MayDrop> = const { Cell::new(MayDrop::Nothing) });

pub fn allowing<T>(allowed: MayDrop, call: impl FnOnce() -> T) -> T {
    let outer = MAY_DROP.replace(allowed);
    let result = call();
    MAY_DROP.set(outer);
    result
}

/// What a task is to do, and what it has done.
#[derive(Default)]
pub struct Record {
    pub due: Option<Instant>,
    pub periodic: bool,
    pub panics: bool,
    pub sleeps: bool,
    pub runs: AtomicU32,
    pub running: AtomicBool,
    pub rescheduled: AtomicBool,
    pub prevented: AtomicBool,
    /// Given to `invoke_any`, whose winner may cancel it from any thread.
    pub may_lose: AtomicBool,
}

/// A task's hold on its record. Its destructor is the witness of a lost task.
pub struct Ticket(pub Arc<Record>);

impl Ticket {
    pub fn run(&self) {
        let record = &self.0;
        assert!(!record.running.swap(true, Relaxed), "two runs overlap");
        let runs = record.runs.fetch_add(1, Relaxed) + 1;
        assert!(record.periodic || runs == 1, "a task ran twice");
        assert!(!record.prevented.load(Relaxed), "a prevented task ran");
        let run_by_hand = MAY_DROP.get() == MayDrop::Anything;
        let on_time = record.due <= Some(Instant::now()) || record.rescheduled.load(Relaxed);
        assert!(on_time || run_by_hand, "a timer ran early");
        if record.sleeps {
            _ = current::sleep(Duration::from_micros(50));
        }
        if runs == 5 {
            current::stop_repeating();
        }
        record.running.store(false, Relaxed);
        if record.panics {
            panic::resume_unwind(Box::new("planned"));
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let excused = match MAY_DROP.get() {
            _ if self.0.may_lose.load(Relaxed) => true,
            MayDrop::Nothing => false,
            MayDrop::Timers => self.0.due.is_some() || self.0.rescheduled.load(Relaxed),
            MayDrop::Anything => true,
        };
        assert!(excused || self.0.periodic || self.0.runs.load(Relaxed) == 1, "a task was lost");
    }
}

pub fn dispose(task: PendingTask, run: bool) {
    allowing(MayDrop::Anything, || if run { task.run() } else { drop(task) });
}

impl Record {
    pub fn check(&self, result: Result<(), JoinError>) {
        let (runs, prevented) = (self.runs.load(Relaxed), self.prevented.load(Relaxed));
        let agrees = match &result {
            Ok(()) => runs > 0 && !prevented && (self.periodic || !self.panics),
            Err(JoinError::Panicked(_)) => runs > 0 && !prevented && self.panics,
            Err(JoinError::Cancelled) => runs == 0 || self.periodic,
            Err(JoinError::Discarded) => runs == 0 && !prevented,
            Err(_) => false,
        };
        assert!(agrees, "a handle gave {result:?} after {runs} runs (prevented: {prevented})");
    }
}
