//! Running past occurrences on request, for a recurring job and a trigger alike.

use std::ops::Range;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use punctual::{Error, ErrorKind, Job, JobResult, Retry, Run, Schedule, Trigger, current};

use crate::rig::{HOUR, MINUTE, Probe, Rig, SECOND, TICK};

on_every_store!(
    each_occurrence_runs_in_order_with_all_its_attempts_and_moves_nothing,
    it_waits_during_a_pause_and_goes_after_a_run_on_request,
    a_cancel_lets_the_run_in_progress_end_and_retries_nothing,
    an_edit_does_not_change_its_times,
    what_cannot_be_backfilled_is_refused_and_changes_nothing,
);

const DAY: Duration = Duration::from_secs(86_400);
/// Its grid does not depend on when it is added, and no occurrence falls within a test.
const YEARLY: &str = "every 400d; from 2000-01-01T00:00:00Z";

/// A recurring job, or a trigger of an on-demand one.
struct Work<'a> {
    rig: &'a Rig,
    job: &'static str,
    key: &'static str,
    runs: Probe,
}

/// Makes the test on each kind of work. The body comes after a note of the run.
fn on_both(
    rig: &Rig,
    schedule: &str,
    retry: Retry,
    body: fn(&Run) -> JobResult,
    test: impl Fn(&Work),
) {
    for (job, key) in [("recurring", ""), ("triggered", "acme")] {
        println!("{job}");
        let work = Work { rig, job, key, runs: Probe::open() };
        let (runs, schedule) = (work.runs.clone(), schedule.parse::<Schedule>().unwrap());
        let body = move |run: &Run| {
            runs.note(run);
            body(run)
        };
        if key.is_empty() {
            rig.add(Job::recurring(job, schedule, body).retry(retry)).unwrap();
        } else {
            rig.add(Job::on_demand(job, body).retry(retry)).unwrap();
            rig.set_trigger(Trigger::new(job, key, schedule)).unwrap();
        }
        test(&work);
        rig.remove(job).unwrap();
    }
}

impl Work<'_> {
    fn backfill(&self, times: Range<SystemTime>) -> Result<u64, Error> {
        self.rig.backfill(self.job, self.key, times)
    }

    fn left(&self) -> u64 {
        match self.key {
            "" => self.rig.status(self.job).unwrap().backfill_left,
            key => self.rig.trigger(self.job, key).backfill_left,
        }
    }

    fn next_run(&self) -> Option<SystemTime> {
        match self.key {
            "" => self.rig.status(self.job).unwrap().next_run,
            key => self.rig.trigger(self.job, key).next_run,
        }
    }

    fn run_now(&self) {
        match self.key {
            "" => self.rig.run_now(self.job).unwrap(),
            key => assert!(self.rig.run_trigger_now(self.job, key).unwrap()),
        }
    }

    fn reschedule(&self, schedule: Schedule) {
        match self.key {
            "" => self.rig.reschedule(self.job, schedule).unwrap(),
            key => self.rig.set_trigger(Trigger::new(self.job, key, schedule)).unwrap(),
        }
    }

    fn await_end(&self) {
        self.rig.until(|| self.left() == 0);
    }
}

/// The occurrence of [`YEARLY`] with that number.
fn nth(number: u32) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(946_684_800) + 400 * DAY * number
}

fn one_attempt() -> Retry {
    Retry::fixed(1, SECOND)
}

fn each_occurrence_runs_in_order_with_all_its_attempts_and_moves_nothing(rig: Rig) {
    // The second occurrence fails for good, and the third once.
    let body = |run: &Run| {
        assert!(run.is_backfill());
        assert_eq!(run.last_checkpoint().is_some(), run.attempt() == 2);
        run.checkpoint("half")?;
        let fails = run.due_at() == nth(2) || (run.due_at(), run.attempt()) == (nth(3), 1);
        if fails { Err("no data".into()) } else { Ok(()) }
    };
    on_both(&rig, YEARLY, Retry::fixed(2, TICK), body, |work| {
        let next_run = work.next_run();
        assert_eq!(work.backfill(nth(1)..nth(5)).unwrap(), 4);
        work.await_end();
        let expected = [(1, 1), (2, 1), (2, 2), (3, 1), (3, 2), (4, 1)];
        let ran = work.runs.each(|run| (run.due_at(), run.attempt()));
        assert_eq!(ran, expected.map(|(number, attempt)| (nth(number), attempt)));
        let retried = Vec::from_iter(rig.records(work.job).iter().map(|it| it.will_retry));
        assert_eq!(retried, [false, true, false, true, false, false]);

        let status = rig.status(work.job).unwrap();
        assert_eq!((status.successes, status.failures, status.last_success), (3, 3, None));
        assert!(work.key.is_empty() || rig.trigger(work.job, work.key).last_success.is_none());
        assert_eq!(work.next_run(), next_run);
        assert_eq!(work.backfill(nth(4)..nth(4) + SECOND).unwrap(), 1);
        rig.await_successes(work.job, 4);
    });
}

