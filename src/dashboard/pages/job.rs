//! One job: its condition, its chart, what it is doing and what it has done.

use askama::Template;
use http::StatusCode;

use super::filter::Scope;
use super::history::{Chart, History};
use super::lookup::find_job;
use crate::dashboard::view::backfill::{BackfillNote, BackfillTarget};
use crate::dashboard::view::button::{Button, job_controls, offer};
use crate::dashboard::view::diagnosis::Diagnosis;
use crate::dashboard::view::format::{Excerpt, capped, name};
use crate::dashboard::view::hold::{Hold, cannot_run};
use crate::dashboard::view::runs::ActiveRows;
use crate::dashboard::view::schedule::{SchedulePreview, is_on_demand};
use crate::dashboard::view::status::Badge;
use crate::dashboard::view::time::When;
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::{Handled, required};
use crate::dashboard::web::response::html;
use crate::dashboard::web::visit::Visit;
use crate::error::Error;
use crate::jobs::{JobHealth, Jobs, Query};

#[derive(Template)]
#[template(path = "job.html", config = "src/dashboard/askama.toml")]
struct JobPage<'a> {
    visit: &'a Visit,
    name: String,
    badge: Badge,
    /// Its pause, if `badge` says something worse.
    pause: Option<Badge>,
    backfill: Option<BackfillNote>,
    is_on_demand: bool,
    schedule: Option<SchedulePreview>,
    unreadable_schedule: Option<String>,
    diagnoses: Vec<Diagnosis>,
    /// Names the processes that cannot run it, while another can.
    partly_blocked: Option<String>,
    buttons: Vec<Button>,
    next_run: Option<When>,
    hold: Option<Hold>,
    last_success: Option<When>,
    last_failure: Option<When>,
    /// Unless a diagnosis shows it.
    last_error: Option<Excerpt>,
    runners: usize,
    waiting: String,
    failed: String,
    one_shots: Link,
    failed_one_shots: Link,
    triggers: Link,
    /// `None` if it has no groups.
    groups: Option<Link>,
    chart: Chart,
    running: ActiveRows,
    history: History<'a>,
}

pub(crate) fn show(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = find_job(jobs, required(visit, "job")?)?;
    let running = jobs.running()?;
    let reasons = jobs.reasons(&job)?;
    let history = History::load(jobs, visit, Scope::of(visit).query())?;

    let link = |page| Link::for_job(page, &job.name);
    let mut buttons = job_controls(&job);
    if is_on_demand(&job) {
        buttons.push(Button::open("New trigger", link("new-trigger")));
    } else {
        buttons.push(Button::open("Reschedule", link("reschedule")));
    }
    let backfill = BackfillTarget::of_job(jobs, &job)?;
    buttons.extend(backfill.button());
    buttons.push(Button::open("Remove", link("remove")).danger());

    let now = visit.now;
    let preview = |schedule| {
        let warning = Hold::on_next_run(&job).map(|hold| hold.sentence);
        SchedulePreview::new(schedule, job.next_runs(), now).with_warning(warning)
    };
    let is_partly_blocked = !job.blocked_on.is_empty() && !job.is_blocked();
    let is_shown_already = |error: &&str| reasons.iter().any(|it| it.error() == Some(error));
    // A blocked job's `last_error` only repeats its reason.
    let last_error = if job.is_blocked() { None } else { job.last_error.as_deref() };
    let page = JobPage {
        visit,
        name: name(&job.name),
        badge: Badge::of_job(&job),
        pause: Badge::of_hidden_pause(&job),
        backfill: backfill.note(visit),
        is_on_demand: is_on_demand(&job),
        schedule: job.schedule.as_ref().map(preview),
        unreadable_schedule: job.unreadable_schedule.clone(),
        diagnoses: Diagnosis::all(&job, &reasons, now),
        partly_blocked: is_partly_blocked.then(|| cannot_run(&job.blocked_on, "this job")),
        hold: Hold::on_next_run(&job),
        last_error: last_error.filter(|error| !is_shown_already(error)).map(Excerpt::of),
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
        groups: has_groups(jobs, &job)?.then(|| link("groups")),
        chart: history.chart(jobs, now)?,
        running: ActiveRows::new(running.iter().filter(|run| run.job == job.name), visit),
        history,
    };
    Ok(html(StatusCode::OK, &page))
}

fn has_groups(jobs: &Jobs, job: &JobHealth) -> Result<bool, Error> {
    if !is_on_demand(job) {
        return Ok(false);
    }
    let first = jobs.groups(&Query::job(&job.name).limit(1))?;
    Ok(!first.items.is_empty() || first.next.is_some())
}
