//! Telling a healthy job from one that needs attention.

use std::time::Duration;

use punctual::{Failure, Health, Job, OneShot, Query, Retry, Run, Schedule, Trigger};

use crate::rig::{HOUR, MINUTE, Probe, Rig, SECOND, TICK, once};

on_every_store!(
    health_lists_every_job_by_name_with_its_schedule,
    a_job_is_failing_until_an_attempt_succeeds,
    dead_letters_keep_a_job_failing_after_a_success,
    work_that_has_waited_over_a_minute_is_overdue,
    a_run_past_its_timeout_is_stuck_until_it_returns,
    a_pause_hides_every_other_state,
    health_stops_counting_at_a_thousand_and_status_does_not,
    a_snooze_leaves_a_job_healthy,
);

fn fail_on_request(run: &Run) -> punctual::JobResult {
    if run.payload() == b"fail" { Err("refused".into()) } else { Ok(()) }
}

fn health_lists_every_job_by_name_with_its_schedule(rig: Rig) {
    rig.on_demand("c");
    rig.recurring("a", Schedule::fixed_rate(HOUR));
    rig.add(Job::on_demand("b", |_| Ok(())).per_process()).unwrap();
    rig.on_demand("Z");
    let due = rig.this_second() + HOUR;
    rig.enqueue(OneShot::new("c").at(due)).unwrap();

    let all = rig.health().unwrap();
    assert_eq!(Vec::from_iter(all.iter().map(|it| &it.name)), ["Z", "a", "b", "c"]);
    for it in &all {
        assert_eq!((it.state, it.runners, it.overdue, it.failed), (Health::Healthy, 1, None, 0));
        assert_eq!((it.last_success, it.last_failure, &it.last_error), (None, None, &None));
    }
    assert_eq!(all[1].schedule, Some(Schedule::fixed_rate(HOUR)));
    assert_eq!(all[1].next_run, rig.status("a").unwrap().next_run);
    assert_eq!((&all[3].schedule, all[3].next_run, all[3].waiting), (&None, Some(due), 1));
}

fn a_job_is_failing_until_an_attempt_succeeds(rig: Rig) {
    let mut results = [Err("the disk is full".into()), Ok(())].into_iter();
    rig.add(Job::recurring("backup", once(), move |_| results.next().unwrap())).unwrap();
    let failing = rig.await_health("backup", Health::Failing);
    assert_eq!((failing.last_success, failing.failed), (None, 0));
    assert_eq!(failing.last_error.as_deref(), Some("the disk is full"));
    assert_eq!(failing.last_failure, rig.status("backup").unwrap().last_failure);

    rig.pass(TICK);
    rig.run_now("backup").unwrap();
    let healthy = rig.await_health("backup", Health::Healthy);
    assert_eq!(healthy.last_failure, failing.last_failure);
    assert!(healthy.last_success.unwrap() > healthy.last_failure.unwrap());
}

fn dead_letters_keep_a_job_failing_after_a_success(rig: Rig) {
    rig.add(Job::on_demand("mail", fail_on_request)).unwrap();
    rig.enqueue_all((0..20).map(|_| OneShot::new("mail").payload("fail"))).unwrap();
    rig.await_failures("mail", 20);
    rig.send("mail", "good");
    rig.await_successes("mail", 1);

    let health = rig.health_of("mail");
    assert_eq!((health.state, health.failed, health.waiting), (Health::Failing, 20, 0));
    assert_eq!(rig.status("mail").unwrap().failed, 20);
    rig.cancel_all(&Query::job("mail").failed()).unwrap();
    assert_eq!(rig.health_of("mail").state, Health::Healthy);
}

fn work_that_has_waited_over_a_minute_is_overdue(rig: Rig) {
    let probe = Probe::shut();
    rig.add(Job::on_demand("mail", probe.body()).max_running(1)).unwrap();
    rig.enqueue(OneShot::new("mail").at(rig.now() - HOUR)).unwrap();
    rig.until(|| probe.count() == 1);
    let health = rig.health_of("mail");
    assert_eq!((health.state, health.overdue), (Health::Healthy, None), "it has started");

    rig.enqueue(OneShot::new("mail").at(rig.now() - 5 * SECOND)).unwrap();
    let health = rig.health_of("mail");
    assert_eq!(health.state, Health::Healthy);
    assert!(health.overdue.unwrap() >= 4 * SECOND);

    let late = OneShot::new("mail").priority(punctual::Priority::Low);
    rig.enqueue(late.at(rig.now() - 2 * MINUTE)).unwrap();
    let health = rig.health_of("mail");
    assert_eq!(health.state, Health::Overdue);
    assert!((119..180).contains(&health.overdue.unwrap().as_secs()), "{health:?}");

    probe.let_go();
    rig.await_successes("mail", 3);
    assert_eq!(rig.health_of("mail").state, Health::Healthy);
}

#[test]
fn a_recurring_job_or_a_trigger_that_finds_no_worker_is_overdue() {
    use punctual::prelude::*;

    let rig = Rig::memory();
    let hog = || rig.executor.submit(|| punctual::current::sleep(HOUR)).unwrap().cancel_on_drop();
    let _hogs = [(); crate::rig::THREADS].map(|()| hog());
    rig.recurring("poll", once());
    rig.on_demand("report");
    rig.set_trigger(Trigger::new("report", "acme", once())).unwrap();

    for (wait, state) in [(MINUTE, Health::Healthy), (SECOND, Health::Overdue)] {
        rig.pass(wait);
        for job in ["poll", "report"] {
            assert_eq!(rig.health_of(job).state, state, "{job}");
        }
    }
    assert_eq!(rig.health_of("poll").overdue, Some(MINUTE + SECOND));
}

