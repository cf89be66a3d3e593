//! Bodies that are futures, on both kinds of tokio runtime.

use std::future::pending;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use punctual::prelude::*;
use punctual::{Job, JobResult, JobStatus, Jobs, OneShot, Retry, Run, Schedule};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::Semaphore;

use crate::rig::{HOUR, PATIENCE, Probe, Rig, THREADS, TICK, once};

on_every_store!(
    waiting_runs_hold_no_worker_and_shutdown_lets_them_finish,
    errors_and_panics_fail_an_attempt,
    a_timeout_drops_the_body,
    cancel_drops_the_body,
    shutdown_now_drops_the_body,
    dropping_the_executor_inside_the_runtime_drops_the_body,
    a_body_may_drop_its_executor,
    a_body_that_is_dropped_may_take_its_executor_with_it,
    a_slow_destructor_holds_up_no_other_timeout,
);

fn runtimes() -> [Runtime; 2] {
    let mut multi_thread = Builder::new_multi_thread();
    multi_thread.worker_threads(2);
    [Builder::new_current_thread(), multi_thread].map(|mut it| it.enable_time().build().unwrap())
}

/// Runs `test` on each kind of runtime, with a rig of its own on the same kind of store.
fn on_each_runtime(rig: Rig, test: impl AsyncFn(Rig)) {
    for (rig, runtime) in [rig.another(), rig].into_iter().zip(runtimes()) {
        runtime.block_on(test(rig));
    }
}

/// Waits on real time, since a manual clock would wait for the async runs.
async fn until(mut has_happened: impl FnMut() -> bool) {
    let began = Instant::now();
    while !has_happened() {
        assert!(began.elapsed() < PATIENCE, "still waiting");
        tokio::time::sleep(TICK / 10).await;
    }
}

async fn status_when(jobs: &Jobs, is_wanted: impl Fn(&JobStatus) -> bool) -> JobStatus {
    until(|| is_wanted(&jobs.status("job").unwrap())).await;
    jobs.status("job").unwrap()
}

/// Starts a run that never ends. Its future holds a clone of the returned value.
async fn start_endless(rig: &Rig, configure: impl FnOnce(Job) -> Job) -> Arc<()> {
    let (witness, probe) = (Arc::new(()), Probe::open());
    let (weak, noted) = (Arc::downgrade(&witness), probe.clone());
    let job = Job::on_demand_async("job", Handle::current(), move |run| {
        let held = weak.upgrade();
        noted.note(&run);
        async move {
            let _held = held;
            pending().await
        }
    });
    rig.add(configure(job)).unwrap();
    rig.send("job", "k");
    until(|| probe.count() == 1).await;
    tokio::task::yield_now().await;
    witness
}

fn waiting_runs_hold_no_worker_and_shutdown_lets_them_finish(rig: Rig) {
    const RUNS: usize = 5 * THREADS;
    on_each_runtime(rig, async |rig| {
        let (gate, probe) = (Arc::new(Semaphore::new(0)), Probe::open());
        let shared = (Arc::clone(&gate), probe.clone());
        let job = Job::on_demand_async("job", Handle::current(), move |run| {
            let (gate, probe) = shared.clone();
            async move {
                probe.note(&run);
                Ok(gate.acquire().await.map(drop)?)
            }
        });
        rig.add(job.concurrency(RUNS)).unwrap();
        for _ in 0..=RUNS {
            rig.enqueue_async(OneShot::new("job")).await.unwrap();
        }
        until(|| probe.count() == RUNS && rig.executor.stats().active == 0).await;

        rig.executor.shutdown();
        assert!(!rig.executor.await_termination(TICK));
        gate.add_permits(1);
        rig.executor.terminated().await;
        let status = rig.status("job").unwrap();
        assert_eq!((status.successes, status.waiting), (RUNS as u64, 1));
    });
}

fn errors_and_panics_fail_an_attempt(rig: Rig) {
    async fn body(run: Run) -> JobResult {
        tokio::task::yield_now().await;
        match run.attempt() {
            2 => Err("refused".into()),
            3 => panic!("while polled"),
            _ => Ok(()),
        }
    }
    on_each_runtime(rig, async |rig| {
        let job = Job::recurring_async("job", once(), Handle::current(), |run| {
            assert!(run.attempt() > 1, "before there is a future");
            body(run)
        });
        rig.add(job.retry(Retry::fixed(4, Duration::ZERO))).unwrap();

        let status = status_when(&rig, |status| status.successes == 1).await;
        assert_eq!((status.failures, &*status.last_error.unwrap()), (3, "panicked: while polled"));
    });
}

fn a_timeout_drops_the_body(rig: Rig) {
    on_each_runtime(rig.on_real_time(), async |rig| {
        let witness = start_endless(&rig, |job| job.timeout(TICK)).await;

        let status = status_when(&rig, |status| status.failures == 1).await;
        assert_eq!(status.last_error.as_deref(), Some("timed out after 20ms: the run was dropped"));
        assert_eq!(Arc::strong_count(&witness), 1);
    });
}

