//! `set-trigger`: creates or changes a trigger.

use std::time::SystemTime;

use punctual::{Jobs, Schedule, Trigger, TriggerStatus};

use super::control::{next_run, warn_if_zone_changed};
use super::health::warn_if_held_back;
use super::query;
use crate::args::PayloadOptions;
use crate::client::find_on_demand_job;
use crate::error::{CliError, CliResult};
use crate::input::payload::bytes_of;
use crate::output::Format;
use crate::output::json::WithPayloadText;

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
