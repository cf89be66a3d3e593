//! What a checkpoint outlasts, what ends it, and when saving one stops a run.

use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use punctual::prelude::*;
use punctual::{
    ErrorKind, Failure, Job, JobResult, OneShot, Outcome, Query, Retry, Run, Schedule, Trigger,
};

use crate::rig::{HOUR, MINUTE, PATIENCE, Probe, Rig, SECOND, TICK, once};

on_every_store!(
    it_survives_a_retry_a_snooze_a_dead_letter_and_a_retry_by_hand,
    an_occurrence_keeps_it_for_its_retry_and_the_next_starts_afresh,
    a_replacement_or_a_cancel_ends_that_of_a_dead_letter,
    a_run_that_was_replaced_saves_nothing_though_its_calls_succeed,
    a_run_that_was_cancelled_or_abandoned_cannot_save,
    a_run_whose_trigger_or_job_was_removed_goes_on,
    a_run_that_is_past_its_timeout_saves_and_stops,
    several_threads_may_save_for_one_run,
    any_bytes_up_to_64_kib_are_kept_and_more_are_refused,
    async_saves_need_no_runtime_and_the_last_one_counts,
    in_a_shutdown_it_stops_a_run_only_if_another_process_could_go_on,
);

fn last_of(run: &Run) -> Option<String> {
    run.last_checkpoint().map(|state| String::from_utf8(state.to_vec()).unwrap())
}

fn states<const N: usize>(texts: [&str; N]) -> [Option<String>; N] {
    texts.map(|text| (!text.is_empty()).then(|| text.to_owned()))
}

/// Each run adds a dot to its checkpoint, and then ends as `end` says for that many dots.
fn dotting(probe: &Probe, end: fn(usize) -> JobResult) -> impl Fn(&Run) -> JobResult + use<> {
    let probe = probe.clone();
    move |run| {
        probe.note(run);
        let state = last_of(run).unwrap_or_default() + ".";
        run.checkpoint(state.as_str())?;
        end(state.len())
    }
}

/// Adds the job `purge`, whose runs the test gets, and which end with the results that it sends.
fn steered(rig: &Rig, configure: fn(Job) -> Job) -> (impl Fn() -> Run + use<>, Sender<JobResult>) {
    let ((started, runs), (end, results)) = (mpsc::channel(), mpsc::channel());
    let results: Mutex<Receiver<JobResult>> = Mutex::new(results);
    let body = move |run: &Run| {
        started.send(run.clone())?;
        results.lock().unwrap().recv().unwrap_or(Ok(()))
    };
    rig.add(configure(Job::on_demand("purge", body))).unwrap();
    (move || runs.recv_timeout(PATIENCE).unwrap(), end)
}

fn it_survives_a_retry_a_snooze_a_dead_letter_and_a_retry_by_hand(rig: Rig) {
    let probe = Probe::open();
    let body = dotting(&probe, |dots| match dots {
        1 | 3 => Err("the disk is busy".into()),
        2 => Err(Failure::snooze(TICK).into()),
        _ => Ok(()),
    });
    rig.add(Job::on_demand("purge", body).retry(Retry::fixed(2, TICK))).unwrap();
    rig.send("purge", "events");
    rig.status_when("purge", |status| status.failed == 1);
    assert_eq!(rig.one_shot("purge", "events").checkpoint.unwrap(), b"...");

    assert_eq!(rig.retry(&Query::job("purge")).unwrap(), 1);
    rig.await_successes("purge", 1);
    rig.send("purge", "events");
    rig.until(|| probe.count() >= 5);
    assert_eq!(probe.each(last_of)[..5], states(["", ".", "..", "...", ""]));
}

fn an_occurrence_keeps_it_for_its_retry_and_the_next_starts_afresh(rig: Rig) {
    let (of_job, of_trigger) = (Probe::open(), Probe::open());
    let end = |dots| if dots < 3 { Err("the disk is busy".into()) } else { Ok(()) };
    let retry = Retry::fixed(3, TICK);
    rig.add(Job::recurring("job", once(), dotting(&of_job, end)).retry(retry)).unwrap();
    rig.add(Job::on_demand("triggered", dotting(&of_trigger, end)).retry(retry)).unwrap();
    rig.set_trigger(Trigger::new("triggered", "acme", once())).unwrap();
    ["job", "triggered"].into_iter().for_each(|job| rig.await_successes(job, 1));

    rig.run_now("job").unwrap();
    rig.run_trigger_now("triggered", "acme").unwrap();
    ["job", "triggered"].into_iter().for_each(|job| rig.await_successes(job, 2));
    for probe in [of_job, of_trigger] {
        assert_eq!(probe.each(last_of), states(["", ".", "..", "", ".", ".."]));
    }
}

