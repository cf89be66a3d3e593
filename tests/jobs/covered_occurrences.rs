//! What becomes of the occurrences that a pause covers, when the schedule is edited or ends.

use std::time::{Duration, SystemTime};

use punctual::{Job, Outcome, Run, Schedule, Trigger};

use crate::rig::{HOUR, Probe, Rig, TICK, once, start};

on_every_store!(
    a_trigger_has_no_next_run_while_its_job_is_paused,
    an_edit_during_the_jobs_pause_drops_a_triggers_covered_occurrence,
    an_edit_keeps_an_occurrence_that_was_due_before_the_pause,
);

const DAY: Duration = Duration::from_secs(86_400);

/// What has the schedule, and whose pause covers it.
#[derive(Clone, Copy, Debug)]
enum Paused {
    Job,
    Trigger,
    JobOfTrigger,
    AllWithJob,
    AllWithTrigger,
}

struct Case {
    rig: Rig,
    paused: Paused,
    runs: Probe,
}

/// Makes a case of each kind, at midnight on 1 January 2030.
fn each_case(schedule: &str, test: impl Fn(&Case)) {
    for paused in [
        Paused::Job,
        Paused::Trigger,
        Paused::JobOfTrigger,
        Paused::AllWithJob,
        Paused::AllWithTrigger,
    ] {
        println!("{paused:?}");
        let rig = Rig::memory();
        let runs = match paused {
            Paused::Job | Paused::AllWithJob => rig.recurring("report", schedule.parse().unwrap()),
            _ => rig.on_demand("report"),
        };
        let case = Case { rig, paused, runs };
        case.edit(schedule);
        test(&case);
    }
}

impl Case {
    fn edit(&self, schedule: &str) {
        let schedule = schedule.parse().unwrap();
        match self.paused {
            Paused::Job | Paused::AllWithJob => self.rig.reschedule("report", schedule).unwrap(),
            _ => self.rig.set_trigger(Trigger::new("report", "acme", schedule)).unwrap(),
        }
    }

    fn pause_for(&self, time: Duration) {
        match self.paused {
            Paused::Trigger => assert!(self.rig.pause_trigger("report", "acme").unwrap()),
            Paused::AllWithJob | Paused::AllWithTrigger => self.rig.pause_all().unwrap(),
            _ => self.rig.pause("report").unwrap(),
        }
        self.rig.pass(time);
    }

    fn resume_for(&self, time: Duration) {
        match self.paused {
            Paused::Trigger => assert!(self.rig.resume_trigger("report", "acme").unwrap()),
            Paused::AllWithJob | Paused::AllWithTrigger => self.rig.resume_all().unwrap(),
            _ => self.rig.resume("report").unwrap(),
        }
        self.rig.pass(time);
    }

    /// The occurrences that ran, and the first of each gap, in hours from the start.
    #[track_caller]
    fn assert_ran_and_skipped(&self, ran: &[u64], skipped: &[u64]) {
        let hours = |time: SystemTime| time.duration_since(start()).unwrap().as_secs() / 3600;
        assert_eq!(self.runs.each(|run| hours(run.due_at())), ran);
        let records = self.rig.records("report");
        let gaps = records.iter().filter(|record| record.outcome == Outcome::Skipped);
        assert_eq!(Vec::from_iter(gaps.map(|record| hours(record.due_at))), skipped);
    }
}

#[test]
fn a_start_date_that_is_added_during_a_pause_holds() {
    each_case("every day at 9am UTC", |case| {
        case.pause_for(3 * DAY + 10 * HOUR);
        case.edit("every day at 9am UTC; from 2030-01-11");
        case.resume_for(7 * DAY);
        case.assert_ran_and_skipped(&[10 * 24 + 9], &[9]);
    });
}

#[test]
fn a_time_that_is_moved_during_a_pause_runs_only_at_the_new_time() {
    each_case("every day at 2am UTC", |case| {
        case.pause_for(10 * HOUR);
        case.edit("every day at 8pm UTC");
        case.resume_for(12 * HOUR);
        case.assert_ran_and_skipped(&[20], &[2]);
    });
}

