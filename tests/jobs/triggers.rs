//! Schedules that are kept as data.

use std::time::Duration;

use punctual::{ErrorKind, Health, Job, OneShot, Query, Retry, Run, Schedule, Trigger};

use crate::checks::{assert_invalid, assert_refused};
use crate::rig::{HOUR, Probe, Rig, SECOND, TICK, once};

on_every_store!(
    a_trigger_runs_the_job_with_its_key_and_payload_on_each_occurrence,
    trigger_keys_and_one_shot_keys_are_separate,
    setting_the_same_schedule_moves_nothing_and_a_pause_stays,
    a_changed_schedule_takes_effect_at_once_and_outlasts_a_run,
    a_trigger_never_overlaps_with_itself,
    a_failure_is_retried_and_never_ends_a_trigger,
    pausing_a_trigger_or_its_job_holds_it,
    a_run_in_progress_never_brings_a_removed_trigger_back,
    the_controls_are_false_without_such_a_trigger,
    removing_a_job_deletes_its_triggers,
    triggers_filter_by_key_prefix_and_due_time,
    a_bad_trigger_is_refused_and_changes_nothing,
);

fn set(rig: &Rig, key: &str, schedule: Schedule) {
    rig.set_trigger(Trigger::new("report", key, schedule)).unwrap();
}

fn hourly() -> Schedule {
    Schedule::fixed_rate(HOUR)
}

fn a_trigger_runs_the_job_with_its_key_and_payload_on_each_occurrence(rig: Rig) {
    let probe = rig.on_demand("report");
    let schedule = "every 1s; first after 0s; missed catch-up".parse::<Schedule>().unwrap();
    rig.set_trigger(Trigger::new("report", "acme", schedule.clone()).payload(b"\0\xff")).unwrap();
    let records = rig.await_records("report", 2);

    let seen =
        probe.each(|run| (run.key() == "acme", run.payload() == b"\0\xff", run.is_trigger()));
    assert_eq!(seen[..2], [(true, true, true); 2]);
    assert_eq!(records[0].due_at + SECOND, records[1].due_at);
    assert!(records.iter().all(|it| it.is_trigger && it.key == "acme"));
    let trigger = rig.trigger("report", "acme");
    assert_eq!((&*trigger.job, trigger.schedule), ("report", Some(schedule)));
    assert_eq!((&*trigger.payload, trigger.paused), (&b"\0\xff"[..], false));
    assert!(trigger.last_success.is_some() && trigger.last_error.is_none());
    let status = rig.status("report").unwrap();
    assert_eq!((status.triggers, status.waiting, status.schedule), (1, 0, None));
}

fn trigger_keys_and_one_shot_keys_are_separate(rig: Rig) {
    let probe = Probe::shut();
    rig.add(Job::on_demand("report", probe.body())).unwrap();
    set(&rig, "acme", once());
    rig.until(|| probe.count() == 1);
    assert!(!rig.cancel("report", "acme").unwrap());
    rig.enqueue(OneShot::new("report").key("acme").if_absent()).unwrap();
    rig.until(|| probe.count() == 2);
    assert_eq!(probe.each(Run::is_trigger), [true, false]);

    assert!(rig.cancel("report", "acme").unwrap());
    rig.until(|| probe.each(Run::is_cancelled) == [false, true]);
    probe.let_go();
    rig.await_successes("report", 1);
    rig.enqueue(OneShot::new("report").key("acme").after(HOUR)).unwrap();
    assert!(rig.remove_trigger("report", "acme").unwrap());
    assert_eq!(rig.one_shot_keys(&Query::all()), ["acme"]);
}

fn setting_the_same_schedule_moves_nothing_and_a_pause_stays(rig: Rig) {
    let probe = rig.on_demand("report");
    let schedule = hourly().jitter(HOUR / 2);
    set(&rig, "acme", schedule.clone());
    let next_run = rig.trigger("report", "acme").next_run;
    assert_eq!(rig.status("report").unwrap().next_run, next_run);
    assert_eq!(rig.health_of("report").next_run, next_run);
    assert!(rig.pause_trigger("report", "acme").unwrap());
    rig.pass(TICK);

    rig.set_trigger(Trigger::new("report", "acme", schedule).payload("new")).unwrap();
    let paused = rig.trigger("report", "acme");
    assert_eq!((paused.paused, paused.next_run, &*paused.payload), (true, None, &b"new"[..]));
    assert!(rig.resume_trigger("report", "acme").unwrap());
    assert_eq!(rig.trigger("report", "acme").next_run, next_run);

    assert!(rig.pause_trigger("report", "acme").unwrap());
    set(&rig, "acme", Schedule::fixed_rate(2 * HOUR));
    assert!(rig.trigger("report", "acme").paused);
    assert_eq!(probe.count(), 0);
}

