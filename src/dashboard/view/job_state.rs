//! What a job's health means for the people who look at it.
//!
//! The command line compiles this file too, so it reaches the library only through `super::library`.

use super::library::{Health, JobHealth};

/// The state to show. A pause does not hide a stuck run, since that still needs someone to act.
pub(crate) fn shown_state(job: &JobHealth) -> Health {
    if job.state == Health::Paused && job.stuck { Health::Stuck } else { job.state }
}

/// Whether the pause of all jobs holds it, and it has none of its own.
pub(crate) fn is_held_only_with_all(job: &JobHealth) -> bool {
    job.state == Health::Paused && !job.has_own_pause()
}
