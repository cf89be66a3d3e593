//! The rules that recurring jobs and triggers share, on the manual clock.

use std::time::Duration;

use punctual::{Failure, Job, JobResult, Outcome, Retry, Run, Schedule, Trigger, current};

use crate::checks::minutes;
use crate::rig::{HOUR, MINUTE, Probe, Rig};

/// `job` on a schedule: as a recurring job, or as an on-demand one with a trigger.
pub struct Scheduled {
    pub rig: Rig,
    pub probe: Probe,
    is_trigger: bool,
}

impl Scheduled {
    pub fn both_ways(schedule: &str) -> [Self; 2] {
        Self::with(schedule, &Retry::fixed(1, Duration::ZERO), |_| Ok(()))
    }

    pub fn with(schedule: &str, retry: &Retry, body: fn(&Run) -> JobResult) -> [Self; 2] {
        [false, true].map(|is_trigger| {
            let (rig, probe) = (Rig::memory(), Probe::open());
            let (schedule, note) = (schedule.parse::<Schedule>().unwrap(), probe.body());
            let body = move |run: &Run| note(run).and_then(|()| body(run));
            if is_trigger {
                rig.add(Job::on_demand("job", body).retry(*retry)).unwrap();
                rig.set_trigger(Trigger::new("job", "k", schedule)).unwrap();
            } else {
                rig.add(Job::recurring("job", schedule, body).retry(*retry)).unwrap();
            }
            Self { rig, probe, is_trigger }
        })
    }

    pub fn stall(&self, duration: Duration) {
        self.rig.clock.as_ref().unwrap().jump(duration);
    }

    pub fn set_paused(&self, is_paused: bool) {
        match (self.is_trigger, is_paused) {
            (false, true) => self.rig.pause("job").unwrap(),
            (false, false) => self.rig.resume("job").unwrap(),
            (true, true) => assert!(self.rig.pause_trigger("job", "k").unwrap()),
            (true, false) => assert!(self.rig.resume_trigger("job", "k").unwrap()),
        }
    }

    #[track_caller]
    pub fn assert_due(&self, expected: &[u64]) {
        assert_eq!(minutes(self.probe.each(Run::due_at)), expected, "trigger: {}", self.is_trigger);
    }

    #[track_caller]
    pub fn assert_started(&self, expected: &[u64]) {
        assert_eq!(minutes(self.probe.starts()), expected, "trigger: {}", self.is_trigger);
    }
}

#[test]
fn a_long_run_delays_the_next_and_a_delay_counts_from_its_end() {
    let slow = |_: &Run| Ok(current::sleep(15 * MINUTE)?);
    let cases = [("every 10m", [10, 25, 40]), ("10m after each run", [10, 35, 60])];
    for (schedule, starts) in cases {
        for it in Scheduled::with(schedule, &Retry::fixed(1, MINUTE), slow) {
            it.rig.pass((starts[2] as u32 + 1) * MINUTE);
            it.assert_started(&starts);
            it.set_paused(true);
            it.rig.pass(HOUR);
        }
    }
}

#[test]
fn missed_runs_decides_after_a_stall_or_a_pause() {
    let policies: [(_, &[u64]); 3] =
        [("catch-up", &[10, 20, 30, 40]), ("run-once", &[30, 40]), ("skip", &[40])];
    for (policy, due) in policies {
        for is_paused in [false, true] {
            for it in Scheduled::both_ways(&format!("every 10m; missed {policy}")) {
                it.set_paused(is_paused);
                it.stall(35 * MINUTE);
                it.set_paused(false);
                it.rig.pass(5 * MINUTE);
                it.assert_due(due);
            }
        }
    }
}

#[test]
fn skip_drops_a_single_occurrence_that_the_jobs_pause_covered() {
    for it in Scheduled::both_ways("every 10m; missed skip") {
        it.rig.pause("job").unwrap();
        it.rig.pass(15 * MINUTE);
        it.rig.resume("job").unwrap();
        it.rig.pass(5 * MINUTE);
        it.assert_due(&[20]);
    }
}

#[test]
fn retries_end_when_the_next_occurrence_is_due() {
    for it in Scheduled::with("every 10m", &Retry::fixed(9, 4 * MINUTE), |_| Err("no".into())) {
        it.rig.pass(25 * MINUTE);
        it.assert_started(&[10, 14, 18, 20, 24]);
        assert_eq!(it.probe.each(Run::attempt), [1, 2, 3, 1, 2]);
    }
}

#[test]
fn jitter_delays_the_start_and_leaves_the_due_time() {
    for it in Scheduled::both_ways("every 1h; jitter 50m") {
        it.rig.pass(5 * HOUR + 55 * MINUTE);
        it.assert_due(&[60, 120, 180, 240, 300]);
        assert_ne!(it.probe.starts(), it.probe.each(Run::due_at));
    }
}

#[test]
fn a_permanent_failure_ends_only_that_occurrence() {
    let gone = |_: &Run| Err(Failure::permanent("gone").into());
    for it in Scheduled::with("every 10m", &Retry::fixed(9, MINUTE), gone) {
        it.rig.pass(25 * MINUTE);
        it.assert_started(&[10, 20]);
    }
}

#[test]
fn a_snoozed_occurrence_runs_again_as_the_same_attempt() {
    let body = |run: &Run| {
        let is_ready = run.now() >= run.due_at() + 6 * MINUTE;
        if is_ready { Ok(()) } else { Err(Failure::snooze(3 * MINUTE).into()) }
    };
    for it in Scheduled::with("every 10m", &Retry::fixed(1, MINUTE), body) {
        it.rig.pass(20 * MINUTE);
        it.assert_started(&[10, 13, 16, 20]);
        it.assert_due(&[10, 10, 10, 20]);
        assert_eq!(it.probe.each(Run::attempt), [1; 4]);
        assert_eq!(it.rig.status("job").unwrap().failures, 0);
    }
}

#[test]
fn an_occurrence_that_cannot_start_within_its_limit_is_skipped_and_recorded() {
    for policy in ["run-once", "catch-up", "skip"] {
        for it in Scheduled::both_ways(&format!("every 1h; start within 10m; missed {policy}")) {
            it.stall(65 * MINUTE);
            it.stall(70 * MINUTE);
            it.rig.pass(45 * MINUTE);
            it.assert_due(&[60, 180]);
            let outcomes = [Outcome::Success, Outcome::Skipped, Outcome::Success];
            assert_eq!(it.rig.outcomes("job"), outcomes, "{policy}");
        }
    }
}

#[test]
fn start_within_counts_the_wait_for_a_worker() {
    use punctual::prelude::*;

    for it in Scheduled::both_ways("every 1h; start within 10m") {
        for _ in 0..crate::rig::THREADS {
            it.rig.executor.submit(|| current::sleep(90 * MINUTE)).unwrap();
        }
        it.rig.pass(2 * HOUR);
        it.assert_started(&[120]);
    }
}

#[test]
fn start_within_does_not_count_jitter_or_limit_retries() {
    for it in Scheduled::both_ways("every 1h; jitter 50m; start within 1s") {
        it.rig.pass(3 * HOUR + 55 * MINUTE);
        it.assert_due(&[60, 120, 180]);
    }
    let retry = Retry::fixed(2, 20 * MINUTE);
    for it in Scheduled::with("every 1h; start within 10m", &retry, |_| Err("no".into())) {
        it.rig.pass(90 * MINUTE);
        it.assert_started(&[60, 80]);
    }
}
