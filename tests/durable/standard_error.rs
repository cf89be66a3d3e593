//! What a program prints when its jobs fail for good.

use std::time::Duration;
use std::{env, io};

use punctual::{Job, Retry, Schedule};

use crate::harness::fleet::{Fleet, run_to_end};
use crate::harness::member::Member;
use crate::harness::{Database, HOUR, Replica};

on_each_database![
    children run fail_for_good;
    without_a_subscriber_each_final_failure_prints_one_line,
];

const WITH_SUBSCRIBER: &str = "PUNCTUAL_TEST_SUBSCRIBER";

fn fail_for_good(member: &'static Member) {
    if env::var_os(WITH_SUBSCRIBER).is_some() {
        tracing_subscriber::fmt().with_writer(io::sink).init();
    }
    let replica = Replica::start(&member.url);
    let once = Schedule::fixed_rate(HOUR).first_after(Duration::ZERO);
    replica.add(Job::recurring("backup", once, |_| Err("the disk is full".into()))).unwrap();
    replica.await_status("backup", |status| status.failures == 1);

    let mail = Job::on_demand("mail", |run| match run.key() {
        "recovers" if run.attempt() == 2 => Ok(()),
        _ => Err("no route\n\x1b[2Jto host".into()),
    });
    replica.add(mail.retry(Retry::fixed(3, Duration::ZERO))).unwrap();
    replica.submit("mail", "recovers");
    replica.submit("mail", "to\nada");
    replica.await_status("mail", |status| (status.successes, status.failures) == (1, 4));
    replica.stop();
}

fn assert_one_line_for_each_final_failure(url: &str) {
    let printed = run_to_end(&mut Fleet::new(HOUR).command(url));
    let [backup, mail] = printed.lines().collect::<Vec<_>>()[..] else {
        panic!("expected two lines, but got {printed:?}");
    };
    assert!(backup.contains("backup") && backup.contains("the disk is full"), "{backup}");
    assert!(["mail", "ada", "no route", "to host"].iter().all(|it| mail.contains(it)), "{mail}");
    assert!(!mail.contains(char::is_control), "{mail:?}");
}

fn without_a_subscriber_each_final_failure_prints_one_line(database: &Database) {
    assert_one_line_for_each_final_failure(&database.url);
}

#[test]
fn without_a_subscriber_each_final_failure_in_memory_prints_one_line() {
    Member::run_if_child(fail_for_good);
    assert_one_line_for_each_final_failure("memory:");
}

#[test]
fn with_a_subscriber_nothing_is_printed() {
    Member::run_if_child(fail_for_good);
    assert_eq!(run_to_end(Fleet::new(HOUR).command("memory:").env(WITH_SUBSCRIBER, "")), "");
}
