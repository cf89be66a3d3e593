//! What a job that is slow, or hangs, costs the other replicas and jobs.

use std::time::{Duration, SystemTime};

use punctual::prelude::*;
use punctual::{Job, Retry, Schedule};

use crate::harness::{Database, POLL, Replica, eventually, gated, reporting};

on_each_database![
    a_hung_run_is_a_failure_on_every_replica_and_keeps_its_lease,
    a_backlog_leaves_a_worker_for_a_per_process_job,
];

fn a_hung_run_is_a_failure_on_every_replica_and_keeps_its_lease(database: &Database) {
    let replica = Replica::with_lease(&database.url, 2, Duration::from_secs(3));
    let (body, runs, gate) = gated();
    let retry = Retry::fixed(2, Duration::ZERO);
    replica.add(Job::on_demand("mail", body).timeout(POLL).retry(retry)).unwrap();
    replica.submit("mail", "a");
    runs.next();

    let rival = Replica::start(&database.url);
    let retries = rival.on_demand("mail");
    rival.await_status("mail", |status| status.failures == 1);
    let lease_end = database.lease_end();
    eventually("the lease would have ended", || SystemTime::now() > lease_end);
    rival.catch_up();
    let status = rival.status("mail").unwrap();
    assert_eq!((status.running, status.failures, retries.so_far().len()), (1, 1, 0));

    replica.executor.shutdown();
    drop(gate);
    assert_eq!(retries.next().attempt(), 2);
    rival.await_status("mail", |status| (status.successes, status.failures) == (1, 1));
}

fn a_backlog_leaves_a_worker_for_a_per_process_job(database: &Database) {
    let replica = Replica::start(&database.url);
    let (refresh, refreshes) = reporting();
    let cache = Job::recurring("cache", Schedule::fixed_delay(POLL), refresh);
    replica.add(cache.per_process()).unwrap();
    database.seed("slow", 0..10);
    let (body, runs, _gate) = gated();
    replica.add(Job::on_demand("slow", body)).unwrap();
    runs.next();

    refreshes.so_far();
    (0..5).for_each(|_| drop(refreshes.next()));
    assert!(runs.so_far().is_empty());
}
