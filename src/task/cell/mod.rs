//! The task cell: one allocation behind a one-word pointer.
//!
//! It stands in for an `Arc<dyn ErasedTask>` with a mutex inside. That needs a pointer of two words, two
//! counts and a padded lock, which is 88 bytes for a waiting timer where this is 64, and it needs
//! more atomic operations to schedule and cancel one.
//!
//! The stage is guarded by flags, and [`TaskCell::swap_stage`] has two callers who cannot overlap:
//!
//! - The holder of a [`TaskClaim`]. Setting `CLAIMED` makes one, so there is at most one at a time.
//! - The one thread that sets `TAKEN`, after `FINISHED`. Finishing uses up a claim and leaves
//!   `CLAIMED` set, so no claim exists then, or ever will.
#![expect(unsafe_code)]

mod spare_block;

use std::alloc::Layout;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::erased::ErasedTask;
use super::id::{Serial, TaskId};
use crate::sync::{AtomicU32, AtomicU64, UnsafeCell, contain};

const CLAIMED: u32 = 1;
/// The claim is held in order to end the task unrun.
const ABORTED: u32 = 1 << 1;
const STOP_REQUESTED: u32 = 1 << 2;
const FINISHED: u32 = 1 << 3;
const TAKEN: u32 = 1 << 4;
/// The executor may have a waker for this task.
const WATCHED: u32 = 1 << 5;
const PERIODIC: u32 = 1 << 6;
/// So many references were made that their count may wrap, so the cell is never freed.
const COUNT_SATURATED: u32 = 1 << 7;
/// The rest of the word counts references, so that one write can finish a task and drop one.
const ONE_REFERENCE: u32 = 1 << 8;

/// The part of a cell that is the same for every closure.
pub(crate) struct Task {
    /// Turns a pointer to this header into one to the whole cell.
    widen: fn(NonNull<Task>) -> NonNull<dyn ErasedTask>,
    serial: AtomicU64,
    state: AtomicU32,
    /// Where the queue keeps this task's position. Guarded by the pool's lock.
    queue_hint: AtomicU32,
}

/// `repr(C)` puts the header first, so that one pointer serves for both.
#[repr(C)]
pub(super) struct TaskCell<S, M> {
    pub(super) task: Task,
    stage: UnsafeCell<S>,
    /// What others may read and write without a claim.
    pub(super) mailbox: M,
}

// SAFETY: `&TaskCell` lets one thread at a time move an `S` in or out, and never lends one.
unsafe impl<S: Send, M: Sync> Sync for TaskCell<S, M> {}

/// A counted reference to a cell.
pub(crate) struct TaskRef(NonNull<Task>);

// SAFETY: it points to a `dyn ErasedTask`, which is `Send` and `Sync`, and its count is atomic.
unsafe impl Send for TaskRef {}
// SAFETY: as above.
unsafe impl Sync for TaskRef {}

/// The only reference to a cell that has no id yet. Setting it up takes no atomic operation.
pub(crate) struct NewTask(TaskRef);

/// Exclusive access to a cell's stage.
pub(super) struct TaskClaim<'a, S, M>(&'a TaskCell<S, M>);

/// Why a task could not be claimed in order to abort it.
pub(super) enum ClaimError {
    Running { is_watched: bool },
    Ended,
}

impl Task {
    #[inline]
    pub(crate) fn id(&self) -> TaskId {
        TaskId(self.serial())
    }

    #[inline]
    pub(crate) fn serial(&self) -> Serial {
        self.serial.load(Relaxed)
    }

    #[inline]
    pub(crate) fn is_periodic(&self) -> bool {
        self.has(PERIODIC)
    }

    #[inline]
    pub(crate) fn is_finished(&self) -> bool {
        self.has(FINISHED)
    }

    /// Whether it is running or has ended.
    pub(crate) fn is_claimed(&self) -> bool {
        self.has(CLAIMED)
    }

    #[inline]
    pub(crate) fn is_aborted(&self) -> bool {
        self.has(ABORTED)
    }

    #[inline]
    pub(crate) fn is_stop_requested(&self) -> bool {
        self.has(STOP_REQUESTED)
    }

