//! `groups`, and `pause` and `resume` with `--group`.

use std::time::SystemTime;

use punctual::{GroupStatus, Jobs, Query};
use serde_json::json;

use super::health::{capped, warn_if_held_back};
use super::listing::Listing;
use crate::args::{Filters, GroupOptions, ListOptions};
use crate::client::{find_job, find_on_demand_job};
use crate::error::CliResult;
use crate::output::progress::while_showing;
use crate::output::style::{BAD, PLAIN};
use crate::output::table::Table;
use crate::output::time::relative;
use crate::output::{Format, warn};
use crate::shared::group_cause::{GroupCause, find_group};

pub fn list(jobs: &Jobs, format: Format, options: GroupOptions) -> CliResult {
    let GroupOptions { job, group, prefix, failed, limit } = options;
    let health = find_on_demand_job(jobs, &job, "groups")?;
    let options = ListOptions { filters: Filters { prefix, failed, ..Filters::default() }, limit };
    let query = match &group {
        Some(name) => Query::job(&job).group(name),
        None => Query::job(&job),
    };
    let mut listing = Listing::read(format, &options, query, |query| jobs.groups(query))?;
    listing.is_filtered |= group.is_some();

    // JSON may have a million groups, and a group's causes can take a call of their own.
    let mut causes = Vec::new();
    if format == Format::Text {
        let causes_of = |group| GroupCause::all(jobs, &health, group, SystemTime::now());
        let read = || listing.items.iter().map(causes_of).collect::<Result<_, _>>();
        causes = while_showing("Reading", read)?;
    }
    listing.show("groups", &listing.items, |groups| {
        let row = |(group, causes): (&GroupStatus, &Vec<GroupCause>)| {
            [
                (&group.name).into(),
                capped(group.waiting, PLAIN),
                capped(group.running, PLAIN),
                capped(group.failed, BAD),
                Vec::from_iter(causes.iter().map(in_words)).join("; ").into(),
            ]
        };
        let headings = &["GROUP", "WAITING", "RUNNING", "DEAD LETTERS", "WHY"];
        Table::new(headings, groups.iter().zip(&causes).map(row))
    })
}

fn in_words(cause: &GroupCause) -> String {
    let words = cause.in_words(|key| format!("{key:?}"), relative);
    match cause.error() {
        Some(error) => format!("{words}: {error}"),
        None => words,
    }
}

pub fn pause(jobs: &Jobs, format: Format, job: &str, name: &str) -> CliResult {
    find_on_demand_job(jobs, job, "groups")?;
    // A mistyped name is a group too, so the answer says when it has no one-shots.
    let effect = match find_group(jobs, job, name)? {
        Some(group) if group.waiting + group.running + group.failed > 0 => {
            "Runs in progress will finish."
        }
        _ => "It has no one-shots now, and any that are enqueued will wait.",
    };
    jobs.pause_group(job, name)?;
    let sentence = format!("Paused the group {name:?} of {job:?}. {effect}");
    format.done(&json!({ "job": job, "group": name, "paused": true }), &sentence)
}

pub fn resume(jobs: &Jobs, format: Format, job: &str, name: &str) -> CliResult {
    let value = json!({ "job": job, "group": name, "resumed": true });
    if !find_group(jobs, job, name)?.is_some_and(|group| group.paused) {
        find_on_demand_job(jobs, job, "groups")?;
        let sentence = format!("Nothing to resume: the group {name:?} of {job:?} was not paused.");
        return format.done(&value, &sentence);
    }
    jobs.resume_group(job, name)?;
    format.done(&value, &format!("Resumed the group {name:?} of {job:?}."))?;
    // A group's pause outlasts a job that the store has forgotten, so the job need not be found.
    if let Ok(health) = find_job(jobs, job) {
        warn_if_held_back(&health);
    }
    warn_if_group_is_held(jobs, job, name, None)
}

/// For a command that makes a group's work due, or shows it. `key` is the one-shot in question,
/// which cannot be behind itself.
pub fn warn_if_group_is_held(jobs: &Jobs, job: &str, name: &str, key: Option<&str>) -> CliResult {
    let Some(group) = find_group(jobs, job, name)? else { return Ok(()) };
    warn_if_group_is_paused(&group);
    if let Some(holder) = group.held_by.as_deref()
        && key != Some(holder)
    {
        warn(&format!("the rest of the group {name:?} waits for {holder:?}, which has failed"));
    }
    Ok(())
}

pub fn warn_if_group_is_paused(group: &GroupStatus) {
    if group.paused {
        warn(&format!(
            "the group {:?} is paused, so none of it runs until `punctual resume JOB --group NAME`",
            group.name,
        ));
    }
}
