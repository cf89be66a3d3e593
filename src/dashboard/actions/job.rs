//! Actions on a job.

use super::report::{report, report_on};
use crate::dashboard::view::format::quoted;
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::{Handled, required};
use crate::dashboard::web::visit::{Notice, Visit};
use crate::jobs::Jobs;

pub(crate) fn pause(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = required(visit, "job")?;
    let done = format!("Paused {}. Runs in progress will finish.", quoted(job));
    report(visit, jobs.pause(job).map(|()| Notice::Done(done)))
}

pub(crate) fn resume(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = required(visit, "job")?;
    report(visit, jobs.resume(job).map(|()| Notice::Done(format!("Resumed {}.", quoted(job)))))
}

pub(crate) fn run_now(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = required(visit, "job")?;
    let done = format!("Queued a run of {}.", quoted(job));
    report(visit, jobs.run_now(job).map(|()| Notice::Done(done)))
}

pub(crate) fn abandon(jobs: &Jobs, visit: &Visit) -> Handled {
    let (job, key) = (required(visit, "job")?, visit.query.get("key").unwrap_or_default());
    let notice = |was_running| match was_running {
        true => Notice::Done(format!("Abandoned 1 run of {}.", quoted(job))),
        false => Notice::Unchanged(format!("That run of {} has already ended.", quoted(job))),
    };
    report(visit, jobs.abandon(job, key).map(notice))
}

pub(crate) fn remove(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = required(visit, "job")?;
    let done = format!("Removed {}.", quoted(job));
    report_on(&Link::overview(), visit, jobs.remove(job).map(|()| Notice::Done(done)))
}
