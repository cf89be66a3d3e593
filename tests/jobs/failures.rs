//! Errors, panics, retries and timeouts.

use std::error::Error;
use std::sync::mpsc;
use std::{fmt, io};

use punctual::prelude::*;
use punctual::{Job, Jobs, OneShot, Retry, Run, Schedule, current};

use crate::rig::{HOUR, Probe, Rig, THREADS, TICK, once};

on_every_store!(
    errors_and_panics_never_end_the_schedule,
    the_status_shows_an_error_with_its_causes,
    any_error_text_is_stored,
    a_panic_while_printing_or_dropping_an_error_fails_only_that_attempt,
    retries_keep_the_due_time_and_count_attempts,
    a_waiting_retry_holds_no_worker,
    a_retry_gives_way_to_the_next_occurrence,
    runs_of_a_recurring_job_never_overlap,
    a_timeout_wakes_runs_that_hold_every_worker,
    a_run_that_overruns_fails_even_if_it_returns_ok,
    a_run_within_its_timeout_leaves_the_next_task_undisturbed,
    user_code_may_call_back_into_the_jobs,
);

fn errors_and_panics_never_end_the_schedule(rig: Rig) {
    let mut runs = 0;
    let flaky = Job::recurring("flaky", Schedule::fixed_rate(TICK), move |_| {
        runs += 1;
        match runs {
            1 => Err("no route".into()),
            2 => panic!("out of cheese"),
            _ => Ok(()),
        }
    });
    rig.add(flaky).unwrap();

    let status = rig.status_when("flaky", |status| status.successes >= 2);
    assert_eq!((status.failures, status.consecutive_failures), (2, 0));
    assert_eq!(status.last_error.as_deref(), Some("panicked: out of cheese"));
    assert!(status.last_success.is_some() && status.last_duration.is_some());
}

#[derive(Debug)]
struct Upload(io::Error);

impl fmt::Display for Upload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("could not upload")
    }
}

impl Error for Upload {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.0)
    }
}

fn the_status_shows_an_error_with_its_causes(rig: Rig) {
    let body = |_: &Run| Err(Upload(io::Error::other("the line\nis dead")).into());
    rig.add(Job::recurring("upload", once(), body)).unwrap();

    let status = rig.status_when("upload", |status| status.failures == 1);
    assert_eq!(status.last_error.as_deref(), Some("could not upload: the line\nis dead"));
    assert_eq!((status.consecutive_failures, status.last_success), (1, None));
    let line = status.to_string();
    assert!(line.starts_with("upload (every 1h") && line.ends_with("the line is dead"), "{line}");
}

fn any_error_text_is_stored(rig: Rig) {
    rig.add(Job::on_demand("noisy", |_| Err(format!("'\0{}", "€".repeat(1 << 20)).into())))
        .unwrap();
    rig.send("noisy", "k");

    let error = rig.status_when("noisy", |status| status.failures == 1).last_error.unwrap();
    assert_eq!(error, format!("' {}", "€".repeat(1364)));
    assert_eq!(rig.failed("noisy", 1).unwrap()[0].error, error);
}

#[derive(Debug)]
struct Explosive {
    on_display: bool,
}

impl fmt::Display for Explosive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        assert!(!self.on_display, "in Display");
        f.write_str("printable")
    }
}

impl Drop for Explosive {
    fn drop(&mut self) {
        assert!(self.on_display, "in Drop");
    }
}

impl Error for Explosive {}

fn a_panic_while_printing_or_dropping_an_error_fails_only_that_attempt(rig: Rig) {
    let body = |run: &Run| Err(Explosive { on_display: run.key() == "display" }.into());
    rig.add(Job::on_demand("odd", body).concurrency(1)).unwrap();
    rig.send("odd", "display");
    rig.status_when("odd", |status| status.failures == 1);
    rig.send("odd", "drop");
    rig.status_when("odd", |status| status.failures == 2);

    let errors: Vec<_> = rig.failed("odd", 9).unwrap().into_iter().map(|it| it.error).collect();
    assert_eq!(errors, ["panicked: in Display", "printable"]);
}

fn retries_keep_the_due_time_and_count_attempts(rig: Rig) {
    let (recurring, on_demand) = (Probe::open(), Probe::open());
    let retry = Retry::fixed(3, TICK);
    rig.add(Job::recurring("a", once(), recurring.failing_body()).retry(retry)).unwrap();
    rig.add(Job::on_demand("b", on_demand.failing_body()).retry(retry)).unwrap();
    rig.send("b", "k");

    for (job, probe) in [("a", recurring), ("b", on_demand)] {
        rig.status_when(job, |status| status.consecutive_failures == 3);
        rig.pass(3 * TICK);
        assert_eq!(probe.each(Run::attempt), [1, 2, 3]);
        assert_eq!(probe.each(Run::due_at), [probe.each(Run::due_at)[0]; 3]);
        assert!(probe.starts().windows(2).all(|pair| pair[1] >= pair[0] + TICK));
    }
}

