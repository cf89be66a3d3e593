//! Series for the `metrics` facade. A recorder is user code, so its panics are contained.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use metrics::{
    Unit, counter, describe_counter, describe_gauge, describe_histogram, gauge, histogram,
};

use super::model::claim::Claim;
use super::model::health::{Health, JobHealth};
use super::model::history::{Outcome, Record};
use crate::pool::ExecutorService;
use crate::scheduler::SchedulerHandle;
use crate::sync::contain;
use crate::time::{duration_of, later};

/// Prometheus keeps `job` for the scrape target, and would rename a label of that name.
const JOB: &str = "job_name";

const RUNS: &str = "punctual_job_runs_total";
const DURATION: &str = "punctual_job_duration_seconds";
const LATENESS: &str = "punctual_job_lateness_seconds";
const LAST_SUCCESS: &str = "punctual_job_last_success_timestamp_seconds";
const LAST_FAILURE: &str = "punctual_job_last_failure_timestamp_seconds";
const OVERDUE: &str = "punctual_job_overdue_seconds";
const WAITING: &str = "punctual_job_waiting_one_shots";
const FAILED: &str = "punctual_job_failed_one_shots";
const RUNNERS: &str = "punctual_job_runners";
const STUCK: &str = "punctual_job_stuck";
const PAUSED: &str = "punctual_job_paused";
const STORE_ERRORS: &str = "punctual_store_errors_total";
const THREADS: &str = "punctual_executor_threads";
const QUEUED: &str = "punctual_executor_queued_tasks";

const FROM_THE_STORE: [&str; 8] =
    [LAST_SUCCESS, LAST_FAILURE, OVERDUE, WAITING, FAILED, RUNNERS, STUCK, PAUSED];

fn record(write: impl FnOnce()) {
    contain("a metrics recorder", write);
}

pub(super) fn describe() {
    record(|| {
        describe_counter!(RUNS, "Attempts that have ended, by job and outcome");
        describe_histogram!(DURATION, Unit::Seconds, "How long attempts took");
        describe_histogram!(LATENESS, Unit::Seconds, "How late first attempts started");
        describe_gauge!(LAST_SUCCESS, Unit::Seconds, "The Unix time of the last success, or zero");
        describe_gauge!(LAST_FAILURE, Unit::Seconds, "The Unix time of the last failure, or zero");
        describe_gauge!(OVERDUE, Unit::Seconds, "How long the oldest due work has waited");
        describe_gauge!(WAITING, "One-shots that wait, counted up to 1,000");
        describe_gauge!(FAILED, "One-shots that have failed for good, counted up to 1,000");
        describe_gauge!(RUNNERS, "Live processes that have added the job");
        describe_gauge!(STUCK, "1 while the job is stuck");
        describe_gauge!(PAUSED, "1 while the job is paused");
        describe_gauge!(THREADS, "The executor's threads when a run last ended");
        describe_gauge!(QUEUED, "The executor's waiting tasks when a run last ended");
        describe_counter!(STORE_ERRORS, "The runner's own calls to the store that have failed");
        // The series must exist beforehand for `increase` to see the first error.
        counter!(STORE_ERRORS).increment(0);
    });
}

/// Creates a job's series, so that `increase` sees its first run.
pub(super) fn added(job: &str) {
    let label = Arc::<str>::from(job);
    record(|| {
        for outcome in Outcome::ALL {
            counter!(RUNS, JOB => Arc::clone(&label), "outcome" => outcome.label()).increment(0);
        }
        _ = [DURATION, LATENESS].map(|name| histogram!(name, JOB => Arc::clone(&label)));
    });
}

pub(super) fn started(claim: &Claim, lateness: Duration) {
    if claim.attempt == 1 {
        record(|| histogram!(LATENESS, JOB => Arc::clone(&claim.work.job)).record(lateness));
    }
}

/// Finding a series costs more than writing to it, so alike records share the look-ups.
pub(super) fn recorded(records: &[Record]) {
    let are_alike = |one: &Record, other: &Record| {
        one.outcome == other.outcome && one.work.job == other.work.job
    };
    for alike in records.chunk_by(are_alike) {
        record(|| recorded_alike(&alike[0].work.job, alike[0].outcome, alike));
    }
}

fn recorded_alike(job: &Arc<str>, outcome: Outcome, records: &[Record]) {
    counter!(RUNS, JOB => Arc::clone(job), "outcome" => outcome.label())
        .increment(records.len() as u64);
    // No body's end was seen for these, so their durations say nothing about the job.
    if !matches!(outcome, Outcome::Lost | Outcome::Skipped | Outcome::Abandoned) {
        let durations = histogram!(DURATION, JOB => Arc::clone(job));
        records.iter().for_each(|ended| durations.record(ended.duration));
    }
    if outcome == Outcome::Success
        && let Some(last) = records.iter().rfind(|ended| !ended.is_backfill)
    {
        let ended_at = duration_of(later(last.started_at, last.duration));
        gauge!(LAST_SUCCESS, JOB => Arc::clone(job)).set(ended_at);
    }
}

pub(super) fn store_failed() {
    record(|| counter!(STORE_ERRORS).increment(1));
}

pub(super) fn set_executor_gauges(executor: &SchedulerHandle) {
    record(|| {
        let stats = executor.stats();
        gauge!(THREADS).set(stats.threads as f64);
        gauge!(QUEUED).set(stats.queued as f64);
    });
}

pub(super) fn set_gauges(health: &JobHealth) {
    let values = [
        unix_time_or_zero(health.last_success),
        unix_time_or_zero(health.last_failure),
        health.overdue.unwrap_or_default().as_secs_f64(),
        health.waiting as f64,
        health.failed as f64,
        health.runners as f64,
        f64::from(health.stuck),
        f64::from(health.state == Health::Paused),
    ];
    write_gauges(&health.name, values);
}

fn unix_time_or_zero(time: Option<SystemTime>) -> f64 {
    time.and_then(|at| at.duration_since(UNIX_EPOCH).ok()).unwrap_or_default().as_secs_f64()
}

/// The facade cannot delete a series, but no comparison with NaN is true, so no alert fires on it.
pub(super) fn clear_gauges(job: &str) {
    write_gauges(job, [f64::NAN; FROM_THE_STORE.len()]);
}

fn write_gauges(job: &str, values: [f64; FROM_THE_STORE.len()]) {
    let job = Arc::<str>::from(job);
    record(|| {
        for (name, value) in FROM_THE_STORE.into_iter().zip(values) {
            gauge!(name, JOB => Arc::clone(&job)).set(value);
        }
    });
}
