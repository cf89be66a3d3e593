//! Sequences of rules that are too rare for the simulation's ordinary seeds to be sure of.

use std::sync::Arc;
use std::time::Duration;

use super::state::Recurrence;
use crate::jobs::model::claim::Verdict;
use crate::jobs::model::time::Now;
use crate::jobs::model::work::{Lease, LeasePhase};
use crate::schedule::Schedule;
use crate::time::{Moment, SECOND};

const LEASE: Duration = Duration::from_secs(30);
const RETRY: Verdict =
    Verdict::Retry { attempts: 1, wait: Duration::from_secs(1), is_undecoded: false };

fn at(seconds: Moment) -> Now {
    Now::single(seconds * SECOND)
}

fn schedule(text: &str) -> Arc<Schedule> {
    Arc::new(text.parse().unwrap())
}

fn declared(text: &str) -> Recurrence {
    let mut job = Recurrence::default();
    job.declare(Some(&schedule(text)), false, at(0));
    job
}

/// Gives the due time of what is to run, in seconds.
fn claim(job: &mut Recurrence, seconds: Moment) -> Option<Moment> {
    let schedule = Arc::clone(job.readable_schedule().unwrap());
    let run = job.take(&schedule, at(seconds)).run?;
    let (until, phase) = ((seconds + 30) * SECOND, LeasePhase::Claimed);
    job.lease = Some(Lease { token: 1, until, phase, claimed_by: None, claimed_at: None });
    Some(run.due_at / SECOND)
}

fn run(job: &mut Recurrence, seconds: Moment) -> Option<Moment> {
    claim(job, seconds).inspect(|_| job.complete(&Verdict::Done, false, at(seconds)))
}

#[test]
fn a_request_does_not_replace_an_occurrence_that_an_edit_kept() {
    let mut job = declared("every 10s");
    job.pause(at(10));
    job.reschedule(&schedule("every 1h"), at(11)).unwrap();
    job.request_run(at(12));
    assert_eq!(run(&mut job, 12), Some(10));
}

#[test]
fn skip_records_an_occurrence_that_waited_for_a_run_throughout_a_pause() {
    let mut job = declared("every 10s; missed skip");
    assert_eq!(claim(&mut job, 10), Some(10));
    job.pause(at(35));
    job.resume(at(55));
    job.complete(&Verdict::Done, false, at(56));

    assert_eq!(run(&mut job, 56), None);
    assert_eq!(job.gaps.take_starts(), [20 * SECOND]);
}

#[test]
fn an_edit_during_a_run_records_the_occurrences_before_the_one_that_it_keeps() {
    let mut job = declared("every 10s");
    assert_eq!(claim(&mut job, 10), Some(10));
    job.reschedule(&schedule("every 1h"), at(35)).unwrap();
    job.complete(&Verdict::Done, false, at(36));

    assert_eq!(run(&mut job, 36), Some(30));
    assert_eq!(job.gaps.take_starts(), [20 * SECOND]);
}

#[test]
fn there_is_a_gap_on_each_side_of_the_occurrence_that_an_edit_in_a_pause_keeps() {
    let mut job = declared("every 10s");
    job.pause(at(25));
    job.reschedule(&schedule("every 1h"), at(45)).unwrap();
    job.resume(at(46));

    assert_eq!(run(&mut job, 46), Some(20));
    assert_eq!(job.gaps.take_starts(), [10 * SECOND, 30 * SECOND]);
}

#[test]
fn a_returning_declaration_does_not_repeat_an_occurrence_that_waited_for_a_run() {
    let mut job = declared("every 10s");
    assert_eq!(claim(&mut job, 10), Some(10));
    job.declare(Some(&schedule("every 1h")), false, at(21));
    job.complete(&Verdict::Done, false, at(22));
    assert_eq!(run(&mut job, 22), Some(20));

    job.declare(Some(&schedule("every 10s")), true, at(23));
    assert_eq!(run(&mut job, 23), None);
    assert_eq!(run(&mut job, 30), Some(30));
}

#[test]
fn a_lease_that_was_taken_years_ahead_ends_soon_after_the_correction() {
    let mut job = declared("every 10s");
    claim(&mut job, 315_360_000).unwrap();
    assert!(job.redate_waits(LEASE, at(60)));
    assert!(!job.redate_waits(LEASE, at(61)));
    assert_eq!(job.lease.unwrap().until, at(90).monotonic);
}

