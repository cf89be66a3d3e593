//! Each thread keeps the memory of the last cell that it freed.
//!
//! A thread that cancels one timeout soon sets another, and then need not call the allocator.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::NonNull;

use crate::sync::per_thread;

/// The largest block that is kept, in bytes. A kept block hides a use after free from a memory
/// checker, so building with `PUNCTUAL_NO_SPARE_BLOCK` set keeps none.
const LARGEST: usize = if option_env!("PUNCTUAL_NO_SPARE_BLOCK").is_some() { 0 } else { 512 };

per_thread! {
    static SPARE: Cell<Option<SpareBlock>> = Cell::new(None);
}

/// Owns the memory of a `Box` whose contents have been dropped.
struct SpareBlock {
    start: NonNull<u8>,
    layout: Layout,
}

#[inline]
pub(super) fn allocate<T>() -> Box<MaybeUninit<T>> {
    match SPARE.try_with(Cell::take) {
        Ok(Some(block)) if block.layout == Layout::new::<T>() => {
            // SAFETY: it came from a `Box` of the same layout, and the block gives it up.
            unsafe { Box::from_raw(ManuallyDrop::new(block).start.cast().as_ptr()) }
        }
        _ => Box::new_uninit(),
    }
}

/// # Safety
///
/// `start` must be from [`allocate`] for a type with this layout, which is not empty. Nothing may
/// use the memory afterwards.
#[inline]
pub(super) unsafe fn free(start: NonNull<u8>, layout: Layout) {
    let block = SpareBlock { start, layout };
    if layout.size() <= LARGEST {
        let _ = SPARE.try_with(|spare| spare.set(Some(block)));
    }
}

impl Drop for SpareBlock {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: a `Box` allocated it with this layout, as the caller of `free` promised.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
    }
}
