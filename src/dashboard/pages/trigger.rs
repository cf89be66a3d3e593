//! One trigger: its schedule, its payload and its history.

use askama::Template;
use http::StatusCode;

use super::filter::Scope;
use super::history::{Chart, History};
use super::lookup::find_trigger;
use super::triggers::TriggerView;
use crate::dashboard::view::backfill::{BackfillNote, BackfillTarget};
use crate::dashboard::view::button::{offer, trigger_controls};
use crate::dashboard::view::format::Excerpt;
use crate::dashboard::view::runs::ActiveRows;
use crate::dashboard::view::schedule::SchedulePreview;
use crate::dashboard::web::problem::{Handled, job_and_key};
use crate::dashboard::web::response::html;
use crate::dashboard::web::visit::Visit;
use crate::jobs::Jobs;

#[derive(Template)]
#[template(path = "trigger.html", config = "src/dashboard/askama.toml")]
struct TriggerPage<'a> {
    visit: &'a Visit,
    trigger: TriggerView,
    schedule: Option<SchedulePreview>,
    unreadable_schedule: Option<String>,
    /// Of an earlier run, while the trigger is not failing.
    past_error: Option<Excerpt>,
    payload: Option<Excerpt>,
    backfill: Option<BackfillNote>,
    running: ActiveRows,
    chart: Chart,
    history: History<'a>,
}

pub(crate) fn show(jobs: &Jobs, visit: &Visit) -> Handled {
    let (job, key) = job_and_key(visit)?;
    let trigger = find_trigger(jobs, job, key)?;
    let history = History::load(jobs, visit, Scope::of(visit).query().of_triggers(true))?;
    let (health, mut running) = (jobs.health()?, jobs.running()?);
    running.retain(|run| run.is_trigger && run.job == job && run.key == key);
    let backfill = BackfillTarget::of_trigger(&trigger, health.iter().find(|it| it.name == job));
    let mut buttons = trigger_controls(&trigger);
    if let Some(button) = backfill.button() {
        // Remove stays last.
        buttons.insert(buttons.len() - 1, button);
    }
    let view = TriggerView::load(jobs, &trigger, &health, offer(visit, buttons), visit)?;
    let preview = |schedule| {
        let warning = view.hold.as_ref().map(|hold| hold.sentence.clone());
        SchedulePreview::new(schedule, trigger.next_runs(), visit.now).with_warning(warning)
    };
    let past_error = if view.error.is_some() { None } else { trigger.last_error.as_deref() };
    let page = TriggerPage {
        visit,
        schedule: trigger.schedule.as_ref().map(preview),
        trigger: view,
        unreadable_schedule: trigger.unreadable_schedule.clone(),
        past_error: past_error.map(Excerpt::of),
        payload: Excerpt::of_payload(&trigger.payload),
        backfill: backfill.note(visit),
        running: ActiveRows::new(running.iter(), visit),
        chart: history.chart(jobs, visit.now)?,
        history,
    };
    Ok(html(StatusCode::OK, &page))
}
