//! The traits that users may rely on, and the serialized form of each type.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use punctual::{
    ActiveRun, Cursor, FailedOneShot, Failure, Health, Instance, Job, JobHealth, JobStatus, Jobs,
    NextRuns, OneShot, OneShotState, OneShotStatus, Outcome, Page, Priority, Query, Reason, Retry,
    Run, RunRecord, Snapshot, Store, Trigger, TriggerStatus,
};

#[test]
fn the_types_have_the_usual_traits() {
    fn shared<T: Debug + Send + Sync + 'static>() {}
    fn value<T: Clone + Debug + Send + Sync + 'static>() {}
    fn data<T: Clone + Eq + Debug + Send + Sync + 'static>() {}
    fn plain<T: Copy + Eq + std::hash::Hash + Debug + Send + Sync + 'static>() {}
    fn text<T: Display + FromStr>() {}
    fn error<T: std::error::Error>() {}

    _ = (shared::<Failure>, error::<Failure>, value::<Query>, value::<Trigger>, text::<Cursor>);
    _ = (shared::<punctual::Next>, value::<punctual::Statement>);
    fn sendable<T: Debug + Send>() {}
    _ = (sendable::<Job>, shared::<Store>, value::<Jobs>, value::<Run>, value::<OneShot>);
    _ = (data::<JobStatus>, data::<FailedOneShot>);
    _ = |jobs: &Jobs, name: &str| {
        fn can_be_spawned(_: impl Future + Send + 'static) {}
        can_be_spawned(jobs.enqueue_async(OneShot::new(name)));
        can_be_spawned(jobs.cancel_async(name, name));
    };
    fn copy<T: Copy>() {}
    _ = copy::<Retry>;
    _ = (data::<Cursor>, data::<Retry>, data::<JobHealth>, data::<ActiveRun>, data::<Instance>);
    _ = (data::<Page<RunRecord>>, data::<Page<OneShotStatus>>, data::<Page<TriggerStatus>>);
    _ = (plain::<Health>, plain::<Outcome>, plain::<OneShotState>, plain::<Priority>);
    _ = (data::<NextRuns>, data::<Reason>, data::<Snapshot>, text::<Snapshot>);
    // It holds no `T`, so it can be a constant or a static whatever the payload is.
    #[cfg(feature = "json")]
    value::<punctual::TypedJob<std::rc::Rc<()>>>();
    assert_eq!(Priority::default(), Priority::Normal);
}

#[test]
fn debug_output_leaves_out_a_triggers_payload() {
    let trigger = Trigger::new("report", "acme", crate::rig::once()).payload("hunter2");
    let text = format!("{trigger:?}");
    assert!(text.contains("acme") && !text.contains("hunter2") && !text.contains("104"), "{text}");
}

#[cfg(feature = "serde")]
#[test]
fn lists_serialize_with_readable_times_and_lower_case_names() {
    use std::time::Duration;

    use punctual::current;
    use serde_json::{json, to_value};

    use crate::rig::{HOUR, MINUTE, Rig, SECOND};

    let rig = Rig::memory().restart(|store| store.instance_name("web-1"));
    let body = |run: &Run| {
        current::sleep(if run.is_trigger() { HOUR } else { SECOND / 2 })?;
        Err("refused".into())
    };
    rig.add(Job::on_demand("mail", body)).unwrap();
    rig.enqueue(OneShot::new("mail").key("ada").payload([1]).priority(Priority::High)).unwrap();
    rig.set_trigger(Trigger::new("mail", "acme", "every 1d; first after 1s".parse().unwrap()))
        .unwrap();
    rig.pass(MINUTE);
    let at = |time: &str| format!("2030-01-01T00:{time}Z");

    let history = json!({"next": null, "items": [{
        "job": "mail", "key": "ada", "due_at": at("00:00.000"), "attempt": 1,
        "started_at": at("00:00.000"), "duration": 0.5, "outcome": "error", "error": "refused",
        "will_retry": false, "instance": "web-1", "is_trigger": false,
    }]});
    assert_eq!(to_value(rig.history(&Query::all()).unwrap()).unwrap(), history);
    let one_shot = json!({
        "job": "mail", "key": "ada", "payload": [1], "headers": [], "state": "failed", "priority": "high",
        "due_at": at("00:00.000"), "next_run": null, "attempts": 1, "error": "refused",
        "checkpoint": null, "output": null, "group": null, "after_group": null,
    });
    assert_eq!(to_value(rig.one_shot("mail", "ada")).unwrap(), one_shot);
    let running = json!([{
        "job": "mail", "key": "acme", "attempt": 1, "started_at": at("00:01.000"),
        "instance": "web-1", "timed_out": false, "is_trigger": true,
        "abandoned": false, "cancelled": false, "progress": null, "expected_end": null,
    }]);
    assert_eq!(to_value(rig.running().unwrap()).unwrap(), running);
    let health = to_value(rig.health_of("mail")).unwrap();
    assert_eq!(
        (&health["state"], &health["last_failure"]),
        (&json!("failing"), &json!(at("00:00.500")))
    );
    assert_eq!(to_value(Health::NoRunner).unwrap(), "no_runner");
    let trigger = to_value(rig.trigger("mail", "acme")).unwrap();
    assert_eq!(trigger["schedule"], rig.trigger("mail", "acme").schedule.unwrap().to_string());
    assert_eq!(to_value(rig.instances().unwrap()).unwrap()[0]["started_at"], at("00:00.000"));

    rig.enqueue(OneShot::new("mail").after(Duration::MAX)).unwrap();
    let page = rig.one_shots(&Query::all().limit(1)).unwrap();
    assert_eq!(to_value(&page).unwrap()["next"], page.next.unwrap().to_string());
    rig.pass(HOUR);
}
