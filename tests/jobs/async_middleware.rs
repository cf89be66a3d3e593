//! `wrap` around async jobs.

use std::future::pending;
use std::sync::{Arc, Mutex, mpsc};

use punctual::{Job, JobResult};
use tokio::runtime::Runtime;

use crate::middleware::{Log, NoteDrop, time_out_once_started};
use crate::rig::{HOUR, MINUTE, PATIENCE, Probe, Rig, TICK};

on_every_store!(the_first_added_is_outermost, a_timeout_drops_a_body_that_middleware_has_spawned,);

fn the_first_added_is_outermost(rig: Rig) {
    let (runtime, log) = (Runtime::new().unwrap(), Log::default());
    log.wrap_twice(&rig);
    let body_log = log.clone();
    rig.add(Job::on_demand_async("mail", runtime.handle().clone(), move |_| {
        let log = body_log.clone();
        async move {
            tokio::task::yield_now().await;
            log.add("body");
            Ok(())
        }
    }))
    .unwrap();
    rig.send("mail", "k");
    rig.await_successes("mail", 1);
    log.expect_one_run_of("mail");
}

/// Adds middleware that runs `next` in a task of its own, and gives what each `next` gave.
fn spawn_each_next(rig: &Rig) -> mpsc::Receiver<JobResult> {
    let (report, results) = mpsc::channel();
    rig.wrap(move |_, next| {
        let report = report.clone();
        tokio::spawn(async move { report.send(next.await) });
        pending()
    });
    results
}

fn a_timeout_drops_a_body_that_middleware_has_spawned(rig: Rig) {
    let (rig, runtime, log) = (rig.on_real_time(), Runtime::new().unwrap(), Log::default());
    let (results, body_log) = (spawn_each_next(&rig), log.clone());
    let started = Probe::open();
    let body = started.clone();
    let job = Job::on_demand_async("mail", runtime.handle().clone(), move |run| {
        body.note(&run);
        let guard = NoteDrop(body_log.clone());
        async move {
            let _guard = guard;
            pending().await
        }
    });
    rig.add(job.timeout(5 * TICK)).unwrap();
    time_out_once_started(&rig, &started);
    assert_eq!(log.take(), ["dropped"]);
    let error = results.recv_timeout(PATIENCE).unwrap().unwrap_err();
    assert!(error.to_string().contains("the attempt has ended"), "{error}");
}

#[test]
fn an_attempt_lasts_until_another_thread_has_stopped_polling_its_body() {
    let (rig, runtime) = (Rig::memory_on_real_time(), Runtime::new().unwrap());
    let ((entered, has_entered), (leave, may_leave)) = (mpsc::channel(), mpsc::channel::<()>());
    let (has_entered, may_leave) = (Mutex::new(has_entered), Arc::new(Mutex::new(may_leave)));
    let (returning, has_returned) = mpsc::channel();
    rig.wrap(move |_, next| {
        std::thread::spawn(|| futures_executor::block_on(next));
        has_entered.lock().unwrap().recv().unwrap();
        returning.send(()).unwrap();
        async { Ok(()) }
    });
    rig.add(Job::on_demand_async("mail", runtime.handle().clone(), move |_| {
        let (entered, may_leave) = (entered.clone(), Arc::clone(&may_leave));
        async move {
            entered.send(())?;
            _ = may_leave.lock().unwrap().recv();
            pending().await
        }
    }))
    .unwrap();
    rig.send("mail", "k");
    has_returned.recv_timeout(PATIENCE).unwrap();
    rig.pass(5 * TICK);
    assert_eq!((rig.running().unwrap().len(), rig.status("mail").unwrap().successes), (1, 0));
    drop(leave);
    rig.await_successes("mail", 1);
}

#[test]
fn a_manual_clock_moves_while_a_wrapped_body_sleeps() {
    let (rig, runtime) = (Rig::memory(), Runtime::new().unwrap());
    rig.wrap(|run, next| async move {
        run.sleep(MINUTE).await?;
        next.await
    });
    let (woke, times) = mpsc::channel();
    rig.add(Job::on_demand_async("mail", runtime.handle().clone(), move |run| {
        let woke = woke.clone();
        async move {
            run.sleep(MINUTE).await?;
            Ok(woke.send(run.now())?)
        }
    }))
    .unwrap();
    let before = rig.now();
    rig.send("mail", "k");
    rig.pass(HOUR);
    assert_eq!(times.try_recv(), Ok(before + 2 * MINUTE));
}
