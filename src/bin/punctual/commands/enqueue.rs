//! `enqueue`: adds a one-shot.

use std::time::SystemTime;

use punctual::{Jobs, OneShot, OneShotState, Priority, Query};
use serde_json::json;

use super::groups::warn_if_group_is_held;
use super::health::warn_if_held_back;
use super::query;
use crate::args::{self, EnqueueOptions};
use crate::client::find_on_demand_job;
use crate::error::CliResult;
use crate::input::payload::bytes_of;
use crate::output::time::relative_and_exact;
use crate::output::{Format, warn};
use crate::shared::group_cause::find_group;

pub fn enqueue(jobs: &Jobs, format: Format, options: EnqueueOptions) -> CliResult {
    let EnqueueOptions {
        job,
        key,
        after,
        at,
        max_wait,
        mut group,
        after_group,
        after_job,
        priority,
        headers,
        payload,
    } = options;
    let health = find_on_demand_job(jobs, &job, "one-shots")?;
    let mut one_shot = OneShot::new(&job).payload(bytes_of(payload)?.unwrap_or_default());
    one_shot = one_shot.priority(match priority {
        args::Priority::High => Priority::High,
        args::Priority::Normal => Priority::Normal,
        args::Priority::Low => Priority::Low,
    });
    for (name, value) in headers {
        one_shot = one_shot.header(name, value);
    }
    let mut replaced = false;
    if let Some(key) = key {
        replaced = jobs.count_one_shots(&Query::job(&job).key(&key), 1)? > 0;
        one_shot = one_shot.key(key);
    }
    if let Some(limit) = max_wait {
        one_shot = one_shot.max_wait(limit);
    }
    if let Some(name) = &group {
        one_shot = one_shot.group(name);
    }
    let mut awaited = after_group.map(|name| (after_job.unwrap_or_else(|| job.clone()), name));
    if let Some((job, name)) = &awaited {
        find_on_demand_job(jobs, job, "groups")?;
        one_shot = one_shot.after_group(job, name);
    }
    let key = jobs.enqueue(match at {
        Some(time) => one_shot.at(time),
        None => one_shot.after(after.unwrap_or_default()),
    })?;

    // The store has the last word on a replacement's group, and on a time that is capped.
    let mut due = at.or(after.map(|delay| SystemTime::now() + delay));
    if replaced || max_wait.is_some() {
        let stored = query::one_shot(jobs, &job, &key)?;
        if max_wait.is_some() {
            due = stored.as_ref().map(|it| it.due_at);
        }
        if let Some(stored) = stored.filter(|it| it.state != OneShotState::Succeeded) {
            if (group.is_some() && stored.group != group) || stored.after_group != awaited {
                warn("a replacement keeps its group, or its lack of one; cancel it to change that");
            }
            (group, awaited) = (stored.group, stored.after_group);
        }
    }

    let due = due.map_or("now".into(), relative_and_exact);
    let verb = if replaced { "Replaced" } else { "Enqueued" };
    let grouping = match (&group, &awaited) {
        (Some(name), _) => format!(" in the group {name:?}"),
        (_, Some((job, name))) => format!(" to follow the group {name:?} of {job:?}"),
        (None, None) => String::new(),
    };
    let sentence = format!("{verb} the one-shot {key:?} of {job:?}{grouping}, due {due}.");
    format.done(&json!({ "job": job, "key": key, "replaced": replaced }), &sentence)?;
    warn_if_held_back(&health);
    match (group, awaited) {
        (Some(name), _) => warn_if_group_is_held(jobs, &job, &name, Some(&key)),
        (_, Some((job, name))) => warn_if_ended(jobs, &job, &name),
        (None, None) => Ok(()),
    }
}

/// A mistyped name is an empty group, which holds nothing back.
fn warn_if_ended(jobs: &Jobs, job: &str, name: &str) -> CliResult {
    if find_group(jobs, job, name)?.is_none_or(|group| group.waiting + group.running == 0) {
        warn(&format!("the group {name:?} of {job:?} has nothing left to wait for"));
    }
    Ok(())
}