#[test]
fn a_request_starts_no_flood_after_a_clock_that_was_days_behind() {
    let (mut job, behind) = (declared("every 10s; missed catch-up"), -259_200);
    assert!(job.follow_corrected_clock(at(behind)));
    assert_eq!(claim(&mut job, behind + 10), Some(behind + 10));
    job.complete(&RETRY, false, at(11));
    job.request_run(at(11));
    assert_eq!(run(&mut job, 11), Some(11));
    assert_eq!(run(&mut job, 12), Some(10));
}

/// A `catch-up` job whose occurrence was claimed while the clock was three days behind. The clock has
/// come back, and a pause at 11 s has returned the schedule to today.
fn claimed_days_behind() -> Recurrence {
    let (mut job, behind) = (declared("every 10s; missed catch-up"), -259_200);
    assert!(job.follow_corrected_clock(at(behind)));
    assert_eq!(claim(&mut job, behind + 10), Some(behind + 10));
    job.pause(at(11));
    job.resume(at(11));
    job
}

#[test]
fn a_request_after_a_pause_starts_no_flood_after_a_clock_that_was_days_behind() {
    let mut job = claimed_days_behind();
    job.complete(&RETRY, false, at(11));
    job.request_run(at(11));
    assert_eq!(run(&mut job, 11), Some(11));
    assert_eq!([run(&mut job, 12), run(&mut job, 13)], [Some(10), None]);
}

#[test]
fn a_request_goes_on_from_a_checkpoint_that_was_saved_while_the_clock_was_behind() {
    let mut job = claimed_days_behind();
    job.complete(&Verdict::Attach { checkpoint: 7, is_progress: true }, false, at(11));
    job.complete(&RETRY, false, at(11));
    job.request_run(at(11));
    assert_eq!(claim(&mut job, 11), Some(-259_190));
    assert_eq!(Vec::from_iter(job.checkpoint_ids()), [7]);
}

#[test]
fn a_claim_that_goes_back_starts_no_flood_after_a_clock_that_was_days_behind() {
    let mut job = claimed_days_behind();
    job.complete(&Verdict::Release, false, at(11));
    assert_eq!(run(&mut job, 11), Some(-259_190));
    assert_eq!([run(&mut job, 12), run(&mut job, 13)], [Some(10), None]);
}

#[test]
fn a_lost_occurrence_keeps_its_checkpoint_when_the_request_that_took_it_goes_back() {
    let mut job = declared("every 10s");
    assert_eq!(claim(&mut job, 10), Some(10));
    job.complete(&RETRY, false, at(10));
    assert_eq!(claim(&mut job, 11), Some(10));
    job.complete(&Verdict::Attach { checkpoint: 7, is_progress: true }, false, at(11));
    job.complete(&Verdict::Expire { lost: 1 }, false, at(12));
    job.pause(at(12));
    job.request_run(at(13));
    assert_eq!(claim(&mut job, 13), Some(10));
    job.complete(&Verdict::Release, true, at(13));

    assert_eq!(claim(&mut job, 14), Some(10));
    assert_eq!(Vec::from_iter(job.checkpoint_ids()), [7]);
}

#[test]
fn an_old_pause_repeats_nothing_after_a_clock_that_was_days_behind() {
    let mut trigger = declared("every 10s; missed skip");
    assert_eq!(run(&mut trigger, 10), Some(10));
    assert!(trigger.follow_corrected_clock(at(-259_200)));
    trigger.resumed_at = Some(5 * SECOND);
    assert_eq!(run(&mut trigger, 15), None);
    assert_eq!(run(&mut trigger, 20), Some(20));
}

/// A fixed delay that is due at 20 s, and waits for the run of a backfill.
fn behind_a_backfill() -> Recurrence {
    let mut job = declared("10s after each run; first after 20s");
    job.start_backfill(schedule("every 1s"), -5 * SECOND, 1, at(1));
    assert_eq!(claim(&mut job, 1), Some(-5));
    job
}

#[test]
fn an_edit_keeps_a_fixed_delay_that_is_due_behind_a_backfill() {
    let mut job = behind_a_backfill();
    job.reschedule(&schedule("every 1h"), at(21)).unwrap();
    job.complete(&Verdict::Done, false, at(22));
    assert_eq!(run(&mut job, 22), Some(20));
}

#[test]
fn an_edit_in_a_pause_records_a_fixed_delay_that_is_due_behind_a_backfill() {
    let mut job = behind_a_backfill();
    job.pause(at(15));
    job.reschedule(&schedule("every 1h"), at(21)).unwrap();
    assert_eq!(job.gaps.take_starts(), [20 * SECOND]);
}
