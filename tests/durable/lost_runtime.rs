//! Async jobs whose runtime is dropped before their executor.

use std::future::pending;
use std::io;
use std::sync::mpsc;
use std::time::Duration;

use punctual::{Job, Schedule};
use tokio::runtime::Builder;

use crate::harness::fleet::{Fleet, run_to_end};
use crate::harness::member::Member;
use crate::harness::{Database, HOUR, PATIENCE, Replica, WEEK};

on_each_database![
    children run drop_the_runtime_amid_a_backlog;
    no_one_shot_fails_and_the_process_says_so_once,
    an_occurrence_that_was_cut_off_runs_on_another_replica,
];

const ONE_SHOTS: u64 = 500;

fn drop_the_runtime_amid_a_backlog(member: &'static Member) {
    tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).with_writer(io::stderr).init();
    let runtime = Builder::new_multi_thread().worker_threads(1).build().unwrap();
    let (replica, (started, starts)) = (Replica::start(&member.url), mpsc::channel());
    let mail = Job::on_demand_async("mail", runtime.handle().clone(), move |_| {
        let _ = started.send(());
        pending()
    });
    replica.add(mail.concurrency(6)).unwrap();
    (0..6).for_each(|_| starts.recv_timeout(PATIENCE).unwrap());

    drop(runtime);
    replica.await_status("mail", |status| status.running == 0);
    replica.catch_up();
    // It has stopped claiming, or it would be calling the body again.
    starts.try_iter().for_each(drop);
    replica.catch_up();
    assert_eq!((starts.try_iter().count(), replica.status("mail").unwrap().running), (0, 0));
}

fn no_one_shot_fails_and_the_process_says_so_once(database: &Database) {
    let replica = Replica::start(&database.url);
    database.seed("mail", 0..ONE_SHOTS as usize);
    let log = run_to_end(&mut Fleet::new(HOUR).command(&database.url));

    let status = replica.status("mail").unwrap();
    assert_eq!((status.waiting, status.failures), (ONE_SHOTS, 0));
    assert_eq!(log.lines().filter(|line| line.contains("mail")).count(), 1, "{log}");
    assert!(log.contains("runtime"), "{log}");

    let runs = replica.on_demand("mail");
    assert!((0..ONE_SHOTS).all(|_| runs.next().attempt() == 1));
}

fn an_occurrence_that_was_cut_off_runs_on_another_replica(database: &Database) {
    let runtime = Builder::new_multi_thread().worker_threads(1).build().unwrap();
    let (first, (started, starts)) = (Replica::start(&database.url), mpsc::channel());
    let once = Schedule::fixed_rate(WEEK).first_after(Duration::ZERO);
    let report =
        Job::recurring_async("report", once.clone(), runtime.handle().clone(), move |run| {
            let _ = started.send(run.due_at());
            pending()
        });
    first.add(report).unwrap();
    let due_at = starts.recv_timeout(PATIENCE).unwrap();

    drop(runtime);
    first.await_status("report", |status| status.running == 0);
    assert_eq!(first.status("report").unwrap().failures, 0);
    let second = Replica::start(&database.url);
    let run = second.recurring("report", once).next();
    assert_eq!((run.due_at(), run.attempt()), (due_at, 1));
}
