//! Start dates, end dates and excluded days, on jobs and on triggers.

use punctual::{ErrorKind, Health, Job, Outcome, Run, Schedule, Trigger};

use crate::checks::assert_refused;
use crate::recurrence_rules::Scheduled;
use crate::rig::{HOUR, MINUTE, Rig, SECOND, start};

on_every_store!(
    a_store_keeps_the_limits_and_announces_the_first_run_that_they_allow,
    a_schedule_runs_between_its_start_and_its_end_and_then_has_no_next_run,
    an_end_before_the_start_is_refused,
);

const DAY: u64 = 24 * 60;

fn a_store_keeps_the_limits_and_announces_the_first_run_that_they_allow(rig: Rig) {
    let text = "CRON_TZ=Asia/Tokyo 0 9 * * *; from 2099-12-24; until 2100-06-30; \
                except 12-24, 2099-12-25..2099-12-27; start within 1h";
    let schedule = text.parse::<Schedule>().unwrap();
    rig.recurring("job", schedule.clone());
    rig.on_demand("report");
    rig.set_trigger(Trigger::new("report", "k", schedule.clone())).unwrap();

    let expected = (Some(schedule), humantime::parse_rfc3339("2099-12-28T00:00:00Z").ok());
    let (status, trigger) = (rig.status("job").unwrap(), rig.trigger("report", "k"));
    assert_eq!((status.schedule, status.next_run), expected);
    assert_eq!((trigger.schedule, trigger.next_run), expected);
}

fn a_schedule_runs_between_its_start_and_its_end_and_then_has_no_next_run(rig: Rig) {
    // A start that has passed is not made up for, so a slow machine tries again with more time.
    let set_up = |seconds: u32| {
        let (job, report) = (format!("job-{seconds}"), format!("report-{seconds}"));
        let (from, triggered) = (rig.this_second() + seconds * SECOND, rig.on_demand(&report));
        let schedule = Schedule::fixed_rate(HOUR).starting(from).until(from + MINUTE);
        rig.set_trigger(Trigger::new(&report, "k", schedule.clone())).unwrap();
        let recurring = rig.recurring(&job, schedule);
        (rig.now() < from).then_some((from, [(job, recurring), (report, triggered)]))
    };
    let (from, jobs) = [1, 2, 4, 8, 16].into_iter().find_map(set_up).unwrap();

    for (name, probe) in &jobs {
        rig.await_successes(name, 1);
        assert_eq!(probe.each(Run::due_at), [from]);
        let health = rig.health_of(name);
        assert_eq!((health.state, health.next_run), (Health::Healthy, None));
    }
    let report = &jobs[1].0;
    assert_eq!(rig.trigger(report, "k").next_run, None);
    assert!(rig.run_trigger_now(report, "k").unwrap());
    rig.await_successes(report, 2);
}

fn an_end_before_the_start_is_refused(rig: Rig) {
    rig.on_demand("report");
    rig.recurring("poll", Schedule::fixed_rate(HOUR));
    let backwards = || Schedule::fixed_rate(HOUR).starting(start() + HOUR).until(start());
    let results = [
        rig.add(Job::recurring("job", backwards(), |_| Ok(()))),
        rig.reschedule("poll", backwards()),
        rig.set_trigger(Trigger::new("report", "k", backwards())),
    ];
    for result in results {
        assert_refused(result, ErrorKind::InvalidSchedule, "before");
    }
}

#[test]
fn a_start_in_the_past_only_anchors_the_grid() {
    for it in Scheduled::both_ways("every 1h; from 2029-06-01T00:20Z; missed catch-up") {
        it.rig.pass(2 * HOUR);
        it.assert_due(&[20, 80]);
        assert_eq!(it.rig.outcomes("job"), [Outcome::Success; 2]);
    }
}

#[test]
fn a_bare_end_date_includes_its_whole_day_in_the_schedules_zone() {
    // 23:00 in New York is 04:00 UTC on the next day.
    for it in Scheduled::both_ways("CRON_TZ=America/New_York 0 23 * * *; until 2030-01-02") {
        it.rig.pass(9 * 24 * HOUR);
        it.assert_due(&[240, DAY + 240, 2 * DAY + 240]);
    }
}

#[test]
fn excluded_days_are_neither_run_nor_made_up_for_nor_recorded() {
    let schedule = "0 12 * * *; except 01-02, 2030-01-04..2030-01-05; missed catch-up";
    for is_stalled in [false, true] {
        for it in Scheduled::both_ways(schedule) {
            if is_stalled {
                it.stall(6 * 24 * HOUR)
            } else {
                it.rig.pass(6 * 24 * HOUR)
            }
            it.assert_due(&[720, 2 * DAY + 720, 5 * DAY + 720]);
            assert_eq!(it.rig.outcomes("job"), [Outcome::Success; 3]);
        }
    }
}

#[test]
fn a_stall_past_the_end_runs_the_last_occurrence_and_no_later_one() {
    for it in Scheduled::both_ways("every 1h; until 2030-01-01T03:30Z") {
        it.stall(9 * HOUR);
        it.rig.pass(9 * HOUR);
        it.assert_due(&[180]);
    }
}

#[test]
fn a_schedule_that_has_ended_is_accepted_and_goes_on_if_its_end_is_moved() {
    let rig = Rig::memory();
    let probe = rig.on_demand("report");
    let set = |text: &str| rig.set_trigger(Trigger::new("report", "k", text.parse().unwrap()));
    set("0 12 * * *; until 2030-01-01").unwrap();
    rig.pass(72 * HOUR);
    set("0 12 * * *; until 2030-01-01").unwrap();
    assert_eq!(rig.trigger("report", "k").next_run, None);

    set("0 12 * * *; until 2030-01-04").unwrap();
    rig.pass(72 * HOUR);
    assert_eq!(crate::checks::minutes(probe.each(Run::due_at)), [720, 3 * DAY + 720]);
}

#[test]
fn upcoming_agrees_with_what_runs() {
    let schedules = [
        "every 7h; from 2030-01-02T01:30Z; except 01-04; until 2030-01-08",
        "CRON_TZ=Australia/Sydney 15 2,14 * * MON-FRI; except 2030-01-03",
        "11h after each run; first after 5m; except 01-03",
    ];
    for text in schedules {
        let end = start() + 240 * HOUR;
        let upcoming = text.parse::<Schedule>().unwrap().upcoming(start());
        let expected = Vec::from_iter(upcoming.take_while(|&due| due <= end));
        for it in Scheduled::both_ways(text) {
            it.rig.pass(240 * HOUR);
            assert_eq!(it.probe.starts(), expected, "{text}");
        }
    }
}

#[test]
fn removing_a_start_date_that_has_passed_keeps_the_grid() {
    let rig = Rig::memory();
    rig.on_demand("report");
    let next_run_under = |text: &str| {
        rig.set_trigger(punctual::Trigger::new("report", "acme", text.parse().unwrap())).unwrap();
        rig.trigger("report", "acme").next_run
    };
    let first = next_run_under("every 1d; from 2029-06-01T09:00:00Z");
    assert_eq!(first, Some(crate::rig::start() + 9 * crate::rig::HOUR));
    assert_eq!(next_run_under("every 1d"), first);
}
