//! Commands that act on one job, trigger or run.

use std::time::SystemTime;

use punctual::{Error, JobHealth, Jobs, Query, Schedule};
use serde_json::json;

use super::health::{warn_if_held_back, warn_if_no_process_can_run, warn_of_block};
use super::pause_all;
use super::query::count_successes;
use crate::args::Target;
use crate::client::find_job;
use crate::error::{CliError, CliResult};
use crate::input::confirm;
use crate::output::progress::while_showing;
use crate::output::text::count;
use crate::output::time::relative_and_exact;
use crate::output::{Format, warn};
use crate::shared::job_state::is_held_only_with_all;

pub fn pause(jobs: &Jobs, format: Format, target: &Target) -> CliResult {
    find_job(jobs, &target.job)?;
    let name = apply(jobs, target, Jobs::pause, Jobs::pause_trigger)?;
    done(format, target, "paused", &format!("Paused {name}. Runs in progress will finish."))
}

pub fn resume(jobs: &Jobs, format: Format, target: &Target) -> CliResult {
    let before = find_job(jobs, &target.job)?;
    if target.key.is_none() && is_held_only_with_all(&before) {
        let message = format!("all jobs are paused, and {:?} has no pause of its own", target.job);
        return Err(CliError::failure(message).hint("`punctual resume --all` resumes them"));
    }
    let name = apply(jobs, target, Jobs::resume, Jobs::resume_trigger)?;
    // Only now can its health show whether the pause of all jobs holds it too.
    let after = find_job(jobs, &target.job)?;
    let sentence = if target.key.is_none() && !before.has_own_pause() {
        format!("Nothing to resume: {name} was not paused.")
    } else if is_held_only_with_all(&after) {
        format!("Ended the pause of {name} itself.")
    } else {
        format!("Resumed {name}.")
    };
    done(format, target, "resumed", &sentence)?;
    warn_if_held_back(&after);
    Ok(())
}

pub fn run(jobs: &Jobs, format: Format, target: &Target) -> CliResult {
    let job = find_job(jobs, &target.job)?;
    if target.key.is_none() {
        check_recurs(&job, "`enqueue JOB` adds a one-shot, and `run JOB KEY` runs a trigger")?;
    }
    let name = apply(jobs, target, Jobs::run_now, Jobs::run_trigger_now)?;
    let sentence = format!("Asked for a run of {name}. `punctual history` will show how it ends.");
    done(format, target, "requested", &sentence)?;
    warn_if_it_will_wait(&job, target);
    Ok(())
}

/// The job's pause holds back a trigger, but not the job's own `run`.
fn warn_if_it_will_wait(job: &JobHealth, target: &Target) {
    if target.key.is_some() { warn_if_held_back(job) } else { warn_if_no_process_can_run(job) }
}

pub fn remove(jobs: &Jobs, format: Format, target: &Target, yes: bool) -> CliResult {
    let job = find_job(jobs, &target.job)?;
    if target.key.is_none()
        && !yes
        && let Some(contents) = while_showing("Counting", || contents(jobs, &target.job))?
    {
        confirm::deletion_of(&format!("the job {:?} with {contents}", target.job))?;
    }
    let name =
        while_showing("Removing", || apply(jobs, target, Jobs::remove, Jobs::remove_trigger))?;
    done(format, target, "removed", &format!("Removed {name}."))?;
    if target.key.is_none() && job.runners > 0 {
        warn("the application still has this job, and will add it again when it restarts");
    }
    Ok(())
}

/// What would be deleted along with a job.
fn contents(jobs: &Jobs, job: &str) -> CliResult<Option<String>> {
    let one_shots =
        jobs.count_one_shots(&Query::job(job), u64::MAX)? + count_successes(jobs, job, u64::MAX)?;
    let counts = [(one_shots, "one-shot"), (jobs.status(job)?.triggers, "trigger")];
    let counted = counts.into_iter().filter(|&(number, _)| number > 0);
    let mut parts = Vec::from_iter(counted.map(|(number, noun)| count(number, noun)));
    if !jobs.history(&Query::job(job).limit(1))?.items.is_empty() {
        parts.push("its history".into());
    }
    Ok(parts.pop().map(|last| match parts.is_empty() {
        true => last,
        false => format!("{} and {last}", parts.join(", ")),
    }))
}

