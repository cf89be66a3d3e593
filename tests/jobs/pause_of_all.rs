//! Pausing every job at once.

use punctual::{Health, Job, Trigger};

use crate::rig::{HOUR, Probe, Rig, TICK, once};

on_every_store!(
    it_holds_all_work_and_later_jobs_until_it_ends,
    a_jobs_own_pause_is_apart_from_it,
    a_per_process_job_and_a_run_on_request_go_on,
);

fn it_holds_all_work_and_later_jobs_until_it_ends(rig: Rig) {
    let mail = rig.on_demand("mail");
    assert_eq!(rig.all_paused_since().unwrap(), None);
    rig.pause_all().unwrap();
    let since = rig.all_paused_since().unwrap().unwrap();
    let report = rig.recurring("report", once());
    rig.send("mail", "ada");
    rig.set_trigger(Trigger::new("mail", "acme", once())).unwrap();
    rig.pass(5 * TICK);
    rig.pause_all().unwrap();
    assert_eq!(rig.all_paused_since().unwrap(), Some(since));

    assert_eq!((mail.count(), report.count()), (0, 0));
    for health in rig.health().unwrap() {
        assert_eq!((health.state, health.next_run, health.overdue), (Health::Paused, None, None));
        assert!(!health.has_own_pause() && health.next_runs().next().is_none());
        assert!(rig.status(&health.name).unwrap().paused);
    }
    assert_eq!(rig.trigger("mail", "acme").next_run, None);

    rig.resume_all().unwrap();
    assert_eq!(rig.all_paused_since().unwrap(), None);
    rig.await_successes("mail", 2);
    rig.await_successes("report", 1);
}

fn a_jobs_own_pause_is_apart_from_it(rig: Rig) {
    let [held, resumed] = ["held", "resumed"].map(|job| rig.on_demand(job));
    rig.pause_all().unwrap();
    for job in ["held", "resumed"] {
        rig.pause(job).unwrap();
        rig.send(job, "ada");
    }
    rig.resume("resumed").unwrap();
    rig.pass(5 * TICK);
    assert_eq!(resumed.count(), 0);

    rig.resume_all().unwrap();
    rig.await_successes("resumed", 1);
    assert!(rig.health_of("held").has_own_pause());
    assert_eq!((rig.health_of("held").state, held.count()), (Health::Paused, 0));
}

fn a_per_process_job_and_a_run_on_request_go_on(rig: Rig) {
    rig.pause_all().unwrap();
    rig.add(Job::recurring("cache", once(), Probe::open().body()).per_process()).unwrap();
    rig.await_successes("cache", 1);
    assert_eq!(rig.health_of("cache").state, Health::Healthy);

    let report = rig.recurring("report", once());
    rig.run_now("report").unwrap();
    rig.await_successes("report", 1);
    rig.pass(5 * TICK);
    assert_eq!(report.count(), 1);
}

#[test]
fn a_run_in_progress_ends_and_its_retry_waits() {
    let (rig, probe) = (Rig::memory(), Probe::shut());
    let job = Job::recurring("report", once(), probe.failing_body());
    rig.add(job.retry(punctual::Retry::fixed(2, TICK))).unwrap();
    rig.pass(TICK);
    rig.pause_all().unwrap();
    probe.let_go();
    rig.pass(HOUR / 2);
    assert_eq!((probe.count(), rig.status("report").unwrap().failures), (1, 1));
    rig.resume_all().unwrap();
    rig.pass(TICK);
    assert_eq!(probe.count(), 2);
}
