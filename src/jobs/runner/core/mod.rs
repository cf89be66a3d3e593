//! The runner's decisions, as a pure step function. Nothing here has a thread, a clock or I/O.
//!
//! [`state::Core::step`] takes an [`event::Event`] and gives [`event::Action`]s. The runner and the
//! simulation both drive it. Work moves through these files in order:
//!
//! | File | What happens there |
//! |---|---|
//! | `sources` | A peek says when each kind of a job's work is ready, and it goes on the agenda |
//! | `claiming` | What is due is claimed, in batches of the size that `batch_size` estimates |
//! | `running` | A free worker starts a claim, and its timeout is watched |
//! | `leases` | Leases are renewed, and a run is stopped if its lease cannot be |
//! | `writing` | Outcomes are written, until the store has them |

mod batch_size;
mod claiming;
mod cooldown;
#[cfg(all(test, not(punctual_loom)))]
mod counters;
pub(crate) mod event;
mod leases;
mod running;
mod sources;
pub(crate) mod state;
mod step;
mod writing;
