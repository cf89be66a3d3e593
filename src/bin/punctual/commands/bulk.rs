//! `retry` and `cancel`: every one-shot that matches.

use punctual::{Jobs, Query};
use serde_json::json;

use super::health::warn_if_held_back;
use super::query::{count_successes, filtered, in_state, is_filtered};
use crate::args::Selection;
use crate::client::find_on_demand_job;
use crate::error::{CliError, CliResult};
use crate::input::confirm;
use crate::output::Format;
use crate::output::progress::while_showing;
use crate::output::text::count;

/// The question counts no further, so that it comes at once.
const MOST_COUNTED: u64 = 100_000;
/// Where `Snapshot::count` stops.
const MOST_IN_A_SNAPSHOT: u64 = 1000;

pub fn retry(jobs: &Jobs, format: Format, selection: &Selection) -> CliResult {
    let (job, query) = (&selection.job, query(selection)?);
    let health = find_on_demand_job(jobs, job, "one-shots")?;
    let retried = while_showing("Retrying", || jobs.retry(&query)).map_err(partly_done)?;
    let outcome =
        if retried == 0 { "none that matches has failed or waits for a retry" } else { "due now" };
    let sentence = format!("Retried {} of {job:?}: {outcome}.", count(retried, "one-shot"));
    format.done(&json!({ "job": job, "retried": retried }), &sentence)?;
    if retried > 0 {
        warn_if_held_back(&health);
    }
    Ok(())
}

pub fn cancel(jobs: &Jobs, format: Format, selection: &Selection, yes: bool) -> CliResult {
    let (job, query) = (&selection.job, query(selection)?);
    find_on_demand_job(jobs, job, "one-shots")?;
    let query = if yes { query } else { agree_on(jobs, selection, query)? };
    let cancelled = while_showing("Cancelling", || jobs.cancel_all(&query)).map_err(partly_done)?;
    let why = if cancelled == 0 { ": none matches" } else { "" };
    let sentence = format!("Cancelled {} of {job:?}{why}.", count(cancelled, "one-shot"));
    format.done(&json!({ "job": job, "cancelled": cancelled }), &sentence)
}

/// Asks if more than one matches. The query that it gives takes none that come to match later.
fn agree_on(jobs: &Jobs, selection: &Selection, query: Query) -> CliResult<Query> {
    let snapshot = while_showing("Counting", || jobs.snapshot(&query))?;
    let mut matches = snapshot.count();
    if matches == MOST_IN_A_SNAPSHOT {
        matches = while_showing("Counting", || jobs.count_one_shots(&query, MOST_COUNTED))?;
    }
    if snapshot.count() > 1 {
        let at_least = if matches == MOST_COUNTED { "at least " } else { "" };
        let is_all = !is_filtered(&selection.filters) && selection.state.is_none();
        let scope = if !is_all {
            ""
        } else if count_successes(jobs, &selection.job, 1)? > 0 {
            " (all but its kept successes)"
        } else {
            " (all that it has)"
        };
        let (matches, job) = (count(matches, "one-shot"), &selection.job);
        confirm::deletion_of(&format!("{at_least}{matches} of {job:?}{scope}"))?;
    }
    Ok(query.within(snapshot))
}

fn query(Selection { job, only_key, filters, state }: &Selection) -> CliResult<Query> {
    // Most often a shell variable that is not set.
    if filters.prefix.as_deref() == Some("") {
        return Err(CliError::usage("the prefix is empty, so it would match every key")
            .hint("leave --prefix out if that is what you want"));
    }
    let query = in_state(filtered(Query::job(job), filters), *state);
    Ok(match only_key {
        Some(key) => query.key(key),
        None => query,
    })
}

fn partly_done(error: punctual::Error) -> CliError {
    match error.kind() {
        punctual::ErrorKind::Store => CliError::from(error)
            .hint("it works in batches, so some may be done; run it again for the rest"),
        _ => error.into(),
    }
}
