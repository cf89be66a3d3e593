//! Abandoning one run, and what that means for its job.

use super::report::report;
use crate::dashboard::pages::lookup::find_job;
use crate::dashboard::view::format::{name, quoted};
use crate::dashboard::view::hold::cannot_run;
use crate::dashboard::view::runs::run_id;
use crate::dashboard::view::schedule::is_on_demand;
use crate::dashboard::web::problem::{Handled, Problem, required};
use crate::dashboard::web::visit::{Notice, Visit};
use crate::jobs::{ActiveRun, JobHealth, Jobs};

pub(crate) fn act(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = find_job(jobs, required(visit, "job")?)?;
    let ended = Notice::Unchanged(format!("That run of {} has already ended.", quoted(&job.name)));
    let Some(run) = find_run(jobs, visit)? else { return report(visit, Ok(ended)) };
    let done = format!("Abandoned 1 run of {}.", quoted(&job.name));
    let notice = |was_running: bool| {
        if !was_running {
            ended
        } else if is_on_demand(&job) {
            Notice::Done(done)
        } else {
            Notice::HeldBack(format!("{done} {}", consequence(&job, &run)))
        }
    };
    report(visit, jobs.abandon_run(&run).map(notice))
}

/// The run that the request names. If it names only a job and a key, a stuck run comes first.
pub(super) fn find_run(jobs: &Jobs, visit: &Visit) -> Result<Option<ActiveRun>, Problem> {
    let (job, key) = (required(visit, "job")?, visit.query.get("key").unwrap_or_default());
    let id = visit.form.get("run").or(visit.query.get("run"));
    let mut runs = jobs.running()?;
    runs.retain(|run| run.job == job && run.key == key && !run.abandoned);
    runs.retain(|run| id.is_none_or(|id| id == run_id(run)));
    Ok(runs.into_iter().min_by_key(|run| !run.timed_out))
}

/// Says whether the job goes on once the run has been abandoned.
pub(super) fn consequence(job: &JobHealth, run: &ActiveRun) -> String {
    if is_on_demand(job) {
        return format!(
            "The abandoned code keeps a worker of {} until it returns. That process goes on with \
             the job only while it has workers to spare.",
            name(&run.instance),
        );
    }
    let blocked = cannot_run(std::slice::from_ref(&run.instance), "this job");
    let others = if job.runners > job.blocked_on.len() + 1 {
        "Another process takes it over."
    } else {
        "No other process can run it meanwhile."
    };
    format!("{blocked} {others}")
}
