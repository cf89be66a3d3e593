//! `backfill`: runs the past occurrences of a recurring job or a trigger.

use std::ops::Range;
use std::time::SystemTime;

use punctual::{Jobs, TriggerStatus};
use serde_json::json;

use super::control::{check_recurs, in_words, no_such_trigger};
use super::health::warn_if_held_back;
use super::query;
use crate::args::Target;
use crate::client::find_job;
use crate::error::CliResult;
use crate::output::progress::while_showing;
use crate::output::text::count;
use crate::output::{Format, warn};

pub fn start(jobs: &Jobs, format: Format, target: &Target, times: Range<SystemTime>) -> CliResult {
    let Target { job, key } = target;
    let health = find_job(jobs, job)?;
    let is_paused_trigger = match key {
        Some(key) => find_trigger(jobs, job, key)?.paused,
        None => false,
    };
    let backfill = || jobs.backfill(job, key.as_deref().unwrap_or_default(), times);
    let runs = while_showing("Counting", backfill)?;

    let name = in_words(target);
    let sentence = match runs {
        0 => format!("Nothing to backfill: {name} has no run in that range."),
        _ => format!("Backfilling {} of {name}, oldest first.", count(runs, "run")),
    };
    format.done(&json!({ "job": job, "key": key, "backfilling": runs }), &sentence)?;
    if runs > 0 {
        if is_paused_trigger {
            warn("the trigger is paused, so nothing runs until `punctual resume JOB KEY`");
        }
        warn_if_held_back(&health);
    }
    Ok(())
}

pub fn cancel(jobs: &Jobs, format: Format, target: &Target) -> CliResult {
    let Target { job, key } = target;
    let health = find_job(jobs, job)?;
    // The library says only that there was no backfill, which would hide a wrong or missing key.
    if let Some(key) = key {
        find_trigger(jobs, job, key)?;
    } else {
        check_recurs(&health, "`backfill JOB KEY --cancel` ends a trigger's backfill")?;
    }
    let cancelled = jobs.cancel_backfill(job, key.as_deref().unwrap_or_default())?;
    let name = in_words(target);
    let sentence = match cancelled {
        true => format!("Cancelled the backfill of {name}. A run in progress will finish."),
        false => format!("Nothing to cancel: {name} has no backfill under way."),
    };
    format.done(&json!({ "job": job, "key": key, "cancelled": cancelled }), &sentence)
}

fn find_trigger(jobs: &Jobs, job: &str, key: &str) -> CliResult<TriggerStatus> {
    match query::trigger(jobs, job, key)? {
        Some(trigger) => Ok(trigger),
        None => Err(no_such_trigger(jobs, job, key)?),
    }
}
