//! The pages that only read.

pub(super) mod filter;
pub(super) mod history;
pub(super) mod instances;
pub(super) mod job;
pub(super) mod lookup;
pub(super) mod one_shots;
pub(super) mod overview;
mod paging;
mod pruning;
pub(super) mod sign_in;
pub(super) mod trigger;
pub(super) mod triggers;
mod upcoming;
