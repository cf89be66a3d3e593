//! A seeded simulation of replicas that share a database, on simulated time and one thread.
//!
//! Each replica is a real `Jobs` over the real core, admission, maintenance and SQL store. For a
//! while the application makes requests and faults happen. Then both stop, and everything must
//! drain.
//!
//! ```text
//! application ─► Jobs ─► runner ─► core        link ─► database ─► commit ─► checks
//!                 │        ├─► workers ─► body  ▲
//!                 └────────┴─► SqlStore ────────┘
//! ```
//!
//! | File | What it does |
//! |---|---|
//! | `scenario` | Directs one seed, whose mix of faults `world` chooses |
//! | `tasks`, `clock` | Stand in for threads and time |
//! | `replica`, `runner`, `workers`, `body` | Stand in for a process, its driver, its executor and its jobs' code |
//! | `link`, `database`, `commit` | Carry each transaction to SQLite, and read back what it changed |
//! | `application`, `workload`, `groups`, `faults` | Decide what happens |
//! | `checks` | Watch every commit, every body and every call of `on_run` |
//! | `replay` | Runs seeds with each call of the store made on PostgreSQL too |
//! | `memory`, `memory_groups` | Run seeds of their own on the memory store, with the real driver and executor |
#![cfg(feature = "sqlite")]

mod application;
mod body;
mod checks;
mod clock;
mod commit;
mod database;
mod faults;
mod groups;
mod link;
mod memory;
mod memory_groups;
mod random;
#[cfg(all(feature = "postgres", unix))]
mod replay;
mod replica;
mod runner;
mod scenario;
mod seeds;
mod tasks;
mod trace;
mod workers;
mod workload;
mod world;

use std::rc::Rc;
use std::sync::Arc;

use self::checks::ledger::Ledger;
use self::link::Link;
use crate::jobs::store::sql::store::SqlStore;

fn run_on_sqlite(seed: u64) -> Ledger {
    scenario::run(seed, Rc::new(|process| Arc::new(SqlStore::new(Link { process }))), |_| {})
}

#[test]
fn replicas_keep_the_guarantee_through_faults() {
    seeds::run_all(seeds::chosen(0..40), |seed| drop(run_on_sqlite(seed)));
}

#[test]
fn a_seed_replays_exactly() {
    let history = |seed| format!("{:?}", run_on_sqlite(seed).history.records);
    let first: Vec<_> = (0..3).map(history).collect();
    // Another order shows that a seed leaves nothing behind for the next.
    for seed in (0..3).rev() {
        assert!(history(seed) == first[seed as usize], "seed {seed} went differently");
    }
}
