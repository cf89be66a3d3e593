//! A job that is slow, or hangs, delays only itself and shows in its status.

use std::sync::{Mutex, mpsc};

use punctual::{Job, Jobs, ManualClock, OneShot, Run, Schedule, ScheduledThreadPoolExecutor};

use crate::rig::{HOUR, PATIENCE, Probe, Rig, THREADS, TICK, start};

on_every_store!(
    a_hung_run_is_a_failure_from_its_timeout_and_is_counted_once,
    a_backlog_of_slow_runs_leaves_a_worker_for_other_jobs,
    a_lone_job_gets_every_worker,
    a_stated_concurrency_may_take_every_worker,
);

fn a_hung_run_is_a_failure_from_its_timeout_and_is_counted_once(rig: Rig) {
    // A manual clock would wait for the body.
    let rig = if rig.is_database() { rig } else { Rig::memory_on_real_time() };
    let (probe, (release, released)) = (Probe::open(), mpsc::channel::<()>());
    let (note, released) = (probe.body(), Mutex::new(released));
    let hang =
        move |run: &Run| note(run).and(Ok(released.lock().unwrap().recv_timeout(PATIENCE)?));
    rig.add(Job::recurring("backup", Schedule::fixed_rate(TICK), hang).timeout(TICK)).unwrap();

    let status = rig.status_when("backup", |status| status.failures > 0);
    assert_eq!((status.running, status.failures, status.consecutive_failures), (1, 1, 1));
    assert!(status.last_error.unwrap().contains("time"));
    rig.pass(5 * TICK);
    assert_eq!(probe.count(), 1);

    rig.pause("backup").unwrap();
    release.send(()).unwrap();
    let status = rig.status_when("backup", |status| status.running == 0);
    assert_eq!((status.successes, status.failures, status.consecutive_failures), (0, 1, 1));
}

fn add_backlog(rig: &Rig, configure: impl FnOnce(Job) -> Job) -> Probe {
    let probe = Probe::shut();
    rig.add(configure(Job::on_demand("slow", probe.body()))).unwrap();
    (0..10).for_each(|key| rig.send("slow", &key.to_string()));
    probe
}

fn a_backlog_of_slow_runs_leaves_a_worker_for_other_jobs(rig: Rig) {
    let ticks = rig.recurring("tick", Schedule::fixed_rate(TICK));
    let slow = add_backlog(&rig, |job| job);
    rig.until(|| slow.count() > 0);

    let goal = ticks.count() + 5;
    rig.until(|| ticks.count() >= goal || slow.count() == THREADS);
    assert_eq!(slow.count(), THREADS - 1);
    slow.let_go();
}

fn a_lone_job_gets_every_worker(rig: Rig) {
    rig.on_demand("removed");
    rig.remove("removed").unwrap();
    let slow = add_backlog(&rig, |job| job);
    rig.until(|| slow.count() == THREADS);
    slow.let_go();
}

fn a_stated_concurrency_may_take_every_worker(rig: Rig) {
    rig.on_demand("other");
    let slow = add_backlog(&rig, |job| job.concurrency(THREADS));
    rig.until(|| slow.count() == THREADS);
    slow.let_go();
}

#[test]
fn the_default_concurrency_is_one_less_than_the_threads_and_at_least_one() {
    for (threads, expected) in [(1, 1), (4, 3)] {
        let clock = ManualClock::starting_at(start());
        let builder = ScheduledThreadPoolExecutor::builder().core_threads(threads);
        let executor = builder.clock(clock.clone()).build().unwrap();
        let (jobs, slow) = (Jobs::new(&executor), Probe::shut());
        jobs.add(Job::on_demand("slow", slow.body())).unwrap();
        // The limit follows jobs that are added later, too.
        jobs.add(Job::recurring("other", Schedule::fixed_rate(HOUR), |_| Ok(()))).unwrap();
        (0..10).for_each(|_| drop(jobs.enqueue(OneShot::new("slow")).unwrap()));

        clock.advance(TICK);
        let running = slow.count();
        slow.let_go();
        clock.advance(TICK);
        assert_eq!((running, slow.count()), (expected, 10));
    }
}
