//! Triggers, by job and key.

use askama::Template;
use http::StatusCode;

use super::filter::{Choice, Scope};
use super::paging::{Pager, one_page, page_before};
use crate::dashboard::view::button::{Button, offer, offer_in_row, trigger_controls};
use crate::dashboard::view::format::{Excerpt, number};
use crate::dashboard::view::hold::Hold;
use crate::dashboard::view::runs::NameLink;
use crate::dashboard::view::schedule::{UNREADABLE, is_on_demand};
use crate::dashboard::view::status::{Badge, Tone};
use crate::dashboard::view::time::When;
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::Handled;
use crate::dashboard::web::response::{html, redirect};
use crate::dashboard::web::visit::Visit;
use crate::error::Error;
use crate::jobs::{Health, JobHealth, Jobs, Query, TriggerStatus};

#[derive(Template)]
#[template(path = "triggers.html", config = "src/dashboard/askama.toml")]
struct TriggersPage<'a> {
    visit: &'a Visit,
    scope: Scope<'a>,
    only_failed: bool,
    jobs: Vec<Choice>,
    buttons: Vec<Button>,
    rows: Vec<TriggerView>,
    pager: Pager,
}

pub(super) struct TriggerView {
    pub job: NameLink,
    pub key: NameLink,
    pub schedule: String,
    pub badge: Badge,
    pub last_success: Option<When>,
    pub next_run: Option<When>,
    pub hold: Option<Hold>,
    /// How many runs its backfill has left, if one is under way.
    pub backfill_left: Option<String>,
    /// Only while it is failing.
    pub error: Option<Excerpt>,
    pub buttons: Vec<Button>,
}

pub(crate) fn show(jobs: &Jobs, visit: &Visit) -> Handled {
    let (scope, health) = (Scope::of(visit), jobs.health()?);
    let choices = scope.job_choices(&health, is_on_demand)?;
    let only_failed = visit.query.get("failed").is_some();
    let query = if only_failed { scope.query().failed() } else { scope.query() };
    let list = jobs.triggers(&one_page(query, visit)?)?;
    if list.items.is_empty()
        && let Some(earlier) = page_before(visit)
    {
        return Ok(redirect(visit, &earlier));
    }

    let new = Button::open("New trigger", Link::for_job("new-trigger", scope.job)).primary();
    let rows = list.items.iter().enumerate().map(|(index, trigger)| {
        let buttons = offer_in_row(visit, index, trigger_controls(trigger));
        TriggerView::load(jobs, trigger, &health, buttons, visit)
    });
    let page = TriggersPage {
        visit,
        scope,
        only_failed,
        buttons: offer(visit, (!choices.is_empty()).then_some(new)),
        jobs: choices,
        rows: rows.collect::<Result<_, _>>()?,
        pager: Pager::by_cursor(visit.here(), list.next),
    };
    Ok(html(StatusCode::OK, &page))
}

impl TriggerView {
    pub fn load(
        jobs: &Jobs,
        trigger: &TriggerStatus,
        health: &[JobHealth],
        buttons: Vec<Button>,
        visit: &Visit,
    ) -> Result<Self, Error> {
        let query = Query::job(&trigger.job).key(&trigger.key);
        // A success does not clear the error, so only the filter can tell.
        let is_failing = trigger.schedule.is_none()
            || (trigger.last_error.is_some() && !jobs.triggers(&query.failed())?.items.is_empty());

        let job = health.iter().find(|job| job.name == trigger.job);
        let badge = match job {
            _ if trigger.paused => Badge::of_health(Health::Paused),
            Some(job) if job.has_own_pause() => Badge { label: "Job paused", tone: Tone::Quiet },
            Some(job) if job.state == Health::Paused => Badge::of_pause(job),
            Some(job) if job.state == Health::NoRunner => Badge::of_health(Health::NoRunner),
            Some(job) if job.is_blocked() => Badge::of_health(Health::Stuck),
            _ if is_failing => Badge::of_health(Health::Failing),
            _ if trigger.next_run.is_none() => Badge { label: "Ended", tone: Tone::Quiet },
            _ => Badge::of_health(Health::Healthy),
        };
        let schedule = trigger.schedule.as_ref().map(|schedule| schedule.describe());
        Ok(Self {
            job: NameLink::job(&trigger.job),
            key: NameLink::trigger(&trigger.job, &trigger.key),
            schedule: schedule.unwrap_or_else(|| UNREADABLE.to_owned()),
            badge,
            last_success: When::maybe(trigger.last_success, visit.now),
            next_run: When::next_run(trigger.next_run, visit.now),
            hold: hold_on(trigger, job),
            backfill_left: (trigger.backfill_left > 0).then(|| number(trigger.backfill_left)),
            error: trigger.last_error.as_deref().filter(|_| is_failing).map(Excerpt::of),
            buttons,
        })
    }
}

fn hold_on(trigger: &TriggerStatus, job: Option<&JobHealth>) -> Option<Hold> {
    let job = job?;
    if trigger.schedule.is_none() {
        Some(Hold::unreadable())
    } else if trigger.next_run.is_some() || job.state == Health::Paused {
        Hold::on_work(job)
    } else {
        None
    }
}