fn a_waiting_retry_holds_no_worker(rig: Rig) {
    let job = Job::on_demand("down", Probe::open().failing_body());
    rig.add(job.retry(Retry::fixed(2, HOUR))).unwrap();
    for key in ["a", "b", "c", "d", "e"] {
        rig.send("down", key);
    }

    let status = rig.status_when("down", |status| status.failures == 5);
    assert_eq!((status.running, status.waiting), (0, 5));
    assert!(status.next_run.unwrap() > rig.now() + HOUR / 2);
    rig.until(|| rig.executor.stats().active == 0);
}

fn a_retry_gives_way_to_the_next_occurrence(rig: Rig) {
    let probe = Probe::open();
    let job = Job::recurring("sync", Schedule::fixed_rate(TICK), probe.failing_body());
    rig.add(job.retry(Retry::fixed(9, 3 * TICK))).unwrap();

    rig.until(|| probe.count() >= 5);
    assert!(probe.each(Run::attempt).iter().all(|&attempt| attempt == 1));
    assert!(probe.each(Run::due_at).windows(2).all(|pair| pair[0] < pair[1]));
}

fn runs_of_a_recurring_job_never_overlap(rig: Rig) {
    let probe = Probe::shut();
    rig.add(Job::recurring("slow", Schedule::fixed_rate(TICK), probe.body()).concurrency(9))
        .unwrap();
    rig.until(|| probe.count() == 1);
    rig.pass(4 * TICK);
    assert_eq!(rig.status("slow").unwrap().running, 1);
    assert_eq!(rig.executor.stats().active, 1);

    probe.let_go();
    rig.until(|| probe.count() >= 2);
}

fn a_timeout_wakes_runs_that_hold_every_worker(rig: Rig) {
    let probe = Probe::shut();
    rig.add(Job::on_demand("stuck", probe.body()).timeout(3 * TICK)).unwrap();
    for _ in 0..THREADS {
        rig.enqueue(OneShot::new("stuck")).unwrap();
    }

    let status = rig.status_when("stuck", |status| status.failures == THREADS as u64);
    assert!(status.last_error.unwrap().starts_with("timed out after 60ms"));
    assert!(status.last_duration.unwrap() >= 3 * TICK);
    assert_eq!(probe.each(Run::is_cancelled), [true; THREADS]);
}

fn a_run_that_overruns_fails_even_if_it_returns_ok(rig: Rig) {
    let job = Job::recurring("late", once(), |_| {
        _ = current::sleep(HOUR);
        Ok(())
    });
    rig.add(job.timeout(TICK).retry(Retry::fixed(2, TICK))).unwrap();

    let status = rig.status_when("late", |status| status.failures == 2);
    assert_eq!((status.successes, status.last_error.as_deref()), (0, Some("timed out after 20ms")));
}

fn a_run_within_its_timeout_leaves_the_next_task_undisturbed(rig: Rig) {
    let probe = Probe::open();
    rig.add(Job::recurring("quick", once(), probe.body()).timeout(HOUR)).unwrap();
    rig.status_when("quick", |status| status.successes == 1);

    assert_eq!(probe.each(Run::is_cancelled), [false]);
    assert!(!rig.executor.submit(current::is_cancelled).unwrap().join().unwrap());
    rig.executor.shutdown();
    rig.await_termination();
}

/// Uses the jobs whenever it is printed or dropped.
#[derive(Debug)]
struct Caller(Jobs, mpsc::Sender<&'static str>);

impl Caller {
    fn call(&self, from: &'static str) {
        self.0.enqueue(OneShot::new("other")).unwrap();
        self.1.send(from).unwrap();
    }
}

impl fmt::Display for Caller {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.call("display");
        Ok(())
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        self.call("drop");
    }
}

impl Error for Caller {}

fn user_code_may_call_back_into_the_jobs(rig: Rig) {
    let other = rig.on_demand("other");
    let (called, calls) = mpsc::channel();
    let caller = Caller(rig.clone(), called);
    let job = Job::recurring("caller", once(), move |run| {
        caller.0.remove(run.job())?;
        Err(Caller(caller.0.clone(), caller.1.clone()).into())
    });
    rig.add(job).unwrap();

    rig.until(|| other.count() == 3);
    assert_eq!(Vec::from_iter(calls), ["display", "drop", "drop"]);
}
