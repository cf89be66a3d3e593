//! One job: its condition, its chart, what it is doing and what it has done.

use askama::Template;
use http::StatusCode;

use super::history::History;
use super::lookup::find_job;
use crate::dashboard::charts::durations::{CHARTED_RUNS, DurationChart};
use crate::dashboard::view::button::{Button, job_controls, offer};
use crate::dashboard::view::format::{capped, name};
use crate::dashboard::view::runs::ActiveRows;
use crate::dashboard::view::schedule::SchedulePreview;
use crate::dashboard::view::status::{Badge, Diagnosis};
use crate::dashboard::view::time::When;
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::{Handled, required};
use crate::dashboard::web::response::html;
use crate::dashboard::web::visit::Visit;
use crate::jobs::Jobs;

#[derive(Template)]
#[template(path = "job.html", config = "src/dashboard/askama.toml")]
struct JobPage<'a> {
    visit: &'a Visit,
    name: String,
    badge: Badge,
    schedule: Option<SchedulePreview>,
    diagnosis: Option<Diagnosis>,
    buttons: Vec<Button>,
    next_run: Option<When>,
    last_success: Option<When>,
    last_failure: Option<When>,
    runners: usize,
    waiting: String,
    failed: String,
    one_shots: Link,
    failed_one_shots: Link,
    triggers: Link,
    chart: Option<DurationChart>,
    running: ActiveRows,
    history: History<'a>,
}

pub(crate) fn show(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = find_job(jobs, required(visit, "job")?)?;
    let running = jobs.running()?;
    let history = History::load(jobs, visit)?;
    let charted = jobs.history(&history.query.clone().limit(CHARTED_RUNS))?;

    let link = |page| Link::for_job(page, &job.name);
    let mut buttons = job_controls(&job);
    buttons.push(match job.schedule {
        Some(_) => Button::open("Reschedule", link("reschedule")),
        None => Button::open("New trigger", link("new-trigger")),
    });
    buttons.push(Button::open("Remove", link("remove")).danger());

    let now = visit.now;
    let page = JobPage {
        visit,
        name: name(&job.name),
        badge: Badge::of_health(job.state),
        schedule: job.schedule.as_ref().map(|it| SchedulePreview::in_force(it, job.next_run, now)),
        diagnosis: Diagnosis::of(&job, &running, now),
        buttons: offer(visit, buttons),
        next_run: When::next_run(job.next_run, now),
        last_success: When::maybe(job.last_success, now),
        last_failure: When::maybe(job.last_failure, now),
        runners: job.runners,
        waiting: capped(job.waiting),
        failed: capped(job.failed),
        one_shots: link("one-shots"),
        failed_one_shots: link("one-shots").with("state", "failed"),
        triggers: link("triggers"),
        chart: DurationChart::new(&charted.items, now),
        running: ActiveRows::new(running.iter().filter(|run| run.job == job.name), visit),
        history,
    };
    Ok(html(StatusCode::OK, &page))
}
