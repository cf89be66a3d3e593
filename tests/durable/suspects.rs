//! Runs that kill their process, and the healthy runs that die with them.

use std::thread;
use std::time::Duration;

use punctual::{Job, JobResult, Run, Schedule};
use rustix::process::{Signal, getpid, kill_process};

use crate::harness::fleet::Fleet;
use crate::harness::member::Member;
use crate::harness::{Database, HOUR, Replica, WEEK, eventually};

on_each_database![
    children run serve;
    a_one_shot_that_kills_its_process_takes_no_other_jobs_one_shot_with_it,
    a_one_shot_that_kills_its_process_takes_no_occurrence_with_it,
    an_occurrence_that_kills_its_process_takes_no_one_shot_with_it,
];

fn weekly() -> Schedule {
    Schedule::fixed_rate(WEEK)
}

fn serve(member: &'static Member) {
    fn fatal(_: &Run) -> JobResult {
        thread::sleep(Duration::from_millis(30));
        Ok(kill_process(getpid(), Signal::KILL)?)
    }
    fn healthy(_: &Run) -> JobResult {
        thread::sleep(Duration::from_millis(300));
        Ok(())
    }
    member.serve(4, member.store(), |jobs| {
        // The healthy ones come first, so that they are running when the process dies.
        jobs.add(Job::on_demand("healthy", healthy)).unwrap();
        jobs.add(Job::recurring("healthy-weekly", weekly(), healthy)).unwrap();
        jobs.add(Job::on_demand("fatal", fatal)).unwrap();
        jobs.add(Job::recurring("fatal-weekly", weekly(), fatal)).unwrap();
    });
}

/// Gives each job one run to do, and restarts the process until both have had an outcome.
fn assert_only_the_culprit_fails(database: &Database, culprit: &str, bystander: &str) {
    let recurs = |job: &&str| job.ends_with("weekly");
    let earlier = Replica::start(&database.url);
    for job in [culprit, bystander].into_iter().filter(recurs) {
        earlier.recurring(job, weekly());
    }
    earlier.stop();
    database.let_pass(WEEK);
    let observer = Replica::start(&database.url);
    for job in [culprit, bystander].into_iter().filter(|job| !recurs(job)) {
        observer.submit(job, "a");
    }

    let outcomes = |job| observer.status(job).map(|it| (it.successes, it.failures)).unwrap();
    let fleet = Fleet::new(HOUR);
    let mut process = fleet.spawn(&database.url);
    eventually("each has succeeded or failed", || {
        if process.has_ended() {
            database.expire_leases();
            process = fleet.spawn(&database.url);
        }
        outcomes(culprit) != (0, 0) && outcomes(bystander) != (0, 0)
    });
    assert_eq!((outcomes(culprit), outcomes(bystander)), ((0, 1), (1, 0)));
}

fn a_one_shot_that_kills_its_process_takes_no_other_jobs_one_shot_with_it(database: &Database) {
    assert_only_the_culprit_fails(database, "fatal", "healthy");
}

fn a_one_shot_that_kills_its_process_takes_no_occurrence_with_it(database: &Database) {
    assert_only_the_culprit_fails(database, "fatal", "healthy-weekly");
}

fn an_occurrence_that_kills_its_process_takes_no_one_shot_with_it(database: &Database) {
    assert_only_the_culprit_fails(database, "fatal-weekly", "healthy");
}
