//! What groups cost, as a multiple of the time that the same work takes without them.

pub mod drain;
pub mod enqueue;
pub mod quiet;
