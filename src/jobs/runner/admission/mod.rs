//! Admitting the one-shots of groups, with a database. `docs/admission.md` explains the whole.
//!
//! The core knows nothing of this. The [`planner`] watches the same events, and decides when a job
//! needs a round. The [`thread`] makes it, and tells the core of what it admitted as of any new work.

mod job_state;
pub(crate) mod planner;
pub(super) mod thread;
