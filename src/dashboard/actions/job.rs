//! Actions on a job.

use super::report::{report, report_on};
use crate::dashboard::pages::lookup::find_job;
use crate::dashboard::view::format::quoted;
use crate::dashboard::view::hold::{Hold, done_unless_held};
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::{Handled, required};
use crate::dashboard::web::visit::{Notice, Visit};
use crate::jobs::{Health, Jobs};

pub(crate) fn pause(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = required(visit, "job")?;
    let done = format!("Paused {}. Runs in progress will finish.", quoted(job));
    report(visit, jobs.pause(job).map(|()| Notice::Done(done)))
}

pub(crate) fn resume(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = find_job(jobs, required(visit, "job")?)?;
    let done = format!("Resumed {}.", quoted(&job.name));
    let notice = done_unless_held(done, Hold::on_requested_run(&job));
    report(visit, jobs.resume(&job.name).map(|()| notice))
}

pub(crate) fn run_now(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = find_job(jobs, required(visit, "job")?)?;
    let done = format!("Queued a run of {}.", quoted(&job.name));
    let notice = match Hold::on_requested_run(&job) {
        None if job.stuck => Notice::HeldBack(format!("{done} It waits for the stuck run to end.")),
        None if job.state == Health::Paused => {
            Notice::Done(format!("{done} The job is paused, so it runs only this once."))
        }
        hold => done_unless_held(done, hold),
    };
    report(visit, jobs.run_now(&job.name).map(|()| notice))
}

pub(crate) fn remove(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = required(visit, "job")?;
    let done = format!("Removed {}.", quoted(job));
    report_on(&Link::overview(), visit, jobs.remove(job).map(|()| Notice::Done(done)))
}