#[test]
fn a_covered_occurrence_runs_if_the_new_schedule_has_it_too() {
    each_case("0 2,9 * * * UTC", |case| {
        case.pause_for(10 * HOUR);
        case.edit("0 9,20 * * * UTC");
        case.resume_for(12 * HOUR);
        case.assert_ran_and_skipped(&[9, 20], &[2]);
    });
}

#[test]
fn nothing_runs_of_a_schedule_that_ended_over_a_day_before_the_resume() {
    for schedule in [
        "every day at 9am UTC; until 2030-01-10",
        "0 0 9 1-10 1 ? 2030 UTC",
        "DTSTART:20300101T090000Z RRULE:FREQ=DAILY;COUNT=10",
    ] {
        each_case(schedule, |case| {
            case.pause_for(80 * DAY);
            case.resume_for(DAY);
            case.assert_ran_and_skipped(&[], &[9]);
        });
    }
}

#[test]
fn the_last_occurrence_runs_within_a_day_of_the_end_date() {
    each_case("every Tuesday at 9am UTC; until 2030-01-05", |case| {
        case.pause_for(5 * DAY + 20 * HOUR);
        case.resume_for(DAY);
        case.assert_ran_and_skipped(&[9], &[]);
    });
}

#[test]
fn under_catch_up_the_end_does_not_matter() {
    each_case("every day at 9am UTC; until 2030-01-02; missed catch-up", |case| {
        case.pause_for(80 * DAY);
        case.resume_for(DAY);
        case.assert_ran_and_skipped(&[9, 33], &[]);
    });
}

#[test]
fn an_occurrence_that_was_due_before_the_pause_outlasts_the_end_and_skip() {
    for modifier in ["until 2030-01-10", "missed skip"] {
        each_case(&format!("every day at 9am UTC; {modifier}"), |case| {
            case.rig.occupy_workers(11 * HOUR);
            case.rig.pass(10 * HOUR);
            case.pause_for(80 * DAY);
            case.resume_for(HOUR);
            case.assert_ran_and_skipped(&[9], &[33]);
        });
    }
}

fn a_trigger_has_no_next_run_while_its_job_is_paused(rig: Rig) {
    rig.on_demand("report");
    rig.set_trigger(Trigger::new("report", "acme", Schedule::fixed_rate(HOUR))).unwrap();
    let next_run = rig.trigger("report", "acme").next_run.unwrap();

    rig.pause("report").unwrap();
    let trigger = rig.trigger("report", "acme");
    assert_eq!((trigger.next_run, trigger.next_runs().next(), trigger.paused), (None, None, false));
    rig.resume("report").unwrap();
    assert_eq!(rig.trigger("report", "acme").next_run, Some(next_run));
}

fn distant() -> Schedule {
    "0 0 0 1 1 ? 2099 UTC".parse().unwrap()
}

fn an_edit_during_the_jobs_pause_drops_a_triggers_covered_occurrence(rig: Rig) {
    let runs = rig.on_demand("report");
    rig.pause("report").unwrap();
    rig.set_trigger(Trigger::new("report", "acme", once().first_after(TICK))).unwrap();
    rig.pass(2 * TICK);
    rig.set_trigger(Trigger::new("report", "acme", distant())).unwrap();
    rig.resume("report").unwrap();

    assert_eq!(rig.outcomes("report"), [Outcome::Skipped]);
    assert!(rig.trigger("report", "acme").next_run.unwrap() > rig.now() + DAY);
    assert_eq!(runs.count(), 0);
}

fn an_edit_keeps_an_occurrence_that_was_due_before_the_pause(rig: Rig) {
    let busy = Probe::shut();
    rig.add(Job::on_demand("report", busy.body()).max_running(1)).unwrap();
    rig.send("report", "first");
    rig.until(|| busy.count() == 1);
    rig.set_trigger(Trigger::new("report", "acme", once())).unwrap();
    rig.pass(TICK);
    rig.pause("report").unwrap();
    rig.set_trigger(Trigger::new("report", "acme", distant())).unwrap();
    rig.resume("report").unwrap();

    busy.let_go();
    rig.await_successes("report", 2);
    assert_eq!(busy.each(Run::is_trigger), [false, true]);
    assert_eq!(rig.outcomes("report"), [Outcome::Success; 2]);
}
