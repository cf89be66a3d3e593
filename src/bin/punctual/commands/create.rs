//! `enqueue` and `set-trigger`.

use std::time::SystemTime;

use punctual::{Jobs, OneShot, Priority, Query, Schedule, Trigger, TriggerStatus};
use serde_json::json;

use super::control::{next_run, warn_if_zone_changed};
use super::health::warn_if_held_back;
use super::query;
use crate::args::{self, EnqueueOptions, PayloadOptions};
use crate::client::find_on_demand_job;
use crate::error::{CliError, CliResult};
use crate::input::payload;
use crate::output::Format;
use crate::output::json::WithPayloadText;
use crate::output::time::relative_and_exact;

pub fn enqueue(jobs: &Jobs, format: Format, options: EnqueueOptions) -> CliResult {
    let EnqueueOptions { job, key, after, at, priority, payload } = options;
    let health = find_on_demand_job(jobs, &job, "one-shots")?;
    let mut one_shot = OneShot::new(&job).payload(bytes_of(payload)?.unwrap_or_default());
    one_shot = one_shot.priority(match priority {
        args::Priority::High => Priority::High,
        args::Priority::Normal => Priority::Normal,
        args::Priority::Low => Priority::Low,
    });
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
    let words = schedule.describe();
    if schedule.upcoming(SystemTime::now()).next().is_none() {
        return Err(CliError::failure(format!("the schedule has no run to come: {words}")));
    }
    let old = replace_trigger(jobs, (job, key), &schedule, bytes_of(payload)?.as_deref())?;
    let verb = if old.is_some() { "Updated" } else { "Created" };
    if let Some(old_schedule) = old.and_then(|old| old.schedule) {
        warn_if_zone_changed(&old_schedule, &schedule);
    }

    let trigger = query::trigger(jobs, job, key)?
        .ok_or_else(|| CliError::failure("the trigger was set, and then something removed it"))?;
    let next = next_run(trigger.next_run, trigger.paused);
    let value = WithPayloadText::new(&trigger, &trigger.payload);
    format.done(&value, &format!("{verb} the trigger {key:?} of {job:?}: {words}. {next}"))?;
    warn_if_held_back(&health);
    Ok(())
}

/// Sets the trigger, and gives it as it was. Without a new payload it keeps the stored one, even if
/// another process is changing that.
fn replace_trigger(
    jobs: &Jobs,
    (job, key): (&str, &str),
    schedule: &Schedule,
    payload: Option<&[u8]>,
) -> CliResult<Option<TriggerStatus>> {
    loop {
        let old = query::trigger(jobs, job, key)?;
        let payload = payload.or(old.as_ref().map(|old| &old.payload[..])).unwrap_or_default();
        let trigger = Trigger::new(job, key, schedule.clone()).payload(payload);
        if jobs.set_trigger_if_unchanged(trigger, old.as_ref())? {
            return Ok(old);
        }
    }
}

fn bytes_of(options: PayloadOptions) -> CliResult<Option<Vec<u8>>> {
    match options.payload {
        Some(text) => Ok(Some(text.into_encoded_bytes())),
        None => options.payload_file.as_deref().map(payload::read).transpose(),
    }
}
