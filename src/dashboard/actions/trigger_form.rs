//! The form that creates or edits a trigger.

use askama::Template;
use http::StatusCode;

use super::edit::Edit;
use super::payload_field::{PayloadContent, PayloadField};
use super::report::report_on;
use super::schedule_field::ScheduleField;
use crate::dashboard::pages::filter::{Choice, Scope};
use crate::dashboard::pages::lookup::{find_job, find_trigger, pick_job};
use crate::dashboard::view::format::{name, quoted};
use crate::dashboard::view::hold::{Hold, done_unless_held};
use crate::dashboard::view::schedule::{SchedulePreview, is_on_demand, stored_text};
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::{Handled, Problem, job_and_key};
use crate::dashboard::web::response::html;
use crate::dashboard::web::visit::Visit;
use crate::error::Error;
use crate::jobs::{JobHealth, Jobs, Trigger, TriggerStatus};

#[derive(Template)]
#[template(path = "trigger_form.html", config = "src/dashboard/askama.toml")]
struct TriggerForm<'a> {
    visit: &'a Visit,
    /// `None` for a trigger that exists, whose job and key are fixed.
    jobs: Option<Vec<Choice>>,
    job: &'a str,
    key: &'a str,
    field: ScheduleField,
    payload: PayloadField,
    refusal: Option<String>,
    back: Link,
}

pub(crate) fn show_new(jobs: &Jobs, visit: &Visit) -> Handled {
    let choices = Scope::of(visit).job_choices(&jobs.health()?, is_on_demand)?;
    let form = TriggerForm::new(visit, ("", ""), ScheduleField::default());
    Ok(html(StatusCode::OK, &TriggerForm { jobs: Some(choices), ..form }))
}

pub(crate) fn create(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = visit.form.get("job").or(visit.query.get("job")).unwrap_or_default();
    let key = visit.form.typed("key").unwrap_or_default();
    // What was typed must survive a store that is down, and saving reports that.
    let lookup = jobs.health();
    let health = lookup.as_deref().unwrap_or_default();
    let choices =
        match (Scope { job, group: "", key: "", prefix: "" }).job_choices(health, is_on_demand) {
            Ok(choices) => choices,
            Err(_) => vec![Choice::of_job(job, true)],
        };
    let mut field = ScheduleField::submitted(visit);
    let hold = health.iter().find(|it| it.name == job).and_then(Hold::on_work);
    field.warn(hold.map(|hold| hold.sentence));

    let mut form =
        TriggerForm { jobs: Some(choices), ..TriggerForm::new(visit, (job, key), field) };
    form.create(jobs, lookup).or_else(|problem| form.refuse(problem))
}

pub(crate) fn show_existing(jobs: &Jobs, visit: &Visit) -> Handled {
    let (job, key) = job_and_key(visit)?;
    let stored = find_trigger(jobs, job, key)?;
    let text = stored_text(&stored.schedule, &stored.unreadable_schedule);
    let mut form = TriggerForm::new(visit, (job, key), ScheduleField::showing(text, visit));
    form.payload = PayloadField::showing(&stored.payload);
    form.preview_edit(jobs, &find_job(jobs, job)?, &stored);
    Ok(html(StatusCode::OK, &form))
}

pub(crate) fn update(jobs: &Jobs, visit: &Visit) -> Handled {
    let mut form = TriggerForm::new(visit, job_and_key(visit)?, ScheduleField::submitted(visit));
    form.update(jobs).or_else(|problem| form.refuse(problem))
}

impl<'a> TriggerForm<'a> {
    fn new(visit: &'a Visit, (job, key): (&'a str, &'a str), field: ScheduleField) -> Self {
        Self {
            visit,
            jobs: None,
            job,
            key,
            field,
            payload: PayloadField::submitted(visit),
            refusal: None,
            back: visit.back().unwrap_or_else(|| Link::to("triggers")),
        }
    }