fn it_waits_during_a_pause_and_goes_after_a_run_on_request(rig: Rig) {
    on_both(
        &rig,
        YEARLY,
        one_attempt(),
        |_| Ok(()),
        |work| {
            rig.pause(work.job).unwrap();
            assert_eq!(work.backfill(nth(0)..nth(2)).unwrap(), 2);
            work.run_now();
            rig.pass(5 * TICK);
            assert_eq!(work.left(), 2);
            rig.resume(work.job).unwrap();
            work.await_end();
            assert_eq!(work.runs.each(Run::is_backfill), [false, true, true]);
        },
    );
}

fn a_cancel_lets_the_run_in_progress_end_and_retries_nothing(rig: Rig) {
    for (job, key) in [("recurring", ""), ("triggered", "acme")] {
        let (probe, schedule) = (Probe::shut(), YEARLY.parse::<Schedule>().unwrap());
        let retry = Retry::fixed(2, Duration::ZERO);
        if key.is_empty() {
            rig.add(Job::recurring(job, schedule, probe.failing_body()).retry(retry)).unwrap();
        } else {
            rig.add(Job::on_demand(job, probe.failing_body()).retry(retry)).unwrap();
            rig.set_trigger(Trigger::new(job, key, schedule)).unwrap();
        }
        let work = Work { rig: &rig, job, key, runs: probe.clone() };
        work.backfill(nth(0)..nth(5)).unwrap();
        rig.until(|| probe.count() == 1);
        assert!(rig.cancel_backfill(job, key).unwrap());
        assert!(!rig.cancel_backfill(job, key).unwrap());
        assert_eq!(probe.each(Run::is_cancelled), [false]);

        // The run in progress must not count as the new backfill's, though it has the same time.
        assert_eq!(work.backfill(nth(0)..nth(1)).unwrap(), 1);
        probe.let_go();
        work.await_end();
        assert_eq!(
            probe.each(|run| (run.due_at(), run.attempt())),
            [1, 1, 2].map(|it| (nth(0), it))
        );
        let retried = Vec::from_iter(rig.records(job).iter().map(|it| it.will_retry));
        assert_eq!(retried, [false, true, false]);
    }
}

fn an_edit_does_not_change_its_times(rig: Rig) {
    on_both(
        &rig,
        YEARLY,
        one_attempt(),
        |_| Ok(()),
        |work| {
            rig.pause_all().unwrap();
            work.backfill(nth(0)..nth(3)).unwrap();
            work.reschedule(Schedule::fixed_delay(500 * DAY));
            rig.resume_all().unwrap();
            work.await_end();
            assert_eq!(work.runs.each(Run::due_at), [0, 1, 2].map(nth));
        },
    );
}

