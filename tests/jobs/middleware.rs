//! `wrap` around synchronous jobs, and `ping`.

use std::future::{pending, poll_fn};
use std::sync::{Arc, Mutex, mpsc};
use std::task::Poll;
use std::thread;

use futures_executor::block_on;
use punctual::prelude::*;
use punctual::{ErrorKind, Failure, Job, OneShotState, Outcome, Retry};

use crate::rig::{HOUR, MINUTE, PATIENCE, Probe, Rig, TICK, once};

on_every_store!(
    the_first_added_is_outermost_around_every_kind_of_job,
    what_it_returns_is_the_result,
    a_timeout_ends_middleware_that_waits_for_ever,
    ping_fails_once_shutdown_has_begun,
);

#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub fn add(&self, line: impl Into<String>) {
        self.0.lock().unwrap().push(line.into());
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    /// Adds two layers that note when they are entered and left.
    pub fn wrap_twice(&self, rig: &Rig) {
        for name in ["outer", "inner"] {
            let log = self.clone();
            rig.wrap(move |run, next| {
                let log = log.clone();
                async move {
                    log.add(format!("{name} {}", run.job()));
                    let result = next.await;
                    log.add(format!("{name} done"));
                    result
                }
            });
        }
    }

    #[track_caller]
    pub fn expect_one_run_of(&self, job: &str) {
        let (outer, inner) = (format!("outer {job}"), format!("inner {job}"));
        assert_eq!(self.take(), [&outer, &inner, "body", "inner done", "outer done"]);
    }
}

/// Adds a line to the log when it is dropped.
pub struct NoteDrop(pub Log);

impl Drop for NoteDrop {
    fn drop(&mut self) {
        self.0.add("dropped");
    }
}

fn the_first_added_is_outermost_around_every_kind_of_job(rig: Rig) {
    let log = Log::default();
    log.wrap_twice(&rig);
    let body_log = log.clone();
    let body = move |_: &_| {
        body_log.add("body");
        Ok(())
    };
    rig.add(Job::on_demand("mail", body.clone())).unwrap();
    rig.send("mail", "k");
    rig.await_successes("mail", 1);
    log.expect_one_run_of("mail");
    rig.add(Job::recurring("local", once(), body).per_process()).unwrap();
    rig.await_successes("local", 1);
    log.expect_one_run_of("local");
}

fn what_it_returns_is_the_result(rig: Rig) {
    rig.wrap(|run, next| async move {
        match run.key() {
            "skipped" => Ok(()),
            "forgiven" => next.await.or(Ok(())),
            "refused" => Err(Failure::permanent("no such tenant").into()),
            _ => next.await,
        }
    });
    let probe = Probe::open();
    rig.add(Job::on_demand("mail", probe.failing_body()).retry(Retry::fixed(2, HOUR))).unwrap();
    for (index, key) in ["skipped", "forgiven", "refused", "passed on"].into_iter().enumerate() {
        rig.send("mail", key);
        rig.await_records("mail", index + 1);
    }
    assert_eq!(probe.keys(), ["forgiven", "passed on"]);
    assert_eq!(rig.status("mail").unwrap().successes, 2);
    assert_eq!(rig.one_shot("mail", "refused").state, OneShotState::Failed);
    assert_eq!(rig.one_shot("mail", "passed on").state, OneShotState::Retrying);
}

fn a_timeout_ends_middleware_that_waits_for_ever(rig: Rig) {
    let (rig, log) = (rig.on_real_time(), Log::default());
    let (layer_log, layer) = (log.clone(), Probe::open());
    let entered = layer.clone();
    rig.wrap(move |run, next| {
        layer.note(&run);
        let held = (NoteDrop(layer_log.clone()), next);
        async move {
            let _held = held;
            pending().await
        }
    });
    let probe = Probe::open();
    rig.add(Job::on_demand("mail", probe.body()).timeout(TICK)).unwrap();
    time_out_once_started(&rig, &entered);
    assert_eq!((log.take(), probe.count()), (vec!["dropped".to_owned()], 0));
}

/// Makes runs of `mail`, which must all time out, until `started` has seen one. On a busy machine a
/// run can time out before it gets that far.
pub fn time_out_once_started(rig: &Rig, started: &Probe) {
    let mut runs = 0;
    rig.until(|| {
        runs += 1;
        rig.send("mail", &runs.to_string());
        rig.status_when("mail", |status| status.failed == runs);
        started.count() > 0
    });
    assert_eq!(rig.outcomes("mail"), vec![Outcome::Timeout; runs as usize]);
}