fn a_changed_schedule_takes_effect_at_once_and_outlasts_a_run(rig: Rig) {
    let probe = Probe::shut();
    rig.add(Job::on_demand("report", probe.body())).unwrap();
    set(&rig, "acme", hourly());
    set(&rig, "acme", Schedule::fixed_delay(SECOND));
    rig.until(|| probe.count() == 1);

    let changed = Trigger::new("report", "acme", Schedule::fixed_rate(5 * HOUR)).payload("new");
    rig.set_trigger(changed).unwrap();
    probe.let_go();
    rig.await_successes("report", 1);
    let trigger = rig.trigger("report", "acme");
    assert_eq!(trigger.schedule, Some(Schedule::fixed_rate(5 * HOUR)));
    assert_eq!(trigger.payload, b"new");
    assert!(trigger.next_run.unwrap() > rig.now() + 4 * HOUR);
}

fn a_trigger_never_overlaps_with_itself(rig: Rig) {
    let probe = Probe::shut();
    rig.add(Job::on_demand("report", probe.body())).unwrap();
    set(&rig, "acme", once());
    rig.until(|| probe.count() == 1);
    for _ in 0..2 {
        assert!(rig.run_trigger_now("report", "acme").unwrap());
    }
    rig.pass(3 * TICK);
    assert_eq!(probe.count(), 1);

    probe.let_go();
    rig.await_successes("report", 2);
    rig.pass(2 * TICK);
    assert_eq!(probe.count(), 2, "calls during a run queue one more between them");
    assert_eq!(rig.trigger("report", "acme").next_run, Some(probe.each(Run::due_at)[0] + HOUR));
}

fn a_failure_is_retried_and_never_ends_a_trigger(rig: Rig) {
    let body = |run: &Run| match run.payload() {
        b"slow" => Ok(punctual::current::sleep(HOUR)?),
        _ => Ok(()),
    };
    let job = Job::on_demand("report", body).retry(Retry::fixed(2, TICK));
    rig.add(job.timeout(10 * TICK)).unwrap();
    set(&rig, "fine", hourly());
    rig.set_trigger(Trigger::new("report", "acme", once()).payload("slow")).unwrap();
    let records = rig.await_records("report", 2);

    assert_eq!(Vec::from_iter(records.iter().map(|it| it.will_retry)), [true, false]);
    let trigger = rig.trigger("report", "acme");
    assert!(trigger.last_error.unwrap().starts_with("timed out"));
    assert_eq!((trigger.next_run, trigger.last_success), (Some(records[0].due_at + HOUR), None));
    assert_eq!(rig.trigger_keys(&Query::all().failed()), ["acme"]);
    let health = rig.health_of("report");
    assert_eq!((health.state, health.failed), (Health::Failing, 0));

    set(&rig, "acme", once());
    assert!(rig.run_trigger_now("report", "acme").unwrap());
    rig.await_successes("report", 1);
    assert!(rig.trigger_keys(&Query::job("report").failed()).is_empty());
}

fn pausing_a_trigger_or_its_job_holds_it(rig: Rig) {
    let probe = rig.on_demand("report");
    rig.pause("report").unwrap();
    set(&rig, "held", once());
    set(&rig, "free", once());
    assert!(rig.pause_trigger("report", "held").unwrap());
    rig.pass(3 * TICK);
    assert_eq!(probe.count(), 0);

    rig.resume("report").unwrap();
    rig.await_successes("report", 1);
    rig.pass(2 * TICK);
    assert_eq!(probe.keys(), ["free"]);
    assert_eq!(rig.health_of("report").overdue, None);
    assert!(rig.resume_trigger("report", "held").unwrap());
    rig.await_successes("report", 2);

    assert!(rig.pause_trigger("report", "held").unwrap());
    assert!(rig.run_trigger_now("report", "held").unwrap());
    rig.await_successes("report", 3);
    assert!(rig.trigger("report", "held").paused);
}

