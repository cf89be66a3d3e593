//! The runner's decisions, as a pure step function. A step uses no thread, clock or I/O.
//!
//! [`state::Core::step`] takes an [`event::Event`] and gives [`event::Action`]s. The runner and the
//! simulation both drive it. Each part below owns its fields and takes the time as an argument,
//! and only the code in `step` connects them. Work moves through the parts in this order:
//!
//! | Part | What it knows |
//! |---|---|
//! | `peeks` | When to ask the store about each job |
//! | `scan_starts` | Where in a job's work the store is to start looking |
//! | `due_jobs` | When each job has work, and whose turn it is to be claimed |
//! | `capacity` | How many more claims a job has room for |
//! | `claim_call` | The claims that are under way |
//! | `claims` | Every claim that is held, and its stage |
//! | `suspect_slot` | The one claim that may be what kills the process |
//! | `start_queue` | The claims that wait for a worker |
//! | `deadlines` | When each run overruns, and when each job has a lease to expire |
//! | `leases` | When to renew, and when it is too late |
//! | `outcome_queue`, `follow_up_queue` | What the store has not yet taken |
//!
//! `docs/claiming.md` defines the terms and explains the rules.

mod added_jobs;
mod capacity;
mod claim_call;
mod claims;
pub(super) mod cooldown;
mod deadlines;
mod due_jobs;
pub(crate) mod event;
mod follow_up_queue;
mod incident_log;
mod leases;
mod outcome_queue;
mod peeks;
mod run_time;
mod scan_starts;
mod start_queue;
pub(crate) mod state;
mod step;
mod store_clock;
mod suspect_slot;
#[cfg(test)]
mod tests;
