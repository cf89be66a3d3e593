//! The cell alone, with no lock whose ordering could hide a missing one of its own.
//!
//! Loom reports any two accesses to an `UnsafeCell` that the cell's atomics do not order.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use loom::thread::spawn;

use super::{ClaimError, TaskCell, TaskRef};
use crate::sync::UnsafeCell;
use crate::task::erased::{AbortReason, AfterRun, ErasedTask};
use crate::task::executor::{TaskExecutor, TaskRunner};
use crate::task::id::TaskId;
use crate::task::outcome::Cancellation;
use crate::time::Deadline;

/// Written on being dropped, so that loom sees the freeing of the cell as an access.
struct Probe {
    data: UnsafeCell<()>,
    /// The cell contains a destructor's panic, and so loom's report. This then stays false.
    is_dropped: Arc<AtomicBool>,
}

// SAFETY: it holds no data, and loom checks that its accesses are ordered.
unsafe impl Sync for Probe {}

impl Probe {
    fn touch(&self) {
        self.data.with_mut(|_| ());
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        self.touch();
        self.is_dropped.store(true, Relaxed);
    }
}

type ModelCell = TaskCell<u8, Probe>;

/// The models use the cell directly, and need this only so that it can be allocated.
impl ErasedTask for ModelCell {
    fn run(&self, _: &dyn TaskRunner) -> AfterRun {
        unreachable!()
    }

    fn abort(&self, _: AbortReason, _: &dyn TaskExecutor) -> Cancellation {
        unreachable!()
    }

    fn moved_to(&self, _: Deadline) {}

    fn requeued_as(&self) -> Option<&AtomicU64> {
        None
    }

    fn take_outcome(&self, _: &mut dyn Any) {}
}

/// A cell whose stage is 0, and two references to it.
fn new_cell() -> (TaskRef, TaskRef) {
    let probe = Probe { data: UnsafeCell::new(()), is_dropped: Arc::default() };
    ModelCell::allocate(0, probe, false).into_pair(TaskId::next())
}

fn cell(task: &TaskRef) -> &ModelCell {
    // SAFETY: every reference here is from `new_cell`, and keeps its cell alive.
    unsafe { task.0.cast().as_ref() }
}

/// Finishes with stage 1. False if it lost the claim.
fn run(task: &TaskRef) -> bool {
    let Some(mut claim) = cell(task).claim_to_run() else { return false };
    cell(task).mailbox.touch();
    claim.swap(1);
    claim.finish(None);
    true
}

#[test]
fn one_of_a_run_and_a_cancellation_gets_the_stage() {
    loom::model(|| {
        let (queued, held) = new_cell();
        let worker = spawn(move || run(&queued));
        let is_cancelled = cell(&held).claim_to_abort(true).is_ok_and(|mut claim| {
            assert_eq!(claim.swap(2), 0);
            !claim.finish(None)
        });
        assert_ne!(worker.join().unwrap(), is_cancelled);
    });
}

#[test]
fn a_finished_stage_is_visible_and_is_taken_once() {
    loom::model(|| {
        let (queued, held) = new_cell();
        let worker = spawn(move || run(&queued).then(|| cell(&queued).take_finished(9)));
        let taken = cell(&held).take_finished(9);
        assert_eq!(taken.xor(worker.join().unwrap().flatten()), Some(1));
    });
}

#[test]
fn the_last_reference_frees_the_cell_after_every_use() {
    loom::model(|| {
        let (queued, held) = new_cell();
        let is_dropped = Arc::clone(&cell(&held).mailbox.is_dropped);
        let worker = spawn(move || {
            cell(&queued).mailbox.touch();
            drop(queued);
        });
        drop(held);
        worker.join().unwrap();
        assert!(is_dropped.load(Relaxed));
    });
}

#[test]
fn a_periodic_run_is_followed_by_the_next_claim_or_is_told_to_stop() {
    loom::model(|| {
        let (queued, held) = new_cell();
        let worker = spawn(move || {
            let mut claim = cell(&queued).claim_to_run()?;
            claim.swap(1);
            Some(claim.release().is_ok())
        });
        let aborted = cell(&held).claim_to_abort(true).map(|mut claim| claim.swap(2));
        assert!(matches!(
            (worker.join().unwrap(), aborted),
            (None, Ok(0)) | (Some(true), Ok(1)) | (Some(false), Err(ClaimError::Running { .. }))
        ));
    });
}

#[test]
fn a_watcher_sees_the_end_or_is_seen() {
    loom::model(|| {
        let (queued, held) = new_cell();
        let worker = spawn(move || cell(&queued).claim_to_run().unwrap().finish(None));
        held.mark_watched();
        let has_seen_the_end = held.is_finished();
        assert!(worker.join().unwrap() || has_seen_the_end);
    });
}
