//! `retry` and `cancel`: every one-shot that matches.

use punctual::{Jobs, Query};
use serde_json::json;

use super::health::warn_if_held_back;
use super::query::{filtered, is_filtered};
use crate::args::Selection;
use crate::client::find_on_demand_job;
use crate::error::{CliError, CliResult};
use crate::input::confirm;
use crate::output::Format;
use crate::output::progress::while_showing;
use crate::output::text::count;

/// The question counts no further, so that it comes at once.
const MOST_COUNTED: u64 = 100_000;

pub fn retry(jobs: &Jobs, format: Format, selection: &Selection) -> CliResult {
    let (job, query) = (&selection.job, query(selection)?);
    let health = find_on_demand_job(jobs, job, "one-shots")?;
    let retried = while_showing("Retrying", || jobs.retry(&query)).map_err(partly_done)?;
    let outcome = if retried == 0 { "none that matches has failed" } else { "due now" };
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
    let agreed = if yes { Some(query) } else { agree_on(jobs, selection, query)? };
    let cancel = |query| while_showing("Cancelling", || jobs.cancel_all(&query));
    let cancelled = agreed.map_or(Ok(0), cancel).map_err(partly_done)?;
    let why = if cancelled == 0 { ": none matches" } else { "" };
    let sentence = format!("Cancelled {} of {job:?}{why}.", count(cancelled, "one-shot"));
    format.done(&json!({ "job": job, "cancelled": cancelled }), &sentence)
}

/// What may be deleted. Without asking, that is one key at most, whatever is enqueued meanwhile.
fn agree_on(jobs: &Jobs, selection: &Selection, query: Query) -> CliResult<Option<Query>> {
    let first = while_showing("Counting", || jobs.one_shots(&query.clone().limit(2)))?.items;
    match &first[..] {
        [] => return Ok(None),
        [only] => return Ok(Some(query.key(&only.key))),
        _ => {}
    }
    let matches = while_showing("Counting", || jobs.count_one_shots(&query, MOST_COUNTED))?;
    let at_least = if matches == MOST_COUNTED { "at least " } else { "" };
    let scope = if is_filtered(&selection.filters) { "" } else { " (all that it has)" };
    let (matches, job) = (count(matches, "one-shot"), &selection.job);
    confirm::deletion_of(&format!("{at_least}{matches} of {job:?}{scope}"))?;
    Ok(Some(query))
}

fn query(Selection { job, filters }: &Selection) -> CliResult<Query> {
    // Most often a shell variable that is not set.
    if filters.prefix.as_deref() == Some("") {
        return Err(CliError::usage("the prefix is empty, so it would match every key")
            .hint("leave --prefix out if that is what you want"));
    }
    Ok(filtered(Query::job(job), filters))
}

fn partly_done(error: punctual::Error) -> CliError {
    match error.kind() {
        punctual::ErrorKind::Store => CliError::from(error)
            .hint("it works in batches, so some may be done; run it again for the rest"),
        _ => error.into(),
    }
}
