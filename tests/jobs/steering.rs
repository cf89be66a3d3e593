//! A body that decides what happens next, and jitter on retries.

use std::collections::BTreeSet;
use std::io;
use std::time::Duration;

use anyhow::Context;
use punctual::{Failure, Job, JobResult, OneShot, OneShotState, Outcome, Retry, Run};

use crate::checks::{assert_invalid, minutes};
use crate::rig::{HOUR, MINUTE, Probe, Rig, TICK, start};

on_every_store!(
    a_permanent_failure_is_a_dead_letter_at_once,
    retry_after_replaces_the_wait_and_uses_an_attempt,
    a_snooze_uses_no_attempt_and_is_no_failure,
    a_snooze_or_a_retry_does_not_undo_a_cancel_or_a_replacement,
);

fn a_permanent_failure_is_a_dead_letter_at_once(rig: Rig) {
    let job = Job::on_demand("hook", |_| Err(Failure::permanent("410 Gone").into()));
    rig.add(job.retry(Retry::fixed(9, TICK))).unwrap();
    rig.send("hook", "k");
    let record = &rig.await_records("hook", 1)[0];

    assert_eq!((record.outcome, record.will_retry), (Outcome::Error, false));
    let dead = rig.one_shot("hook", "k");
    assert_eq!((dead.state, dead.attempts), (OneShotState::Failed, 1));
    assert_eq!(dead.error.as_deref(), Some("410 Gone"));
}

fn retry_after_replaces_the_wait_and_uses_an_attempt(rig: Rig) {
    let probe = Probe::open();
    let note = probe.body();
    let body = move |run: &Run| note(run).and(Err(Failure::retry_after(2 * TICK, "429").into()));
    rig.add(Job::on_demand("hook", body).retry(Retry::fixed(2, HOUR))).unwrap();
    rig.send("hook", "k");
    rig.await_failures("hook", 2);

    assert_eq!(probe.each(Run::attempt), [1, 2]);
    let waited = probe.starts()[1].duration_since(probe.starts()[0]).unwrap();
    assert!((2 * TICK..MINUTE).contains(&waited), "{waited:?}");
    let dead = rig.one_shot("hook", "k");
    assert_eq!((dead.state, dead.error.as_deref()), (OneShotState::Failed, Some("429")));
}

fn a_snooze_uses_no_attempt_and_is_no_failure(rig: Rig) {
    let probe = Probe::open();
    let noted = probe.clone();
    let body = move |run: &Run| {
        noted.note(run);
        let wait = if noted.count() < 8 { Duration::ZERO } else { HOUR };
        Err(Failure::snooze(wait).into())
    };
    rig.add(Job::on_demand("hook", body)).unwrap();
    let due = rig.this_second();
    rig.enqueue(OneShot::new("hook").key("k").at(due)).unwrap();
    let records = rig.await_records("hook", 8);

    assert_eq!(probe.each(|run| (run.attempt(), run.due_at())), [(1, due); 8]);
    assert!(records.iter().all(|it| it.outcome == Outcome::Snoozed && it.will_retry));
    let snoozed = rig.one_shot("hook", "k");
    assert_eq!((snoozed.state, snoozed.attempts, snoozed.error), (OneShotState::Waiting, 0, None));
    assert!(snoozed.next_run.unwrap() >= due + HOUR);
    let status = rig.status("hook").unwrap();
    assert_eq!((status.successes, status.failures, status.last_error), (0, 0, None));
}

fn a_snooze_or_a_retry_does_not_undo_a_cancel_or_a_replacement(rig: Rig) {
    let rig = rig.on_real_time();
    let failures: [fn() -> Failure; 3] = [
        || Failure::snooze(HOUR),
        || Failure::retry_after(HOUR, "429"),
        || Failure::permanent("410"),
    ];
    for (job, failure) in ["snooze", "retry", "permanent"].into_iter().zip(failures) {
        let probe = Probe::shut();
        let deaf = probe.deaf_body();
        let body = move |run: &Run| match run.payload() {
            b"new" => Ok(()),
            _ => deaf(run).and(Err(failure().into())),
        };
        rig.add(Job::on_demand(job, body).retry(Retry::fixed(9, HOUR)).concurrency(2)).unwrap();
        rig.send(job, "cancelled");
        rig.send(job, "replaced");
        rig.until(|| probe.count() == 2);
        assert!(rig.cancel(job, "cancelled").unwrap());
        rig.enqueue(OneShot::new(job).key("replaced").payload("new")).unwrap();
        probe.let_go();

        rig.await_successes(job, 1);
        rig.pass(TICK);
        assert_eq!(rig.count_one_shots(&punctual::Query::job(job), 9).unwrap(), 0, "{job}");
    }
}

