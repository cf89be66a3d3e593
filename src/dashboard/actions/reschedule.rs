//! The form that puts a recurring job on another schedule.

use askama::Template;
use http::StatusCode;

use super::report::report_on;
use super::schedule_field::ScheduleField;
use crate::dashboard::pages::lookup::find_job;
use crate::dashboard::view::format::{name, quoted};
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::{Handled, required};
use crate::dashboard::web::response::html;
use crate::dashboard::web::visit::{Notice, Visit};
use crate::jobs::Jobs;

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
    let field = ScheduleField::showing(job.schedule, visit);
    Ok(html(StatusCode::OK, &ReschedulePage::new(visit, &job.name, field)))
}

pub(crate) fn submit(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = required(visit, "job")?;
    let page = ReschedulePage::new(visit, job, ScheduleField::submitted(visit));
    let Some(schedule) = page.field.to_save(visit) else {
        return Ok(html(page.field.status(), &page));
    };
    let done = Notice::Done(format!("Rescheduled {}.", quoted(job)));
    report_on(&page.back, visit, jobs.reschedule(job, schedule).map(|()| done)).or_else(|problem| {
        Ok(html(problem.status, &ReschedulePage { refusal: Some(problem.detail), ..page }))
    })
}
