//! Tokens, renewal, and what a lost lease costs.

use std::time::{Duration, SystemTime};

use punctual::prelude::*;
use punctual::{Job, Retry, Schedule};

use crate::harness::{Database, HOUR, Replica, WEEK, eventually, gated, reporting};

on_each_database![
    a_claim_sets_a_token_and_hides_the_row_until_the_lease_ends,
    only_the_holder_of_the_lease_records_the_outcome_of_a_one_shot,
    only_the_holder_of_the_lease_records_the_outcome_of_an_occurrence,
    leases_are_renewed_while_every_worker_is_busy,
    a_run_whose_lease_was_taken_is_asked_to_stop,
    a_run_whose_lease_cannot_be_renewed_is_asked_to_stop_before_it_ends,
    a_run_that_has_outlived_its_first_lease_is_still_asked_to_stop_in_time,
    a_lost_lease_uses_up_no_attempt,
    the_fifth_lost_lease_in_a_row_fails_a_one_shot,
    the_fifth_lost_lease_in_a_row_fails_an_occurrence_and_not_its_schedule,
    a_run_on_request_in_a_pause_keeps_an_occurrence_that_lost_its_lease,
    a_replacement_waits_for_the_run_on_another_replica,
    a_cancel_on_another_replica_stops_a_run_and_a_remove_does_not,
];

fn a_claim_sets_a_token_and_hides_the_row_until_the_lease_ends(database: &Database) {
    let replica = Replica::with_lease(&database.url, 1, HOUR);
    let (body, runs, _gate) = gated();
    replica.add(Job::on_demand("mail", body)).unwrap();
    let before = SystemTime::now();
    replica.submit("mail", "a");
    runs.next();

    assert_eq!(database.count("lease_token IS NOT NULL AND claim_at = lease_until"), 1);
    assert!((before + HOUR..SystemTime::now() + HOUR).contains(&database.lease_end()));
}

/// `job` makes the job `fenced`, which has one run to do, and `expire` ends its lease.
fn assert_only_the_second_holder_counts(
    database: &Database,
    job: impl Fn(Box<dyn crate::harness::Body>) -> Job,
    expire: &str,
) {
    let hold = || {
        let replica = Replica::with_lease(&database.url, 1, HOUR);
        let (body, runs, gate) = gated();
        replica.add(job(Box::new(body))).unwrap();
        (gate, runs, replica)
    };
    let (stale_gate, stale_runs, stale) = hold();
    let first = stale_runs.next();
    // So that it does not take the run over itself.
    stale.executor.shutdown();
    database.sql(expire);
    let (gate, runs, holder) = hold();
    let second = runs.next();
    assert_eq!((second.due_at(), second.attempt()), (first.due_at(), 1));

    stale_gate.send(Err("too late".into())).unwrap();
    stale.stop();
    let status = holder.status("fenced").unwrap();
    assert_eq!((status.running, status.failures, status.last_error), (1, 0, None));

    gate.send(Ok(())).unwrap();
    holder.await_status("fenced", |status| (status.running, status.successes) == (0, 1));
}

fn only_the_holder_of_the_lease_records_the_outcome_of_a_one_shot(database: &Database) {
    Replica::start(&database.url).submit("fenced", "a");
    let expire = format!("UPDATE punctual_one_shots SET lease_until = {}", database.long_ago());
    assert_only_the_second_holder_counts(database, |body| Job::on_demand("fenced", body), &expire);
}

fn only_the_holder_of_the_lease_records_the_outcome_of_an_occurrence(database: &Database) {
    let schedule = Schedule::fixed_rate(WEEK).first_after(Duration::ZERO);
    let past = database.long_ago();
    let expire = format!("UPDATE punctual_jobs SET lease_until = {past}, claim_at = {past}");
    let job = |body| Job::recurring("fenced", schedule.clone(), body);
    assert_only_the_second_holder_counts(database, job, &expire);
}

