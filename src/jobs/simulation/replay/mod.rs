//! Seeds in which every call of the store is also made on a real PostgreSQL, and must give the
//! same reply. Between them they must run every statement that PostgreSQL has.

mod mirror;
mod server;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use self::mirror::Mirror;
use self::server::Server;
use super::faults::Fault;
use super::random::chance;
use super::trace::IS_TRACED;
use super::world::Mix;
use super::{scenario, seeds};
use crate::jobs::store::postgres::test_server::Cluster;

const STATEMENT_FOLDERS: [&str; 2] =
    ["src/jobs/store/sql/statements", "src/jobs/store/postgres/statements"];

const MOST_FURTHER_SEEDS: u64 = 40;
/// The statements that are still to run are named once there are this few.
const MOST_NAMED: usize = 10;

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn postgres_gives_the_replies_that_sqlite_does() {
    let (cluster, seeds) = (Cluster::start(), seeds::chosen(0..12));
    IS_TRACED.set(seeds.end - seeds.start == 1);
    let mut missed = all_statements();
    // Some statements need a rare turn of events, so further seeds run until they all have.
    for seed in seeds.start..seeds.end + MOST_FURTHER_SEEDS {
        if seed >= seeds.end && missed.is_empty() {
            break;
        }
        eprintln!("seed {seed}, with {} statements still to run", missed.len());
        if missed.len() <= MOST_NAMED {
            eprintln!(
                "they are {:?}",
                Vec::from_iter(missed.keys().filter_map(|it| it.file_name()))
            );
        }
        let server = Arc::new(Server::open(&cluster.fresh_database()));
        let shared = Arc::clone(&server);
        scenario::run(seed, Rc::new(move |id| Arc::new(Mirror::new(id, &shared))), suit_replay);
        let have_run = server.statements_run();
        missed.retain(|_, text| !have_run.contains(text.as_str()));
    }
    assert!(missed.is_empty(), "these statements never ran: {:#?}", missed.keys());
}

fn all_statements() -> BTreeMap<PathBuf, String> {
    let mut statements = BTreeMap::new();
    for folder in STATEMENT_FOLDERS {
        for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap() {
            let path = entry.unwrap().path();
            statements.insert(path.clone(), fs::read_to_string(path).unwrap());
        }
    }
    statements
}

fn suit_replay(mix: &mut Mix) {
    // A call would wait for a real lock in real time, so the mirror takes brief locks of its own.
    mix.faults.retain(|&fault| fault != Fault::LockedRows);
    // Some statements run only to remove a job, to prune, or to forget a process that is long gone.
    mix.removes_jobs = true;
    mix.history_runs = mix.history_runs.min(50);
    (mix.saving_bodies, mix.backfills, mix.pauses_all) = (0.3, true, chance(0.5));
    if !mix.has_groups() && chance(0.5) {
        mix.add_groups();
    }
    // Thousands of groups would take minutes, with each round made twice.
    if mix.has_groups() {
        mix.burst = mix.burst.min(60);
    }
    // Others run only for suspects, for runs that fail or overrun, or after a deploy.
    if chance(0.5) {
        (mix.killers, mix.troubled_bodies) = (2, 0.4);
        mix.faults.extend([Fault::Crash, Fault::Deploy]);
    }
    if chance(0.3) {
        mix.faults.push(Fault::WrongDate);
    }
}
