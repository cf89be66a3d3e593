//! How jobs end with their executor, and share it until then.

use std::sync::Arc;

use futures_executor::block_on;
use punctual::prelude::*;
use punctual::{
    ErrorKind, Job, Jobs, ManualClock, OneShot, Retry, Run, Schedule, ScheduledThreadPoolExecutor,
    current,
};

use crate::rig::{HOUR, PATIENCE, Probe, Rig, THREADS, TICK, once, start};

on_every_store!(
    shutdown_lets_a_run_finish_and_records_it,
    shutdown_starts_nothing_and_waits_for_no_timer,
    only_a_database_takes_changes_after_shutdown,
    shutdown_now_stops_a_run_without_using_up_its_attempt,
    termination_frees_a_body_that_captured_the_jobs,
    a_job_may_shut_its_executor_down,
    jobs_wait_their_turn_behind_other_tasks,
);

fn shutdown_lets_a_run_finish_and_records_it(rig: Rig) {
    let probe = Probe::shut();
    rig.add(Job::recurring("backup", Schedule::fixed_rate(TICK), probe.body())).unwrap();
    rig.until(|| probe.count() == 1);
    rig.executor.shutdown();
    rig.pass(2 * TICK);
    assert!(!rig.executor.is_terminated());

    probe.let_go();
    rig.await_termination();
    assert_eq!(probe.each(Run::is_cancelled), [false]);
    assert_eq!(rig.status("backup").unwrap().successes, 1);
}

fn shutdown_starts_nothing_and_waits_for_no_timer(rig: Rig) {
    let probe = Probe::shut();
    let job = Job::on_demand("mail", probe.failing_body()).concurrency(1);
    rig.add(job.retry(Retry::fixed(9, TICK))).unwrap();
    rig.recurring("hourly", Schedule::fixed_rate(HOUR));
    rig.send("mail", "running");
    rig.until(|| probe.count() == 1);
    rig.send("mail", "due");
    rig.enqueue(OneShot::new("mail").at(rig.now() + HOUR)).unwrap();

    rig.executor.shutdown();
    probe.let_go();
    rig.await_termination();
    assert!(rig.now() < probe.starts()[0] + HOUR / 2);
    let status = rig.status("mail").unwrap();
    assert_eq!((probe.count(), status.running, status.waiting), (1, 0, 3));
}

fn only_a_database_takes_changes_after_shutdown(rig: Rig) {
    rig.recurring("a", Schedule::fixed_rate(HOUR));
    rig.on_demand("b");
    rig.executor.shutdown();

    let late = || Job::on_demand("late", |_| Ok(()));
    let added = [rig.add(late()), Jobs::new(&rig.executor).add(late())];
    assert_eq!(added.map(|result| result.unwrap_err().kind()), [ErrorKind::Shutdown; 2]);
    let results = [
        rig.pause("a"),
        rig.resume("a"),
        rig.run_now("a"),
        rig.reschedule("a", once()),
        rig.enqueue(OneShot::new("b")).map(drop),
        rig.cancel("b", "k").map(drop),
        block_on(rig.enqueue_async(OneShot::new("b"))).map(drop),
        block_on(rig.cancel_async("b", "k")).map(drop),
        rig.remove("a"),
    ];
    let expected = if rig.is_database() { Ok(()) } else { Err(ErrorKind::Shutdown) };
    assert_eq!(results.map(|result| result.map_err(|error| error.kind())), [expected; 9]);
    rig.await_termination();
    assert_eq!(rig.statuses().unwrap().len(), if rig.is_database() { 1 } else { 2 });
}