fn leases_are_renewed_while_every_worker_is_busy(database: &Database) {
    let replica = Replica::with_lease(&database.url, 2, Duration::from_secs(2));
    let (one_shot, one_shot_runs, _gate) = gated();
    let (recurring, recurring_runs, _other_gate) = gated();
    let schedule = Schedule::fixed_rate(WEEK).first_after(Duration::ZERO);
    replica.add(Job::recurring("report", schedule.clone(), recurring)).unwrap();
    replica.add(Job::on_demand("mail", one_shot)).unwrap();
    replica.submit("mail", "a");
    let held = [one_shot_runs.next(), recurring_runs.next()];
    let first_end = database.lease_end();

    let rival = Replica::start(&database.url);
    let taken = [rival.on_demand("mail"), rival.recurring("report", schedule)];
    eventually("the first leases would have ended", || SystemTime::now() > first_end);
    rival.catch_up();

    assert!(taken.iter().all(|runs| runs.so_far().is_empty()));
    assert!(held.iter().all(|run| !run.is_cancelled()));
}

fn a_run_whose_lease_was_taken_is_asked_to_stop(database: &Database) {
    let replica = Replica::with_lease(&database.url, 1, Duration::from_secs(2));
    let (body, runs, _gate) = gated();
    replica.add(Job::on_demand("mail", body)).unwrap();
    replica.submit("mail", "a");
    let run = runs.next();

    database.sql("UPDATE punctual_one_shots SET lease_token = ~lease_token");
    eventually("the run is asked to stop", || run.is_cancelled());
}

fn a_run_whose_lease_cannot_be_renewed_is_asked_to_stop_before_it_ends(database: &Database) {
    assert_stopped_before_the_lease_ends(database, || ());
}

fn a_run_that_has_outlived_its_first_lease_is_still_asked_to_stop_in_time(database: &Database) {
    assert_stopped_before_the_lease_ends(database, || {
        let first_end = database.lease_end();
        eventually("the first lease would have ended", || SystemTime::now() > first_end);
    });
}

/// Starts a run, and cuts its process off once `wait` has returned.
fn assert_stopped_before_the_lease_ends(database: &Database, wait: impl FnOnce()) {
    let link = database.link();
    // Shorter than the deadline of a call, so the renewal that hangs cannot be what tells.
    let replica = Replica::with_lease(&link.url, 1, Duration::from_secs(3));
    let (started, has_started) = std::sync::mpsc::channel();
    let body = move |_: &punctual::Run| {
        let _ = started.send(SystemTime::now());
        let _ = punctual::current::sleep(crate::harness::PATIENCE);
        let _ = started.send(SystemTime::now());
        Ok(())
    };
    replica.add(Job::on_demand("mail", body)).unwrap();
    replica.submit("mail", "a");
    has_started.recv().unwrap();

    wait();
    link.cut();
    let stopped = has_started.recv().unwrap();
    let lease_end = database.lease_end();
    link.mend();
    replica.executor.shutdown_now();
    assert!(stopped < lease_end, "{:?} late", stopped.duration_since(lease_end));
}

/// Leaves a one-shot as its holder's death would, after `earlier` other deaths.
fn abandon(database: &Database, key: &str, earlier: u32) {
    Replica::start(&database.url).submit("mail", key);
    database.sql(&format!(
        "UPDATE punctual_one_shots SET lease_token = 1, lease_until = {}, lost = {earlier}
         WHERE key = '{key}'",
        database.long_ago(),
    ));
}

fn a_lost_lease_uses_up_no_attempt(database: &Database) {
    abandon(database, "a", 3);
    let replica = Replica::start(&database.url);
    let (body, runs, gate) = gated();
    replica.add(Job::on_demand("mail", body).retry(Retry::fixed(2, HOUR))).unwrap();
    assert_eq!(runs.next().attempt(), 1);

    // An attempt that ends, even badly, breaks the row of losses.
    gate.send(Err("refused".into())).unwrap();
    eventually("it waits for its retry", || database.count("attempts = 1 AND lost = 0") == 1);
}