    #[inline]
    pub(super) fn is_watched(&self) -> bool {
        self.has(WATCHED)
    }

    /// Whether only the caller refers to it, and so nobody can ask for its result.
    #[inline]
    pub(super) fn is_detached(&self) -> bool {
        has_one_reference(self.state.load(Relaxed))
    }

    /// Call this after registering a waker and before checking the task.
    ///
    /// Pairs with finishing and with a request to stop: each writes the same word, so either the
    /// watcher sees the change or the other side sees the watcher.
    pub(crate) fn mark_watched(&self) {
        self.state.fetch_or(WATCHED, AcqRel);
    }

    #[inline]
    pub(crate) fn queue_hint(&self) -> u32 {
        self.queue_hint.load(Relaxed)
    }

    #[inline]
    pub(crate) fn set_queue_hint(&self, hint: u32) {
        self.queue_hint.store(hint, Relaxed);
    }

    #[inline]
    fn has(&self, flag: u32) -> bool {
        self.state.load(Acquire) & flag != 0
    }
}

impl<S, M> TaskCell<S, M> {
    #[inline]
    pub(super) fn allocate(stage: S, mailbox: M, is_periodic: bool) -> NewTask
    where
        Self: ErasedTask + 'static,
    {
        let place = spare_block::allocate();
        let task = Task {
            widen: |header| header.cast::<Self>(),
            serial: AtomicU64::new(0),
            state: AtomicU32::new(ONE_REFERENCE | if is_periodic { PERIODIC } else { 0 }),
            queue_hint: AtomicU32::new(0),
        };
        // Written in place: `Box::new` would build the cell on the stack and copy it.
        let cell = Box::leak(place).write(Self { task, stage: UnsafeCell::new(stage), mailbox });
        NewTask(TaskRef(NonNull::from(cell).cast()))
    }

    /// `None` if the task has been claimed by someone else.
    #[inline]
    pub(super) fn claim_to_run(&self) -> Option<TaskClaim<'_, S, M>> {
        (self.task.state.fetch_or(CLAIMED, Acquire) & CLAIMED == 0).then_some(TaskClaim(self))
    }

    /// If the task is running, `ask_to_stop` tells it to, in the same atomic step.
    #[inline]
    pub(super) fn claim_to_abort(
        &self,
        ask_to_stop: bool,
    ) -> Result<TaskClaim<'_, S, M>, ClaimError> {
        let request = if ask_to_stop { STOP_REQUESTED } else { 0 };
        let before = self.task.state.fetch_update(AcqRel, Acquire, |word| {
            let flags = if word & CLAIMED == 0 { CLAIMED | ABORTED } else { request };
            (word & (ABORTED | FINISHED) == 0).then_some(word | flags)
        });
        match before {
            Ok(word) if word & CLAIMED == 0 => Ok(TaskClaim(self)),
            Ok(word) => Err(ClaimError::Running { is_watched: word & WATCHED != 0 }),
            Err(_) => Err(ClaimError::Ended),
        }
    }

    /// Swaps out the last stage. `None` before the task has finished, and after the first time.
    pub(super) fn take_finished(&self, emptied: S) -> Option<S> {
        let is_ours =
            self.task.is_finished() && self.task.state.fetch_or(TAKEN, Relaxed) & TAKEN == 0;
        // SAFETY: we set `TAKEN`, and reading `FINISHED` acquired the last claim's writes.
        is_ours.then(|| unsafe { self.swap_stage(emptied) })
    }

    /// # Safety
    ///
    /// The caller must be one of the two in the module's documentation.
    #[inline]
    unsafe fn swap_stage(&self, stage: S) -> S {
        // SAFETY: no other thread touches the stage meanwhile, and no reference to it exists.
        self.stage.with_mut(|place| unsafe { place.replace(stage) })
    }
}

