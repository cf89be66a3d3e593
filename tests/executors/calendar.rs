//! Cron tasks on the scheduler.

use std::time::SystemTime;

use jiff::{Timestamp, ToSpan, civil};
use punctual::{ErrorKind, MissedRuns, Schedule, current};

use crate::support::*;

const DAY: u64 = 24 * 3600;

fn hourly() -> Schedule {
    Schedule::cron("@hourly".parse().unwrap())
}

#[test]
fn a_nightly_berlin_job_runs_once_on_each_day_of_a_year() {
    let rig = Rig::new(2);
    rig.schedule_cron("CRON_TZ=Europe/Berlin 30 2 * * *", rig.stamp()).unwrap();
    rig.advance(365 * DAY);

    let in_berlin =
        |time| Timestamp::try_from(at(0) + time).unwrap().in_tz("Europe/Berlin").unwrap();
    let runs: Vec<_> = rig.runs.all().into_iter().map(in_berlin).collect();
    let days = civil::date(2030, 1, 1).series(1.day()).take(365);
    // The clocks skip half past two on 31 March, and pass it twice on 27 October.
    let expected = days.map(|day| match (day.month(), day.day()) {
        (3, 31) => day.at(3, 0, 0, 0),
        _ => day.at(2, 30, 0, 0),
    });
    assert_eq!(Vec::from_iter(runs.iter().map(|run| run.datetime())), Vec::from_iter(expected));
    let repeated = runs.iter().find(|run| run.date() == civil::date(2030, 10, 27)).unwrap();
    assert_eq!(repeated.offset().seconds(), 2 * 3600);
}

#[test]
fn a_bad_or_spent_expression_is_refused() {
    let rig = Rig::new(1);
    for expression in ["", "61 * * * *", "0 0 30 2 *", "0 0 0 1 1 ? 2029"] {
        let error = rig.schedule_cron(expression, || ()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidSchedule, "{expression}");
    }
    assert_eq!(rig.stats().submitted, 0);
}

#[test]
fn a_task_that_runs_out_of_times_ends_well() {
    let rig = Rig::new(1);
    let task = rig.schedule_cron("0 0 1,2 1 1 ? 2030", rig.stamp()).unwrap();
    rig.advance(7200);
    rig.assert_ran_at(&[3600, 7200]);
    assert_eq!((finished(task), rig.stats().queued), (Value(()), 0));
}

#[test]
fn a_task_whose_last_times_are_skipped_ends_well() {
    let rig = Rig::new(1);
    let schedule =
        Schedule::cron("0 0 1,2 1 1 ? 2030".parse().unwrap()).missed_runs(MissedRuns::Skip);
    let task = rig.schedule_recurring(schedule, rig.stamp()).unwrap();
    rig.clock.jump(secs(DAY));
    assert_eq!((finished(task), rig.runs.len(), rig.stats().queued), (Value(()), 0, 0));
}

#[test]
fn first_after_sets_the_first_run_and_the_expression_the_rest() {
    for (first, expected) in
        [(0, &[0, 3600, 7200][..]), (60, &[60, 3600, 7200]), (4000, &[4000, 7200])]
    {
        let rig = Rig::new(1);
        rig.schedule_recurring(hourly().first_after(secs(first)), rig.stamp()).unwrap();
        rig.advance(7200);
        rig.assert_ran_at(expected);
    }
}

#[test]
fn schedule_cron_runs_once_after_a_suspend() {
    let rig = Rig::new(1);
    let task = rig.schedule_cron("@hourly", rig.stamp()).unwrap();
    rig.clock.set_wall_time(at(DAY + 600));
    assert_eq!(task.remaining_delay(), Some(secs(3000)));
    rig.advance(3600);
    rig.assert_ran_at(&[DAY + 600, DAY + 3600]);
}

#[test]
fn a_step_back_never_repeats_a_run() {
    for policy in [MissedRuns::CatchUp, MissedRuns::RunOnce, MissedRuns::Skip] {
        let rig = Rig::new(1);
        rig.schedule_recurring(hourly().missed_runs(policy), rig.slow_stamp(10)).unwrap();
        // One step falls between two runs, and the other inside a run.
        for advance in [3600 + 60, 7200 + 5, 10_800] {
            rig.advance(advance);
            rig.clock.set_wall_time(at(0));
        }
        rig.assert_ran_at(&[3600, 7200, 10_800]);
    }
}

#[test]
fn a_cron_run_that_is_brought_forward_is_followed_by_cron_times() {
    let rig = Rig::new(1);
    let task = rig.schedule_cron("@hourly", rig.stamp()).unwrap();
    assert!(task.reschedule(secs(60)));
    rig.advance(60);
    rig.assert_ran_at(&[60]);
    assert!(task.reschedule(secs(DAY)));
    rig.advance(DAY + 3600);
    rig.assert_ran_at(&[60, DAY + 60, DAY + 3600]);
}

#[test]
fn a_cron_task_runs_on_the_real_clock() {
    let (scheduler, before, times) = (Scheduler::fixed(1), SystemTime::now(), Log::new());
    let log = times.clone();
    let task = scheduler.schedule_cron("* * * * * *", move || {
        log.push(SystemTime::now());
        current::stop_repeating();
    });
    value(task.unwrap());
    let second = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs();
    assert!(second(times.all()[0]) > second(before));
}

