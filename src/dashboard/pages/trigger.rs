//! One trigger: its schedule, its payload and its history.

use askama::Template;
use http::StatusCode;

use super::history::History;
use super::lookup::find_trigger;
use super::triggers::TriggerView;
use crate::dashboard::charts::durations::{CHARTED_RUNS, DurationChart};
use crate::dashboard::view::format::Excerpt;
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
    payload: Option<Excerpt>,
    chart: Option<DurationChart>,
    history: History<'a>,
}

pub(crate) fn show(jobs: &Jobs, visit: &Visit) -> Handled {
    let (job, key) = job_and_key(visit)?;
    let trigger = find_trigger(jobs, job, key)?;
    let history = History::load(jobs, visit)?;
    let charted = jobs.history(&history.query.clone().limit(CHARTED_RUNS))?;
    let preview = |schedule| SchedulePreview::in_force(schedule, trigger.next_run, visit.now);
    let page = TriggerPage {
        visit,
        trigger: TriggerView::load(jobs, &trigger, &jobs.health()?, visit)?,
        schedule: trigger.schedule.as_ref().map(preview),
        payload: Excerpt::of_payload(&trigger.payload),
        chart: DurationChart::new(&charted.items, visit.now),
        history,
    };
    Ok(html(StatusCode::OK, &page))
}
