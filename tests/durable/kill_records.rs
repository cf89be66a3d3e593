//! What a kill leaves of a run: its record in the history, and its follow-up.

use std::collections::{HashMap, HashSet};
use std::time::Duration;
use std::{process, thread};

use punctual::{Job, OneShot, Outcome, Query, Retry, Run, RunRecord, Schedule};

use crate::harness::fleet::{Fleet, Process};
use crate::harness::member::Member;
use crate::harness::{Database, HOUR, Replica, WEEK, eventually, every_page};

on_each_database![
    children run serve;
    under_kills_no_attempt_is_missing_from_the_history_or_in_it_twice,
    a_killed_run_is_recorded_as_lost_with_its_instance,
    a_kill_before_the_outcome_is_written_leaves_neither_success_nor_follow_up,
    under_kills_each_success_has_one_follow_up,
];

const LEASE: Duration = Duration::from_secs(2);

fn weekly() -> Schedule {
    Schedule::fixed_rate(WEEK)
}

fn serve(member: &'static Member) {
    // The first attempt fails if the key ends in 0.
    let work = |run: &Run| {
        member.log("attempt", &format!("{} {}", run.key(), run.attempt()));
        thread::sleep(Duration::from_millis(2));
        if run.key().ends_with('0') && run.attempt() == 1 { Err("no".into()) } else { Ok(()) }
    };
    let hostage = |run: &Run| {
        member.log("hostage", run.job());
        eventually("the hostage is released", || member.is_released("hostage"));
        Ok(())
    };
    // The follow-up has no key, so a second one would not replace the first.
    let order = |run: &Run| {
        run.then(OneShot::new("receipt").payload(run.key()))?;
        member.log("ordered", run.key());
        eventually("orders are released", || member.is_released("orders"));
        member.log("returned", run.key());
        Ok(())
    };
    let store = member.store().instance_name(process::id().to_string());
    member.serve(4, store.keep_history(HOUR, usize::MAX), |jobs| {
        jobs.add(Job::on_demand("work", work).retry(Retry::fixed(2, Duration::ZERO))).unwrap();
        jobs.add(Job::on_demand("hostage", hostage)).unwrap();
        jobs.add(Job::recurring("weekly-hostage", weekly(), hostage)).unwrap();
        jobs.add(Job::on_demand("order", order)).unwrap();
    });
}

/// Runs `count` one-shots of `job` among three processes, with a kill amid each tenth of them.
fn run_under_kills(database: &Database, fleet: &Fleet, job: &str, event: &str, count: usize) {
    let observer = Replica::start(&database.url);
    let mut processes = [(); 3].map(|()| fleet.start(&database.url));
    let (share, mut random) = (count / 10, fastrand::Rng::with_seed(1));
    for kill in 0..10 {
        database.seed(job, kill * share..(kill + 1) * share);
        let goal = kill * share + random.usize(1..share / 2);
        eventually("more have run", || fleet.entries(event).len() >= goal);
        processes[kill % 3] = fleet.spawn(&database.url);
    }
    observer.await_status(job, |status| (status.waiting, status.running) == (0, 0));
    processes.into_iter().for_each(Process::stop);
}

fn history(database: &Database, job: &str) -> Vec<RunRecord> {
    let observer = Replica::start(&database.url);
    every_page(Query::job(job), |query| observer.history(query))
}

