//! `max_running` and `rate_limit`.

use std::time::Duration;

use punctual::prelude::*;
use punctual::{Job, OneShot, Priority, Retry, Run, Trigger};

use crate::checks::{assert_invalid, minutes};
use crate::rig::{HOUR, MINUTE, Probe, Rig, TICK, once};

on_every_store!(
    max_running_counts_triggers_and_what_waits_holds_no_worker,
    a_failure_or_a_cancel_frees_a_place_under_max_running,
    a_rate_limit_counts_retries_and_triggers_and_what_waits_holds_no_worker,
    a_rate_limit_lets_more_through_as_its_window_moves,
    a_limit_of_zero_is_refused_and_the_largest_limits_nothing,
);

fn many(count: usize) -> impl Iterator<Item = OneShot> {
    std::iter::repeat_n(OneShot::new("api"), count)
}

fn max_running_counts_triggers_and_what_waits_holds_no_worker(rig: Rig) {
    let probe = Probe::shut();
    rig.add(Job::on_demand("api", probe.body()).concurrency(9).max_running(1)).unwrap();
    rig.set_trigger(Trigger::new("api", "a", once())).unwrap();
    rig.until(|| probe.count() == 1);
    rig.enqueue_all(many(3)).unwrap();
    rig.set_trigger(Trigger::new("api", "b", once())).unwrap();

    rig.recurring("other", once());
    rig.await_successes("other", 1);
    rig.pass(2 * TICK);
    assert_eq!((probe.count(), rig.status("api").unwrap().running), (1, 1));
    probe.let_go();
    rig.await_successes("api", 5);
}

fn a_failure_or_a_cancel_frees_a_place_under_max_running(rig: Rig) {
    let probe = Probe::shut();
    let job = Job::on_demand("api", probe.failing_body()).retry(Retry::fixed(2, HOUR));
    rig.add(job.max_running(1)).unwrap();
    let keys = rig.enqueue_all(many(3)).unwrap();
    rig.until(|| probe.count() == 1);
    assert!(rig.cancel("api", &keys[0]).unwrap());
    rig.until(|| probe.count() == 2);
    probe.let_go();
    rig.await_failures("api", 2);
    assert_eq!(probe.keys(), keys);
}

fn a_rate_limit_counts_retries_and_triggers_and_what_waits_holds_no_worker(rig: Rig) {
    let probe = Probe::open();
    let note = probe.body();
    let body = move |run: &Run| match (note(run), run.key(), run.attempt()) {
        (_, "flaky", 1) => Err("no".into()),
        _ => Ok(()),
    };
    let job = Job::on_demand("api", body).retry(Retry::fixed(2, Duration::ZERO));
    rig.add(job.rate_limit(5, HOUR)).unwrap();
    rig.send("api", "flaky");
    rig.set_trigger(Trigger::new("api", "a", once())).unwrap();
    rig.await_successes("api", 2);
    rig.enqueue_all(many(9)).unwrap();
    rig.await_successes("api", 4);
    rig.set_trigger(Trigger::new("api", "b", once())).unwrap();

    rig.recurring("other", once());
    rig.await_successes("other", 1);
    rig.pass(3 * TICK);
    let status = rig.status("api").unwrap();
    assert_eq!((probe.count(), status.waiting, status.running), (5, 7, 0));
    rig.until(|| rig.executor.stats().active == 0);
}

fn a_rate_limit_lets_more_through_as_its_window_moves(rig: Rig) {
    let (probe, per, began) = (Probe::open(), 5 * TICK, rig.now());
    rig.add(Job::on_demand("api", probe.body()).rate_limit(3, per)).unwrap();
    rig.enqueue_all(many(10)).unwrap();
    rig.await_successes("api", 10);

    // A start may lag its claim by any time, so only the earliest that each could be is certain.
    for (earlier, started) in (0..).zip(probe.starts()) {
        assert!(started >= began + earlier / 3 * per, "run {earlier} was early");
    }
}

#[test]
fn a_rate_limits_window_slides_and_the_highest_priority_goes_first() {
    let (rig, probe) = (Rig::memory(), Probe::open());
    rig.add(Job::on_demand("api", probe.body()).rate_limit(3, 10 * MINUTE)).unwrap();
    rig.enqueue_all(many(1)).unwrap();
    rig.pass(8 * MINUTE);
    rig.enqueue_all(many(6)).unwrap();
    rig.pass(MINUTE);
    rig.enqueue(OneShot::new("api").key("urgent").priority(Priority::High)).unwrap();
    rig.pass(HOUR);

    assert_eq!(minutes(probe.starts()), [0, 8, 8, 10, 18, 18, 20, 28]);
    assert_eq!(probe.keys()[3], "urgent");
}

#[test]
fn a_rate_limit_holds_back_a_recurring_job() {
    let (rig, probe) = (Rig::memory(), Probe::open());
    let job = Job::recurring("poll", punctual::Schedule::fixed_delay(MINUTE), probe.body());
    rig.add(job.rate_limit(2, 10 * MINUTE)).unwrap();
    rig.pass(15 * MINUTE);
    assert_eq!(minutes(probe.starts()), [1, 2, 11, 12]);
}

#[test]
fn a_backlog_of_one_shots_does_not_starve_a_trigger_under_a_limit() {
    let (rig, probe) = (Rig::memory(), Probe::open());
    rig.add(Job::on_demand("api", probe.body()).rate_limit(1, MINUTE)).unwrap();
    rig.set_trigger(Trigger::new("api", "a", once().first_after(MINUTE / 2))).unwrap();
    for _ in 0..20 {
        rig.enqueue_all(many(2)).unwrap();
        rig.pass(MINUTE);
    }
    assert!(probe.each(Run::is_trigger).contains(&true));
}

fn a_limit_of_zero_is_refused_and_the_largest_limits_nothing(rig: Rig) {
    let job = || Job::on_demand("api", |_| Ok(()));
    assert_invalid(rig.add(job().max_running(0)), "max_running");
    assert_invalid(rig.add(job().rate_limit(0, HOUR)), "rate limit");
    assert_invalid(rig.add(job().rate_limit(1, Duration::ZERO)), "rate limit");

    rig.add(job().max_running(usize::MAX).rate_limit(u32::MAX, Duration::MAX)).unwrap();
    rig.enqueue_all(many(5)).unwrap();
    rig.await_successes("api", 5);
}

#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod with_replicas {
    use super::*;

    on_each_database!(replicas_share_max_running, a_rate_limit_outlasts_a_restart);

    fn replicas_share_max_running(rig: Rig) {
        let (replicas, probe) = (["a", "b"].map(|name| rig.replica(name)), Probe::shut());
        for replica in &replicas {
            replica.add(Job::on_demand("api", probe.body()).max_running(3)).unwrap();
        }
        rig.enqueue_all(many(12)).unwrap();
        rig.until(|| probe.count() >= 3);
        rig.pass(5 * TICK);
        assert_eq!(probe.count(), 3);
        probe.let_go();
        rig.await_successes("api", 12);
    }

    fn a_rate_limit_outlasts_a_restart(rig: Rig) {
        let job = || Job::on_demand("api", |_| Ok(())).rate_limit(3, HOUR);
        rig.add(job()).unwrap();
        rig.enqueue_all(many(2)).unwrap();
        rig.await_successes("api", 2);

        let rig = rig.restart(std::convert::identity);
        rig.add(job()).unwrap();
        rig.enqueue_all(many(5)).unwrap();
        rig.await_successes("api", 3);
        rig.pass(3 * TICK);
        assert_eq!(rig.status("api").unwrap().waiting, 4);
    }
}
