//! `pause --all` and `resume --all`.

use punctual::Jobs;
use serde_json::json;

use crate::error::CliResult;
use crate::output::time::{elapsed, exact};
use crate::output::{Format, warn};

pub fn pause(jobs: &Jobs, format: Format) -> CliResult {
    let before = jobs.all_paused_since()?;
    jobs.pause_all()?;
    let sentence = match before {
        Some(since) => format!("All jobs were paused already, since {}.", exact(since)),
        None => "Paused all jobs but per-process ones. Runs in progress will finish.".into(),
    };
    format.done(&json!({ "all": true, "paused": true }), &sentence)
}

pub fn resume(jobs: &Jobs, format: Format) -> CliResult {
    let (before, mut still_paused) = (jobs.all_paused_since()?, jobs.health()?);
    jobs.resume_all()?;
    let sentence = match before {
        Some(_) => "Ended the pause of all jobs.",
        None => "The pause of all jobs was not in force.",
    };
    format.done(&json!({ "all": true, "resumed": true }), sentence)?;
    still_paused.retain(|job| job.has_own_pause());
    for job in still_paused {
        warn(&format!("{:?} has a pause of its own, which `punctual resume JOB` ends", job.name));
    }
    Ok(())
}

/// For a command that shows the state of jobs.
pub fn warn_if_in_force(jobs: &Jobs) -> CliResult {
    if let Some(since) = jobs.all_paused_since()? {
        let time = format!("{}, since {}", elapsed(since), exact(since));
        warn(&format!("all jobs have been paused for {time}; `punctual resume --all` ends that"));
    }
    Ok(())
}
