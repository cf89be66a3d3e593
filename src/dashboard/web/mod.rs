//! Requests, responses and links.

pub(super) mod assets;
pub(super) mod link;
pub(super) mod origin;
pub(super) mod problem;
pub(super) mod response;
pub(super) mod visit;
