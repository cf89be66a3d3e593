//! An edit, a pause or a corrected clock neither loses nor repeats an occurrence.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use punctual::prelude::*;
use punctual::{Run, Schedule, current};

use crate::rig::{HOUR, Probe, Rig, THREADS, start};

on_every_store!(a_job_whose_cron_year_has_passed_is_added_and_has_no_next_run);

const MINUTE: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(24 * 3600);

fn rig_with(schedule: &str) -> (Rig, Probe) {
    let rig = Rig::memory();
    let probe = rig.recurring("job", schedule.parse().unwrap());
    (rig, probe)
}

fn set_wall_time(rig: &Rig, time: SystemTime) {
    rig.clock.as_ref().unwrap().set_wall_time(time);
}

fn a_job_whose_cron_year_has_passed_is_added_and_has_no_next_run(rig: Rig) {
    let schedule: Schedule = "0 0 9 1 1 ? 2020".parse().unwrap();
    let probe = rig.recurring("launch", schedule.clone());
    let status = rig.status("launch").unwrap();
    assert_eq!((status.schedule, status.next_run), (Some(schedule), None));

    rig.run_now("launch").unwrap();
    let status = rig.status_when("launch", |status| status.successes == 1);
    assert_eq!((probe.count(), status.next_run), (1, None));
}

#[test]
fn a_reschedule_keeps_an_occurrence_that_waits_out_its_jitter() {
    let (rig, probe) = rig_with("@monthly; jitter 22h");
    let february = start() + 31 * DAY;
    rig.pass(31 * DAY + Duration::from_secs(1));
    rig.reschedule("job", "@yearly".parse().unwrap()).unwrap();

    rig.pass(DAY);
    assert_eq!(probe.each(Run::due_at), [february]);
    assert_eq!(rig.status("job").unwrap().next_run, Some(start() + 365 * DAY));
}

#[test]
fn skipping_drops_a_lone_occurrence_that_a_pause_covered() {
    // The clock starts on a Tuesday.
    let (rig, probe) = rig_with("0 0 * * SUN; missed skip");
    rig.pass(3 * DAY);
    rig.pause("job").unwrap();
    rig.pass(7 * DAY);
    rig.resume("job").unwrap();

    rig.pass(3 * DAY);
    assert_eq!(probe.each(Run::due_at), [start() + 12 * DAY]);
}

#[test]
fn skipping_drops_nothing_when_a_job_that_is_not_paused_is_resumed() {
    let (rig, probe) = rig_with("every 1h; missed skip");
    let hogs = [(); THREADS].map(|()| rig.executor.submit(|| current::sleep(DAY)).unwrap());
    rig.pass(HOUR + MINUTE);
    rig.resume("job").unwrap();

    hogs.iter().for_each(|hog| _ = hog.cancel());
    rig.pass(MINUTE);
    assert_eq!(probe.each(Run::due_at), [start() + HOUR]);
}

#[test]
fn a_run_on_request_shows_since_when_it_has_waited() {
    let (rig, _) = rig_with("every 1d");
    let hog = || rig.executor.submit(|| current::sleep(DAY)).unwrap().cancel_on_drop();
    let _hogs = [(); THREADS].map(|()| hog());
    rig.pass(HOUR);
    rig.run_now("job").unwrap();
    rig.run_now("job").unwrap();

    rig.pass(HOUR);
    assert_eq!(rig.status("job").unwrap().next_run, Some(start() + HOUR));
}

#[test]
fn a_schedule_goes_on_once_a_clock_that_was_years_ahead_is_corrected() {
    for policy in ["run-once", "skip"] {
        let (rig, probe) = rig_with(&format!("@hourly; missed {policy}"));
        rig.pass(HOUR + 10 * MINUTE);
        set_wall_time(&rig, start() + 2_200 * DAY + 10 * MINUTE);
        rig.pass(MINUTE);
        set_wall_time(&rig, start() + HOUR + 11 * MINUTE);
        let before = probe.count();

        rig.pass(2 * HOUR);
        assert_eq!(probe.each(Run::due_at)[before..], [2, 3].map(|hour| start() + hour * HOUR));
    }
}

#[test]
fn a_job_that_was_added_under_a_clock_years_ahead_runs_once_it_is_corrected() {
    let rig = Rig::memory();
    set_wall_time(&rig, start() + 2_200 * DAY);
    let probe = rig.recurring("job", "@hourly".parse().unwrap());
    set_wall_time(&rig, start() + MINUTE);

    rig.pass(HOUR);
    assert_eq!(probe.each(Run::due_at), [start() + HOUR]);
}

#[test]
fn a_clock_that_reads_1970_for_a_minute_repeats_nothing_and_starts_no_flood() {
    for policy in ["run-once", "skip", "catch-up"] {
        let (rig, probe) = rig_with(&format!("@hourly; missed {policy}"));
        rig.pass(HOUR + 10 * MINUTE);
        set_wall_time(&rig, UNIX_EPOCH + 10 * MINUTE);
        rig.pass(MINUTE);
        set_wall_time(&rig, start() + HOUR + 11 * MINUTE);

        rig.pass(2 * HOUR);
        assert_eq!(probe.each(Run::due_at), [1, 2, 3].map(|h| start() + h * HOUR), "{policy}");
    }
}

#[test]
fn a_step_back_of_under_a_day_repeats_nothing() {
    let (rig, probe) = rig_with("@hourly");
    rig.pass(HOUR + MINUTE);
    set_wall_time(&rig, start() - 22 * HOUR);

    rig.pass(DAY);
    assert_eq!(probe.each(Run::due_at), [1, 2].map(|hour| start() + hour * HOUR));
}