fn cancel_drops_the_body(rig: Rig) {
    on_each_runtime(rig, async |rig| {
        let witness = start_endless(&rig, |job| job).await;
        assert!(rig.cancel_async("job", "k").await.unwrap());
        until(|| Arc::strong_count(&witness) == 1).await;
    });
}

fn shutdown_now_drops_the_body(rig: Rig) {
    on_each_runtime(rig, async |rig| {
        let witness = start_endless(&rig, |job| job).await;
        rig.executor.shutdown_now();
        rig.executor.terminated().await;

        until(|| Arc::strong_count(&witness) == 1).await;
        let status = rig.status("job").unwrap();
        assert_eq!((status.waiting, status.failures), (1, 0));
    });
}

fn dropping_the_executor_inside_the_runtime_drops_the_body(rig: Rig) {
    on_each_runtime(rig, async |rig| {
        let witness = start_endless(&rig, |job| job).await;
        let executor = rig.executor.handle();
        drop(rig);

        assert!(executor.is_terminated());
        until(|| Arc::strong_count(&witness) == 1).await;
    });
}

fn a_body_may_drop_its_executor(rig: Rig) {
    on_each_runtime(rig, async |rig| {
        let (jobs, executor) = (rig.clone(), rig.executor.handle());
        let owner = Arc::new(Mutex::new(Some(rig)));
        let job = Job::on_demand_async("job", Handle::current(), move |_| {
            let rig = owner.lock().unwrap().take();
            async move {
                drop(rig);
                pending().await
            }
        });
        jobs.add(job).unwrap();
        jobs.enqueue(OneShot::new("job")).unwrap();
        until(|| executor.is_terminated()).await;
    });
}

/// Adds a job whose one run holds `value` and never ends.
fn add_holding(jobs: &Jobs, runtime: &Handle, timeout: Duration, value: impl Send + 'static) {
    let value = Mutex::new(Some(value));
    let job = Job::on_demand_async("job", runtime.clone(), move |_| {
        let value = value.lock().unwrap().take();
        async move {
            let _held = value;
            pending().await
        }
    });
    jobs.add(job.timeout(timeout)).unwrap();
    jobs.enqueue(OneShot::new("job")).unwrap();
}

fn a_body_that_is_dropped_may_take_its_executor_with_it(rig: Rig) {
    on_each_runtime(rig.on_real_time(), async |rig| {
        let (jobs, executor) = (rig.clone(), rig.executor.handle());
        add_holding(&jobs, &Handle::current(), TICK, rig);
        until(|| executor.is_terminated()).await;
    });
}

/// Says that it is being dropped, and then waits until the receiver takes a second message or goes.
struct SlowToDrop(mpsc::SyncSender<()>);

impl Drop for SlowToDrop {
    fn drop(&mut self) {
        _ = self.0.send(()).and_then(|()| self.0.send(()));
    }
}

fn a_slow_destructor_holds_up_no_other_timeout(rig: Rig) {
    let (rig, [_, runtime]) = (rig.on_real_time(), runtimes());
    let (dropping, is_dropping) = mpsc::sync_channel(0);
    add_holding(&rig, runtime.handle(), TICK, SlowToDrop(dropping));
    is_dropping.recv_timeout(PATIENCE).unwrap();

    rig.add(Job::recurring("stuck", once(), Probe::shut().body()).timeout(TICK)).unwrap();
    rig.status_when("stuck", |status| status.failures == 1);
    assert_eq!(rig.status("job").unwrap().running, 1, "a run lasts until its body has gone");
    drop(is_dropping);
    rig.status_when("job", |status| status.failures == 1);
}

#[test]
fn a_manual_clock_waits_for_async_runs() {
    on_each_runtime(Rig::memory(), async |rig| {
        let job =
            Job::recurring_async("job", Schedule::fixed_rate(HOUR), Handle::current(), |_| async {
                tokio::task::yield_now().await;
                Ok(())
            });
        rig.add(job).unwrap();

        rig.clock.as_ref().unwrap().advance_async(100 * HOUR).await;
        assert_eq!(rig.status("job").unwrap().successes, 100);
    });
}

#[test]
fn a_jump_of_the_manual_clock_times_an_async_run_out() {
    let (rig, [_, runtime]) = (Rig::memory(), runtimes());
    runtime.block_on(start_endless(&rig, |job| job.timeout(HOUR)));

    rig.clock.as_ref().unwrap().jump(HOUR);
    assert_eq!(rig.status("job").unwrap().failures, 1);
}

#[test]
fn a_timeout_drops_the_body_while_nothing_drives_its_runtime() {
    let (rig, [runtime, _]) = (Rig::memory_on_real_time(), runtimes());
    let witness = Arc::new(());
    add_holding(&rig, runtime.handle(), TICK, Arc::clone(&witness));

    rig.status_when("job", |status| status.failures == 1);
    assert_eq!(Arc::strong_count(&witness), 1);
}
