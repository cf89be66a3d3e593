//! Actions on a job.

use super::pause_all;
use super::report::{report, report_on};
use crate::dashboard::pages::lookup::find_job;
use crate::dashboard::view::format::quoted;
use crate::dashboard::view::hold::{Hold, done_unless_held};
use crate::dashboard::view::job_state::is_held_only_with_all;
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::{Handled, required};
use crate::dashboard::web::visit::{Notice, Visit};
use crate::jobs::{Health, Jobs};

pub(crate) fn pause(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = required(visit, "job")?;
    let effect = if pause_all::is_in_force(jobs) {
        "It stays paused when all jobs are resumed."
    } else {
        "Runs in progress will finish."
    };
    let done = format!("Paused {}. {effect}", quoted(job));
    report(visit, jobs.pause(job).map(|()| Notice::Done(done)))
}

pub(crate) fn resume(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = find_job(jobs, required(visit, "job")?)?;
    let name = quoted(&job.name);
    if is_held_only_with_all(&job) {
        let text = format!("{name} has no pause of its own. It waits until all jobs are resumed.");
        return report(visit, Ok(Notice::Unchanged(text)));
    }
    if let Err(error) = jobs.resume(&job.name) {
        return report(visit, Err(error));
    }
    // Only now can its health show whether the pause of all jobs holds it too.
    let job =
        if pause_all::is_in_force(jobs) { find_job(jobs, &job.name).unwrap_or(job) } else { job };
    let notice = if is_held_only_with_all(&job) {
        done_unless_held(format!("Ended the pause of {name} itself."), Hold::on_work(&job))
    } else {
        done_unless_held(format!("Resumed {name}."), Hold::on_requested_run(&job))
    };
    report(visit, Ok(notice))
}

pub(crate) fn run_now(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = find_job(jobs, required(visit, "job")?)?;
    let done = format!("Queued a run of {}.", quoted(&job.name));
    let notice = match Hold::on_requested_run(&job) {
        None if job.stuck => Notice::HeldBack(format!("{done} It waits for the stuck run to end.")),
        None if job.state == Health::Paused => {
            let paused = if job.has_own_pause() { "The job is" } else { "All jobs are" };
            Notice::Done(format!("{done} {paused} paused, so it runs only this once."))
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
