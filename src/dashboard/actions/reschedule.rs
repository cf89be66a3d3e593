//! The form that puts a recurring job on another schedule.

use askama::Template;
use http::StatusCode;

use super::report::report_on;
use super::schedule_field::ScheduleField;
use crate::dashboard::pages::lookup::find_job;
use crate::dashboard::view::format::{name, quoted};
use crate::dashboard::view::hold::{Hold, done_unless_held};
use crate::dashboard::view::schedule::{is_on_demand, stored_text};
use crate::dashboard::web::digest::version_of;
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::{Handled, Problem, required};
use crate::dashboard::web::response::html;
use crate::dashboard::web::visit::Visit;
use crate::jobs::{JobHealth, Jobs};

#[derive(Template)]
#[template(path = "reschedule.html", config = "src/dashboard/askama.toml")]
struct ReschedulePage<'a> {
    visit: &'a Visit,
    job: String,
    field: ScheduleField,
    refusal: Option<String>,
    back: Link,
}

impl<'a> ReschedulePage<'a> {
    fn new(visit: &'a Visit, job: &str, field: ScheduleField) -> Self {
        Self { visit, job: name(job), field, refusal: None, back: Link::for_job("job", job) }
    }
}

pub(crate) fn show(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = find_job(jobs, required(visit, "job")?)?;
    if is_on_demand(&job) {
        return Err(Problem::bad_request("the job is on demand, and has no schedule of its own"));
    }
    let text = stored_text(&job.schedule, &job.unreadable_schedule);
    let mut field = ScheduleField::showing(text, visit);
    field.warn(Hold::on_work(&job).map(|hold| hold.sentence));
    Ok(html(StatusCode::OK, &ReschedulePage::new(visit, &job.name, field)))
}

pub(crate) fn submit(jobs: &Jobs, visit: &Visit) -> Handled {
    let name = required(visit, "job")?;
    let mut page = ReschedulePage::new(visit, name, ScheduleField::submitted(visit));
    let answer = find_job(jobs, name).and_then(|job| preview_or_save(jobs, &job, &mut page));
    answer.or_else(|problem| {
        Ok(html(problem.status, &ReschedulePage { refusal: Some(problem.detail), ..page }))
    })
}

fn preview_or_save(jobs: &Jobs, job: &JobHealth, page: &mut ReschedulePage<'_>) -> Handled {
    page.field.warn(Hold::on_work(job).map(|hold| hold.sentence));
    let Some(schedule) = page.field.to_save(page.visit) else {
        return Ok(html(page.field.status(), page));
    };
    // Even the text that the form opened with starts the schedule afresh, and so is a change.
    let stored = stored_text(&job.schedule, &job.unreadable_schedule);
    if page.field.version.as_ref().is_some_and(|opened| *opened != version_of(&stored)) {
        return Err(page.field.conflict_with(&stored));
    }
    let done = done_unless_held(format!("Rescheduled {}.", quoted(&job.name)), Hold::on_work(job));
    report_on(&page.back, page.visit, jobs.reschedule(&job.name, schedule).map(|()| done))
}
