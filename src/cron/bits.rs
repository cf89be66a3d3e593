//! A set of small numbers in one word, so that "the next member" is one instruction.

use std::ops::{BitAnd, BitOr};

/// A set of numbers below 64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Bits(u64);

impl Bits {
    /// The numbers below `end`, which is below 64.
    pub(super) const fn below(end: u32) -> Self {
        Self((1 << end) - 1)
    }

    pub(super) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub(super) fn contains(self, value: u32) -> bool {
        self.0 >> value & 1 == 1
    }

    /// The least member that is at least `value`.
    pub(super) fn first_from(self, value: u32) -> Option<u32> {
        let rest = self.0 >> value;
        (rest != 0).then(|| value + rest.trailing_zeros())
    }
}

impl FromIterator<u32> for Bits {
    fn from_iter<I: IntoIterator<Item = u32>>(values: I) -> Self {
        Self(values.into_iter().fold(0, |bits, value| bits | 1 << value))
    }
}

impl BitAnd for Bits {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Bits {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