fn shutdown_now_stops_a_run_without_using_up_its_attempt(rig: Rig) {
    let probe = Probe::shut();
    rig.add(Job::on_demand("mail", probe.body())).unwrap();
    let hourly = rig.recurring("hourly", Schedule::fixed_rate(HOUR));
    rig.send("mail", "k");
    rig.until(|| probe.count() == 1);

    rig.executor.shutdown_now().into_iter().for_each(|task| task.run());
    rig.await_termination();
    assert_eq!((probe.each(Run::is_cancelled), hourly.count()), (vec![true], 0));
    let status = rig.status("mail").unwrap();
    assert_eq!((status.waiting, status.failures), (1, 0));
}

fn termination_frees_a_body_that_captured_the_jobs(rig: Rig) {
    let witness = Arc::new(());
    let captured = (rig.clone(), Arc::clone(&witness));
    let job = Job::recurring("cyclic", once(), move |run| {
        let (jobs, _) = &captured;
        Ok(jobs.status(run.job()).map(drop)?)
    });
    rig.add(job).unwrap();
    rig.status_when("cyclic", |status| status.successes == 1);

    let _kept = rig.clone();
    drop(rig);
    assert_eq!(Arc::strong_count(&witness), 1);
}

fn a_job_may_shut_its_executor_down(rig: Rig) {
    let executor = rig.executor.handle();
    let job = Job::on_demand("quit", move |_| {
        executor.shutdown();
        Ok(())
    });
    rig.add(job).unwrap();
    rig.send("quit", "k");

    rig.await_termination();
    assert_eq!(rig.status("quit").unwrap().successes, 1);
}

fn jobs_wait_their_turn_behind_other_tasks(rig: Rig) {
    let probe = rig.on_demand("mail");
    let hogs = [(); THREADS].map(|()| rig.executor.submit(|| current::sleep(HOUR)).unwrap());
    rig.until(|| rig.executor.stats().active == THREADS);
    rig.send("mail", "k");
    // Long enough for a claim that cannot start to go back, and it is not made again.
    rig.pass(20 * TICK);
    rig.status_when("mail", |status| status.waiting == 1);
    assert_eq!(probe.count(), 0);

    hogs.iter().for_each(|hog| _ = hog.cancel());
    rig.status_when("mail", |status| status.successes == 1);
}

#[test]
fn jobs_run_on_after_the_last_clone_is_dropped() {
    let rig = Rig::memory();
    let probe = Probe::open();
    let job = Job::recurring("orphan", Schedule::fixed_rate(HOUR), probe.body());
    Jobs::new(&rig.executor).add(job).unwrap();

    rig.pass(3 * HOUR);
    assert_eq!(probe.count(), 3);
}

#[test]
fn jobs_carry_on_once_a_full_executor_has_room() {
    let clock = ManualClock::starting_at(start());
    let builder = ScheduledThreadPoolExecutor::builder().max_pending(1).clock(clock.clone());
    let executor = builder.build().unwrap();
    let filler = executor.schedule(HOUR, || ()).unwrap();
    let (jobs, probe) = (Jobs::new(&executor), Probe::open());
    for name in ["a", "b", "c"] {
        jobs.add(Job::recurring(name, once(), probe.body())).unwrap();
    }
    clock.advance(50 * TICK);
    assert_eq!(probe.count(), 0);

    filler.cancel();
    clock.advance(HOUR);
    assert_eq!(probe.count(), 6);
}

#[test]
fn shutdown_racing_with_runs_always_terminates() {
    for round in 0..100 {
        let rig = Rig::memory_on_real_time();
        let probe = rig.recurring("spin", Schedule::fixed_delay(TICK / 1000));
        rig.on_demand("mail");
        std::thread::scope(|scope| {
            scope.spawn(|| while rig.enqueue(OneShot::new("mail").after(HOUR)).is_ok() {});
            while probe.count() < round % 4 {
                std::thread::yield_now();
            }
            if round % 3 == 0 { drop(rig.executor.shutdown_now()) } else { rig.executor.shutdown() }
        });
        assert!(rig.executor.await_termination(PATIENCE));
        assert_eq!(rig.status("spin").unwrap().successes, probe.count() as u64);
    }
}
