//! Only a body's own error, panic or timeout uses up an attempt, and work gets all that it has.

use std::time::Duration;

use punctual::{Job, MissedRuns, OneShot, Retry, Run, Schedule};

use crate::rig::{HOUR, Probe, Rig, TICK, start};

on_every_store!(
    if_absent_replaces_a_one_shot_that_failed_for_good,
    if_absent_leaves_a_one_shot_that_waits_for_a_retry,
    catching_up_gives_each_occurrence_all_its_attempts,
);

fn if_absent_replaces_a_one_shot_that_failed_for_good(rig: Rig) {
    let probe = Probe::open();
    rig.add(Job::on_demand("mail", probe.failing_body())).unwrap();
    rig.send("mail", "k");
    rig.status_when("mail", |status| status.failures == 1);

    rig.enqueue(OneShot::new("mail").key("k").payload("again").if_absent()).unwrap();
    rig.status_when("mail", |status| status.failures == 2);
    assert_eq!(probe.each(|run| (run.payload().len(), run.attempt())), [(0, 1), (5, 1)]);
    assert_eq!(rig.failed("mail", 9).unwrap().len(), 1);
}

fn if_absent_leaves_a_one_shot_that_waits_for_a_retry(rig: Rig) {
    let job = Job::on_demand("mail", Probe::open().failing_body());
    rig.add(job.retry(Retry::fixed(2, HOUR))).unwrap();
    rig.send("mail", "k");
    let before = rig.status_when("mail", |status| status.failures == 1);

    rig.enqueue(OneShot::new("mail").key("k").if_absent()).unwrap();
    assert_eq!(rig.status("mail").unwrap(), before);
}

fn catching_up_gives_each_occurrence_all_its_attempts(rig: Rig) {
    let (probe, schedule) = (Probe::open(), Schedule::fixed_rate(TICK));
    let job =
        Job::recurring("sync", schedule.missed_runs(MissedRuns::CatchUp), probe.failing_body());
    rig.add(job.retry(Retry::fixed(3, 2 * TICK))).unwrap();
    rig.until(|| probe.count() >= 9);

    let runs = probe.each(|run| (run.due_at(), run.attempt()));
    let expected = (0..9).map(|n| (runs[0].0 + TICK * (n / 3), n % 3 + 1));
    assert_eq!(runs[..9], Vec::from_iter(expected));
}

fn hourly_with_five_attempts(probe: &Probe) -> Job {
    let hourly = Schedule::fixed_rate(HOUR).missed_runs(MissedRuns::CatchUp);
    let probe = probe.clone();
    let body = move |run: &Run| {
        probe.note(run);
        let is_down = punctual::current::now() < start() + 6 * HOUR + Duration::from_secs(10);
        if is_down { Err("the network is not up yet".into()) } else { Ok(()) }
    };
    Job::recurring("sync", hourly, body).retry(Retry::fixed(5, Duration::from_secs(5)))
}

#[test]
fn a_short_outage_after_a_stall_costs_catching_up_no_occurrence() {
    let (rig, probe) = (Rig::memory(), Probe::open());
    rig.add(hourly_with_five_attempts(&probe)).unwrap();
    rig.clock.as_ref().unwrap().jump(6 * HOUR);
    rig.pass(HOUR / 2);

    let hours = [1, 1, 1, 2, 3, 4, 5, 6];
    assert_eq!(probe.each(Run::due_at), hours.map(|hour| start() + hour * HOUR));
    assert_eq!(rig.status("sync").unwrap().successes, 6);
}

#[test]
fn a_run_on_request_costs_catching_up_no_attempt() {
    let (rig, probe) = (Rig::memory(), Probe::open());
    rig.add(hourly_with_five_attempts(&probe)).unwrap();
    rig.pass(HOUR + Duration::from_secs(1));
    rig.run_now("sync").unwrap();
    rig.pass(HOUR / 2);

    let runs = probe.each(|run| (run.due_at(), run.attempt()));
    assert!(runs.contains(&(start() + HOUR, 5)), "{runs:?}");
}

#[cfg(feature = "tokio")]
#[test]
fn one_shots_in_memory_do_not_fail_with_their_runtime() {
    let (rig, probe) = (Rig::memory_on_real_time(), Probe::open());
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).build().unwrap();
    let noted = probe.clone();
    let mail = Job::on_demand_async("mail", runtime.handle().clone(), move |run| {
        noted.note(&run);
        std::future::pending()
    });
    rig.add(mail.concurrency(6)).unwrap();
    (0..50).for_each(|key| rig.send("mail", &key.to_string()));
    rig.until(|| probe.count() == 6);

    drop(runtime);
    let status = rig.status_when("mail", |status| status.running == 0);
    assert_eq!((status.waiting, status.failures), (50, 0));

    let other = rig.on_demand("other");
    rig.send("other", "k");
    rig.until(|| other.count() == 1);
}
