//! What a replica claims, when, and what it does with its claims at shutdown.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use punctual::prelude::*;
use punctual::{Job, JobResult, OneShot, Query, Run, Schedule, Store};

use crate::harness::{Database, HOUR, POLL, Replica, Runs, eventually, gated};

on_each_database![
    one_shots_of_unknown_jobs_are_left_alone,
    a_slow_job_leaves_its_backlog_to_other_replicas,
    a_quick_job_is_claimed_and_finished_in_batches,
    a_success_ends_its_own_one_shot_though_another_has_moved_to_its_place,
    a_backlog_of_the_largest_payloads_drains,
    own_work_starts_on_time_without_a_poll,
    the_changes_of_another_replica_are_seen,
    the_furthest_times_are_kept_and_nothing_runs_early,
    shutdown_releases_unstarted_claims_and_records_the_rest,
    shutdown_renews_while_runs_drain,
    waiting_one_shots_stay_in_the_store_and_do_not_delay_termination,
];

fn one_shots_of_unknown_jobs_are_left_alone(database: &Database) {
    let old_release = Replica::start(&database.url);
    old_release.submit("new-feature", "a");
    old_release.catch_up();
    old_release.stop();
    assert_eq!(database.count("lease_token IS NULL AND lost = 0 AND failed_at IS NULL"), 1);

    let new_release = Replica::start(&database.url);
    assert_eq!(new_release.on_demand("new-feature").next().key(), "a");
}

fn a_slow_job_leaves_its_backlog_to_other_replicas(database: &Database) {
    let replica = Replica::start(&database.url);
    database.seed("slow", 0..100);
    let (body, runs, _gate) = gated();
    replica.add(Job::on_demand("slow", body).concurrency(1)).unwrap();
    runs.next();
    replica.catch_up();
    assert!(database.count("lease_token IS NOT NULL") <= 4);
}

/// Adds the job `quick` with a long backlog, and returns when its 500th run is waiting at a gate.
fn stall_in_a_batch(database: &Database, replica: &Replica) -> (Runs, impl Sized + use<>) {
    database.seed("quick", 0..2_000);
    let (wait, runs, gate) = gated();
    let started = AtomicUsize::new(1);
    let body = move |run: &Run| -> JobResult {
        if started.fetch_add(1, Ordering::Relaxed) < 500 { Ok(()) } else { wait(run) }
    };
    replica.add(Job::on_demand("quick", body).concurrency(1)).unwrap();
    runs.next();
    (runs, gate)
}

fn a_quick_job_is_claimed_and_finished_in_batches(database: &Database) {
    let replica = Replica::start(&database.url);
    database.sql("CREATE TABLE ended (claim bigint, finish text)");
    // A claim gives its rows one token, and each call that writes outcomes has its own number.
    let when = "AFTER DELETE ON punctual_one_shots";
    let note = "INSERT INTO ended SELECT old.lease_token, max(call_number) FROM punctual_counts";
    database.sql(&database.either(
        format!("CREATE TRIGGER note {when} BEGIN {note}; END"),
        format!(
            "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {note}; RETURN old; END';
             CREATE TRIGGER note {when} FOR EACH ROW EXECUTE FUNCTION note()"
        ),
    ));
    database.seed("quick", 0..2_000);
    let _runs = replica.on_demand("quick");
    replica.await_status("quick", |status| status.successes == 2_000);

    let [claims, finishes]: [usize; 2] = ["claim", "finish"].map(|call| {
        database.sql(&format!("SELECT count(DISTINCT {call}) FROM ended")).parse().unwrap()
    });
    assert!(claims < 500, "{claims} claims");
    assert!((2..2_000).contains(&finishes), "{finishes} finishes");
}

fn a_success_ends_its_own_one_shot_though_another_has_moved_to_its_place(database: &Database) {
    let replica = Replica::with_lease(&database.url, 2, HOUR);
    database.seed("mail", 0..2);
    let (body, runs, gate) = gated();
    replica.add(Job::on_demand("mail", body)).unwrap();
    _ = [runs.next(), runs.next()];
    assert_eq!(database.sql("SELECT count(DISTINCT lease_token) FROM punctual_one_shots"), "1");
    let addresses = |order: &str| {
        let address = database.either("rowid", "ctid");
        let rows = "punctual_one_shots WHERE job = 'mail'";
        database.sql(&format!("SELECT {address} FROM {rows} ORDER BY key {order}"))
    };
    let before = addresses("ASC");
    // The two change places, as they can in a vacuum. Two more take those that the claim left.
    database.seed("other", 2..4);
    let swap = database.either(
        [
            "UPDATE punctual_one_shots SET rowid = -rowid WHERE job = 'mail'",
            "UPDATE punctual_one_shots SET rowid = rowid + 3 WHERE job = 'mail'",
        ],
        [
            "CREATE INDEX backwards ON punctual_one_shots (key DESC)",
            "CLUSTER punctual_one_shots USING backwards",
        ],
    );
    swap.iter().for_each(|statement| _ = database.sql(statement));
    // `CLUSTER` keeps the rows' old versions while an older transaction is open, even another test's.
    eventually("the rows have changed places", || {
        database.sql(database.either("SELECT 1", swap[1]));
        addresses("DESC") == before
    });

    gate.send(Ok(())).unwrap();
    replica.await_status("mail", |status| (status.successes, status.running) == (1, 1));
    let done = replica.history(&Query::job("mail")).unwrap().items.remove(0).key;
    assert_eq!(database.count(&format!("job = 'mail' AND key <> '{done}'")), 1);
    drop(gate);
    replica.await_status("mail", |status| (status.successes, status.running) == (2, 0));
}

