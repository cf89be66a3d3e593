//! `max_running` and `rate_limit` among three real processes.

use std::collections::HashMap;
use std::thread;
use std::time::Duration;

use punctual::{Job, Query, Retry, Run};

use crate::harness::fleet::{Fleet, Process};
use crate::harness::member::{Member, TICK};
use crate::harness::{Database, HOUR, Replica, eventually, every_page};

on_each_database![
    children run serve;
    no_more_than_max_running_run_at_once_even_under_kills,
    no_second_has_more_claims_than_the_rate_limit,
    no_second_has_more_claims_than_the_rate_limit_under_kills,
];

const MAX_RUNNING: usize = 4;
const RATE: usize = 200;
const LEASE: Duration = Duration::from_secs(3);

fn serve(member: &'static Member) {
    let export = |run: &Run| {
        member.log("export", "begins");
        eventually("exports are released", || member.is_released("exports"));
        thread::sleep(Duration::from_millis(5));
        member.log("export", "ends");
        first_attempt_of_each_tenth_fails(run)
    };
    let call = |run: &Run| {
        member.log("call", run.key());
        first_attempt_of_each_tenth_fails(run)
    };
    member.serve(4, member.store(), |jobs| {
        let retry = || Retry::fixed(2, Duration::ZERO);
        jobs.add(Job::on_demand("export", export).retry(retry()).max_running(MAX_RUNNING)).unwrap();
        let call = Job::on_demand("call", call).retry(retry());
        jobs.add(call.rate_limit(RATE as u32, Duration::from_secs(1))).unwrap();
    });
}

fn first_attempt_of_each_tenth_fails(run: &Run) -> punctual::JobResult {
    if run.key().ends_with('0') && run.attempt() == 1 { Err("no".into()) } else { Ok(()) }
}

/// The most exports that were running at once. A killed process's end with its last entry.
fn peak(fleet: &Fleet) -> usize {
    let entries = fleet.entries("export");
    let last: HashMap<_, _> = entries.iter().enumerate().map(|(i, it)| (it.pid, i)).collect();
    let (mut running, mut peak) = (HashMap::<_, usize>::new(), 0);
    for (index, entry) in entries.iter().enumerate() {
        let own = running.entry(entry.pid).or_default();
        *own = if entry.subject == "begins" { *own + 1 } else { *own - 1 };
        peak = peak.max(running.values().sum());
        if last[&entry.pid] == index {
            running.remove(&entry.pid);
        }
    }
    peak
}

fn no_more_than_max_running_run_at_once_even_under_kills(database: &Database) {
    const EXPORTS: usize = 300;
    let (fleet, observer) = (Fleet::new(LEASE), Replica::start(&database.url));
    let mut processes = [(); 3].map(|()| fleet.start(&database.url));
    database.seed("export", 0..EXPORTS);
    eventually("the limit is reached", || fleet.entries("export").len() >= MAX_RUNNING);
    // Each process has spare workers, and polls several times meanwhile.
    thread::sleep(TICK * 5);
    assert_eq!(fleet.entries("export").len(), MAX_RUNNING);

    fleet.release("exports", None);
    let await_successes = |goal| {
        observer.await_status("export", |status| {
            assert!(status.running <= MAX_RUNNING, "{status}");
            status.successes >= goal
        });
    };
    for (victim, successes) in [(0, 50), (1, 100), (2, 150)] {
        await_successes(successes);
        processes[victim] = fleet.spawn(&database.url);
    }
    await_successes(EXPORTS as u64);
    processes.into_iter().for_each(Process::stop);
    assert_eq!(peak(&fleet), MAX_RUNNING);
}

/// Has the database note the time of each claim, by its own clock.
fn note_claims(database: &Database) {
    database.sql("CREATE TABLE claims (micros bigint)");
    let trigger =
        "CREATE TRIGGER note AFTER UPDATE OF lease_token ON punctual_one_shots FOR EACH ROW
        WHEN (old.lease_token IS NULL AND new.lease_token IS NOT NULL)";
    database.sql(&database.either(
        format!("{trigger} BEGIN INSERT INTO claims VALUES (new.claimed_at); END"),
        format!(
            "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN
                 INSERT INTO claims VALUES (extract(epoch FROM new.claimed_at) * 1e6); RETURN NULL;
             END'; {trigger} EXECUTE FUNCTION note()"
        ),
    ));
}

/// Runs so many one-shots, with `meanwhile` going on, and returns the times of the claims in order.
fn run_calls(
    database: &Database,
    fleet: &Fleet,
    calls: usize,
    meanwhile: impl FnOnce(&mut [Process; 3]),
) -> Vec<Duration> {
    let observer = Replica::start(&database.url);
    note_claims(database);
    let mut processes = [(); 3].map(|()| fleet.start(&database.url));
    database.seed("call", 0..calls);
    meanwhile(&mut processes);
    eventually("all have run", || fleet.entries("call").len() >= calls);
    observer.await_status("call", |status| status.successes == calls as u64);
    processes.into_iter().for_each(Process::stop);

    let claims = database.sql("SELECT micros FROM claims ORDER BY micros");
    let claims =
        Vec::from_iter(claims.lines().map(|it| Duration::from_micros(it.parse().unwrap())));
    assert!(claims.len() >= fleet.entries("call").len());
    let shortest = claims.windows(RATE + 1).map(|window| window[RATE] - window[0]).min().unwrap();
    assert!(shortest >= Duration::from_secs(1), "{} claims in {shortest:?}", RATE + 1);
    claims
}

fn no_second_has_more_claims_than_the_rate_limit(database: &Database) {
    let claims = run_calls(database, &Fleet::new(HOUR), 5 * RATE, |_| ());
    // Over whole windows, since a window's runs may all start at its beginning.
    let observer = Replica::start(&database.url);
    let history = every_page(Query::job("call"), |query| observer.history(query));
    let mut starts = Vec::from_iter(history.iter().map(|record| record.started_at));
    starts.sort_unstable();
    let rate =
        (5 * RATE) as f64 / starts[5 * RATE].duration_since(starts[0]).unwrap().as_secs_f64();
    let unused = claims.len() - starts.len();
    println!("{rate:.1} runs a second under a limit of {RATE}; {unused} claims went back");
}

fn no_second_has_more_claims_than_the_rate_limit_under_kills(database: &Database) {
    let fleet = Fleet::new(LEASE);
    run_calls(database, &fleet, 3 * RATE, |processes| {
        for kill in 0..6 {
            eventually("more have run", || fleet.entries("call").len() >= 50 + 75 * kill);
            processes[kill % 3] = fleet.spawn(&database.url);
        }
    });
}