fn under_kills_no_attempt_is_missing_from_the_history_or_in_it_twice(database: &Database) {
    const ONE_SHOTS: usize = 3_000;
    let fleet = Fleet::new(LEASE);
    run_under_kills(database, &fleet, "work", "attempt", ONE_SHOTS);
    let history = history(database, "work");

    // Each body that started has a record of its own, from the process that started it.
    let mut unmatched = HashMap::new();
    for record in &history {
        let attempt = format!("{} {}", record.key, record.attempt);
        unmatched
            .entry((attempt, record.instance.clone()))
            .or_insert(Vec::new())
            .push(record.outcome);
    }
    for start in fleet.entries("attempt").iter() {
        let records = unmatched.entry((start.subject.clone(), start.pid.to_string())).or_default();
        records.sort_by_key(|&outcome| outcome != Outcome::Lost);
        assert!(records.pop().is_some(), "no record of {} in {}", start.subject, start.pid);
    }
    // What is left is claims that had not started when their process died.
    assert!(unmatched.values().flatten().all(|&outcome| outcome == Outcome::Lost));
    let distinct = history.iter().map(|it| (&it.key, it.attempt, &it.instance, it.started_at));
    assert_eq!(distinct.collect::<HashSet<_>>().len(), history.len());

    let keys = |outcome| {
        let records = history.iter().filter(|record| record.outcome == outcome);
        let mut keys = Vec::from_iter(records.map(|record| record.key.parse::<usize>().unwrap()));
        keys.sort_unstable();
        keys
    };
    assert_eq!(keys(Outcome::Success), Vec::from_iter(0..ONE_SHOTS));
    assert_eq!(keys(Outcome::Error), Vec::from_iter((0..ONE_SHOTS).step_by(10)));
    println!(
        "{} records, of which {} are of lost leases",
        history.len(),
        keys(Outcome::Lost).len()
    );
}

fn a_killed_run_is_recorded_as_lost_with_its_instance(database: &Database) {
    let (fleet, observer) = (Fleet::new(HOUR), Replica::start(&database.url));
    let victim = fleet.start(&database.url);
    observer.submit("hostage", "a");
    database.let_pass(WEEK);
    eventually("both are running", || fleet.entries("hostage").len() == 2);
    let victim_name = victim.id().to_string();
    drop(victim);

    database.expire_leases();
    fleet.release("hostage", None);
    let successor = fleet.start(&database.url);
    for job in ["hostage", "weekly-hostage"] {
        observer.await_status(job, |status| status.successes == 1);
        let history = history(database, job);
        let records =
            Vec::from_iter(history.iter().map(|it| (it.outcome, it.attempt, &*it.instance)));
        let successor_name = successor.id().to_string();
        assert_eq!(
            records,
            [(Outcome::Success, 1, &*successor_name), (Outcome::Lost, 1, &victim_name)]
        );
        assert_eq!(history[0].due_at, history[1].due_at);
    }
}

fn a_kill_before_the_outcome_is_written_leaves_neither_success_nor_follow_up(database: &Database) {
    let (fleet, link, observer) =
        (Fleet::new(HOUR), database.link(), Replica::start(&database.url));
    let outcome =
        || (observer.status("order").unwrap().successes, database.count("job = 'receipt'"));
    let victim = fleet.start(&link.url);
    observer.submit("order", "a");
    eventually("it has asked for its follow-up", || fleet.entries("ordered").len() == 1);
    link.cut();
    fleet.release("orders", None);
    eventually("the body has returned", || fleet.entries("returned").len() == 1);
    drop(victim);
    link.mend();
    assert_eq!(outcome(), (0, 0));

    database.expire_leases();
    let _successor = fleet.start(&database.url);
    observer.await_status("order", |status| status.successes == 1);
    assert_eq!(outcome(), (1, 1));
}

fn under_kills_each_success_has_one_follow_up(database: &Database) {
    const ORDERS: usize = 3_000;
    let (fleet, observer) = (Fleet::new(LEASE), Replica::start(&database.url));
    fleet.release("orders", None);
    // The bodies are so quick that most kills fall between a return and its outcome.
    run_under_kills(database, &fleet, "order", "returned", ORDERS);

    let receipts = every_page(Query::job("receipt"), |query| observer.one_shots(query));
    let orders: HashSet<_> = receipts.iter().map(|receipt| &receipt.payload).collect();
    assert_eq!((receipts.len(), orders.len()), (ORDERS, ORDERS));
    assert_eq!(observer.status("order").unwrap().successes, ORDERS as u64);
    println!("{} bodies returned and ran again", fleet.entries("returned").len() - ORDERS);
}
