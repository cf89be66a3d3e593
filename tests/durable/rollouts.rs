//! Replicas that disagree about a job: the live one that started last decides.

use std::time::Duration;

use punctual::{ErrorKind, Job, Schedule};

use crate::harness::fleet::Fleet;
use crate::harness::member::Member;
use crate::harness::{DAY, Database, HOUR, POLL, Replica, WEEK, gated};

on_each_database![
    children run serve_on_demand;
    a_schedule_comes_back_once_a_late_replica_of_the_old_release_has_left,
    a_schedule_comes_back_once_a_late_replica_of_the_old_release_has_died,
    the_replica_that_started_last_decides_for_as_long_as_it_lives,
    a_schedule_that_comes_back_has_kept_its_timer,
    a_schedule_that_comes_back_has_kept_a_run_on_request,
    a_schedule_that_comes_back_recreates_no_removed_job,
    a_reschedule_outlasts_the_replica_that_started_last,
    a_reschedule_outlasts_a_late_replica_of_the_old_release,
];

/// Short, since a process that is silent for this long is gone.
const LEASE: Duration = Duration::from_secs(2);

fn serve_on_demand(member: &'static Member) {
    member.serve(1, member.store(), |jobs| jobs.add(Job::on_demand("report", |_| Ok(()))).unwrap());
}

fn start(database: &Database) -> Replica {
    Replica::with_lease(&database.url, 2, LEASE)
}

fn weekly() -> Schedule {
    Schedule::fixed_rate(WEEK)
}

/// A replica of a release in which these jobs run on demand starts, and leaves.
fn restart_old_release(database: &Database, jobs: &[&str]) {
    let old = start(database);
    jobs.iter().for_each(|job| drop(old.on_demand(job)));
    old.stop();
}

#[track_caller]
fn await_schedule(replica: &Replica, job: &str, schedule: &Schedule) {
    replica.await_status(job, |status| status.schedule.as_ref() == Some(schedule));
}

fn a_schedule_comes_back_once_a_late_replica_of_the_old_release_has_left(database: &Database) {
    restart_old_release(database, &["report"]);
    let new = start(database);
    let runs = new.recurring("report", Schedule::fixed_rate(POLL));
    runs.next();

    restart_old_release(database, &["report"]);
    runs.so_far();
    // One may have been claimed before.
    assert!(runs.next().due_at() < runs.next().due_at());
}

fn a_schedule_comes_back_once_a_late_replica_of_the_old_release_has_died(database: &Database) {
    let new = start(database);
    let runs = new.recurring("report", Schedule::fixed_rate(POLL));
    let fleet = Fleet::new(LEASE);
    let old = fleet.start(&database.url);
    new.await_status("report", |status| status.schedule.is_none());

    drop(old);
    runs.so_far();
    assert!(runs.next().due_at() < runs.next().due_at());
}

fn the_replica_that_started_last_decides_for_as_long_as_it_lives(database: &Database) {
    let schedules = [1, 2, 3].map(|weeks| Schedule::fixed_rate(WEEK * weeks));
    // With the usual lease, none looks dead on a busy machine.
    let [first, second, third] = schedules.clone().map(|schedule| {
        let replica = Replica::start(&database.url);
        replica.recurring("report", schedule);
        replica
    });
    [&third, &second, &first].into_iter().for_each(Replica::catch_up);
    assert_eq!(first.status("report").unwrap().schedule.as_ref(), Some(&schedules[2]));

    third.stop();
    await_schedule(&first, "report", &schedules[1]);
    second.stop();
    await_schedule(&first, "report", &schedules[0]);
}

fn a_schedule_that_comes_back_has_kept_its_timer(database: &Database) {
    let new = start(database);
    new.recurring("report", weekly());
    database.let_pass(DAY * 6);
    let tomorrow = new.next_run("report");

    restart_old_release(database, &["report"]);
    await_schedule(&new, "report", &weekly());
    assert_eq!(new.next_run("report"), tomorrow);
}

fn a_schedule_that_comes_back_has_kept_a_run_on_request(database: &Database) {
    let new = start(database);
    let (body, runs, gate) = gated();
    new.add(Job::recurring("report", weekly().first_after(Duration::ZERO), body)).unwrap();
    let running = runs.next();
    new.run_now("report").unwrap();

    restart_old_release(database, &["report"]);
    drop(gate);
    assert!(runs.next().due_at() > running.due_at());
}

fn a_schedule_that_comes_back_recreates_no_removed_job(database: &Database) {
    let new = start(database);
    new.recurring("retired", weekly());
    new.recurring("report", weekly());
    let old = start(database);
    old.on_demand("retired");
    old.on_demand("report");

    start(database).remove("retired").unwrap();
    old.stop();
    await_schedule(&new, "report", &weekly());
    new.catch_up();
    assert_eq!(new.status("retired").unwrap_err().kind(), ErrorKind::UnknownJob);
}

fn a_reschedule_outlasts_the_replica_that_started_last(database: &Database) {
    let (first, second) = (start(database), start(database));
    first.recurring("report", weekly());
    first.recurring("witness", weekly());
    second.recurring("report", weekly());
    second.on_demand("witness");
    second.reschedule("report", Schedule::fixed_rate(HOUR)).unwrap();
    let rescheduled = first.status("report").unwrap();

    second.stop();
    await_schedule(&first, "witness", &weekly());
    first.catch_up();
    assert_eq!(first.status("report").unwrap(), rescheduled);
}

fn a_reschedule_outlasts_a_late_replica_of_the_old_release(database: &Database) {
    let new = start(database);
    new.recurring("report", weekly());
    new.reschedule("report", Schedule::fixed_rate(HOUR)).unwrap();
    let rescheduled = new.status("report").unwrap();

    restart_old_release(database, &["report"]);
    new.await_status("report", |status| status.schedule.is_some());
    assert_eq!(new.status("report").unwrap(), rescheduled);
}
