//! The form that creates or edits a trigger.

use askama::Template;
use http::StatusCode;

use super::report::report_on;
use super::schedule_field::ScheduleField;
use crate::dashboard::pages::filter::{Choice, Scope, is_on_demand};
use crate::dashboard::pages::lookup::{find_job, find_trigger};
use crate::dashboard::view::escape::is_hidden;
use crate::dashboard::view::format::{counted, name, quoted};
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::{Handled, Problem, job_and_key};
use crate::dashboard::web::response::html;
use crate::dashboard::web::visit::{Notice, Visit};
use crate::jobs::{Jobs, Query, Trigger};
use crate::schedule::Schedule;

const LARGEST_EDITED_PAYLOAD: usize = 32 << 10;

#[derive(Template)]
#[template(path = "trigger_form.html", config = "src/dashboard/askama.toml")]
struct TriggerForm<'a> {
    visit: &'a Visit,
    /// `None` for a trigger that exists, whose job and key are fixed.
    jobs: Option<Vec<Choice>>,
    job: String,
    key: String,
    field: ScheduleField,
    payload: PayloadField,
    refusal: Option<String>,
    back: Link,
}

enum PayloadField {
    Text(String),
    /// The size of one that a text area would damage, and that saving leaves alone.
    Kept(String),
}

impl PayloadField {
    fn showing(payload: &[u8]) -> Self {
        match str::from_utf8(payload) {
            Ok(text) if text.len() <= LARGEST_EDITED_PAYLOAD && !text.contains(is_hidden) => {
                Self::Text(text.to_owned())
            }
            _ => Self::Kept(counted(payload.len() as u64, "byte")),
        }
    }

    fn submitted(visit: &Visit) -> Self {
        match visit.form.get("kept") {
            Some(size) => Self::Kept(size.to_owned()),
            // Browsers send every line break as CR LF.
            None => Self::Text(visit.form.get("payload").unwrap_or_default().replace("\r\n", "\n")),
        }
    }

    fn bytes_or(&self, stored: Vec<u8>) -> Vec<u8> {
        match self {
            Self::Text(text) => text.clone().into_bytes(),
            Self::Kept(_) => stored,
        }
    }
}

impl<'a> TriggerForm<'a> {
    fn new(visit: &'a Visit, (job, key): (&str, &str), field: ScheduleField) -> Self {
        Self {
            visit,
            jobs: None,
            job: name(job),
            key: name(key),
            field,
            payload: PayloadField::submitted(visit),
            refusal: None,
            back: visit.back().unwrap_or_else(|| Link::to("triggers")),
        }
    }

    /// Saves if it was asked to. Otherwise, or if that fails, shows the form as it was typed.
    fn submit(self, save: impl FnOnce(Schedule, &PayloadField) -> Handled) -> Handled {
        let Some(schedule) = self.field.to_save(self.visit) else {
            return Ok(html(self.field.status(), &self));
        };
        save(schedule, &self.payload).or_else(|problem| {
            Ok(html(problem.status, &Self { refusal: Some(problem.detail), ..self }))
        })
    }
}

pub(crate) fn show_new(jobs: &Jobs, visit: &Visit) -> Handled {
    let choices = Scope::of(visit).job_choices(&jobs.health()?, is_on_demand)?;
    let form = TriggerForm::new(visit, ("", ""), ScheduleField::showing(None, visit));
    Ok(html(StatusCode::OK, &TriggerForm { jobs: Some(choices), ..form }))
}

pub(crate) fn create(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = visit.form.get("job").or(visit.query.get("job")).unwrap_or_default();
    let key = visit.form.typed("key").unwrap_or_default();
    // What was typed must survive a store that is down, and saving reports that.
    let scope = Scope { job, key: "", prefix: "" };
    let choices = jobs.health().ok().and_then(|all| scope.job_choices(&all, is_on_demand).ok());
    let choices = choices.unwrap_or_else(|| vec![Choice::of_job(job, true)]);

    let form = TriggerForm::new(visit, (job, key), ScheduleField::submitted(visit));
    TriggerForm { jobs: Some(choices), ..form }.submit(|schedule, payload| {
        if job.is_empty() || key.is_empty() {
            return Err(Problem::bad_request("a trigger needs a job and a key"));
        }
        find_job(jobs, job)?;
        if !jobs.triggers(&Query::job(job).key(key))?.items.is_empty() {
            let cause = format!("the trigger {} exists; edit it, or use another key", quoted(key));
            return Err(Problem::bad_request(cause));
        }
        save(jobs, visit, (job, key), schedule, payload.bytes_or(Vec::new()), "Created")
    })
}

pub(crate) fn show_existing(jobs: &Jobs, visit: &Visit) -> Handled {
    let (job, key) = job_and_key(visit)?;
    let trigger = find_trigger(jobs, job, key)?;
    let form = TriggerForm::new(visit, (job, key), ScheduleField::showing(trigger.schedule, visit));
    let payload = PayloadField::showing(&trigger.payload);
    Ok(html(StatusCode::OK, &TriggerForm { payload, ..form }))
}

pub(crate) fn update(jobs: &Jobs, visit: &Visit) -> Handled {
    let (job, key) = job_and_key(visit)?;
    TriggerForm::new(visit, (job, key), ScheduleField::submitted(visit)).submit(
        |schedule, payload| {
            let stored = find_trigger(jobs, job, key)?.payload;
            save(jobs, visit, (job, key), schedule, payload.bytes_or(stored), "Saved")
        },
    )
}

fn save(
    jobs: &Jobs,
    visit: &Visit,
    (job, key): (&str, &str),
    schedule: Schedule,
    payload: Vec<u8>,
    verb: &str,
) -> Handled {
    let done = Notice::Done(format!("{verb} the trigger {} of {}.", quoted(key), quoted(job)));
    let result = jobs.set_trigger(Trigger::new(job, key, schedule).payload(payload));
    report_on(&Link::for_key("trigger", job, key), visit, result.map(|()| done))
}
