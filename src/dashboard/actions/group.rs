//! Pausing and resuming a group. It is retried and cancelled as any selection of one-shots is.

use super::report::report;
use crate::dashboard::view::format::quoted;
use crate::dashboard::view::group_cause::find_group;
use crate::dashboard::view::hold::{Hold, done_unless_held};
use crate::dashboard::web::problem::{Handled, Problem, required};
use crate::dashboard::web::visit::{Notice, Visit};
use crate::jobs::Jobs;

pub(crate) fn pause(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = required(visit, "job")?;
    let name = named_group(visit).ok_or_else(|| Problem::bad_request("a group needs a name"))?;
    // A mistyped name is a group too, so the notice says when it has no one-shots.
    let effect = match find_group(jobs, job, name)? {
        Some(group) if group.waiting + group.running + group.failed > 0 => {
            "Runs in progress will finish."
        }
        _ => "It has no one-shots now, and any that are enqueued will wait.",
    };
    let done = Notice::Done(format!("Paused the group {}. {effect}", quoted(name)));
    report(visit, jobs.pause_group(job, name).map(|()| done))
}

pub(crate) fn resume(jobs: &Jobs, visit: &Visit) -> Handled {
    let (job, name) = (required(visit, "job")?, required(visit, "group")?);
    let Some(group) = find_group(jobs, job, name)?.filter(|group| group.paused) else {
        let text = format!("The group {} is not paused.", quoted(name));
        return report(visit, Ok(Notice::Unchanged(text)));
    };
    // A group's pause outlasts a job that the store has forgotten, so the job need not be found.
    let health = jobs.health()?;
    let hold = health.iter().find(|it| it.name == job).and_then(Hold::on_work);
    let hold = hold.or_else(|| group.held_by.as_deref().map(Hold::behind));
    let notice = done_unless_held(format!("Resumed the group {}.", quoted(name)), hold);
    report(visit, jobs.resume_group(job, name).map(|()| notice))
}

/// The group that the address names, or else the form. A typed name keeps its spaces.
pub(super) fn named_group(visit: &Visit) -> Option<&str> {
    visit.query.get("group").or(visit.form.get("group"))
}