/// Makes the call that suits the target, and names the target for a sentence.
fn apply(
    jobs: &Jobs,
    target: &Target,
    on_job: fn(&Jobs, &str) -> Result<(), Error>,
    on_trigger: fn(&Jobs, &str, &str) -> Result<bool, Error>,
) -> CliResult<String> {
    let Target { job, key } = target;
    match key {
        None => on_job(jobs, job)?,
        Some(key) if on_trigger(jobs, job, key)? => {}
        Some(key) => return Err(no_such_trigger(jobs, job, key)?),
    }
    Ok(in_words(target))
}

pub fn in_words(Target { job, key }: &Target) -> String {
    match key {
        Some(key) => format!("the trigger {key:?} of {job:?}"),
        None => format!("the job {job:?}"),
    }
}

pub fn no_such_trigger(jobs: &Jobs, job: &str, key: &str) -> CliResult<CliError> {
    let hint = match jobs.count_one_shots(&Query::job(job).key(key), 1)? {
        0 => "`punctual triggers JOB` lists them",
        _ => "a one-shot has that key: use `retry JOB KEY` or `cancel JOB KEY`",
    };
    Ok(CliError::failure(format!("{job:?} has no trigger with the key {key:?}")).hint(hint))
}

fn done(format: Format, Target { job, key }: &Target, action: &str, sentence: &str) -> CliResult {
    format.done(&json!({ "job": job, "key": key, action: true }), sentence)
}

pub fn abandon(jobs: &Jobs, format: Format, job: &str, key: Option<&str>) -> CliResult {
    let health = find_job(jobs, job)?;
    let running = jobs.running()?;
    let run = key.map_or_else(|| format!("{job:?}"), |key| format!("{job:?} with the key {key:?}"));
    if jobs.abandon(job, key.unwrap_or_default())? {
        let sentence = format!("Abandoned the run of {run}. Its code may still be running.");
        format.done(&json!({ "job": job, "key": key, "abandoned": true }), &sentence)?;
        if health.schedule.is_some() {
            let holder = running.iter().find(|run| run.job == job && !run.abandoned);
            warn_of_block(holder.map_or("its process", |run| &run.instance), job);
        }
        return Ok(());
    }
    let has_others = running.iter().any(|run| run.job == job && !run.key.is_empty());
    let message = match key {
        None if has_others => format!("the runs of {job:?} have keys; say which to abandon"),
        _ => format!("no run of {run} is in progress"),
    };
    Err(CliError::failure(message).hint("`punctual running` lists the runs and their keys"))
}

pub fn reschedule(jobs: &Jobs, format: Format, name: &str, schedule: Schedule) -> CliResult {
    let before = find_job(jobs, name)?;
    let previous = check_recurs(&before, "`set-trigger JOB KEY TEXT` gives it a stored schedule")?;
    let words = schedule.describe();
    jobs.reschedule(name, schedule.clone())?;
    if let Some(old) = &before.schedule {
        warn_if_zone_changed(old, &schedule);
    }
    let status = jobs.status(name)?;
    let next = next_run(status.next_run, status.paused);
    // The old text is what it takes to undo this.
    format.done(&status, &format!("Rescheduled {name:?} from '{previous}' to: {words}. {next}"))?;
    warn_if_no_process_can_run(&before);
    pause_all::warn_if_in_force(jobs)
}

/// Cron text without a zone is in UTC, which is easily missed when changing only the hour.
pub fn warn_if_zone_changed(old: &Schedule, new: &Schedule) {
    if let (Some(old), Some(new)) = (old.zone(), new.zone())
        && old != new
    {
        warn(&format!("its time zone was {old} and is now {new}; to keep it, name it in the text"));
    }
}

pub fn next_run(time: Option<SystemTime>, is_paused: bool) -> String {
    match time {
        Some(time) => format!("Next run: {}.", relative_and_exact(time)),
        None if is_paused => "It is paused.".into(),
        None => "No run is waiting.".into(),
    }
}

/// Gives the text of its schedule, whether or not that can be read.
pub fn check_recurs(job: &JobHealth, hint: &str) -> CliResult<String> {
    let text = job.schedule.as_ref().map(Schedule::to_string).or(job.unreadable_schedule.clone());
    text.ok_or_else(|| {
        let message = format!("{:?} is an on-demand job, with no schedule of its own", job.name);
        CliError::failure(message).hint(hint)
    })
}