impl<'a, S, M> TaskClaim<'a, S, M> {
    #[inline]
    pub(super) fn cell(&self) -> &'a TaskCell<S, M> {
        self.0
    }

    #[inline]
    pub(super) fn swap(&mut self, stage: S) -> S {
        // SAFETY: this is the only claim, and making it acquired the writes of the one before.
        unsafe { self.0.swap_stage(stage) }
    }

    /// Makes the stage final and visible, and drops `spare`. True if there may be watchers to wake.
    #[inline]
    pub(super) fn finish(self, spare: Option<TaskRef>) -> bool {
        // It cannot be the last reference, since the claim borrows the cell from another.
        let spare = spare.filter(|spare| std::ptr::eq(&**spare, &self.0.task));
        let dropped = spare.map(std::mem::forget).map_or(0, |()| ONE_REFERENCE);
        // The flag is not set yet, so adding sets it.
        self.0.task.state.fetch_add(FINISHED.wrapping_sub(dropped), AcqRel) & WATCHED != 0
    }

    /// Lets the task be claimed again, unless it has been asked to stop.
    pub(super) fn release(self) -> Result<(), Self> {
        let unclaim = |word| (word & STOP_REQUESTED == 0).then_some(word & !CLAIMED);
        self.0.task.state.fetch_update(Release, Relaxed, unclaim).map(drop).map_err(|_| self)
    }
}

impl NewTask {
    #[inline]
    pub(crate) fn into_ref(self, id: TaskId) -> TaskRef {
        self.0.serial.store(id.0, Relaxed);
        self.0
    }

    /// One reference for the queue, and one for the handle.
    #[inline]
    pub(crate) fn into_pair(self, id: TaskId) -> (TaskRef, TaskRef) {
        let task = self.into_ref(id);
        task.state.store(task.state.load(Relaxed) + ONE_REFERENCE, Relaxed);
        (TaskRef(task.0), task)
    }
}

impl TaskRef {
    /// Starts to fetch the cell into the cache, without waiting for it.
    #[inline]
    pub(crate) fn prefetch(&self) {
        // The header and the start of the stage, which may lie on two cache lines.
        for offset in [0, size_of::<Task>() + size_of::<usize>()] {
            prefetch(self.0.as_ptr().wrapping_byte_add(offset));
        }
    }

    #[inline]
    pub(super) fn body(&self) -> &dyn ErasedTask {
        // SAFETY: this reference keeps the cell alive, `widen` was made for the cell's own type, and
        // the pointer was derived from the whole allocation.
        unsafe { (self.widen)(self.0).as_ref() }
    }
}

impl Deref for TaskRef {
    type Target = Task;

    #[inline]
    fn deref(&self) -> &Task {
        // SAFETY: this reference keeps the cell alive, and the header is its first field.
        unsafe { self.0.as_ref() }
    }
}

impl Clone for TaskRef {
    fn clone(&self) -> Self {
        if self.state.fetch_add(ONE_REFERENCE, Relaxed) > u32::MAX / 2 {
            self.state.fetch_or(COUNT_SATURATED, Relaxed);
        }
        Self(self.0)
    }
}

impl Drop for TaskRef {
    #[inline]
    fn drop(&mut self) {
        // A lone reference cannot be cloned under us, so it need not count itself out.
        if has_one_reference(self.state.load(Acquire))
            || has_one_reference(self.state.fetch_sub(ONE_REFERENCE, AcqRel))
        {
            let (cell, layout) = ((self.widen)(self.0), Layout::for_value(self.body()));
            // SAFETY: this was the last reference, and reading the count acquired every other's use
            // of the cell, whose type `widen` restores.
            contain("the destructor of a task or its result", || unsafe { cell.drop_in_place() });
            // SAFETY: `TaskCell::allocate` made it, with a header, and no reference is left.
            unsafe { spare_block::free(cell.cast(), layout) }
        }
    }
}

/// Starts to fetch `address` into the cache, without waiting for it. Any address will do.
#[inline]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it accepts any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

#[inline]
fn has_one_reference(state: u32) -> bool {
    state & !(COUNT_SATURATED - 1) == ONE_REFERENCE
}

#[cfg(all(test, punctual_loom))]
mod loom_models;
#[cfg(all(test, not(punctual_loom), target_pointer_width = "64"))]
mod tests;
