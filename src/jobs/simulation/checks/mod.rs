//! What must hold. The `ledger` keeps an account of the database from each commit, and of the
//! bodies that run. No check looks at what the runner asks of its store.
//!
//! | File | Checks |
//! |---|---|
//! | `leases` | A row has one lease at a time, and only its holder writes under it |
//! | `bodies` | A body runs once under a valid lease, alone for its key, and stops only for a reason |
//! | `limits` | `max_running` and rate limits hold |
//! | `one_shots` | None is early, lost or done twice, and only its own failures use its attempts |
//! | `enqueues` | Each enqueue and each follow-up is written once, as it was asked for |
//! | `max_wait` | No replacement puts a one-shot off for longer than it allows |
//! | `groups` | Groups keep their order, limits, pauses and turns, and none is stranded |
//! | `occurrences` | No deploy, edit or clock step loses or repeats an occurrence |
//! | `backfills` | A backfill runs each of its occurrences once, in order and after regular ones |
//! | `checkpoints` | Only a lease's holder saves one, and only the same work resumes from it |
//! | `kept` | A success is kept for its time, and keeps `if_absent` out |
//! | `outcomes` | Each outcome commits soon, and no shared outage repeats a finished run |
//! | `history` | `on_run` reports what the store took, and pruning keeps up |
//! | `waiting` | Work that could start does, and a job's sources take turns |
//! | `progress` | Nothing spins, and everything drains |
//! | `reading` | The public calls report what the ledger has seen |
//!
//! A `Duration` that names a time is true time, and a `Moment` is on the store's clock.

pub mod attempts;
mod backfills;
mod bodies;
mod checkpoints;
mod enqueues;
mod groups;
mod history;
mod kept;
mod leases;
pub mod ledger;
mod limits;
mod max_wait;
pub mod named;
mod occurrences;
mod one_shots;
mod outcomes;
mod processes;
mod progress;
pub mod reading;
mod routing;
mod waiting;
