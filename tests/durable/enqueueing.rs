//! An `enqueue` that returned `Ok` has stored a one-shot that can run.

use std::collections::HashMap;

use futures_executor::block_on;
use punctual::{ErrorKind, OneShot, Schedule};
use rustix::process::{Pid, WaitOptions, waitpid};

use crate::harness::fleet::{Fleet, run_to_end};
use crate::harness::member::Member;
use crate::harness::{Database, HOUR, Replica, WEEK};

on_each_database![
    children run enqueue_from_four_forks;
    forked_processes_draw_keys_of_their_own,
    a_job_that_recurs_in_another_process_takes_no_one_shots,
    a_job_that_recurs_no_longer_takes_one_shots_again,
];

#[expect(unsafe_code, reason = "the standard library cannot fork without starting a program")]
fn enqueue_from_four_forks(member: &'static Member) {
    unsafe extern "C" {
        fn fork() -> i32;
    }
    // Both seed this thread's generators, which each fork then inherits.
    std::hint::black_box((HashMap::from([(1, 2)]), fastrand::u64(..)));
    for _ in 0..4 {
        // SAFETY: the only other thread waits for this test, and holds no lock.
        let Some(child) = Pid::from_raw(unsafe { fork() }) else {
            let replica = Replica::start(&member.url);
            for _ in 0..5 {
                member.log("enqueued", &replica.enqueue(OneShot::new("mail")).unwrap());
            }
            return;
        };
        waitpid(Some(child), WaitOptions::empty()).unwrap();
    }
}

fn forked_processes_draw_keys_of_their_own(database: &Database) {
    let fleet = Fleet::new(HOUR);
    run_to_end(&mut fleet.command(&database.url));
    assert_eq!((fleet.entries("enqueued").len(), database.count("true")), (20, 20));
}

fn a_job_that_recurs_in_another_process_takes_no_one_shots(database: &Database) {
    let worker = Replica::start(&database.url);
    worker.recurring("report", Schedule::fixed_rate(WEEK));
    let (web, one_shot) = (Replica::start(&database.url), || OneShot::new("report").key("a"));
    for result in [
        web.enqueue(one_shot()),
        web.enqueue(one_shot().if_absent()),
        block_on(web.enqueue_async(one_shot())),
    ] {
        let error = result.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains("report"), "{error}");
    }
    assert_eq!(database.count("true"), 0);
}

fn a_job_that_recurs_no_longer_takes_one_shots_again(database: &Database) {
    let (old, web) = (Replica::start(&database.url), Replica::start(&database.url));
    old.recurring("report", Schedule::fixed_rate(WEEK));
    web.enqueue(OneShot::new("report")).unwrap_err();
    old.stop();

    let new = Replica::start(&database.url);
    let runs = new.on_demand("report");
    web.submit("report", "a");
    assert_eq!(runs.next().key(), "a");
}