    fn job_on_one_line(&self) -> String {
        name(self.job)
    }

    fn key_on_one_line(&self) -> String {
        name(self.key)
    }

    /// Shows the form as it was typed, with the reason why it was not saved.
    fn refuse(self, problem: Problem) -> Handled {
        Ok(html(problem.status, &Self { refusal: Some(problem.detail), ..self }))
    }

    fn create(&mut self, jobs: &Jobs, health: Result<Vec<JobHealth>, Error>) -> Handled {
        let Some(schedule) = self.field.to_save(self.visit) else {
            return Ok(html(self.field.status(), self));
        };
        if self.job.is_empty() || self.key.is_empty() {
            return Err(Problem::bad_request("a trigger needs a job and a key"));
        }
        let job = pick_job(health?, self.job)?;
        let trigger = Trigger::new(self.job, self.key, schedule);
        let trigger = trigger.payload(self.payload.resolve(&[])?);
        self.save(jobs, &job, trigger, None)
    }

    fn update(&mut self, jobs: &Jobs) -> Handled {
        // Until the stored trigger has been read, the times of a fresh start would be wrong.
        self.field.preview = None;
        let stored = find_trigger(jobs, self.job, self.key)?;
        let job = find_job(jobs, self.job)?;
        self.preview_edit(jobs, &job, &stored);
        let Some(typed) = self.field.to_save(self.visit) else {
            return Ok(html(self.field.status(), self));
        };
        let text = stored_text(&stored.schedule, &stored.unreadable_schedule);
        let schedule = match (self.field.edit(&typed, &text), &stored.schedule) {
            (Edit::Keep, Some(stored)) => stored.clone(),
            (Edit::Replace, _) => typed,
            _ => return Err(self.field.conflict_with(&text)),
        };
        let trigger = Trigger::new(self.job, self.key, schedule);
        let trigger = trigger.payload(self.payload.resolve(&stored.payload)?);
        self.save(jobs, &job, trigger, Some(&stored))
    }

    /// Shows the runs that saving would lead to, which depend on when the trigger last ran.
    fn preview_edit(&mut self, jobs: &Jobs, job: &JobHealth, stored: &TriggerStatus) {
        let (Some(schedule), now) = (self.field.schedule.clone(), self.visit.now) else { return };
        match jobs.preview_trigger(&Trigger::new(self.job, self.key, schedule.clone())) {
            Ok(runs) => {
                let runs = runs.map(|time| time.max(now));
                self.field.preview = Some(SchedulePreview::new(&schedule, runs, now));
            }
            Err(error) => self.field.error = Some(Problem::from(error).detail),
        }
        self.field.warn(match Hold::on_work(job) {
            Some(hold) => Some(hold.sentence),
            None if stored.paused => Some("The trigger is paused, and stays so.".to_owned()),
            None => None,
        });
    }

    /// Sets the trigger if it is still as it was `read`, or still absent.
    fn save(
        &self,
        jobs: &Jobs,
        job: &JobHealth,
        trigger: Trigger,
        read: Option<&TriggerStatus>,
    ) -> Handled {
        let key = quoted(self.key);
        let result = match (jobs.set_trigger_if_unchanged(trigger, read), read) {
            (Ok(true), None) => Ok("Created"),
            (Ok(true), Some(_)) => Ok("Saved"),
            (Ok(false), None) => {
                let cause = format!("the trigger {key} exists; edit it, or use another key");
                return Err(Problem::bad_request(cause));
            }
            (Ok(false), Some(_)) => {
                return Err(Problem::conflict("Nothing was saved: the trigger has just changed."));
            }
            (Err(error), _) => Err(error),
        };
        let notice = |verb| {
            let done = format!("{verb} the trigger {key} of {}.", quoted(self.job));
            done_unless_held(done, Hold::on_work(job))
        };
        report_on(&Link::for_key("trigger", self.job, self.key), self.visit, result.map(notice))
    }
}