#[test]
fn waiting_for_a_retry_or_for_jitter_is_not_overdue() {
    let rig = Rig::memory();
    let mail = Job::on_demand("mail", Probe::open().failing_body());
    rig.add(mail.retry(Retry::fixed(2, 24 * HOUR))).unwrap();
    rig.send("mail", "k");
    rig.recurring("spread", Schedule::fixed_rate(HOUR).jitter(59 * MINUTE));
    for _ in 0..30 {
        rig.pass(7 * MINUTE);
        assert_eq!(Vec::from_iter(rig.health().unwrap().iter().map(|it| it.overdue)), [None; 2]);
    }
}

fn a_run_past_its_timeout_is_stuck_until_it_returns(rig: Rig) {
    let rig = rig.on_real_time();
    for job in ["recurring", "one-shot", "trigger"] {
        let probe = Probe::shut();
        let declared = match job {
            "recurring" => Job::recurring(job, once(), probe.deaf_body()),
            _ => Job::on_demand(job, probe.deaf_body()),
        };
        rig.add(declared.timeout(TICK)).unwrap();
        match job {
            "one-shot" => rig.send(job, "k"),
            "trigger" => rig.set_trigger(Trigger::new(job, "k", once())).unwrap(),
            _ => {}
        }

        let health = rig.await_health(job, Health::Stuck);
        assert!(health.last_error.unwrap().starts_with("timed out"));
        probe.let_go();
        rig.await_health(job, Health::Failing);
    }
}

fn a_pause_hides_every_other_state(rig: Rig) {
    rig.add(Job::on_demand("mail", fail_on_request)).unwrap();
    rig.enqueue(OneShot::new("mail").payload("fail")).unwrap();
    rig.await_health("mail", Health::Failing);
    rig.pause("mail").unwrap();
    rig.enqueue(OneShot::new("mail").at(rig.now() - HOUR)).unwrap();

    let health = rig.health_of("mail");
    assert_eq!((health.state, health.next_run), (Health::Paused, None));
    assert_eq!((health.waiting, health.failed), (1, 1));
}

fn health_stops_counting_at_a_thousand_and_status_does_not(rig: Rig) {
    rig.add(Job::on_demand("mail", fail_on_request)).unwrap();
    rig.enqueue_all((0..1200).map(|_| OneShot::new("mail").after(HOUR))).unwrap();
    rig.enqueue_all((0..1010).map(|_| OneShot::new("mail").payload("fail"))).unwrap();
    rig.await_failures("mail", 1010);

    let (health, status) = (rig.health_of("mail"), rig.status("mail").unwrap());
    assert_eq!((health.waiting, health.failed), (1000, 1000));
    let kept = if rig.is_database() { 1010 } else { 1000 };
    assert_eq!((status.waiting, status.failed), (1200, kept));
}

fn a_snooze_leaves_a_job_healthy(rig: Rig) {
    rig.add(Job::on_demand("mail", |_| Err(Failure::snooze(Duration::MAX).into()))).unwrap();
    rig.send("mail", "k");
    rig.await_records("mail", 1);

    let health = rig.health_of("mail");
    assert_eq!((health.state, health.waiting, health.last_error), (Health::Healthy, 1, None));
}

#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod with_replicas {
    use super::*;

    on_each_database!(
        work_for_a_misspelt_name_has_no_runner,
        a_schedule_has_no_runner_once_its_last_replica_has_stopped,
    );

    fn work_for_a_misspelt_name_has_no_runner(rig: Rig) {
        rig.enqueue(OneShot::new("mial").at(rig.now() - HOUR)).unwrap();
        rig.set_trigger(Trigger::new("reprot", "acme", Schedule::fixed_rate(HOUR))).unwrap();

        let all = rig.health().unwrap();
        let states = Vec::from_iter(all.iter().map(|it| (&*it.name, it.state, it.runners)));
        assert_eq!(states, [("mial", Health::NoRunner, 0), ("reprot", Health::NoRunner, 0)]);
        assert!(all[0].overdue.unwrap() > 59 * MINUTE);

        rig.remove("mial").unwrap();
        rig.remove("reprot").unwrap();
        assert_eq!(rig.health().unwrap(), []);
    }

    fn a_schedule_has_no_runner_once_its_last_replica_has_stopped(rig: Rig) {
        let replicas = ["a", "b"].map(|name| rig.replica(name));
        for replica in &replicas {
            replica.recurring("report", Schedule::fixed_rate(HOUR));
            replica.on_demand("idle");
        }
        for (replica, runners) in replicas.into_iter().zip([2, 1]) {
            let health = rig.health_of("report");
            assert_eq!((health.state, health.runners), (Health::Healthy, runners));
            drop(replica);
        }

        let health = rig.health_of("report");
        assert_eq!((health.state, health.runners), (Health::NoRunner, 0));
        assert_eq!(rig.health_of("idle").state, Health::Healthy, "it has no schedule and no work");
    }
}