#[test]
fn an_occurrence_that_gives_way_to_the_next_takes_it_along() {
    let (rig, probe) = (Rig::memory(), Probe::open());
    let body = dotting(&probe, |_| Err("the disk is busy".into()));
    let job = Job::recurring("purge", Schedule::fixed_rate(HOUR), body);
    rig.add(job.retry(Retry::fixed(9, 40 * MINUTE))).unwrap();
    rig.pass(2 * HOUR);
    assert_eq!(probe.each(last_of), states(["", ".", ""]));
}

fn a_replacement_or_a_cancel_ends_that_of_a_dead_letter(rig: Rig) {
    let probe = Probe::open();
    rig.add(Job::on_demand("purge", dotting(&probe, |_| Err("refused".into())))).unwrap();
    let one_shot = OneShot::new("purge").key("events").at(rig.this_second());
    for (failures, again) in
        (1..).zip([one_shot.clone(), one_shot.clone(), one_shot.clone().if_absent()])
    {
        rig.enqueue(again).unwrap();
        rig.await_failures("purge", failures);
    }
    assert!(rig.cancel("purge", "events").unwrap());
    rig.enqueue(one_shot).unwrap();
    rig.await_failures("purge", 4);
    assert_eq!(probe.each(last_of), states([""; 4]));
}

fn a_run_that_was_replaced_saves_nothing_though_its_calls_succeed(rig: Rig) {
    let rig = rig.on_real_time();
    let (next_run, end) = steered(&rig, |job| job.keep_successes(HOUR));
    let one_shot = OneShot::new("purge").key("events").at(rig.this_second());
    rig.enqueue(one_shot.clone()).unwrap();
    for has_saved_before in [true, false] {
        let run = next_run();
        assert_eq!(run.last_checkpoint(), None);
        if has_saved_before {
            run.checkpoint("before").unwrap();
        }
        rig.enqueue(one_shot.clone()).unwrap();
        run.checkpoint("after").unwrap();
        run.set_output("stale").unwrap();
        assert_eq!(rig.one_shot("purge", "events").checkpoint, None);
        end.send(Ok(())).unwrap();
    }
    assert_eq!(next_run().last_checkpoint(), None);
    drop(end);
    assert_eq!(rig.wait("purge", "events", PATIENCE).unwrap().unwrap().output, None);
}

fn a_run_that_was_cancelled_or_abandoned_cannot_save(rig: Rig) {
    let rig = rig.on_real_time();
    let (next_run, end) = steered(&rig, |job| job);
    rig.send("purge", "events");
    let abandoned = next_run();
    abandoned.checkpoint("kept").unwrap();
    assert!(rig.abandon("purge", "events").unwrap());
    assert_eq!(abandoned.checkpoint("late").unwrap_err().kind(), ErrorKind::Stopped);
    end.send(Ok(())).unwrap();
    // Otherwise the next run might take that result.
    rig.until(|| rig.running().unwrap().is_empty());

    rig.retry(&Query::job("purge")).unwrap();
    let cancelled = next_run();
    assert_eq!(cancelled.last_checkpoint().unwrap(), b"kept");
    assert!(rig.cancel("purge", "events").unwrap());
    rig.send("purge", "events");
    assert_eq!(cancelled.checkpoint("late").unwrap_err().kind(), ErrorKind::Stopped);
    drop(end);
    assert_eq!(next_run().last_checkpoint(), None);
}

fn a_run_whose_trigger_or_job_was_removed_goes_on(rig: Rig) {
    let rig = rig.on_real_time();
    let (next_run, end) = steered(&rig, |job| job);
    rig.set_trigger(Trigger::new("purge", "acme", once())).unwrap();
    let run = next_run();
    assert!(rig.remove_trigger("purge", "acme").unwrap());
    run.checkpoint("first").unwrap();
    run.checkpoint("second").unwrap();
    end.send(Ok(())).unwrap();
    rig.await_successes("purge", 1);

    rig.send("purge", "events");
    let run = next_run();
    run.checkpoint("first").unwrap();
    rig.remove("purge").unwrap();
    run.checkpoint("second").unwrap();
    assert!(!run.is_cancelled());
}

fn several_threads_may_save_for_one_run(rig: Rig) {
    let rig = rig.on_real_time();
    let (next_run, _end) = steered(&rig, |job| job);
    rig.send("purge", "events");
    let run = next_run();
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let run = &run;
            scope.spawn(move || (0..20).for_each(|step| run.checkpoint([thread, step]).unwrap()));
        }
    });
    assert_eq!(rig.one_shot("purge", "events").checkpoint.unwrap()[1], 19);
}