const YEARS_AHEAD: u64 = 6 * 365 * DAY;
const POLICIES: [MissedRuns; 3] = [MissedRuns::CatchUp, MissedRuns::RunOnce, MissedRuns::Skip];

/// Each kind of schedule that follows the wall clock and is due on the hour.
fn hourly_on_the_wall_clock() -> Vec<Schedule> {
    let kinds = [
        hourly(),
        Schedule::fixed_rate(HOUR).starting(at(3600)),
        Schedule::fixed_rate(HOUR).until(at(DAY)),
    ];
    kinds.iter().flat_map(|kind| POLICIES.map(|policy| kind.clone().missed_runs(policy))).collect()
}

/// Starts a task whose runs may fall before the rig's start.
fn log_runs(rig: &Rig, schedule: Schedule) -> Log<SystemTime> {
    let times = Log::new();
    let log = times.clone();
    rig.schedule_recurring(schedule, move || log.push(current::now())).unwrap();
    times
}

/// Shows `wrong` for a minute, and then the right time again.
fn show_for_a_minute(rig: &Rig, wrong: SystemTime) {
    let right = rig.clock.now();
    rig.clock.set_wall_time(wrong);
    rig.advance(60);
    rig.clock.set_wall_time(right + secs(60));
}

#[test]
fn a_schedule_goes_on_after_a_clock_that_was_years_ahead_is_corrected() {
    for schedule in hourly_on_the_wall_clock() {
        let rig = Rig::new(1);
        let runs = log_runs(&rig, schedule.clone());
        rig.advance(4000);
        show_for_a_minute(&rig, at(YEARS_AHEAD + 600));
        rig.advance(7200);
        let (right, ahead): (Vec<_>, Vec<_>) = runs.all().into_iter().partition(|&t| t < at(DAY));
        assert_eq!(right, [3600, 7200, 10_800].map(at), "{schedule}");
        assert!(ahead.len() <= 1, "{schedule} ran {} times", ahead.len());
    }
}

#[test]
fn a_clock_that_reads_1970_for_a_minute_repeats_nothing_and_starts_no_flood() {
    for schedule in hourly_on_the_wall_clock() {
        // The second wrong minute holds a time of the schedule.
        for wrong in [0, 3570] {
            let rig = Rig::new(1);
            let runs = log_runs(&rig, schedule.clone());
            rig.advance(4000);
            show_for_a_minute(&rig, SystemTime::UNIX_EPOCH + secs(wrong));
            rig.advance(7200);
            let (past, right): (Vec<_>, Vec<_>) = runs.all().into_iter().partition(|&t| t < at(0));
            assert_eq!(right, [3600, 7200, 10_800].map(at), "{schedule}");
            assert!(past.len() <= 1, "{schedule} ran {} times", past.len());
        }
    }
}

#[test]
fn a_run_that_fell_due_while_the_clock_read_1970_is_kept() {
    let rig = Rig::new(1);
    let runs = log_runs(&rig, hourly());
    rig.advance(3570);
    show_for_a_minute(&rig, SystemTime::UNIX_EPOCH);
    rig.advance(3600);
    assert_eq!(runs.all(), [3630, 7200].map(at));
}

#[test]
fn a_task_that_starts_in_1970_does_not_catch_up_on_sixty_years() {
    let rig = Rig::new(1);
    rig.clock.set_wall_time(SystemTime::UNIX_EPOCH);
    let runs = log_runs(&rig, hourly().missed_runs(MissedRuns::CatchUp));
    rig.clock.set_wall_time(at(600));
    rig.advance(3600);
    assert_eq!(runs.all(), [600, 3600].map(at));
}

#[test]
fn a_correction_is_noticed_though_it_falls_inside_a_run_or_every_worker_was_busy() {
    for is_own_run in [true, false] {
        let rig = Rig::new(1);
        rig.clock.set_wall_time(at(YEARS_AHEAD - 5));
        if !is_own_run {
            rig.occupy(20);
        }
        rig.schedule_cron("@hourly", rig.slow_stamp(10)).unwrap();
        rig.advance(10);
        rig.clock.set_wall_time(at(100));
        rig.advance(3600);
        rig.assert_ran_at(if is_own_run { &[YEARS_AHEAD, 3600] } else { &[3600] });
    }
}

#[test]
fn a_correction_moves_no_one_shot() {
    let rig = Rig::new(1);
    rig.clock.set_wall_time(at(3 * DAY));
    let once = rig.schedule_at(at(3 * DAY + 10), || ()).unwrap();
    let cron = rig.schedule_cron("@hourly", || ()).unwrap();
    rig.clock.set_wall_time(at(0));
    assert_eq!(once.remaining_delay(), Some(secs(3 * DAY + 10)));
    assert_eq!(cron.remaining_delay(), Some(HOUR));
}

#[test]
fn a_clock_that_leaps_past_the_last_run_ends_the_task_only_if_it_stays_there() {
    for is_corrected in [true, false] {
        let rig = Rig::new(1);
        let schedule = "0 0 * * * ? 2030; missed skip".parse().unwrap();
        let task = rig.schedule_recurring(schedule, rig.stamp()).unwrap();
        rig.clock.set_wall_time(at(YEARS_AHEAD));
        if is_corrected {
            rig.clock.set_wall_time(at(60));
        }
        rig.advance(DAY);
        let expected = if is_corrected { (24, false) } else { (0, true) };
        assert_eq!((rig.runs.len(), task.is_finished()), expected);
    }
}
