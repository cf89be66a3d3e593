//! Work that waits only for a run of its own to end is overdue only if nothing bounds that run.

use std::time::Duration;

use punctual::{Health, Job, MissedRuns, OneShot, Run, Schedule, current};

use crate::rig::{HOUR, MINUTE, Probe, Rig};

on_every_store!(
    a_replacement_that_waits_for_its_key_is_overdue_only_without_a_timeout,
    a_key_that_waits_for_its_cancelled_run_is_overdue_only_without_a_timeout,
    other_work_is_overdue_whatever_the_timeout,
);

fn with_timeout(job: Job, timeout: Option<Duration>) -> Job {
    match timeout {
        Some(timeout) => job.timeout(timeout),
        None => job,
    }
}

fn long_run(policy: MissedRuns, timeout: Option<Duration>) -> Rig {
    let rig = Rig::memory();
    let schedule = Schedule::fixed_rate(5 * MINUTE).missed_runs(policy);
    let job = Job::recurring("sync", schedule, |_: &Run| Ok(current::sleep(HOUR)?));
    rig.add(with_timeout(job, timeout)).unwrap();
    rig.pass(30 * MINUTE);
    rig
}

#[test]
fn an_occurrence_that_waits_for_its_jobs_run_is_overdue_only_without_a_timeout() {
    for policy in [MissedRuns::Skip, MissedRuns::RunOnce, MissedRuns::CatchUp] {
        let rig = long_run(policy, Some(2 * HOUR));
        rig.run_now("sync").unwrap();
        rig.pass(10 * MINUTE);
        let health = rig.health_of("sync");
        assert_eq!((health.state, health.overdue), (Health::Healthy, None));

        let health = long_run(policy, None).health_of("sync");
        assert_eq!((health.state, health.overdue), (Health::Overdue, Some(20 * MINUTE)));
    }
}

#[test]
fn a_job_that_falls_behind_in_catching_up_is_overdue() {
    let rig = long_run(MissedRuns::CatchUp, Some(2 * HOUR));
    rig.pass(HOUR);
    let health = rig.health_of("sync");
    assert_eq!((health.state, health.overdue), (Health::Overdue, Some(50 * MINUTE)));
}

/// Starts a run of the key `a`, calls `meanwhile`, and then enqueues a key that is an hour overdue.
fn health_beside_a_run(
    rig: &Rig,
    timeout: Option<Duration>,
    meanwhile: impl Fn(&str),
    key: &str,
) -> Health {
    let (probe, name) = (Probe::shut(), format!("{timeout:?}"));
    rig.add(with_timeout(Job::on_demand(&name, probe.deaf_body()).concurrency(1), timeout))
        .unwrap();
    rig.send(&name, "a");
    rig.until(|| probe.count() == 1);
    meanwhile(&name);
    let due_at = rig.this_second() - HOUR;
    rig.enqueue(OneShot::new(&name).key(key).at(due_at)).unwrap();
    let health = rig.health_of(&name);
    probe.let_go();
    assert_eq!(health.next_run, Some(due_at));
    health.state
}

fn a_replacement_that_waits_for_its_key_is_overdue_only_without_a_timeout(rig: Rig) {
    let rig = rig.on_real_time();
    let health = |timeout| health_beside_a_run(&rig, timeout, |_| (), "a");
    assert_eq!([health(Some(HOUR)), health(None)], [Health::Healthy, Health::Overdue]);
}

fn a_key_that_waits_for_its_cancelled_run_is_overdue_only_without_a_timeout(rig: Rig) {
    let rig = rig.on_real_time();
    let cancel = |job: &str| assert!(rig.cancel(job, "a").unwrap());
    let health = |timeout| health_beside_a_run(&rig, timeout, cancel, "a");
    assert_eq!([health(Some(HOUR)), health(None)], [Health::Healthy, Health::Overdue]);
}

fn other_work_is_overdue_whatever_the_timeout(rig: Rig) {
    let rig = rig.on_real_time();
    assert_eq!(health_beside_a_run(&rig, Some(HOUR), |_| (), "b"), Health::Overdue);
}