fn what_cannot_be_backfilled_is_refused_and_changes_nothing(rig: Rig) {
    #[track_caller]
    fn assert_refused(result: Result<u64, Error>, cause: &str) {
        let error = result.unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidInput && error.to_string().contains(cause),
            "{error}"
        );
    }
    let (past, now) = (nth(0)..nth(1), rig.this_second());
    assert_eq!(
        rig.backfill("unknown", "", past.clone()).unwrap_err().kind(),
        ErrorKind::UnknownJob
    );
    rig.on_demand("mail");
    assert_refused(rig.backfill("mail", "", past.clone()), "on demand");
    assert_refused(rig.backfill("mail", "ada", past.clone()), "no trigger");
    assert!(
        !rig.cancel_backfill("mail", "ada").unwrap() && !rig.cancel_backfill("mail", "").unwrap()
    );

    on_both(
        &rig,
        "every 1h",
        one_attempt(),
        |_| Ok(()),
        |work| {
            rig.pause(work.job).unwrap();
            assert_refused(work.backfill(now - DAY..now + DAY), "future");
            assert_refused(work.backfill(now..now - DAY), "ends before it starts");
            assert_refused(work.backfill(now - 100_001 * HOUR..now), "100,000");
            assert_refused(work.backfill(UNIX_EPOCH - 100_000 * 365 * DAY..now), "100,000");
            assert_eq!((work.backfill(now..now).unwrap(), work.left()), (0, 0));

            assert_eq!(work.backfill(now - 100_000 * HOUR..now).unwrap(), 100_000);
            assert_refused(work.backfill(now - DAY..now), "under way");
            assert_eq!(work.left(), 100_000);
            assert!(rig.cancel_backfill(work.job, work.key).unwrap());
            work.reschedule(Schedule::fixed_delay(HOUR));
            assert_refused(work.backfill(now - DAY..now), "fixed delay");
            assert_eq!((work.left(), work.runs.count()), (0, 0));
        },
    );
}

/// The minutes from `origin` at which each run was due, and at which it started.
fn timeline(work: &Work, origin: SystemTime) -> Vec<(i64, i64)> {
    let minutes = |time: SystemTime| match time.duration_since(origin) {
        Ok(after) => after.as_secs() as i64 / 60,
        Err(before) => -(before.duration().as_secs() as i64) / 60,
    };
    let due = work.runs.each(|run| minutes(run.due_at()));
    due.into_iter().zip(work.runs.starts().into_iter().map(minutes)).collect()
}

#[test]
fn a_regular_occurrence_goes_first_and_a_period_keeps_its_grid() {
    let rig = Rig::memory();
    let body =
        |run: &Run| Ok(current::sleep(if run.is_backfill() { 25 * MINUTE } else { MINUTE })?);
    on_both(&rig, "every 1h", one_attempt(), body, |work| {
        let origin = rig.now();
        rig.pass(20 * MINUTE);
        assert_eq!(work.backfill(origin - 150 * MINUTE..rig.now()).unwrap(), 3);
        rig.pass(2 * HOUR);
        assert_eq!(timeline(work, origin), [(-120, 20), (-60, 45), (60, 70), (0, 71), (120, 120)]);
        assert_eq!(rig.status(work.job).unwrap().last_success, Some(origin + 121 * MINUTE));
    });
}

#[test]
fn a_regular_retry_and_a_backfills_retry_both_keep_their_times() {
    for schedule in ["every 1h", "every 1h; missed catch-up"] {
        let rig = Rig::memory();
        let body = |run: &Run| if run.attempt() == 1 { Err("no data".into()) } else { Ok(()) };
        on_both(&rig, schedule, Retry::fixed(2, 40 * MINUTE), body, |work| {
            let origin = rig.now();
            rig.pass(90 * MINUTE);
            work.backfill(origin..origin + SECOND).unwrap();
            rig.pass(5 * MINUTE);
            assert_eq!(work.next_run(), Some(origin + 100 * MINUTE));
            rig.pass(70 * MINUTE);
            let expected = [(60, 60), (0, 90), (60, 100), (120, 120), (0, 130), (120, 160)];
            assert_eq!(timeline(work, origin), expected);
        });
    }
}

#[test]
fn a_rule_and_its_exclusions_give_the_times() {
    let rule = "DTSTART:20291201T090000Z RRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,FR;COUNT=8 EXDATE:20291214T090000Z";
    let texts = [
        (rule, &["12-10", "12-24", "12-28"][..]),
        ("every other Monday at 9am UTC; from 2029-12-03; except 2029-12-17", &["12-03", "12-31"]),
        ("0 9 * * MON UTC; except 2029-12-24", &["12-03", "12-10", "12-17", "12-31"]),
    ];
    for (text, days) in texts {
        let rig = Rig::memory();
        on_both(
            &rig,
            text,
            one_attempt(),
            |_| Ok(()),
            |work| {
                assert_eq!(
                    work.backfill(rig.now() - 30 * DAY..rig.now()).unwrap(),
                    days.len() as u64
                );
                work.await_end();
                let time =
                    |day| humantime::parse_rfc3339(&format!("2029-{day}T09:00:00Z")).unwrap();
                assert_eq!(work.runs.each(Run::due_at), Vec::from_iter(days.iter().map(time)));
            },
        );
    }
}
