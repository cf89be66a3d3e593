//! A seeded simulation of three replicas that share a store, on simulated time and one thread.
//!
//! It drives the runner's own core and the store client over a memory store that has one clock, as
//! a database does. For a while the application makes `requests` and `faults` happen. Then both
//! stop, and everything must drain. `checks` watches every commit and every body throughout.

mod checks;
mod connection;
mod driver;
mod faults;
mod replica;
mod requests;
mod workload;
mod world;

use std::env;
use std::panic::catch_unwind;

use driver::Simulation;

const DEFAULT_SEEDS: &str = "0..200";
const MOST_FAILURES: usize = 20;

/// `PUNCTUAL_SEEDS` is one seed, which is then traced, or a range such as `0..100000`.
#[test]
fn replicas_keep_the_guarantee_through_faults() {
    let seeds = env::var("PUNCTUAL_SEEDS").unwrap_or_else(|_| DEFAULT_SEEDS.to_owned());
    let number = |text: &str| text.parse::<u64>().expect("PUNCTUAL_SEEDS is N or N..M");
    let (seeds, is_traced) = match seeds.split_once("..") {
        Some((first, end)) => (number(first)..number(end), false),
        None => (number(&seeds)..number(&seeds) + 1, true),
    };
    let fails = |&seed: &u64| {
        let has_failed = catch_unwind(|| Simulation::run(seed, is_traced)).is_err();
        if has_failed {
            eprintln!("seed {seed} failed; replay it with PUNCTUAL_SEEDS={seed}");
        }
        has_failed
    };
    let failed: Vec<_> = seeds.filter(fails).take(MOST_FAILURES).collect();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..5 {
        let history = || format!("{:?}", Simulation::run(seed, false));
        assert_eq!(history(), history(), "seed {seed}");
    }
}
