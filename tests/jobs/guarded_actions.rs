//! Actions that apply only to what was read earlier: a snapshot, one run, or an unchanged trigger.

use punctual::{Job, OneShot, OneShotState, Query, Retry, Schedule, Snapshot, Trigger};

use crate::checks::assert_invalid;
use crate::rig::{HOUR, Probe, Rig};

on_every_store!(
    a_snapshot_leaves_out_what_has_failed_or_been_replaced_since,
    a_snapshot_leaves_out_what_has_begun_to_retry_since,
    a_snapshot_of_many_leaves_out_what_has_been_enqueued_since,
    a_snapshot_is_retried_once,
    only_the_run_that_was_read_is_abandoned,
    a_trigger_is_set_only_if_it_is_as_it_was_read,
);

fn fail(rig: &Rig, keys: &[&str]) {
    let before = rig.status("mail").unwrap().failures;
    keys.iter().for_each(|key| rig.send("mail", key));
    rig.await_failures("mail", before + keys.len() as u64);
}

/// It goes through its text, as it would through a form.
fn snapshot(rig: &Rig, query: &Query) -> Snapshot {
    rig.snapshot(query).unwrap().to_string().parse().unwrap()
}

fn a_snapshot_leaves_out_what_has_failed_or_been_replaced_since(rig: Rig) {
    rig.add(Job::on_demand("mail", Probe::open().failing_body())).unwrap();
    fail(&rig, &["a", "b", "c"]);
    let query = Query::job("mail").failed();
    let shown = snapshot(&rig, &query);
    assert_eq!(shown.count(), 3);

    fail(&rig, &["c", "d"]);
    assert_eq!(rig.cancel_all(&query.clone().within(shown.clone())).unwrap(), 2);
    assert_eq!(rig.one_shot_keys(&Query::job("mail").key_prefix("")), ["c", "d"]);

    assert_invalid(rig.one_shots(&query.within(shown.clone())), "take a snapshot");
    assert_invalid(rig.snapshot(&Query::all()), "needs a job");
    let text = shown.to_string();
    for damaged in ["", "7", text.rsplit_once('.').unwrap().0, &format!("{text}z")] {
        assert_invalid(damaged.parse::<Snapshot>(), "malformed");
    }
}

fn a_snapshot_leaves_out_what_has_begun_to_retry_since(rig: Rig) {
    let job = Job::on_demand("mail", Probe::open().failing_body());
    rig.add(job.retry(Retry::fixed(2, HOUR))).unwrap();
    fail(&rig, &["a"]);
    rig.pause("mail").unwrap();
    rig.send("mail", "b");
    let query = Query::job("mail").state(OneShotState::Retrying);
    let shown = snapshot(&rig, &query);

    rig.resume("mail").unwrap();
    rig.await_failures("mail", 2);
    assert_eq!(rig.cancel_all(&query.within(shown)).unwrap(), 1);
    assert_eq!(rig.one_shot_keys(&Query::job("mail")), ["b"]);
}

fn a_snapshot_of_many_leaves_out_what_has_been_enqueued_since(rig: Rig) {
    rig.on_demand("mail");
    rig.enqueue_all((0..1100).map(|_| OneShot::new("mail").after(2 * HOUR))).unwrap();
    let shown = snapshot(&rig, &Query::job("mail"));
    assert_eq!(shown.count(), 1000);

    rig.enqueue(OneShot::new("mail").key("new").after(HOUR)).unwrap();
    assert_eq!(rig.cancel_all(&Query::job("mail").within(shown)).unwrap(), 1100);
    assert_eq!(rig.one_shot_keys(&Query::job("mail")), ["new"]);
}

fn a_snapshot_is_retried_once(rig: Rig) {
    rig.add(Job::on_demand("mail", Probe::open().failing_body())).unwrap();
    fail(&rig, &["a", "b"]);
    let query = Query::job("mail").failed();
    let query = query.clone().within(snapshot(&rig, &query));
    assert_eq!(rig.retry(&query).unwrap(), 2);
    rig.await_failures("mail", 4);
    assert_eq!(rig.retry(&query).unwrap(), 0);
}

fn only_the_run_that_was_read_is_abandoned(rig: Rig) {
    let (rig, probe) = (rig.on_real_time(), Probe::shut());
    rig.add(Job::on_demand("export", probe.body())).unwrap();
    let start_run = |count| {
        rig.send("export", "file");
        rig.until(|| probe.count() == count && !rig.running().unwrap().is_empty());
        rig.running().unwrap().remove(0)
    };
    let first = start_run(1);
    assert!(rig.abandon_run(&first).unwrap());
    rig.until(|| rig.running().unwrap().is_empty());
    let error = rig.records("export").remove(0).error.unwrap();
    assert!(!error.contains("us") && !error.contains("ns"), "{error}");

    let second = start_run(2);
    assert!(!rig.abandon_run(&first).unwrap());
    assert_eq!(rig.running().unwrap(), [second]);
    probe.let_go();
}

fn a_trigger_is_set_only_if_it_is_as_it_was_read(rig: Rig) {
    rig.on_demand("report");
    let trigger = |hours, payload| {
        Trigger::new("report", "acme", Schedule::fixed_rate(hours * HOUR)).payload(payload)
    };
    assert!(rig.set_trigger_if_unchanged(trigger(1, "pdf"), None).unwrap());
    assert!(!rig.set_trigger_if_unchanged(trigger(2, "csv"), None).unwrap());

    for other_edit in [trigger(1, "csv"), trigger(2, "csv")] {
        let read = rig.trigger("report", "acme");
        rig.set_trigger(other_edit).unwrap();
        assert!(!rig.set_trigger_if_unchanged(trigger(3, "pdf"), Some(&read)).unwrap());
        assert_eq!(rig.trigger("report", "acme").payload, b"csv");
    }

    // A run or a pause is no conflict.
    let read = rig.trigger("report", "acme");
    rig.run_trigger_now("report", "acme").unwrap();
    rig.await_successes("report", 1);
    rig.pause_trigger("report", "acme").unwrap();
    assert!(rig.set_trigger_if_unchanged(trigger(3, "xml"), Some(&read)).unwrap());

    let read = rig.trigger("report", "acme");
    assert_eq!(read.payload, b"xml");
    rig.remove_trigger("report", "acme").unwrap();
    assert!(!rig.set_trigger_if_unchanged(trigger(4, "xml"), Some(&read)).unwrap());
    assert!(rig.trigger_keys(&Query::all()).is_empty());
}
