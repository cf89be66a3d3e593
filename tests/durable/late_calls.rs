//! Calls that only touch the store, made while the executor shuts down and afterwards.

use std::sync::{Mutex, mpsc};
use std::thread;

use futures_executor::block_on;
use punctual::prelude::*;
use punctual::{ErrorKind, Job, OneShot, Schedule};

use crate::harness::{Database, HOUR, PATIENCE, Replica, WEEK, eventually};

on_each_database![
    a_run_that_a_graceful_shutdown_waits_for_can_still_enqueue,
    every_call_but_add_works_once_the_executor_has_gone,
];

fn a_run_that_a_graceful_shutdown_waits_for_can_still_enqueue(database: &Database) {
    let replica = Replica::start(&database.url);
    let (jobs, (go_on, is_to_go_on)) = (replica.jobs.clone(), mpsc::channel::<()>());
    let is_to_go_on = Mutex::new(is_to_go_on);
    let fan_out = Job::on_demand("fan-out", move |_| {
        for row in 1..=20 {
            jobs.enqueue(OneShot::new("mail"))?;
            if row == 5 {
                is_to_go_on.lock().unwrap().recv()?;
            }
        }
        Ok(())
    });
    replica.add(fan_out).unwrap();
    replica.submit("fan-out", "a");
    replica.await_status("mail", |status| status.waiting == 5);

    thread::scope(|scope| {
        scope.spawn(|| assert!(replica.executor.shutdown_timeout(PATIENCE)));
        eventually("the shutdown has begun", || replica.executor.is_shutdown());
        go_on.send(()).unwrap();
    });
    let status = replica.status("fan-out").unwrap();
    assert_eq!((status.successes, status.last_error), (1, None));
    assert_eq!(replica.status("mail").unwrap().waiting, 20);
}

fn every_call_but_add_works_once_the_executor_has_gone(database: &Database) {
    let replica = Replica::start(&database.url);
    replica.on_demand("mail");
    replica.recurring("report", Schedule::fixed_rate(WEEK));
    replica.recurring("retired", Schedule::fixed_rate(WEEK));
    let jobs = replica.jobs.clone();
    replica.stop();

    let mail = |key| OneShot::new("mail").key(key);
    for key in ["kept", "cancelled", "cancelled-async"] {
        jobs.enqueue(mail(key)).unwrap();
    }
    block_on(jobs.enqueue_async(mail("kept-async"))).unwrap();
    assert!(jobs.cancel("mail", "cancelled").unwrap());
    assert!(block_on(jobs.cancel_async("mail", "cancelled-async")).unwrap());
    jobs.pause("report").unwrap();
    assert!(jobs.status("report").unwrap().paused);
    jobs.resume("report").unwrap();
    jobs.reschedule("report", Schedule::fixed_rate(HOUR)).unwrap();
    jobs.run_now("report").unwrap();
    jobs.remove("retired").unwrap();
    let late = jobs.add(Job::on_demand("late", |_| Ok(())));
    assert_eq!(late.unwrap_err().kind(), ErrorKind::Shutdown);

    assert_eq!(database.sql("SELECT key FROM punctual_one_shots ORDER BY key"), "kept\nkept-async");
    let next = Replica::start(&database.url);
    assert_eq!(next.status("retired").unwrap_err().kind(), ErrorKind::UnknownJob);
    next.recurring("report", Schedule::fixed_rate(WEEK)).next();
    assert_eq!(next.status("report").unwrap().schedule, Some(Schedule::fixed_rate(HOUR)));
}