fn the_fifth_lost_lease_in_a_row_fails_a_one_shot(database: &Database) {
    abandon(database, "a", 4);
    let replica = Replica::start(&database.url);
    let (body, runs) = reporting();
    replica.add(Job::on_demand("mail", body).retry(Retry::fixed(100, HOUR))).unwrap();

    eventually("it has failed", || replica.failed("mail", 10).unwrap().len() == 1);
    assert!(runs.so_far().is_empty());

    replica.submit("mail", "a");
    assert_eq!(runs.next().attempt(), 1);
}

/// Leaves the first occurrence of a weekly job as its holder's death would, after `earlier` other
/// deaths, and returns when it was due.
fn abandon_occurrence(database: &Database, earlier: u32) -> SystemTime {
    let replica = Replica::start(&database.url);
    replica.recurring("report", Schedule::fixed_rate(WEEK));
    let next_run = replica.status("report").unwrap().next_run.unwrap();
    replica.stop();
    let (past, week) = (database.long_ago(), database.span(WEEK));
    database.sql(&format!(
        "UPDATE punctual_jobs SET lease_token = 1, lease_until = {past}, claim_at = {past},
             current_due_at = next_due_at - {week}, current_grid_at = next_due_at - {week},
             current_ready_at = {past}, current_attempts = 0, current_lost = {earlier}"
    ));
    next_run - WEEK
}

fn the_fifth_lost_lease_in_a_row_fails_an_occurrence_and_not_its_schedule(database: &Database) {
    let due_at = abandon_occurrence(database, 4);
    let replica = Replica::start(&database.url);
    let runs = replica.recurring("report", Schedule::fixed_rate(WEEK));

    replica.await_status("report", |status| status.failures == 1);
    assert_eq!(replica.status("report").unwrap().next_run, Some(due_at + WEEK));
    assert!(runs.so_far().is_empty());
}

fn a_run_on_request_in_a_pause_keeps_an_occurrence_that_lost_its_lease(database: &Database) {
    let due_at = abandon_occurrence(database, 0);
    let replica = Replica::start(&database.url);
    replica.pause("report").unwrap();
    let runs = replica.recurring("report", Schedule::fixed_rate(WEEK));
    replica.run_now("report").unwrap();
    assert!(runs.next().due_at() > due_at);

    replica.resume("report").unwrap();
    assert_eq!(runs.next().due_at(), due_at);
    replica.await_status("report", |status| status.next_run == Some(due_at + WEEK));
}

fn a_replacement_waits_for_the_run_on_another_replica(database: &Database) {
    let first = Replica::start(&database.url);
    let (body, runs, gate) = gated();
    first.add(Job::on_demand("mail", body)).unwrap();
    first.submit("mail", "a");
    runs.next();

    let second = Replica::start(&database.url);
    let replacements = second.on_demand("mail");
    second.enqueue(punctual::OneShot::new("mail").key("a").payload("new")).unwrap();
    second.catch_up();
    assert!(replacements.so_far().is_empty());

    first.executor.shutdown();
    drop(gate);
    assert_eq!(replacements.next().payload(), b"new");
}

fn a_cancel_on_another_replica_stops_a_run_and_a_remove_does_not(database: &Database) {
    let worker = Replica::with_lease(&database.url, 2, Duration::from_secs(3));
    let [(removed, _gate), (cancelled, _other_gate)] = ["old", "mail"].map(|job| {
        let (body, runs, gate) = gated();
        worker.add(Job::on_demand(job, body)).unwrap();
        worker.submit(job, "a");
        (runs.next(), gate)
    });

    let operator = Replica::start(&database.url);
    operator.remove("old").unwrap();
    assert!(operator.cancel("mail", "a").unwrap());
    eventually("the run is asked to stop", || cancelled.is_cancelled());
    assert!(!removed.is_cancelled());
}
