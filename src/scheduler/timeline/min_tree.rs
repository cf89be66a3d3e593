//! A list of times that knows its minimum.

use super::timer::Time;

/// A complete binary tree in an array. The root is node 1, the second half holds the leaves, and
/// every other node is the earlier of its two children. A leaf that is not in use is `T::MAX`.
pub(super) struct MinTree<T>(Vec<T>);

impl<T: Time> MinTree<T> {
    pub(super) fn new() -> Self {
        Self(vec![T::MAX; 2])
    }

    #[inline]
    pub(super) fn min(&self) -> T {
        self.0[1]
    }

    /// The last leaf that is no later than `limit`.
    pub(super) fn last_up_to(&self, limit: T) -> Option<usize> {
        let mut node = (self.min() <= limit).then_some(1)?;
        while node < self.leaves() {
            node = 2 * node + usize::from(self.0[2 * node + 1] <= limit);
        }
        Some(node - self.leaves())
    }

    /// Sets a leaf to `time`, if that is earlier.
    #[inline]
    pub(super) fn lower(&mut self, leaf: usize, time: T) {
        let mut node = self.leaves() + leaf;
        while node > 0 && time < self.0[node] {
            self.0[node] = time;
            node /= 2;
        }
    }

    pub(super) fn set(&mut self, leaf: usize, time: T) {
        let mut node = self.leaves() + leaf;
        self.0[node] = time;
        while node > 1 {
            node /= 2;
            self.update(node);
        }
    }

    /// Grows or shrinks to hold `leaves`. Any beyond those must not be in use.
    pub(super) fn resize(&mut self, leaves: usize) {
        let leaves = leaves.next_power_of_two();
        if leaves != self.leaves() {
            let old = std::mem::replace(&mut self.0, vec![T::MAX; 2 * leaves]);
            let kept = leaves.min(old.len() / 2);
            self.0[leaves..][..kept].copy_from_slice(&old[old.len() / 2..][..kept]);
            (1..leaves).rev().for_each(|node| self.update(node));
        }
    }

    fn update(&mut self, node: usize) {
        self.0[node] = self.0[2 * node].min(self.0[2 * node + 1]);
    }

    #[inline]
    fn leaves(&self) -> usize {
        self.0.len() / 2
    }
}
