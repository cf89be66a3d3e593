//! Giving up on a run that will not stop.

use punctual::prelude::*;
use punctual::{Health, Job, OneShot, OneShotState, Outcome, Retry, Run, Schedule, Trigger};

use crate::checks::{assert_invalid, minutes};
use crate::rig::{HOUR, MINUTE, Probe, Rig, TICK, once};

on_every_store!(
    abandon_fails_the_attempt_and_ignores_what_the_body_returns,
    an_abandoned_one_shot_is_retried_while_the_old_body_goes_on,
    an_abandoned_recurring_job_waits_for_its_body_in_that_process,
    an_abandoned_trigger_keeps_its_schedule,
    abandon_is_false_if_nothing_runs,
    abandon_after_gives_up_on_a_run_and_counts_one_failure,
);

fn await_idle_workers(rig: &Rig) {
    rig.until(|| rig.executor.stats().active == 0);
    rig.pass(2 * TICK);
}

fn abandon_fails_the_attempt_and_ignores_what_the_body_returns(rig: Rig) {
    let (rig, probe) = (rig.on_real_time(), Probe::shut());
    let (next, deaf) = (rig.on_demand("next"), probe.deaf_body());
    let body = move |run: &Run| Ok(run.then(OneShot::new("next"))?).and_then(|()| deaf(run));
    rig.add(Job::on_demand("mail", body)).unwrap();
    rig.send("mail", "k");
    rig.until(|| probe.count() == 1);

    assert!(rig.abandon("mail", "k").unwrap());
    let dead = rig.one_shot("mail", "k");
    assert_eq!((dead.state, dead.attempts), (OneShotState::Failed, 1));
    assert!(dead.error.unwrap().contains("abandoned"));
    assert_eq!(Vec::from_iter(rig.running().unwrap().iter().map(|run| run.abandoned)), [true]);
    assert!(!rig.abandon("mail", "k").unwrap());
    rig.until(|| probe.each(Run::is_cancelled) == [true]);

    probe.let_go();
    await_idle_workers(&rig);
    let status = rig.status("mail").unwrap();
    assert_eq!((status.successes, status.failures, status.failed), (0, 1, 1));
    assert_eq!((rig.outcomes("mail"), next.count()), (vec![Outcome::Abandoned], 0));
}

fn an_abandoned_one_shot_is_retried_while_the_old_body_goes_on(rig: Rig) {
    let (rig, probe) = (rig.on_real_time(), Probe::shut());
    let deaf = probe.deaf_body();
    let body = move |run: &Run| if run.attempt() == 1 { deaf(run) } else { Ok(()) };
    rig.add(Job::on_demand("mail", body).retry(Retry::fixed(2, TICK)).max_running(1)).unwrap();
    rig.send("mail", "k");
    rig.until(|| probe.count() == 1);
    assert!(rig.abandon("mail", "k").unwrap());

    let records = rig.await_records("mail", 2);
    let ends = Vec::from_iter(records.iter().map(|it| (it.attempt, it.outcome, it.will_retry)));
    assert_eq!(ends, [(1, Outcome::Abandoned, true), (2, Outcome::Success, false)]);
    assert!(rig.executor.stats().active >= 1);
    probe.let_go();
}

fn an_abandoned_recurring_job_waits_for_its_body_in_that_process(rig: Rig) {
    let (rig, probe) = (rig.on_real_time(), Probe::shut());
    rig.add(Job::recurring("poll", Schedule::fixed_rate(TICK), probe.deaf_body())).unwrap();
    rig.until(|| probe.count() == 1);
    assert!(rig.abandon("poll", "").unwrap());
    rig.pass(4 * TICK);
    let status = rig.status("poll").unwrap();
    assert_eq!((probe.count(), status.running, status.failures), (1, 0, 1));

    probe.let_go();
    rig.status_when("poll", |status| status.successes >= 1);
    assert!(probe.count() >= 2);
}

