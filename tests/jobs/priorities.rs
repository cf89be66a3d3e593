//! The order in which a job's due one-shots start.

use punctual::{Job, OneShot, Priority, Retry};

use crate::rig::{HOUR, MINUTE, Probe, Rig, TICK};

on_every_store!(
    due_one_shots_start_by_priority_then_due_time_then_order_of_enqueueing,
    equal_due_times_start_in_the_order_of_enqueueing,
    a_high_priority_that_is_not_due_holds_up_nothing,
    a_replacement_takes_the_new_priority_and_the_last_place,
    a_retry_keeps_its_priority,
);

/// A paused job that runs one at a time.
fn add_paused(rig: &Rig) -> Probe {
    let probe = Probe::open();
    rig.add(Job::on_demand("mail", probe.body()).concurrency(1)).unwrap();
    rig.pause("mail").unwrap();
    probe
}

fn drain(rig: &Rig, count: usize) {
    rig.resume("mail").unwrap();
    rig.await_successes("mail", count as u64);
}

fn due_one_shots_start_by_priority_then_due_time_then_order_of_enqueueing(rig: Rig) {
    let (probe, now) = (add_paused(&rig), rig.this_second());
    let mut random = fastrand::Rng::with_seed(7);
    let priorities = [Priority::High, Priority::Normal, Priority::Low];
    let draw =
        |position| (random.usize(..3), now - random.u32(1..4) * MINUTE, position, random.u64(..));
    let mut drawn = Vec::from_iter((0..90).map(draw));
    let one_shot = |&(rank, due, _, key): &(usize, _, usize, u64)| {
        OneShot::new("mail").key(key.to_string()).priority(priorities[rank]).at(due)
    };
    drawn.chunks(30).for_each(|batch| _ = rig.enqueue_all(batch.iter().map(one_shot)).unwrap());
    drain(&rig, drawn.len());

    drawn.sort();
    assert_eq!(probe.keys(), Vec::from_iter(drawn.iter().map(|it| it.3.to_string())));
}

fn equal_due_times_start_in_the_order_of_enqueueing(rig: Rig) {
    let (probe, due) = (add_paused(&rig), rig.this_second());
    let mut keys = (0..620).rev().map(|n| format!("{n:03}"));
    let one_shot = |key| OneShot::new("mail").key(key).at(due);
    // The single ones follow a large batch at once, and must not slip inside it.
    let mut expected = rig.enqueue_all(keys.by_ref().take(600).map(one_shot)).unwrap();
    expected.extend(keys.map(|key| rig.enqueue(one_shot(key)).unwrap()));
    drain(&rig, expected.len());
    assert_eq!(probe.keys(), expected);
}

fn a_high_priority_that_is_not_due_holds_up_nothing(rig: Rig) {
    let probe = rig.on_demand("mail");
    rig.enqueue(OneShot::new("mail").priority(Priority::High).after(HOUR)).unwrap();
    let soon = OneShot::new("mail").key("low").priority(Priority::Low);
    rig.enqueue(soon.after(2 * TICK)).unwrap();
    rig.await_successes("mail", 1);
    assert_eq!(probe.keys(), ["low"]);
}

fn a_replacement_takes_the_new_priority_and_the_last_place(rig: Rig) {
    let (probe, due) = (add_paused(&rig), rig.this_second());
    let one_shot = |key: &str| OneShot::new("mail").key(key).at(due);
    rig.enqueue_all(["a", "b", "c", "d"].map(one_shot)).unwrap();
    rig.enqueue(one_shot("a")).unwrap();
    rig.enqueue(one_shot("d").priority(Priority::High)).unwrap();
    rig.enqueue(one_shot("b").priority(Priority::Low).if_absent()).unwrap();
    drain(&rig, 4);
    assert_eq!(probe.keys(), ["d", "b", "c", "a"]);
}

fn a_retry_keeps_its_priority(rig: Rig) {
    let probe = Probe::shut();
    let job = Job::on_demand("mail", probe.failing_body()).retry(Retry::fixed(2, TICK));
    rig.add(job.concurrency(1)).unwrap();
    rig.enqueue(OneShot::new("mail").key("urgent").priority(Priority::High)).unwrap();
    rig.until(|| probe.count() == 1);
    rig.pause("mail").unwrap();
    rig.enqueue(OneShot::new("mail").key("older").at(rig.now() - HOUR)).unwrap();
    probe.let_go();
    rig.await_failures("mail", 1);
    rig.pass(2 * TICK);

    rig.resume("mail").unwrap();
    rig.await_failures("mail", 4);
    assert_eq!(probe.keys(), ["urgent", "urgent", "older", "older"]);
}
