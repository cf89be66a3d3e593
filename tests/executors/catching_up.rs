//! A periodic task that has fallen behind takes turns with the other due tasks.

use punctual::current;

use crate::support::*;

#[test]
fn a_rate_that_cannot_keep_up_does_not_starve_a_timer() {
    let rig = Rig::new(1);
    let slow = || _ = current::sleep(millis(20));
    rig.schedule_at_fixed_rate(ZERO, millis(1), slow).unwrap();
    rig.schedule_at_dynamic_rate(ZERO, move || {
        slow();
        Some(millis(1))
    })
    .unwrap();
    rig.timer(1);
    rig.schedule_at(at(2), rig.stamp()).unwrap();
    rig.advance(3);
    // Each waits for the run in progress, and for one turn of the other periodic task.
    assert_eq!(rig.runs.all(), [millis(1020), millis(2020)]);
}

#[test]
fn tasks_that_are_catching_up_alternate_and_miss_no_run() {
    let (rig, order) = (Rig::new(1), Log::new());
    rig.every(1, order.adds('a'));
    rig.every(1, order.adds('b'));
    rig.schedule(secs(3), order.adds('t')).unwrap();
    rig.clock.jump(secs(4));
    assert_eq!(String::from_iter(order.all()), "abtababab");
}

#[test]
fn a_task_that_has_caught_up_is_back_on_its_times_and_in_order_of_submission() {
    let (rig, order) = (Rig::new(1), Log::new());
    let periodic = rig.every(10, order.adds('p'));
    rig.schedule(secs(40), order.adds('t')).unwrap();
    rig.clock.jump(secs(35));
    assert_eq!(periodic.remaining_delay(), Some(secs(5)));
    rig.advance(5);
    assert_eq!(String::from_iter(order.all()), "ppppt");
}