fn a_backlog_of_the_largest_payloads_drains(database: &Database) {
    let replica = Replica::with(24, Store::open(&database.url).unwrap());
    let payload = vec![7; 1 << 20];
    for _ in 0..20 {
        replica.enqueue(OneShot::new("large").payload(payload.clone())).unwrap();
    }
    let runs = replica.on_demand("large");
    assert!((0..20).all(|_| runs.next().payload() == payload));
}

fn own_work_starts_on_time_without_a_poll(database: &Database) {
    let replica = Replica::with(1, Store::open(&database.url).unwrap().poll_interval(HOUR));
    let runs = replica.on_demand("mail");
    for delay in [Duration::ZERO, POLL * 5] {
        let due = SystemTime::now() + delay;
        replica.enqueue(OneShot::new("mail").after(delay)).unwrap();
        let run = runs.next();
        assert!(run.due_at() + Duration::from_micros(1) >= due);
        assert!(SystemTime::now() >= run.due_at());
    }

    let ticks = replica.recurring("tick", Schedule::fixed_rate(POLL));
    assert!(ticks.next().due_at() < ticks.next().due_at());
}

fn the_changes_of_another_replica_are_seen(database: &Database) {
    let (worker, operator) = (Replica::start(&database.url), Replica::start(&database.url));
    let (mail, report) =
        (worker.on_demand("mail"), worker.recurring("report", Schedule::fixed_rate(HOUR)));

    operator.submit("mail", "a");
    assert_eq!(mail.next().key(), "a");
    operator.run_now("report").unwrap();
    report.next();
    operator.reschedule("report", Schedule::fixed_rate(POLL)).unwrap();
    report.next();
}

fn the_furthest_times_are_kept_and_nothing_runs_early(database: &Database) {
    let replica = Replica::start(&database.url);
    let runs = replica.on_demand("mail");
    let never = replica.recurring("never", Schedule::fixed_rate(Duration::MAX));
    let ages = Duration::from_secs(1 << 60);
    replica.enqueue(OneShot::new("mail").after(Duration::MAX)).unwrap();
    replica.enqueue(OneShot::new("mail").at(UNIX_EPOCH + ages)).unwrap();
    replica.enqueue(OneShot::new("mail").at(UNIX_EPOCH - ages).key("ancient")).unwrap();
    assert_eq!(runs.next().key(), "ancient");

    replica.catch_up();
    assert!(runs.so_far().is_empty() && never.so_far().is_empty());
    assert_eq!(replica.status("mail").unwrap().waiting, 2);
}

fn shutdown_releases_unstarted_claims_and_records_the_rest(database: &Database) {
    let replica = Replica::with(2, Store::open(&database.url).unwrap().lease(HOUR));
    let (runs, gate) = stall_in_a_batch(database, &replica);

    replica.executor.shutdown();
    eventually("only the running one is held", || database.count("lease_token IS NOT NULL") == 1);
    assert!(!replica.executor.is_terminated());
    drop(gate);
    replica.stop();

    assert!(runs.so_far().is_empty());
    assert_eq!(database.count("lease_token IS NULL AND lost = 0 AND attempts = 0"), 1_500);
    assert_eq!(Replica::start(&database.url).status("quick").unwrap().successes, 500);
}

fn shutdown_renews_while_runs_drain(database: &Database) {
    let replica =
        Replica::with(1, Store::open(&database.url).unwrap().lease(Duration::from_secs(2)));
    let (body, runs, gate) = gated();
    replica.add(Job::on_demand("mail", body)).unwrap();
    replica.submit("mail", "a");
    runs.next();

    replica.executor.shutdown();
    let at_shutdown = database.lease_end();
    eventually("the lease is renewed", || database.lease_end() > at_shutdown);
    drop(gate);
    replica.stop();
    assert_eq!(database.count("true"), 0);
}

fn waiting_one_shots_stay_in_the_store_and_do_not_delay_termination(database: &Database) {
    let replica = Replica::start(&database.url);
    let _runs = replica.on_demand("mail");
    replica.enqueue(OneShot::new("mail").after(HOUR)).unwrap();
    let next_run = replica.status("mail").unwrap().next_run;
    replica.stop();

    let status = Replica::start(&database.url).status("mail").unwrap();
    assert_eq!((status.waiting, status.next_run), (1, next_run));
}
