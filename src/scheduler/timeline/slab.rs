//! The timers that need no order yet.
//!
//! Most timeouts are cancelled long before they are due. Here one is added and removed in constant
//! time, whatever its length and however many wait, and neither step touches another timer. A new
//! timer takes the slot that was freed last, which is still in the cache.
//!
//! To find the timers that come near, each block of slots keeps a lower bound on its times. Removing
//! a timer leaves the bound too low, which is safe, and the next scan of the block makes it exact.

use super::min_tree::MinTree;
use super::timer::{Time, Timer};
use crate::task::{Task, TaskRef};

/// One bit for each slot of a block. Blocks are tiny in unit tests, so that there are many.
#[cfg(not(test))]
type Bitmap = u128;
#[cfg(test)]
type Bitmap = u8;

pub(super) const BLOCK: usize = Bitmap::BITS as usize;

/// Below this many blocks, giving memory back is not worth the work.
const KEPT_BLOCKS: usize = if cfg!(test) { 1 } else { 8 };

/// Holds at most `u32::MAX` timers, since a task's queue hint is the index of its slot.
pub(super) struct Slab<T> {
    slots: Vec<Option<Timer<T>>>,
    /// Which slots of each block hold a timer.
    occupied: Vec<Bitmap>,
    /// No timer in a block is due before that block's leaf.
    bounds: MinTree<T>,
    /// Every block that has a free slot, and perhaps some that no longer exist.
    with_room: Vec<u32>,
    len: usize,
    /// The most blocks since memory was last given back.
    peak_blocks: usize,
}

impl<T: Time> Slab<T> {
    pub(super) fn new() -> Self {
        Self {
            slots: Vec::new(),
            occupied: Vec::new(),
            bounds: MinTree::new(),
            with_room: Vec::new(),
            len: 0,
            peak_blocks: 0,
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// No timer here is due before this. `T::MAX` if there is none.
    #[inline]
    pub(super) fn lower_bound(&self) -> T {
        if self.len == 0 { T::MAX } else { self.bounds.min() }
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, timer: Timer<T>) {
        let block = match self.with_room.last() {
            Some(&block) if (block as usize) < self.occupied.len() => block as usize,
            _ => self.find_or_add_block(),
        };
        let occupied = &mut self.occupied[block];
        let index = block * BLOCK + occupied.trailing_ones() as usize;
        // Sets the lowest bit that is clear.
        *occupied |= *occupied + 1;
        if *occupied == Bitmap::MAX {
            self.with_room.pop();
        }
        self.bounds.lower(block, timer.due);
        timer.task.set_queue_hint(index as u32);
        // The slot is empty, so there is nothing to read back and drop.
        std::mem::forget(self.slots[index].replace(timer));
        self.len += 1;
    }

    pub(super) fn get(&self, task: &Task) -> Option<&Timer<T>> {
        self.slots.get(task.queue_hint() as usize)?.as_ref().filter(|timer| timer.is_for(task))
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, task: &Task) -> Option<TaskRef> {
        let index = task.queue_hint() as usize;
        let timer = self.slots.get_mut(index)?.take_if(|timer| timer.is_for(task))?;
        self.mark_free(index / BLOCK, 1 << (index % BLOCK));
        self.len -= 1;
        if self.is_sparse() {
            self.remove_last_block();
        }
        Some(timer.task)
    }

    /// The last block that may hold a timer due by `limit`.
    pub(super) fn last_block_up_to(&self, limit: T) -> Option<usize> {
        self.bounds.last_up_to(limit).filter(|_| self.len > 0)
    }

    /// Moves to `taken` the timers of `block` that are due by `limit`.
    pub(super) fn take_due(&mut self, block: usize, limit: T, taken: &mut Vec<Timer<T>>) {
        let (before, mut freed, mut bound) = (taken.len(), 0, T::MAX);
        let used = BLOCK - self.occupied[block].leading_zeros() as usize;
        for (offset, slot) in self.slots[block * BLOCK..][..used].iter_mut().enumerate() {
            if let Some(timer) = slot.take_if(|timer| timer.due <= limit) {
                taken.push(timer);
                freed |= 1 << offset;
            } else if let Some(timer) = slot {
                bound = bound.min(timer.due);
            }
        }
        self.bounds.set(block, bound);
        if freed != 0 {
            self.mark_free(block, freed);
            self.len -= taken.len() - before;
        }
        // A block's worth of timers may have left, which is four blocks' worth of room.
        for _ in 0..4 {
            let ends_empty = self.occupied.len() > KEPT_BLOCKS && self.occupied.last() == Some(&0);
            if ends_empty || self.is_sparse() {
                self.remove_last_block();
            }
        }
    }

    pub(super) fn into_timers(self) -> impl Iterator<Item = Timer<T>> {
        self.slots.into_iter().flatten()
    }

    #[cfg(all(test, not(punctual_loom)))]
    pub(super) fn slots(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    fn mark_free(&mut self, block: usize, slots: Bitmap) {
        let occupied = &mut self.occupied[block];
        if *occupied == Bitmap::MAX {
            self.with_room.push(block as u32);
        }
        *occupied &= !slots;
    }

    #[inline]
    fn is_sparse(&self) -> bool {
        self.slots.len() > (KEPT_BLOCKS * BLOCK).max(4 * self.len)
    }

    #[cold]
    fn find_or_add_block(&mut self) -> usize {
        let blocks = self.occupied.len();
        while let Some(&block) = self.with_room.last() {
            if (block as usize) < blocks {
                return block as usize;
            }
            self.with_room.pop();
        }
        self.slots.resize_with((blocks + 1) * BLOCK, || None);
        self.occupied.push(0);
        self.with_room.push(blocks as u32);
        if blocks == self.peak_blocks {
            self.peak_blocks += 1;
            self.bounds.resize(self.peak_blocks);
        }
        blocks
    }

    /// Moves its timers to free slots of the other blocks, which must have enough.
    #[cold]
    fn remove_last_block(&mut self) {
        self.occupied.pop();
        let blocks = self.occupied.len();
        self.bounds.set(blocks, T::MAX);
        for _ in 0..BLOCK {
            if let Some(timer) = self.slots.pop().flatten() {
                self.len -= 1;
                self.insert(timer);
            }
        }
        if blocks <= KEPT_BLOCKS.max(self.peak_blocks * 3 / 4) {
            self.peak_blocks = blocks;
            self.with_room.retain(|&block| (block as usize) < blocks);
            self.with_room.shrink_to_fit();
            self.slots.shrink_to_fit();
            self.occupied.shrink_to_fit();
            self.bounds.resize(blocks);
        }
    }
}
