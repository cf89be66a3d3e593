//! Kept successes among processes, and beside the application's own SQL.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use futures_executor::block_on;
use punctual::{Job, Jobs, OneShot, OneShotState, Run, Store};

use crate::harness::application::{Application, documented_statement};
use crate::harness::fleet::{Fleet, Process};
use crate::harness::member::Member;
use crate::harness::{Database, HOUR, PATIENCE, POLL, Replica, eventually};

on_each_database![
    children run race;
    if_absent_from_several_processes_never_runs_a_key_twice,
    the_documented_statements_treat_it_as_enqueue_does,
    a_client_hears_of_the_end_in_another_process,
    those_whose_time_is_up_are_deleted,
    one_whose_time_is_up_keeps_nothing_out_though_no_process_has_deleted_it,
];

const KEYS: usize = 100;

/// Enqueues each key again and again until it has succeeded, so that enqueues race with the success.
fn race(member: &'static Member) {
    member.serve(2, member.store(), |jobs| {
        let body = |run: &Run| {
            member.log("ran", run.key());
            Ok(())
        };
        jobs.add(Job::on_demand("export", body).keep_successes(HOUR)).unwrap();
        eventually("all have started", || member.is_released("start"));
        for key in (0..KEYS).map(|key| key.to_string()) {
            let one_shot = OneShot::new("export").key(&key).if_absent();
            let state = || jobs.wait("export", &key, Duration::ZERO).unwrap().map(|it| it.state);
            while state() != Some(OneShotState::Succeeded) {
                jobs.enqueue(one_shot.clone()).unwrap();
            }
        }
    });
}

fn if_absent_from_several_processes_never_runs_a_key_twice(database: &Database) {
    let (fleet, observer) = (Fleet::new(HOUR), Replica::start(&database.url));
    let processes = [(); 3].map(|()| fleet.spawn(&database.url));
    eventually("all have started", || observer.health().unwrap().iter().any(|it| it.runners == 3));
    fleet.release("start", None);
    processes.iter().for_each(|process| fleet.await_ready(process));
    processes.into_iter().for_each(Process::stop);

    let ran = fleet.subjects("ran");
    assert_eq!((ran.len(), HashSet::<&String>::from_iter(&ran).len()), (KEYS, KEYS));
    assert_eq!(observer.status("export").unwrap().waiting, 0);
}

fn echo(age: Duration) -> Job {
    Job::on_demand("export", |run: &Run| Ok(run.set_output(run.payload())?)).keep_successes(age)
}

fn the_documented_statements_treat_it_as_enqueue_does(database: &Database) {
    let (replica, application) = (Replica::start(&database.url), Application::connect(database));
    replica.add(echo(HOUR)).unwrap();
    let plain = documented_statement();
    let if_absent = format!("{plain} WHERE punctual_one_shots.failed_at IS NOT NULL");
    for (statement, payload, output) in
        [(&*if_absent, "first", "first"), (&if_absent, "ignored", "first"), (plain, "next", "next")]
    {
        assert!(application.insert(
            statement,
            "export",
            "ada",
            payload.as_bytes(),
            SystemTime::now()
        ));
        let ended = replica.wait("export", "ada", PATIENCE).unwrap().unwrap();
        assert_eq!((ended.state, ended.output), (OneShotState::Succeeded, Some(output.into())));
    }
    assert_eq!(replica.status("export").unwrap().successes, 2);
}

fn a_client_hears_of_the_end_in_another_process(database: &Database) {
    // On PostgreSQL it never polls, so only a notice can tell it.
    let store = Store::open(&database.url).unwrap().poll_interval(database.either(POLL, HOUR));
    let client = Jobs::client(store).unwrap();
    let keys =
        client.enqueue_all((0..1_000).map(|_| OneShot::new("export").payload("csv"))).unwrap();
    let waits = Vec::from_iter(keys.iter().map(|key| client.wait_async("export", key, HOUR)));
    assert!(client.wait("export", &keys[0], POLL).unwrap().is_some());
    if database.either(false, true) {
        let sessions = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()";
        // They are this query's own, one to listen, and at most one each to enqueue and to look up.
        assert!(database.sql(sessions).parse::<u32>().unwrap() <= 4);
    }

    let replica = Replica::start(&database.url);
    replica.add(echo(HOUR)).unwrap();
    for wait in waits {
        assert_eq!(block_on(wait).unwrap().unwrap().output.unwrap(), b"csv");
    }
}

fn those_whose_time_is_up_are_deleted(database: &Database) {
    let replica = Replica::start(&database.url);
    replica.add(echo(Duration::from_millis(1))).unwrap();
    database.seed("export", 0..3_000);
    replica.await_status("export", |status| status.successes == 3_000);
    eventually("all are deleted", || database.count("true") == 0);
}

fn one_whose_time_is_up_keeps_nothing_out_though_no_process_has_deleted_it(database: &Database) {
    let replica = Replica::start(&database.url);
    replica.add(echo(HOUR)).unwrap();
    database.seed("export", 0..3);
    replica.await_status("export", |status| status.successes == 3);
    let client = replica.jobs.clone();
    replica.stop();
    database.sql(&format!("UPDATE punctual_one_shots SET kept_until = {}", database.long_ago()));

    let if_absent =
        format!("{} WHERE punctual_one_shots.failed_at IS NOT NULL", documented_statement());
    assert!(Application::connect(database).insert(
        &if_absent,
        "export",
        "0",
        b"",
        SystemTime::now()
    ));
    client.enqueue(OneShot::new("export").key("1").if_absent()).unwrap();
    assert_eq!(client.status("export").unwrap().waiting, 2);
    client.remove("export").unwrap();
    assert_eq!(database.count("true"), 0);
}
