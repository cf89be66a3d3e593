//! Triggers in a database: across restarts and replicas, and when a row is damaged.

use std::collections::BTreeSet;
use std::convert::identity;

use punctual::{Health, Query, Run, Schedule, Trigger};

use crate::checks::assert_invalid;
use crate::rig::{HOUR, Rig, TICK, once};

on_each_database!(
    a_trigger_needs_no_setting_again_after_a_restart,
    replicas_run_each_trigger_once_between_them,
    a_client_cannot_set_a_trigger_on_a_recurring_job,
    an_unreadable_trigger_is_reported_holds_up_no_other_and_can_be_set_again,
    a_replica_leaves_a_schedule_that_it_cannot_read_to_those_that_can,
    many_unreadable_schedules_hold_up_no_trigger_behind_them,
);

fn a_trigger_needs_no_setting_again_after_a_restart(rig: Rig) {
    rig.set_trigger(Trigger::new("report", "due", once()).payload("pdf")).unwrap();
    rig.set_trigger(Trigger::new("report", "later", Schedule::fixed_rate(HOUR))).unwrap();
    rig.set_trigger(Trigger::new("report", "paused", once())).unwrap();
    assert!(rig.pause_trigger("report", "paused").unwrap());
    let kept = |rig: &Rig| ["later", "paused"].map(|key| rig.trigger("report", key));
    let before = kept(&rig);

    let rig = rig.restart(identity);
    let probe = rig.on_demand("report");
    rig.await_successes("report", 1);
    assert_eq!(probe.each(|run| run.payload().to_vec()), [b"pdf"]);
    assert_eq!(kept(&rig), before);
}

fn replicas_run_each_trigger_once_between_them(rig: Rig) {
    let replicas = ["a", "b"].map(|name| rig.replica(name));
    let probes = replicas.each_ref().map(|replica| replica.on_demand("report"));
    (0..40).for_each(|n| rig.set_trigger(Trigger::new("report", n.to_string(), once())).unwrap());
    rig.await_successes("report", 40);
    rig.pass(3 * TICK);

    let keys = probes.map(|probe| probe.keys()).concat();
    assert_eq!((keys.len(), BTreeSet::from_iter(&keys).len()), (40, 40));
}

fn a_client_cannot_set_a_trigger_on_a_recurring_job(rig: Rig) {
    rig.recurring("poll", Schedule::fixed_rate(HOUR));
    assert_invalid(rig.client().set_trigger(Trigger::new("poll", "acme", once())), "recurs");
    assert!(rig.trigger_keys(&Query::all()).is_empty());
}

fn an_unreadable_trigger_is_reported_holds_up_no_other_and_can_be_set_again(rig: Rig) {
    for key in ["a", "b", "c", "d"] {
        rig.set_trigger(Trigger::new("report", key, once())).unwrap();
    }
    rig.sql("UPDATE punctual_triggers SET schedule = 'each blue moon' WHERE key IN ('a', 'c')");
    let probe = rig.on_demand("report");
    rig.await_successes("report", 2);
    rig.pass(3 * TICK);

    assert_eq!(BTreeSet::from_iter(probe.keys()), ["b", "d"].map(String::from).into());
    let unreadable = rig.trigger("report", "a");
    assert_eq!(unreadable.schedule, None);
    assert!(unreadable.last_error.unwrap().contains("blue moon"));
    assert_eq!(rig.trigger_keys(&Query::job("report")), ["a", "b", "c", "d"]);
    rig.until(|| rig.trigger_keys(&Query::job("report").failed()) == ["a", "c"]);
    assert_ne!(rig.health_of("report").state, Health::Healthy);

    assert!(rig.remove_trigger("report", "c").unwrap());
    rig.set_trigger(Trigger::new("report", "a", once())).unwrap();
    rig.await_successes("report", 3);
    assert_eq!(probe.each(Run::is_trigger), [true; 3]);
}

/// Every process here has the same zones, so the text is mended to stand in for one that has more.
fn a_replica_leaves_a_schedule_that_it_cannot_read_to_those_that_can(rig: Rig) {
    for key in ["odd", "plain"] {
        rig.set_trigger(Trigger::new("report", key, once())).unwrap();
    }
    let rewrite = |text: &str| {
        rig.sql(&format!("UPDATE punctual_triggers SET schedule = '{text}' WHERE key = 'odd'"));
    };
    rewrite("CRON_TZ=Mars/Olympus 0 3 * * *");
    rig.on_demand("report");
    rig.await_successes("report", 1);
    assert!(rig.pause_trigger("report", "odd").unwrap());
    assert!(rig.resume_trigger("report", "odd").unwrap());
    rig.run_trigger_now("report", "plain").unwrap();
    rig.await_successes("report", 2);
    rig.until(|| rig.trigger_keys(&Query::job("report").failed()) == ["odd"]);
    assert!(rig.status("report").unwrap().next_run.unwrap() <= rig.now());

    rewrite(&once().to_string());
    let reader = rig.replica("reader");
    reader.on_demand("report");
    rig.await_successes("report", 3);
    assert_eq!(rig.health_of("report").state, Health::Healthy);
}

fn many_unreadable_schedules_hold_up_no_trigger_behind_them(rig: Rig) {
    for key in (0..60).map(|n| format!("odd-{n}")).chain(["plain".into()]) {
        rig.set_trigger(Trigger::new("report", key, once())).unwrap();
    }
    rig.sql("UPDATE punctual_triggers SET schedule = 'at ' || key WHERE key <> 'plain'");
    let probe = rig.on_demand("report");
    rig.await_successes("report", 1);
    assert_eq!(probe.keys(), ["plain"]);
}
