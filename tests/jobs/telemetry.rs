//! Spans, events, metrics and serialized status.

use std::io;
use std::sync::{Mutex, Once, mpsc};

use punctual::prelude::*;
use punctual::{Job, Retry, Run, current};

use crate::rig::{HOUR, PATIENCE, Rig, THREADS, TICK, once};

on_every_store!(a_run_logs_inside_a_span_with_its_job_key_and_attempt);

static LOG: Mutex<Vec<u8>> = Mutex::new(Vec::new());
/// The subscriber panics at any event that holds this.
const POISON: &str = "poisons-the-subscriber";

struct Writer;

impl io::Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        assert!(!String::from_utf8_lossy(bytes).contains(POISON));
        LOG.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Runs are on other threads, so the subscriber is global and each test has names of its own.
fn capture_log() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| tracing_subscriber::fmt().with_writer(|| Writer).init());
}

fn is_logged(parts: &[&str]) -> bool {
    let log = String::from_utf8(LOG.lock().unwrap().clone()).unwrap();
    log.lines().any(|line| parts.iter().all(|part| line.contains(part)))
}

fn a_run_logs_inside_a_span_with_its_job_key_and_attempt(rig: Rig) {
    capture_log();
    let job = Job::on_demand("traced", |_| {
        tracing::info!("from the body");
        Err("no route".into())
    });
    rig.add(job.retry(Retry::fixed(2, TICK))).unwrap();
    let key = rig.enqueue(punctual::OneShot::new("traced")).unwrap();
    rig.status_when("traced", |status| status.failures == 2);

    let span = |attempt| format!(r#"job{{job="traced" key="{key}" attempt={attempt}}}"#);
    assert!(is_logged(&[&span(1), "from the body"]));
    assert!(is_logged(&[&span(1), "WARN", "no route", "retry_in=20ms"]));
    assert!(is_logged(&[&span(2), "ERROR", "no route"]));
}

#[cfg(feature = "tokio")]
#[tokio::test]
async fn an_async_run_logs_inside_its_span() {
    capture_log();
    let rig = Rig::memory();
    let runtime = tokio::runtime::Handle::current();
    let job = Job::recurring_async("traced-async", once(), runtime, |_| async {
        tokio::task::yield_now().await;
        tracing::info!("after a wait");
        Ok(())
    });
    rig.add(job).unwrap();
    rig.clock.as_ref().unwrap().advance_async(TICK).await;

    assert!(is_logged(&[r#"job{job="traced-async""#, "after a wait"]));
}

#[test]
fn an_overrun_is_logged_while_the_run_goes_on_and_every_worker_is_busy() {
    capture_log();
    let rig = Rig::memory_on_real_time();
    let hog = || rig.executor.submit(|| current::sleep(HOUR)).unwrap().cancel_on_drop();
    let _hogs = [(); THREADS - 1].map(|()| hog());
    let (release, released) = mpsc::channel::<()>();
    let deaf = move |_: &Run| Ok(released.recv_timeout(PATIENCE)?);
    rig.add(Job::recurring("deaf", once(), deaf).timeout(TICK)).unwrap();

    rig.until(|| is_logged(&["WARN", r#"job="deaf""#, "overrun"]));
    assert_eq!(rig.status("deaf").unwrap().running, 1);
    release.send(()).unwrap();
    assert_eq!(rig.status_when("deaf", |status| status.running == 0).failures, 1);
}

#[test]
fn the_applications_span_holds_the_middleware_the_body_and_our_events() {
    capture_log();
    let rig = Rig::memory_on_real_time();
    rig.span_with(|_| tracing::info_span!("replaced"));
    rig.span_with(|run| tracing::info_span!("own", tenant = run.header("tenant").unwrap()));
    rig.wrap(|_, next| {
        tracing::info!("from the middleware");
        next
    });
    let job = Job::on_demand("spanned", |_| {
        tracing::info!("from the body");
        Ok(current::sleep(HOUR)?)
    });
    rig.add(job.timeout(TICK)).unwrap();
    // On a busy machine a run can time out before its body starts, so this may take several.
    let mut runs = 0;
    rig.until(|| {
        runs += 1;
        rig.enqueue(punctual::OneShot::new("spanned").header("tenant", "acme")).unwrap();
        rig.status_when("spanned", |status| status.failed == runs);
        let events = ["from the middleware", "from the body", "has overrun", "the run failed"];
        events.iter().all(|event| is_logged(&[r#"own{tenant="acme"}"#, event]))
    });

    // With no such header the function panics, and the run has our span.
    rig.on_demand("bare");
    rig.send("bare", "k");
    rig.await_successes("bare", 1);
    assert!(is_logged(&[r#"job{job="bare" key="k""#, "from the middleware"]));
    assert!(!is_logged(&["replaced:"]));
}

#[test]
fn a_failure_is_logged_with_its_causes_or_its_panic() {
    #[derive(Debug)]
    struct Backup(io::Error);
    impl std::fmt::Display for Backup {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("no backup")
        }
    }
    impl std::error::Error for Backup {
        fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
            Some(&self.0)
        }
    }

    capture_log();
    let rig = Rig::memory();
    let fails = |_: &Run| Err(Backup(io::Error::other("the disk is full")).into());
    rig.add(Job::recurring("caused", once(), fails)).unwrap();
    rig.add(Job::recurring("broken", once(), |_| panic!("out of range"))).unwrap();
    rig.pass(TICK);

    assert!(is_logged(&["ERROR", r#"job="caused""#, "no backup: the disk is full"]));
    assert!(is_logged(&["ERROR", r#"job="broken""#, "panicked: out of range"]));
}

#[test]
fn a_subscriber_that_panics_harms_no_job() {
    capture_log();
    let rig = Rig::memory();
    let job = Job::recurring(POISON, once(), |_| Err("logged".into()));
    rig.add(job.retry(Retry::fixed(3, TICK))).unwrap();

    rig.pass(2 * TICK);
    assert_eq!(rig.status(POISON).unwrap().failures, 3);
}

#[cfg(feature = "metrics")]
#[test]
fn metrics_count_runs_by_job_and_outcome() {
    use std::time::Duration;

    let exporter = &*crate::gauges::EXPORTER;
    let rig = Rig::memory();
    let second = Duration::from_secs(1);
    let job = Job::on_demand("measured", move |run| match run.attempt() {
        1 => Err("no".into()),
        2 => panic!("no"),
        3 => Ok(current::sleep(9 * second)?),
        _ => Ok(()),
    });
    rig.add(job.retry(Retry::fixed(4, Duration::ZERO)).timeout(2 * second)).unwrap();
    rig.enqueue(punctual::OneShot::new("measured").at(rig.now() - 7 * second)).unwrap();
    rig.pass(2 * second);

    let text = exporter.render();
    let outcomes = ["error", "panic", "timeout", "success"]
        .map(|it| format!(r#"punctual_job_runs_total{{job_name="measured",outcome="{it}"}} 1"#));
    let others = [
        r#"punctual_job_duration_seconds_sum{job_name="measured"} 2"#,
        r#"punctual_job_lateness_seconds_sum{job_name="measured"} 7"#,
        r#"punctual_job_last_success_timestamp_seconds{job_name="measured"} 1893456002"#,
        "# TYPE punctual_executor_threads gauge",
        "# TYPE punctual_executor_queued_tasks gauge",
    ];
    for expected in outcomes.iter().map(String::as_str).chain(others) {
        assert!(text.lines().any(|line| line == expected), "{expected} is missing from {text}");
    }
}

#[cfg(feature = "serde")]
#[test]
fn a_status_serializes_with_readable_times() {
    let rig = Rig::memory();
    let body = |_: &Run| Ok(punctual::current::sleep(25 * TICK)?);
    rig.add(Job::recurring("backup", "every 1h".parse().unwrap(), body)).unwrap();
    rig.pass(crate::rig::HOUR + 25 * TICK);

    let expected = serde_json::json!({
        "name": "backup", "schedule": "every 1h", "paused": false, "running": 0, "waiting": 0,
        "next_run": "2030-01-01T02:00:00.000Z", "last_success": "2030-01-01T01:00:00.500Z",
        "last_error": null, "last_duration": 0.5,
        "successes": 1, "failures": 0, "consecutive_failures": 0,
        "failed": 0, "triggers": 0, "last_failure": null, "unreadable_schedule": null,
        "backfill_left": 0,
    });
    assert_eq!(serde_json::to_value(rig.status("backup").unwrap()).unwrap(), expected);
}