fn ping_fails_once_shutdown_has_begun(rig: Rig) {
    rig.ping().unwrap();
    rig.executor.shutdown();
    assert_eq!(rig.ping().unwrap_err().kind(), ErrorKind::Shutdown);
    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    if rig.is_database() {
        let client = rig.client();
        client.ping().unwrap();
        rig.await_termination();
        rig.sql("DROP TABLE punctual_pause");
        assert_eq!(client.ping().unwrap_err().kind(), ErrorKind::Store);
    }
}

#[test]
fn a_panic_passes_through_it() {
    let (rig, log) = (Rig::memory(), Log::default());
    let layer_log = log.clone();
    rig.wrap(move |_, next| {
        let guard = NoteDrop(layer_log.clone());
        async move {
            let result = next.await;
            guard.0.add("returned");
            result
        }
    });
    rig.add(Job::on_demand("mail", |_| panic!("on purpose"))).unwrap();
    rig.send("mail", "k");
    rig.await_failures("mail", 1);
    assert_eq!(
        (rig.outcomes("mail"), log.take()),
        (vec![Outcome::Panic], vec!["dropped".to_owned()])
    );
}

#[test]
fn it_can_sleep_on_a_manual_clock() {
    let rig = Rig::memory();
    rig.wrap(|run, next| async move {
        run.sleep(MINUTE).await?;
        next.await
    });
    let (probe, before) = (rig.on_demand("mail"), rig.now());
    rig.send("mail", "k");
    rig.pass(HOUR);
    assert_eq!(probe.starts(), [before + MINUTE]);
}

#[test]
fn another_thread_can_wake_it_and_the_body_stays_on_the_worker() {
    let rig = Rig::memory_on_real_time();
    let (waiting, wakers) = mpsc::channel();
    rig.wrap(move |_, next| {
        let mut waiting = Some(waiting.clone());
        let woken = poll_fn(move |context| match waiting.take() {
            Some(waiting) => {
                waiting.send((context.waker().clone(), thread::current().id())).unwrap();
                Poll::Pending
            }
            None => Poll::Ready(()),
        });
        async move {
            woken.await;
            next.await
        }
    });
    let (ran, threads) = mpsc::channel();
    rig.add(Job::on_demand("mail", move |_| Ok(ran.send(thread::current().id())?))).unwrap();
    rig.send("mail", "k");
    let (waker, worker) = wakers.recv_timeout(PATIENCE).unwrap();
    waker.wake();
    assert_eq!(threads.recv_timeout(PATIENCE), Ok(worker));
}

#[test]
fn next_runs_no_body_off_its_worker_or_after_its_attempt() {
    let rig = Rig::memory();
    let (leak, leaked) = mpsc::channel();
    rig.wrap(move |run, next| {
        let result = match run.key() {
            "moved" => thread::spawn(|| block_on(next)).join().unwrap(),
            _ => leak.send(next).map_err(|_| "the test has ended".into()),
        };
        async { result }
    });
    let probe = Probe::open();
    rig.add(Job::on_demand("mail", probe.body())).unwrap();
    rig.send("mail", "moved");
    rig.send("mail", "leaked");
    rig.await_records("mail", 2);
    assert!(rig.one_shot("mail", "moved").error.unwrap().contains("runs on its worker"));
    let error = block_on(leaked.recv().unwrap()).unwrap_err();
    assert!(error.to_string().contains("the attempt has ended"), "{error}");
    assert_eq!(probe.count(), 0);
}

#[test]
fn no_body_starts_once_its_run_has_been_asked_to_stop() {
    let rig = Rig::memory_on_real_time();
    let (entered, has_entered) = mpsc::channel();
    rig.wrap(move |_, next| {
        entered.send(()).unwrap();
        // This layer goes on after it has heard of the stop.
        _ = punctual::current::sleep(HOUR);
        next
    });
    let probe = rig.on_demand("mail");
    rig.send("mail", "k");
    has_entered.recv_timeout(PATIENCE).unwrap();
    assert!(rig.cancel("mail", "k").unwrap());
    assert_eq!((rig.await_records("mail", 1)[0].outcome, probe.count()), (Outcome::Cancelled, 0));
}

#[test]
fn termination_frees_hooks_that_capture_their_jobs() {
    let (rig, log) = (Rig::memory(), Log::default());
    let add_hooks = || {
        let captured = (rig.clone(), NoteDrop(log.clone()));
        rig.wrap(move |_, next| {
            let _ = &captured;
            next
        });
        let captured = (rig.clone(), NoteDrop(log.clone()));
        rig.span_with(move |_| {
            let _ = &captured;
            tracing::Span::none()
        });
    };
    add_hooks();
    assert!(log.take().is_empty());
    rig.executor.shutdown();
    rig.await_termination();
    add_hooks();
    assert_eq!(log.take(), ["dropped"; 4]);
}
