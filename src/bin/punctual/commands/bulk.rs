//! `retry` and `cancel`: every one-shot that matches.

use punctual::{Jobs, Query};
use serde_json::json;

use super::groups::warn_if_group_is_paused;
use super::health::warn_if_held_back;
use super::query::{count_successes, filtered, is_filtered, one_shot, one_shots_of};
use crate::args::Selection;
use crate::client::find_on_demand_job;
use crate::error::{CliError, CliResult};
use crate::input::confirm;
use crate::output::Format;
use crate::output::progress::while_showing;
use crate::output::text::count;
use crate::shared::group_cause::find_group;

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
    let sentence = format!("Retried {}: {outcome}.", in_words(retried, selection));
    format.done(&json!({ "job": job, "retried": retried }), &sentence)?;
    if retried > 0 {
        warn_if_held_back(&health);
        if let Some(name) = group_of(jobs, selection)?
            && let Some(group) = find_group(jobs, job, &name)?
        {
            warn_if_group_is_paused(&group);
        }
    }
    Ok(())
}

/// The group that the selection names, or that of the one-shot which it names.
fn group_of(jobs: &Jobs, selection: &Selection) -> CliResult<Option<String>> {
    match selection.only_key.as_ref().or(selection.filters.key.as_ref()) {
        Some(key) => Ok(one_shot(jobs, &selection.job, key)?.and_then(|it| it.group)),
        None => Ok(selection.only.group.clone()),
    }
}

/// `3 one-shots of "mail" in the group "acme"`
fn in_words(one_shots: u64, Selection { job, only, .. }: &Selection) -> String {
    let counted = format!("{} of {job:?}", count(one_shots, "one-shot"));
    match &only.group {
        Some(name) => format!("{counted} in the group {name:?}"),
        None => counted,
    }
}

pub fn cancel(jobs: &Jobs, format: Format, selection: &Selection, yes: bool) -> CliResult {
    let (job, query) = (&selection.job, query(selection)?);
    find_on_demand_job(jobs, job, "one-shots")?;
    let query = if yes { query } else { agree_on(jobs, selection, query)? };
    let cancelled = while_showing("Cancelling", || jobs.cancel_all(&query)).map_err(partly_done)?;
    let why = if cancelled == 0 { ": none matches" } else { "" };
    let sentence = format!("Cancelled {}{why}.", in_words(cancelled, selection));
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
        let is_all = !is_filtered(&selection.filters) && !selection.only.is_any_set();
        let scope = if !is_all {
            ""
        } else if count_successes(jobs, &selection.job, 1)? > 0 {
            " (all but its kept successes)"
        } else {
            " (all that it has)"
        };
        confirm::deletion_of(&format!("{at_least}{}{scope}", in_words(matches, selection)))?;
    }
    Ok(query.within(snapshot))
}

fn query(Selection { job, only_key, filters, only }: &Selection) -> CliResult<Query> {
    // Most often a shell variable that is not set.
    if filters.prefix.as_deref() == Some("") {
        return Err(CliError::usage("the prefix is empty, so it would match every key")
            .hint("leave --prefix out if that is what you want"));
    }
    let query = filtered(one_shots_of(job, only), filters);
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
