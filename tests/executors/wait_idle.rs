//! `wait_idle`: waiting for the work to run out, without shutting down.

use crate::support::*;

on_both_executors!(
    an_executor_with_no_work_is_idle_in_every_phase,
    it_waits_for_running_and_queued_tasks_and_leaves_the_executor_usable,
    it_waits_for_tasks_that_tasks_submit,
    it_is_false_at_once_on_the_executors_own_worker,
    it_ends_when_the_last_worker_leaves,
    it_never_returns_before_a_submitted_task_has_run,
);

fn an_executor_with_no_work_is_idle_in_every_phase<E: Executor>() {
    let executor = E::fixed(2);
    assert!(executor.wait_idle(ZERO));
    executor.prestart_core_threads().unwrap();
    assert!(executor.wait_idle(PATIENCE));
    finish(&executor);
    assert!(executor.wait_idle(ZERO));
}

fn it_waits_for_running_and_queued_tasks_and_leaves_the_executor_usable<E: Executor>() {
    let executor = E::fixed(1);
    let (first, second) = (hold(&executor), Held::submit(&executor));
    executor.submit(|| ()).unwrap().cancel();
    assert!(!executor.wait_idle(GLANCE));
    let waiters = [executor.remote(), executor.remote()]
        .map(|remote| background(move || remote.wait_idle(FOREVER)));
    first.release();
    waiters[0].assert_blocked();
    second.gate.open();
    assert_eq!(waiters.map(Background::result), [true, true]);
    assert!(second.task.is_finished());
    assert_eq!(run(&executor, || 7), 7);
}

fn it_waits_for_tasks_that_tasks_submit<E: Executor>() {
    fn chain(executor: impl ExecutorService + Clone + Send + 'static, links: u32) {
        let next = executor.clone();
        executor.execute(move || _ = (links > 1).then(|| chain(next, links - 1))).unwrap();
    }
    let executor = E::fixed(3);
    chain(executor.remote(), 500);
    assert!(executor.wait_idle(PATIENCE));
    assert_eq!(executor.stats().completed, 500);
}

fn it_is_false_at_once_on_the_executors_own_worker<E: Executor>() {
    let (executor, other) = (E::fixed(2), E::fixed(1));
    let (own, foreign) = (executor.remote(), other.remote());
    let answers = run(&executor, move || (own.wait_idle(FOREVER), foreign.wait_idle(FOREVER)));
    assert_eq!(answers, (false, true));
}

fn it_ends_when_the_last_worker_leaves<E: Executor>() {
    let executor = E::fixed(2);
    let (held, remote) = (hold_many(&executor, 2), executor.remote());
    let waiter = background(move || remote.wait_idle(FOREVER));
    executor.set_threads(1);
    executor.shutdown();
    waiter.assert_blocked();
    release_all(held);
    assert!(waiter.result());
}

fn it_never_returns_before_a_submitted_task_has_run<E: Executor>() {
    // Threads come and go, so that tasks take every path to a worker.
    let executor = E::threads(2).keep_alive(NANO).allow_core_thread_timeout(true).start();
    for round in 1..=300 {
        executor.execute(|| ()).unwrap();
        assert!(executor.wait_idle(PATIENCE));
        assert_eq!(executor.stats().completed, round);
    }
}

#[test]
fn only_timers_that_are_due_count() {
    let rig = Rig::new(1);
    rig.timer(10);
    rig.schedule_at(at(10), || ()).unwrap();
    rig.every(1, || ());
    assert!(rig.wait_idle(PATIENCE));
    rig.occupy(20);
    rig.advance(15);
    assert!(!rig.wait_idle(GLANCE));
    rig.advance(5);
    assert!(rig.wait_idle(ZERO));
    rig.assert_ran_at(&[20]);
}