fn a_run_in_progress_never_brings_a_removed_trigger_back(rig: Rig) {
    use punctual::prelude::*;

    let probe = Probe::shut();
    rig.add(Job::on_demand("report", probe.failing_body()).retry(Retry::fixed(9, TICK))).unwrap();
    set(&rig, "acme", once());
    rig.until(|| probe.count() == 1);
    assert!(rig.remove_trigger("report", "acme").unwrap());
    probe.let_go();
    rig.until(|| rig.executor.stats().active == 0);
    rig.pass(3 * TICK);

    assert!(rig.trigger_keys(&Query::all()).is_empty());
    let status = rig.status("report").unwrap();
    assert_eq!((probe.count(), status.triggers, status.next_run), (1, 0, None));
}

fn the_controls_are_false_without_such_a_trigger(rig: Rig) {
    rig.on_demand("report");
    rig.enqueue(OneShot::new("report").key("acme").after(HOUR)).unwrap();
    let controls = [
        punctual::Jobs::remove_trigger,
        punctual::Jobs::pause_trigger,
        punctual::Jobs::resume_trigger,
        punctual::Jobs::run_trigger_now,
    ];
    for control in controls {
        assert!(!control(&rig, "report", "acme").unwrap());
        assert!(!control(&rig, "ghost", "acme").unwrap());
        assert_invalid(control(&rig, "report", ""), "key");
    }
    assert!(rig.trigger_keys(&Query::all()).is_empty());
}

fn removing_a_job_deletes_its_triggers(rig: Rig) {
    for job in ["report", "report-2"] {
        rig.on_demand(job);
        rig.set_trigger(Trigger::new(job, job, hourly())).unwrap();
    }
    rig.remove("report").unwrap();
    rig.on_demand("report");
    assert_eq!(rig.trigger_keys(&Query::all()), ["report-2"]);
}

fn triggers_filter_by_key_prefix_and_due_time(rig: Rig) {
    rig.on_demand("report");
    for (key, hours) in [("b", 3), ("a_", 5), ("ab", 1), ("a%", 1)] {
        set(&rig, key, Schedule::fixed_rate(hours * HOUR));
    }
    let report = || Query::job("report").limit(1);

    assert_eq!(rig.trigger_keys(&report()), ["a%", "a_", "ab", "b"]);
    assert_eq!(rig.trigger_keys(&report().key_prefix("a_")), ["a_"]);
    assert_eq!(rig.trigger_keys(&Query::all().key("b")), ["b"]);
    let third_hour = rig.trigger("report", "b").next_run.unwrap();
    assert_eq!(rig.trigger_keys(&report().since(third_hour)), ["a_", "b"]);
}

fn a_bad_trigger_is_refused_and_changes_nothing(rig: Rig) {
    rig.on_demand("report");
    rig.recurring("poll", hourly());
    set(&rig, "acme", hourly());
    let before = rig.triggers(&Query::all()).unwrap();

    let almost = SECOND - Duration::from_nanos(1);
    for schedule in [Schedule::fixed_rate(almost), Schedule::fixed_delay(almost)] {
        let result = rig.set_trigger(Trigger::new("report", "acme", schedule));
        assert_refused(result, ErrorKind::InvalidSchedule, "second");
    }
    let triggers = [
        (Trigger::new("report", "", hourly()), "key"),
        (Trigger::new("report", "k".repeat(256), hourly()), "255"),
        (Trigger::new("a\0", "acme", hourly()), "NUL"),
        (Trigger::new("report", "acme", hourly()).payload(vec![0; (1 << 20) + 1]), "1 MiB"),
        (Trigger::new("poll", "acme", hourly()), "recurs"),
    ];
    for (trigger, words) in triggers {
        assert_invalid(rig.set_trigger(trigger), words);
    }
    assert_eq!(rig.triggers(&Query::all()).unwrap(), before);
}

#[test]
fn the_memory_store_refuses_a_trigger_for_a_job_that_it_does_not_have() {
    let result = Rig::memory().set_trigger(Trigger::new("ghost", "acme", hourly()));
    assert_refused(result, ErrorKind::UnknownJob, "ghost");
}
