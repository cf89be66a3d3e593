//! `max_wait`, the cap on a debounce.

use std::time::{Duration, SystemTime};

use punctual::{Failure, Job, OneShot, Run};

use crate::rig::{HOUR, MINUTE, Probe, Rig, SECOND, TICK};

on_every_store!(
    it_counts_from_the_first_enqueue,
    with_an_equal_delay_it_is_a_throttle,
    it_counts_anew_once_the_key_has_started,
    it_starts_at_its_cap_with_no_poll,
    a_cap_that_has_passed_makes_it_due_now_and_not_overdue,
);

fn visit(delay: Duration) -> OneShot {
    OneShot::new("index").key("page").after(delay)
}

fn due_at(rig: &Rig) -> SystemTime {
    rig.one_shot("index", "page").due_at
}

fn it_counts_from_the_first_enqueue(rig: Rig) {
    rig.on_demand("index");
    for grouped in [|it: OneShot| it, |it: OneShot| it.group("site")] {
        // The first one has no cap, and still counts.
        rig.enqueue(grouped(visit(MINUTE))).unwrap();
        let first = due_at(&rig) - MINUTE;
        for _ in 0..2 {
            rig.pass(TICK);
            rig.enqueue(visit(2 * HOUR).max_wait(HOUR)).unwrap();
            assert_eq!(due_at(&rig), first + HOUR);
        }
        // It is only a cap, and only for the enqueue that gives it.
        rig.enqueue(visit(MINUTE).max_wait(HOUR)).unwrap();
        assert!(due_at(&rig) < first + 2 * MINUTE);
        rig.enqueue(visit(2 * HOUR)).unwrap();
        assert!(due_at(&rig) > first + 2 * HOUR);
        rig.enqueue(visit(Duration::MAX).max_wait(Duration::MAX)).unwrap();
        rig.cancel("index", "page").unwrap();
    }
    rig.enqueue(visit(SECOND).at(rig.now() + 2 * HOUR).max_wait(HOUR)).unwrap();
    assert!(due_at(&rig) <= rig.now() + HOUR);
}

fn with_an_equal_delay_it_is_a_throttle(rig: Rig) {
    let probe = rig.on_demand("index");
    rig.pause("index").unwrap();
    let throttled = |payload: &str| visit(3 * TICK).max_wait(3 * TICK).payload(payload);
    rig.enqueue(throttled("first")).unwrap();
    let first_due_at = due_at(&rig);
    for payload in ["second", "newest"] {
        rig.pass(2 * TICK);
        rig.enqueue(throttled(payload)).unwrap();
    }
    rig.resume("index").unwrap();
    rig.await_successes("index", 1);
    assert_eq!(
        probe.each(|run| (run.payload().to_vec(), run.due_at())),
        [(b"newest".to_vec(), first_due_at)]
    );
}

fn it_counts_anew_once_the_key_has_started(rig: Rig) {
    let probe = Probe::shut();
    let body = probe.body();
    rig.add(Job::on_demand("index", move |run: &Run| {
        body(run).and(Err(Failure::snooze(HOUR).into()))
    }))
    .unwrap();
    let assert_counts_from_now = || {
        rig.pass(TICK);
        let before = rig.now();
        rig.enqueue(visit(2 * HOUR).max_wait(HOUR)).unwrap();
        assert!(due_at(&rig) >= before + HOUR - TICK / 4);
    };
    rig.enqueue(visit(Duration::ZERO).max_wait(HOUR)).unwrap();
    rig.until(|| probe.count() == 1);
    assert_counts_from_now();
    // The replacement has not started, so a later one counts from it.
    let capped_at = due_at(&rig);
    rig.pass(TICK);
    rig.enqueue(visit(2 * HOUR).max_wait(HOUR)).unwrap();
    assert_eq!(due_at(&rig), capped_at);

    rig.enqueue(visit(Duration::ZERO)).unwrap();
    probe.let_go();
    rig.await_records("index", 2);
    assert_counts_from_now();
}

fn a_cap_that_has_passed_makes_it_due_now_and_not_overdue(rig: Rig) {
    rig.on_demand("index");
    rig.pause("index").unwrap();
    rig.enqueue(visit(HOUR)).unwrap();
    rig.pass(5 * TICK);
    let before = rig.now();
    rig.enqueue(visit(HOUR).max_wait(TICK)).unwrap();
    assert!((before - TICK..=rig.now()).contains(&due_at(&rig)));
}

fn it_starts_at_its_cap_with_no_poll(rig: Rig) {
    let probe = rig.on_demand("index");
    let capped = || visit(24 * HOUR).max_wait(TICK);
    rig.add(Job::on_demand("edit", move |run| Ok(run.then(capped())?))).unwrap();
    // The first run shows that the runner has looked at the store, and has no reason to look again.
    let one_shots = [OneShot::new("index"), capped(), OneShot::new("edit")];
    for (index, one_shot) in one_shots.into_iter().enumerate() {
        let before = rig.now();
        rig.enqueue(one_shot).unwrap();
        rig.await_successes("index", index as u64 + 1);
        assert!(probe.starts()[index] < before + HOUR);
    }
}
