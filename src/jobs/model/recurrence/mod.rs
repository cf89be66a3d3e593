//! The rules that a recurring job and a trigger share. Each takes the time as an argument.
//!
//! A store keeps a [`state::Recurrence`] and decides nothing about it. A process loads it, applies
//! a rule, and saves it unless another process has saved it meanwhile.

pub(crate) mod backfill;
pub(crate) mod claim;
mod clock_changes;
mod edit;
pub(crate) mod pause;
pub(crate) mod state;
#[cfg(test)]
mod tests;
