//! The bounds on history.

use std::time::Duration;

use punctual::{Failure, Job, OneShot, Outcome, Query, Run, Schedule};

use crate::rig::{HOUR, Rig, TICK};

on_every_store!(
    successes_and_other_records_each_keep_their_newest,
    only_failures_push_out_failures,
    all_but_the_ten_newest_records_age_out,
    zero_runs_writes_no_history_and_still_counts_and_tells_listeners,
);

const DAY: Duration = Duration::from_secs(24 * 3600);

/// A job that runs in order, and fails if the key ends in `!`.
fn add_mail(rig: &Rig) {
    let body = |run: &Run| if run.key().ends_with('!') { Err("no".into()) } else { Ok(()) };
    rig.add(Job::on_demand("mail", body).concurrency(1)).unwrap();
}

fn run_all(rig: &Rig, keys: impl Iterator<Item = String>) {
    rig.enqueue_all(keys.map(|key| OneShot::new("mail").key(key))).unwrap();
    rig.status_when("mail", |status| (status.waiting, status.running) == (0, 0));
}

fn recorded_keys(rig: &Rig) -> Vec<String> {
    rig.records("mail").into_iter().map(|record| record.key).collect()
}

fn successes_and_other_records_each_keep_their_newest(rig: Rig) {
    let rig = rig.restart(|store| store.keep_history(DAY, 3).poll_interval(TICK));
    add_mail(&rig);
    run_all(&rig, (0..8).map(|n| format!("{n}!")).chain((0..40).map(|n| n.to_string())));

    rig.until(|| recorded_keys(&rig).len() <= 6);
    assert_eq!(recorded_keys(&rig), ["5!", "6!", "7!", "37", "38", "39"]);
}

fn only_failures_push_out_failures(rig: Rig) {
    let rig = rig.restart(|store| store.keep_history(DAY, 3).poll_interval(TICK));
    let body = |run: &Run| match run.key() {
        "failed" => Err("no".into()),
        "done" => Ok(()),
        _ => Err(Failure::snooze(DAY).into()),
    };
    rig.add(Job::on_demand("mail", body).concurrency(1)).unwrap();
    let keys = ["failed".into(), "done".into()].into_iter().chain((0..20).map(|n| n.to_string()));
    rig.enqueue_all(keys.map(|key| OneShot::new("mail").key(key))).unwrap();

    rig.until(|| {
        let keys = recorded_keys(&rig);
        keys.len() <= 5 && keys.contains(&"19".into())
    });
    assert_eq!(recorded_keys(&rig), ["failed", "done", "17", "18", "19"]);
}

fn all_but_the_ten_newest_records_age_out(rig: Rig) {
    let rig = rig.restart(|store| store.keep_history(TICK, 1000).poll_interval(TICK));
    add_mail(&rig);
    run_all(&rig, (0..25).map(|n| n.to_string()));

    rig.until(|| recorded_keys(&rig).len() <= 10);
    assert_eq!(recorded_keys(&rig), Vec::from_iter((15..25).map(|n| n.to_string())));
}

fn zero_runs_writes_no_history_and_still_counts_and_tells_listeners(rig: Rig) {
    let rig = rig.restart(|store| store.keep_history(DAY, 0));
    let (heard, outcomes) = std::sync::mpsc::channel();
    rig.on_run(move |record| _ = heard.send(record.outcome));
    add_mail(&rig);
    run_all(&rig, ["a", "b!"].map(String::from).into_iter());

    let status = rig.status("mail").unwrap();
    assert_eq!((status.successes, status.failures), (1, 1));
    assert_eq!(rig.history(&Query::all()).unwrap().items, []);
    let next = || outcomes.recv_timeout(crate::rig::PATIENCE).unwrap();
    assert_eq!([next(), next()], [Outcome::Success, Outcome::Error]);
}

#[test]
fn by_default_memory_keeps_a_hundred_runs_for_seven_days() {
    let rig = Rig::memory();
    rig.recurring("often", Schedule::fixed_rate(HOUR));
    rig.recurring("seldom", Schedule::fixed_rate(6 * HOUR));
    rig.recurring("rare", Schedule::fixed_rate(2 * DAY));
    rig.pass(30 * DAY + HOUR);

    let kept = ["often", "seldom", "rare"].map(|job| rig.records(job).len());
    assert_eq!(kept, [100, 7 * 4, 10]);
}

#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod across_restarts {
    use super::*;

    on_each_database!(zero_runs_deletes_nothing, a_process_prunes_only_the_jobs_that_it_has_added,);

    fn zero_runs_deletes_nothing(rig: Rig) {
        add_mail(&rig);
        run_all(&rig, (0..15).map(|n| n.to_string()));
        let rig = rig.restart(|store| store.keep_history(Duration::ZERO, 0).poll_interval(TICK));
        add_mail(&rig);
        run_all(&rig, (15..20).map(|n| n.to_string()));
        rig.pass(5 * TICK);

        assert_eq!(recorded_keys(&rig), Vec::from_iter((0..15).map(|n| n.to_string())));
    }

    fn a_process_prunes_only_the_jobs_that_it_has_added(rig: Rig) {
        add_mail(&rig);
        run_all(&rig, (0..5).map(|n| n.to_string()));
        rig.on_demand("sms");
        rig.enqueue_all((0..5).map(|_| OneShot::new("sms"))).unwrap();
        rig.await_successes("sms", 5);

        let rig = rig.restart(|store| store.keep_history(DAY, 2).poll_interval(TICK));
        rig.on_demand("sms");
        rig.until(|| rig.records("sms").len() == 2);
        assert_eq!(recorded_keys(&rig).len(), 5);
    }
}
