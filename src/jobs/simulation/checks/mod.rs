//! What must hold. The `ledger` keeps its own account of the store, from each `commit`.
//!
//! | File | Checks |
//! |---|---|
//! | `leases` | One valid lease at a time, only its holder writes, and the limits hold |
//! | `one_shots` | None is early, lost or done twice, and only its own failures use its attempts |
//! | `occurrences` | No deploy, edit or clock step loses or repeats an occurrence |
//! | `progress` | Nothing spins, nothing that could run waits, and everything drains |
//! | `history` | Each attempt is recorded and counted once |

pub mod commit;
mod history;
mod leases;
pub mod ledger;
mod occurrences;
mod one_shots;
pub mod progress;
mod routing;
