//! `enqueue` and `set-trigger`.

use std::time::SystemTime;

use punctual::{Jobs, OneShot, Query, Schedule, Trigger};
use serde_json::json;

use super::control::{next_run, warn_if_zone_changed};
use super::health::warn_if_held_back;
use super::query;
use crate::args::{EnqueueOptions, PayloadOptions};
use crate::client::find_on_demand_job;
use crate::error::{CliError, CliResult};
use crate::input::payload;
use crate::output::Format;
use crate::output::time::relative_and_exact;

pub fn enqueue(jobs: &Jobs, format: Format, options: EnqueueOptions) -> CliResult {
    let EnqueueOptions { job, key, after, at, payload } = options;
    let health = find_on_demand_job(jobs, &job, "one-shots")?;
    let mut one_shot = OneShot::new(&job).payload(bytes_of(payload)?.unwrap_or_default());
    let mut replaced = false;
    if let Some(key) = key {
        replaced = jobs.count_one_shots(&Query::job(&job).key(&key), 1)? > 0;
        one_shot = one_shot.key(key);
    }
    let key = jobs.enqueue(match at {
        Some(time) => one_shot.at(time),
        None => one_shot.after(after.unwrap_or_default()),
    })?;

    let due = at.or(after.map(|delay| SystemTime::now() + delay));
    let due = due.map_or("now".into(), relative_and_exact);
    let verb = if replaced { "Replaced" } else { "Enqueued" };
    let sentence = format!("{verb} the one-shot {key:?} of {job:?}, due {due}.");
    format.done(&json!({ "job": job, "key": key, "replaced": replaced }), &sentence)?;
    warn_if_held_back(&health);
    Ok(())
}

pub fn set_trigger(
    jobs: &Jobs,
    format: Format,
    job: &str,
    key: &str,
    schedule: Schedule,
    payload: PayloadOptions,
) -> CliResult {
    let health = find_on_demand_job(jobs, job, "triggers")?;
    let payload = bytes_of(payload)?;
    let old = query::trigger(jobs, job, key)?;
    let (verb, words) = (if old.is_some() { "Updated" } else { "Created" }, schedule.describe());
    let (old_schedule, old_payload) =
        old.map(|old| (old.schedule, old.payload)).unwrap_or_default();
    // Changing a schedule must not cost a tenant its payload.
    let payload = payload.unwrap_or(old_payload);
    jobs.set_trigger(Trigger::new(job, key, schedule.clone()).payload(payload))?;
    if let Some(old_schedule) = old_schedule {
        warn_if_zone_changed(&old_schedule, &schedule);
    }

    let trigger = query::trigger(jobs, job, key)?
        .ok_or_else(|| CliError::failure("the trigger was set, and then something removed it"))?;
    let next = next_run(trigger.next_run, trigger.paused);
    format.done(&trigger, &format!("{verb} the trigger {key:?} of {job:?}: {words}. {next}"))?;
    warn_if_held_back(&health);
    Ok(())
}

fn bytes_of(options: PayloadOptions) -> CliResult<Option<Vec<u8>>> {
    match options.payload {
        Some(text) => Ok(Some(text.into_encoded_bytes())),
        None => options.payload_file.as_deref().map(payload::read).transpose(),
    }
}