#[derive(Debug)]
struct Delivery(Failure);

impl std::fmt::Display for Delivery {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("delivering")
    }
}

impl std::error::Error for Delivery {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&self.0)
    }
}

#[test]
fn a_failure_steers_from_inside_anyhow_or_another_error() {
    type Wrap = fn(Failure) -> JobResult;
    let wrappers: [(Wrap, &str); 5] = [
        (|it| Err(it.into()), "refused"),
        (|it| Ok(Err(anyhow::Error::from(it))?), "refused"),
        (|it| Ok(Err(it).context("posting")?), "posting: refused"),
        (|it| Ok(Err(it).context("posting").context("hook 7")?), "hook 7: posting: refused"),
        (|it| Err(Delivery(it).into()), "delivering: refused"),
    ];
    for (wrap, message) in wrappers {
        let (rig, probe) = (Rig::memory(), Probe::open());
        let noted = probe.clone();
        let body = move |run: &Run| {
            noted.note(run);
            wrap(match noted.count() {
                1 => Failure::snooze(3 * MINUTE),
                2 => Failure::retry_after(7 * MINUTE, "refused"),
                _ => Failure::permanent("refused"),
            })
        };
        rig.add(Job::on_demand("hook", body).retry(Retry::fixed(9, MINUTE))).unwrap();
        rig.send("hook", "k");
        rig.pass(HOUR);

        assert_eq!(minutes(probe.starts()), [0, 3, 10], "{message}");
        let errors = Vec::from_iter(rig.records("hook").into_iter().filter_map(|it| it.error));
        assert_eq!(errors, [message; 2]);
    }
}

#[test]
fn a_failure_keeps_the_causes_of_its_error() {
    let rig = Rig::memory();
    let body = |_: &Run| {
        let error = anyhow::Error::from(io::Error::other("no route")).context("posting");
        Err(Failure::permanent(error).into())
    };
    rig.add(Job::on_demand("hook", body)).unwrap();
    rig.send("hook", "k");
    rig.pass(TICK);
    assert_eq!(rig.one_shot("hook", "k").error.as_deref(), Some("posting: no route"));
}

#[test]
fn a_timeout_wins_over_what_the_body_then_returns() {
    let rig = Rig::memory();
    let body = |_: &Run| punctual::current::sleep(HOUR).map_err(|_| Failure::snooze(MINUTE).into());
    rig.add(Job::on_demand("hook", body).timeout(MINUTE)).unwrap();
    rig.send("hook", "k");
    rig.pass(HOUR);
    assert_eq!(rig.outcomes("hook"), [Outcome::Timeout]);
}

#[test]
fn jitter_spreads_retries_either_way_within_its_fraction() {
    let rig = Rig::memory();
    let retry = Retry::fixed(2, 100 * MINUTE).jitter(0.2);
    rig.add(Job::on_demand("hook", |_| Err("no".into())).retry(retry)).unwrap();
    rig.enqueue_all((0..100).map(|_| OneShot::new("hook"))).unwrap();
    rig.pass(Duration::ZERO);

    let retrying = rig.one_shots(&punctual::Query::all()).unwrap().items;
    let times = BTreeSet::from_iter(retrying.iter().map(|it| it.next_run.unwrap()));
    assert!(times.len() > 90);
    assert!((start() + 80 * MINUTE..start() + 95 * MINUTE).contains(times.first().unwrap()));
    assert!((start() + 105 * MINUTE..=start() + 120 * MINUTE).contains(times.last().unwrap()));
}

#[test]
fn retry_after_is_exact_whatever_the_jitter() {
    let rig = Rig::memory();
    let job = Job::on_demand("hook", |_| Err(Failure::retry_after(HOUR, "429").into()));
    rig.add(job.retry(Retry::exponential(2, MINUTE, MINUTE).jitter(1.0))).unwrap();
    rig.send("hook", "k");
    rig.pass(Duration::ZERO);
    assert_eq!(rig.one_shot("hook", "k").next_run, Some(start() + HOUR));
}

#[test]
fn a_jitter_outside_zero_to_one_is_refused() {
    let rig = Rig::memory();
    let add = |fraction: f64| {
        let job = Job::on_demand(fraction.to_string(), |_| Ok(()));
        rig.add(job.retry(Retry::fixed(2, Duration::MAX).jitter(fraction)))
    };
    for fraction in [-0.1, 1.01, 20.0, f64::NAN, f64::INFINITY] {
        assert_invalid(add(fraction), "jitter");
    }
    add(0.0).and(add(1.0)).unwrap();
    assert_eq!(Retry::fixed(2, HOUR).jitter(0.0), Retry::fixed(2, HOUR));
}
