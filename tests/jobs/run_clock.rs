//! `Run::now` and `Run::sleep`.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use punctual::prelude::*;
use punctual::{Job, JobResult, OneShot, Outcome, Retry, Run};
use tokio::runtime::{Builder, Handle};

use crate::checks::minutes;
use crate::rig::{HOUR, MINUTE, PATIENCE, Rig, TICK, once, start};

on_every_store!(a_sleep_lasts_its_time_and_ends_early_when_the_run_is_stopped);

/// Runs `test` under the manual clock on each kind of runtime.
fn on_each_runtime(test: impl AsyncFn(&Rig)) {
    let mut multi_thread = Builder::new_multi_thread();
    multi_thread.worker_threads(2);
    for mut builder in [Builder::new_current_thread(), multi_thread] {
        let (runtime, rig) = (builder.enable_time().build().unwrap(), Rig::memory());
        runtime.block_on(async { tokio::time::timeout(PATIENCE, test(&rig)).await }).unwrap();
    }
}

async fn advance(rig: &Rig, duration: Duration) {
    rig.clock.as_ref().unwrap().advance_async(duration).await;
}

fn job<F>(body: impl Fn(Run) -> F + Send + Sync + 'static) -> Job
where
    F: Future<Output = JobResult> + Send + 'static,
{
    Job::on_demand_async("job", Handle::current(), body)
}

fn a_sleep_lasts_its_time_and_ends_early_when_the_run_is_stopped(rig: Rig) {
    let (sender, results) = mpsc::channel();
    let body = move |run: &Run| {
        let began = run.now();
        futures_executor::block_on(run.sleep(2 * TICK))?;
        sender.send(run.now() >= began + 2 * TICK)?;
        Ok(sender.send(futures_executor::block_on(run.sleep(Duration::MAX)).is_err())?)
    };
    rig.add(Job::on_demand("job", body)).unwrap();
    rig.send("job", "k");
    rig.until(|| results.try_recv().is_ok_and(|has_slept| has_slept));
    assert!(rig.cancel("job", "k").unwrap());
    assert!(results.recv_timeout(PATIENCE).unwrap());
}

#[test]
fn the_manual_clock_moves_through_each_sleep_of_an_async_run() {
    on_each_runtime(async |rig| {
        let times = Arc::new(Mutex::new(Vec::new()));
        let noted = Arc::clone(&times);
        let steps = job(move |run| {
            let times = Arc::clone(&noted);
            async move {
                for wait in [0, 5, 7] {
                    run.sleep(wait * MINUTE).await?;
                    tokio::task::yield_now().await;
                    times.lock().unwrap().push(run.now());
                }
                Ok(())
            }
        });
        rig.add(steps).unwrap();
        rig.send("job", "k");
        advance(rig, 6 * MINUTE).await;
        assert_eq!(*times.lock().unwrap(), [start(), start() + 5 * MINUTE]);

        advance(rig, HOUR).await;
        assert_eq!(minutes(times.lock().unwrap().clone()), [0, 5, 12]);
        assert_eq!(rig.records("job")[0].duration, 12 * MINUTE);
    });
}

#[test]
fn an_async_run_times_out_and_is_retried_under_the_manual_clock() {
    on_each_runtime(async |rig| {
        let hangs = job(|run| async move { Ok(run.sleep(24 * HOUR).await?) });
        rig.add(hangs.timeout(2 * MINUTE).retry(Retry::fixed(3, 10 * MINUTE))).unwrap();
        rig.send("job", "k");
        advance(rig, HOUR).await;

        let records = rig.records("job");
        assert_eq!(minutes(records.iter().map(|it| it.started_at)), [0, 12, 24]);
        assert!(
            records.iter().all(|it| (it.outcome, it.duration) == (Outcome::Timeout, 2 * MINUTE))
        );
    });
}

#[test]
fn many_runs_sleep_at_once_on_no_worker() {
    on_each_runtime(async |rig| {
        let naps =
            job(|run| async move { Ok(run.sleep(u32::from(run.payload()[0]) * MINUTE).await?) });
        rig.add(naps.concurrency(50)).unwrap();
        rig.enqueue_all((1..=50).map(|minutes| OneShot::new("job").payload([minutes]))).unwrap();
        advance(rig, 20 * MINUTE).await;
        let status = rig.status("job").unwrap();
        assert_eq!((status.successes, status.running, rig.executor.stats().active), (20, 30, 0));

        advance(rig, 30 * MINUTE).await;
        assert_eq!(rig.status("job").unwrap().successes, 50);
    });
}

#[test]
fn sleeps_may_race_join_or_move_to_another_task() {
    on_each_runtime(async |rig| {
        let mixed = job(|run| async move {
            tokio::select! {
                _ = run.sleep(HOUR) => return Err("the longer sleep won".into()),
                _ = run.sleep(MINUTE) => {}
            }
            let (first, second) = tokio::join!(run.sleep(2 * MINUTE), run.sleep(4 * MINUTE));
            first.and(second)?;
            Ok(tokio::spawn(run.sleep(8 * MINUTE)).await??)
        });
        rig.add(mixed).unwrap();
        rig.send("job", "k");
        advance(rig, 2 * HOUR).await;

        let record = &rig.records("job")[0];
        assert_eq!((record.outcome, record.duration), (Outcome::Success, 13 * MINUTE));
    });
}

#[test]
fn a_graceful_shutdown_lets_a_sleeping_run_finish() {
    on_each_runtime(async |rig| {
        let body = |run: Run| async move { Ok(run.sleep(5 * MINUTE).await?) };
        rig.add(Job::recurring_async("job", once(), Handle::current(), body)).unwrap();
        advance(rig, MINUTE).await;
        rig.executor.shutdown();
        advance(rig, HOUR).await;
        rig.executor.terminated().await;
        assert_eq!(rig.outcomes("job"), [Outcome::Success]);
    });
}