fn a_run_that_is_past_its_timeout_saves_and_stops(rig: Rig) {
    let (probe, (refusal, refusals)) = (Probe::open(), mpsc::channel());
    let noting = probe.clone();
    let body = move |run: &Run| {
        noting.note(run);
        if run.attempt() == 1 {
            _ = punctual::current::sleep(HOUR);
            refusal.send(run.checkpoint("half").unwrap_err().kind())?;
        }
        Ok(())
    };
    rig.add(Job::on_demand("purge", body).timeout(TICK).retry(Retry::fixed(2, TICK))).unwrap();
    rig.send("purge", "events");
    rig.until(|| probe.count() == 2);
    assert_eq!(refusals.try_recv(), Ok(ErrorKind::Stopped));
    assert_eq!(probe.each(last_of), states(["", "half"]));
    assert_eq!(rig.outcomes("purge")[0], Outcome::Timeout);
}

fn any_bytes_up_to_64_kib_are_kept_and_more_are_refused(rig: Rig) {
    let rig = rig.on_real_time();
    let (next_run, end) = steered(&rig, |job| job.retry(Retry::fixed(3, Duration::ZERO)));
    rig.send("purge", "events");
    let mut run = next_run();
    for state in [Vec::from_iter((0..=u16::MAX).map(|n| n as u8)), Vec::new()] {
        run.checkpoint(state.clone()).unwrap();
        let error = run.checkpoint(vec![0; 65_537]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains("64 KiB"), "{error}");
        end.send(Err("again".into())).unwrap();
        let ended = std::mem::replace(&mut run, next_run());
        assert_eq!(run.last_checkpoint(), Some(&state[..]));
        assert_eq!(ended.checkpoint("late").unwrap_err().kind(), ErrorKind::Stopped);
    }
}

fn async_saves_need_no_runtime_and_the_last_one_counts(rig: Rig) {
    let rig = rig.on_real_time();
    let (next_run, _end) = steered(&rig, |job| job);
    rig.send("purge", "events");
    let run = next_run();
    let saves = Vec::from_iter((0..50).map(|step| run.checkpoint_async(vec![step])));
    saves.into_iter().rev().for_each(|save| futures_executor::block_on(save).unwrap());
    assert_eq!(rig.one_shot("purge", "events").checkpoint.unwrap(), [49]);
}

fn in_a_shutdown_it_stops_a_run_only_if_another_process_could_go_on(rig: Rig) {
    let is_database = rig.is_database();
    let rig = rig.on_real_time();
    let (next_run, end) = steered(&rig, |job| job);
    rig.send("purge", "events");
    let run = next_run();
    rig.executor.shutdown();
    let saved = run.checkpoint("half");
    if !is_database {
        return saved.unwrap();
    }
    assert_eq!(saved.unwrap_err().kind(), ErrorKind::Stopped);
    end.send(Err(Failure::snooze(HOUR).into())).unwrap();

    let rig = rig.restart(|store| store);
    assert_eq!(rig.outcomes("purge"), [Outcome::Interrupted]);
    let (next_run, _end) = steered(&rig, |job| job);
    let run = next_run();
    assert_eq!((run.attempt(), run.last_checkpoint()), (1, Some(&b"half"[..])));
}

#[test]
fn the_last_attempt_is_the_one_that_no_retry_would_follow() {
    let (rig, (said, answers)) = (Rig::memory(), mpsc::channel());
    let body = move |run: &Run| -> JobResult {
        said.send(run.is_last_attempt())?;
        Err("refused".into())
    };
    rig.add(Job::on_demand("mail", body.clone()).retry(Retry::fixed(3, SECOND))).unwrap();
    rig.send("mail", "ada");
    rig.pass(MINUTE);
    assert_eq!(Vec::from_iter(answers.try_iter()), [false, false, true]);

    for (schedule, expected) in [
        ("every 1h", &[false, false, true][..]),
        ("every 1h; missed catch-up", &[false, false, false]),
    ] {
        let job = Job::recurring(schedule, schedule.parse().unwrap(), body.clone());
        rig.add(job.retry(Retry::fixed(9, 25 * MINUTE))).unwrap();
        rig.pass(2 * HOUR - MINUTE);
        assert_eq!(Vec::from_iter(answers.try_iter()), expected, "{schedule}");
        rig.remove(schedule).unwrap();
    }
}
