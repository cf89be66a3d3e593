//! A pause of all jobs, and a backfill, hold for every process and outlive them.

use std::time::SystemTime;

use punctual::{Health, Jobs, Run, Schedule, Store};

use crate::harness::{DAY, Database, HOUR, POLL, Replica};

on_each_database![they_wait_in_the_store_for_a_process_that_starts_later];

fn they_wait_in_the_store_for_a_process_that_starts_later(database: &Database) {
    crate::harness::deploy(database, Schedule::fixed_rate(DAY));
    let client = Jobs::client(Store::open(&database.url).unwrap()).unwrap();
    client.pause_all().unwrap();
    let end = SystemTime::now() - HOUR;
    assert_eq!(client.backfill("report", "", end - 3 * DAY..end).unwrap(), 3);
    database.seed("mail", 0..1);
    assert!(client.health().unwrap().iter().map(|it| it.state).eq([Health::Paused; 2]));

    // On PostgreSQL it never polls, so only a notice can tell it of the end.
    let store = Store::open(&database.url).unwrap().poll_interval(database.either(POLL, HOUR));
    let replica = Replica::with(2, store);
    let (reports, mail) =
        (replica.recurring("report", Schedule::fixed_rate(DAY)), replica.on_demand("mail"));
    replica.run_now("report").unwrap();
    assert!(!reports.next().is_backfill());
    replica.await_status("report", |status| status.successes == 1);
    assert_eq!(client.status("report").unwrap().backfill_left, 3);
    assert!(mail.so_far().is_empty());

    client.resume_all().unwrap();
    let runs = [(); 3].map(|()| reports.next());
    assert!(runs.iter().all(Run::is_backfill));
    assert!(runs.windows(2).all(|pair| pair[0].due_at() + DAY == pair[1].due_at()));
    mail.next();
}