fn an_abandoned_trigger_keeps_its_schedule(rig: Rig) {
    let probe = Probe::shut();
    rig.add(Job::on_demand("report", probe.body())).unwrap();
    rig.set_trigger(Trigger::new("report", "acme", once())).unwrap();
    rig.until(|| probe.count() == 1);
    assert!(rig.abandon("report", "acme").unwrap());

    let record = &rig.await_records("report", 1)[0];
    assert_eq!((record.outcome, record.is_trigger), (Outcome::Abandoned, true));
    let trigger = rig.trigger("report", "acme");
    assert!(trigger.last_error.unwrap().contains("abandoned"));
    assert_eq!(trigger.next_run, Some(record.due_at + HOUR));
}

fn abandon_is_false_if_nothing_runs(rig: Rig) {
    rig.recurring("poll", Schedule::fixed_rate(HOUR));
    rig.on_demand("mail");
    rig.enqueue(OneShot::new("mail").key("later").after(HOUR)).unwrap();
    let before = rig.statuses().unwrap();

    for (job, key) in [("poll", ""), ("poll", "k"), ("mail", ""), ("mail", "later"), ("mail", "k")]
    {
        assert!(!rig.abandon(job, key).unwrap(), "{job} {key}");
    }
    assert_invalid(rig.abandon("mail", "a\0"), "NUL");
    assert_eq!(rig.statuses().unwrap(), before);
}

fn abandon_after_gives_up_on_a_run_and_counts_one_failure(rig: Rig) {
    let (rig, probe) = (rig.on_real_time(), Probe::shut());
    rig.add(Job::on_demand("mail", probe.deaf_body()).timeout(TICK).abandon_after(TICK)).unwrap();
    rig.send("mail", "k");

    let record = &rig.await_records("mail", 1)[0];
    assert!(record.duration >= 2 * TICK, "{record:?}");
    assert_eq!(rig.health_of("mail").state, Health::Failing);
    probe.let_go();
    await_idle_workers(&rig);
    assert_eq!(rig.outcomes("mail"), [Outcome::Abandoned]);
    assert_eq!(rig.status("mail").unwrap().failures, 1);
}

#[test]
fn abandon_after_leaves_a_run_that_stops_in_time() {
    let (rig, probe) = (Rig::memory(), Probe::shut());
    let job = Job::on_demand("mail", |_| Ok(punctual::current::sleep(HOUR)?));
    rig.add(job.timeout(MINUTE).abandon_after(MINUTE).retry(Retry::fixed(2, MINUTE / 2))).unwrap();
    rig.send("mail", "k");
    rig.pass(10 * MINUTE);

    assert_eq!(rig.outcomes("mail"), [Outcome::Timeout; 2]);
    assert_eq!(minutes(rig.records("mail").iter().map(|it| it.started_at)), [0, 1]);
    assert_invalid(rig.add(Job::on_demand("sms", probe.body()).abandon_after(MINUTE)), "timeout");
}

#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod with_replicas {
    use super::*;

    on_each_database!(a_client_abandons_a_run_and_another_replica_goes_on);

    fn a_client_abandons_a_run_and_another_replica_goes_on(rig: Rig) {
        let (hung, probe) = (rig.replica("hung"), Probe::shut());
        let retry = Retry::fixed(2, TICK);
        hung.add(Job::recurring("report", once(), probe.deaf_body()).retry(retry)).unwrap();
        hung.until(|| probe.count() == 1);
        let spare = rig.replica("spare");
        spare.add(Job::recurring("report", once(), |_| Ok(())).retry(retry)).unwrap();
        rig.until(|| rig.running().unwrap().len() == 1);

        assert!(rig.client().abandon("report", "").unwrap());
        rig.await_successes("report", 1);
        probe.let_go();
        drop(hung);
        let records = rig.records("report");
        let ends = Vec::from_iter(records.iter().map(|it| (&*it.instance, it.attempt, it.outcome)));
        assert_eq!(ends, [("hung", 1, Outcome::Abandoned), ("spare", 2, Outcome::Success)]);
        assert_eq!(rig.status("report").unwrap().successes, 1);
    }
}
