//! Requests, responses and links.

pub(super) mod assets;
pub(super) mod digest;
pub(super) mod forms;
pub(super) mod link;
pub(super) mod origin;
pub(super) mod problem;
pub(super) mod response;
pub(super) mod root;
pub(super) mod visit;
