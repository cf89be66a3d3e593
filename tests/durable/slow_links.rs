//! A link to PostgreSQL on which claims commit, and their replies come late or never.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use punctual::prelude::*;
use punctual::{Job, OneShot, Schedule};

use crate::harness::proxy::Proxy;
use crate::harness::{Database, Replica, Runs, WEEK, eventually, reporting};

/// Enqueues one-shots with numbers for keys, and pauses their job.
fn hold_backlog(operator: &Replica, job: &str, count: usize, bytes: usize) {
    for key in 0..count {
        operator.enqueue(OneShot::new(job).key(key.to_string()).payload(vec![7; bytes])).unwrap();
    }
    operator.pause(job).unwrap();
}

/// Waits until no one-shot is left, and asserts that `count` of them ran, each as a first attempt.
#[track_caller]
fn assert_all_run(database: &Database, runs: &[Runs], count: usize) {
    eventually("each has succeeded or failed", || database.count("failed_at IS NULL") == 0);
    assert_eq!(database.sql("SELECT error FROM punctual_one_shots"), "");
    let runs = Vec::from_iter(runs.iter().flat_map(Runs::so_far));
    assert!(runs.iter().all(|run| run.attempt() == 1));
    assert_eq!(runs.iter().map(|run| (run.job(), run.key())).collect::<HashSet<_>>().len(), count);
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn claims_whose_replies_are_lost_count_against_nothing() {
    let database = Database::postgres();
    let (url, proxy) = Proxy::in_front_of(&database.url);
    let operator = Replica::start(&database.url);
    let replica = Replica::with_lease(&url, 2, Duration::from_millis(300));
    let runs = replica.on_demand("mail");

    proxy.lose_replies_with(Some("the payload"));
    operator.enqueue(OneShot::new("mail").payload("the payload")).unwrap();
    eventually("more claims are lost than a run may lose", || proxy.lost_replies() >= 6);
    proxy.lose_replies_with(None);
    assert_all_run(&database, &[runs], 1);
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn claims_that_are_answered_after_their_lease_count_against_nothing() {
    let database = Database::postgres();
    let (url, proxy) = Proxy::in_front_of(&database.url);
    let (operator, weekly) = (Replica::start(&database.url), Schedule::fixed_rate(WEEK));
    // Each takes over the expired leases of the others.
    let distant = [(); 4].map(|()| {
        let replica = Replica::with_lease(&url, 2, Duration::from_millis(20));
        replica.recurring("report", weekly.clone());
        replica.on_demand("mail");
        replica
    });

    proxy.set_latency(Duration::from_millis(100));
    database.let_pass(WEEK);
    operator.submit("mail", "a");
    thread::sleep(Duration::from_secs(4));
    distant.iter().for_each(|replica| replica.executor.shutdown());
    distant.into_iter().for_each(Replica::stop);

    operator.recurring("report", weekly);
    operator.on_demand("mail");
    let outcomes = ["report", "mail"].map(|job| {
        operator.await_status(job, |status| status.successes + status.failures > 0);
        let status = operator.status(job).unwrap();
        (status.successes, status.last_error)
    });
    assert_eq!(outcomes, [(1, None), (1, None)]);
}

/// Starts a replica with a worker for every one-shot, on a link that needs more than the 5 s of a
/// call to carry them all.
fn assert_backlog_drains(jobs: usize, each: usize, bytes: usize, bytes_per_second: u32) {
    let database = Database::postgres();
    let (url, proxy) = Proxy::in_front_of(&database.url);
    let operator = Replica::start(&database.url);
    let replica = Replica::with_lease(&url, jobs * each, Duration::from_secs(8));
    let runs = Vec::from_iter((0..jobs).map(|number| {
        let (name, (body, runs)) = (format!("upload-{number}"), reporting());
        hold_backlog(&operator, &name, each, bytes);
        replica.add(Job::on_demand(name, body).concurrency(each)).unwrap();
        runs
    }));

    proxy.set_rate(Some(bytes_per_second));
    // In one statement, so that one claim finds them all due.
    database.sql("UPDATE punctual_jobs SET paused = false, revision = ~revision");
    assert_all_run(&database, &runs, jobs * each);
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn the_largest_payloads_of_many_jobs_drain_at_20_megabits() {
    assert_backlog_drains(8, 2, 1 << 20, 2_500_000);
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_claim_that_was_too_large_for_its_link_is_followed_by_smaller_ones() {
    assert_backlog_drains(1, 8, 100_000, 130_000);
}
