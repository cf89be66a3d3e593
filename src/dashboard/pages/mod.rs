//! The pages that only read.

pub(super) mod filter;
pub(super) mod groups;
pub(super) mod history;
pub(super) mod instances;
pub(super) mod job;
mod known_groups;
pub(super) mod lookup;
pub(super) mod one_shots;
pub(super) mod overview;
mod paging;
mod pruning;
pub(super) mod sign_in;
mod state_counts;
pub(super) mod trigger;
pub(super) mod triggers;
mod upcoming;
