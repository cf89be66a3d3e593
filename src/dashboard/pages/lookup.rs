//! Finding the job or trigger that an address names.

use crate::dashboard::view::backfill::BackfillTarget;
use crate::dashboard::view::format::quoted;
use crate::dashboard::web::problem::{Problem, required};
use crate::dashboard::web::visit::Visit;
use crate::jobs::{JobHealth, Jobs, Query, TriggerStatus};

/// From `health`, because `status` counts every one-shot.
pub(crate) fn find_job(jobs: &Jobs, name: &str) -> Result<JobHealth, Problem> {
    pick_job(jobs.health()?, name)
}

pub(crate) fn pick_job(all: Vec<JobHealth>, name: &str) -> Result<JobHealth, Problem> {
    all.into_iter().find(|job| job.name == name).ok_or_else(|| no_such_job(name))
}

pub(crate) fn no_such_job(name: &str) -> Problem {
    let detail = format!("The store has no job named {}. It may have been removed.", quoted(name));
    Problem::not_found("There is no such job", detail)
}

pub(crate) fn find_trigger(jobs: &Jobs, job: &str, key: &str) -> Result<TriggerStatus, Problem> {
    jobs.triggers(&Query::job(job).key(key))?.items.pop().ok_or_else(|| {
        let detail =
            format!("{} has no trigger {}. It may have been removed.", quoted(job), quoted(key));
        Problem::not_found("There is no such trigger", detail)
    })
}

/// The trigger if the address has a key, and otherwise the job.
pub(crate) fn find_backfill_target(jobs: &Jobs, visit: &Visit) -> Result<BackfillTarget, Problem> {
    let job = find_job(jobs, required(visit, "job")?)?;
    Ok(match visit.query.get("key") {
        Some(key) => BackfillTarget::of_trigger(&find_trigger(jobs, &job.name, key)?, Some(&job)),
        None => BackfillTarget::of_job(jobs, &job)?,
    })
}
