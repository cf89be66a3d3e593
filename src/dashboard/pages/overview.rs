//! The first page: what is wrong, then every job, then what is due.

use askama::Template;
use http::StatusCode;

use super::paging::Pager;
use super::upcoming::Upcoming;
use crate::dashboard::charts::strip::{STRIP_RUNS, Strip};
use crate::dashboard::view::button::{Button, job_controls, offer};
use crate::dashboard::view::format::{MOST_COUNTED, capped, counted, number};
use crate::dashboard::view::runs::{NameLink, abandon_button};
use crate::dashboard::view::status::{
    Badge, Diagnosis, Tone, needs_attention, severity, stuck_run,
};
use crate::dashboard::view::time::When;
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::Handled;
use crate::dashboard::web::response::html;
use crate::dashboard::web::visit::Visit;
use crate::error::Error;
use crate::jobs::{ActiveRun, Health, JobHealth, Jobs, Query};

/// The rest lead the table of jobs.
const MOST_ALERTS: usize = 5;

#[derive(Template)]
#[template(path = "overview.html", config = "src/dashboard/askama.toml")]
struct OverviewPage<'a> {
    visit: &'a Visit,
    is_empty: bool,
    headline: String,
    tone: Tone,
    /// "12 jobs: 9 healthy, 1 paused, 2 failing"
    breakdown: String,
    totals: [Total; 4],
    alerts: Vec<Alert>,
    more_alerts: usize,
    search: &'a str,
    rows: Vec<JobRow>,
    pager: Pager,
    upcoming: Upcoming,
}

struct Total {
    label: &'static str,
    value: String,
    link: Link,
}

struct Alert {
    job: NameLink,
    badge: Badge,
    diagnosis: Diagnosis,
    /// Where to look next.
    details: (&'static str, Link),
    buttons: Vec<Button>,
}

struct JobRow {
    job: NameLink,
    schedule: String,
    badge: Badge,
    strip: Strip,
    next_run: Option<When>,
    waiting: Option<(String, Link)>,
    failed: Option<(String, Link)>,
    buttons: Vec<Button>,
}

pub(crate) fn show(jobs: &Jobs, visit: &Visit) -> Handled {
    let mut all = jobs.health()?;
    all.sort_by_key(|job| severity(job.state));
    let running = jobs.running()?;

    let search = visit.query.typed("search").unwrap_or_default();
    let wanted = search.to_lowercase();
    let found: Vec<_> =
        all.iter().filter(|job| job.name.to_lowercase().contains(&wanted)).collect();
    let (pager, shown) = Pager::by_number(visit, &found);

    let troubled = all.iter().filter(|job| needs_attention(job.state)).count();
    let alerts = all.iter().take(MOST_ALERTS).filter_map(|job| Alert::new(job, &running, visit));
    let page = OverviewPage {
        visit,
        is_empty: all.is_empty(),
        headline: match troubled {
            0 if all.is_empty() => "No jobs yet".to_owned(),
            0 => "Nothing needs attention".to_owned(),
            1 => "1 job needs attention".to_owned(),
            _ => format!("{} jobs need attention", number(troubled as u64)),
        },
        tone: if troubled == 0 { Tone::Good } else { Tone::Bad },
        breakdown: breakdown(&all),
        totals: totals(&all, running.len(), jobs.instances()?.len()),
        alerts: alerts.collect(),
        more_alerts: troubled.saturating_sub(MOST_ALERTS),
        search,
        rows: shown.iter().map(|job| JobRow::load(jobs, job, visit)).collect::<Result<_, _>>()?,
        pager,
        upcoming: Upcoming::load(jobs, shown, visit.now)?,
    };
    Ok(html(StatusCode::OK, &page))
}

fn breakdown(worst_first: &[JobHealth]) -> String {
    let group = |jobs: &[JobHealth]| {
        let state = match jobs[0].state {
            Health::NoRunner => "with no runner".to_owned(),
            state => Badge::of_health(state).label.to_lowercase(),
        };
        format!("{} {state}", number(jobs.len() as u64))
    };
    let groups: Vec<_> = worst_first.chunk_by(|a, b| a.state == b.state).map(group).collect();
    format!("{}: {}", counted(worst_first.len() as u64, "job"), groups.join(", "))
}

fn totals(all: &[JobHealth], running: usize, instances: usize) -> [Total; 4] {
    let sum = |count: fn(&JobHealth) -> u64| {
        let sum = all.iter().map(count).sum();
        let is_capped = all.iter().any(|job| count(job) >= MOST_COUNTED);
        if is_capped { number(sum - sum % MOST_COUNTED) + "+" } else { number(sum) }
    };
    let total = |label, value, link| Total { label, value, link };
    [
        total("Running", number(running as u64), Link::to("instances")),
        total("Waiting", sum(|job| job.waiting), Link::to("one-shots")),
        total("Failed", sum(|job| job.failed), Link::to("one-shots").with("state", "failed")),
        total("Instances", number(instances as u64), Link::to("instances")),
    ]
}

fn failed_one_shots(job: &JobHealth) -> Link {
    Link::for_job("one-shots", &job.name).with("state", "failed")
}

impl Alert {
    fn new(job: &JobHealth, running: &[ActiveRun], visit: &Visit) -> Option<Self> {
        let job_page = Link::for_job("job", &job.name);
        let details = match job.state {
            Health::Failing if job.failed > 0 => ("See failures", failed_one_shots(job)),
            Health::Failing => ("See failures", job_page.with("failed", 1)),
            Health::NoRunner => ("See instances", Link::to("instances")),
            _ => ("See job", job_page),
        };
        Some(Self {
            diagnosis: Diagnosis::of(job, running, visit.now)?,
            job: NameLink::job(&job.name),
            badge: Badge::of_health(job.state),
            details,
            buttons: offer(visit, stuck_run(job, running).map(abandon_button)),
        })
    }
}

impl JobRow {
    fn load(jobs: &Jobs, job: &JobHealth, visit: &Visit) -> Result<Self, Error> {
        let recent = jobs.history(&Query::job(&job.name).limit(STRIP_RUNS))?;
        let backlog = |count, link| (count > 0).then(|| (capped(count), link));
        Ok(Self {
            job: NameLink::job(&job.name),
            schedule: job.schedule.as_ref().map_or("On demand".to_owned(), |it| it.describe()),
            badge: Badge::of_health(job.state),
            strip: Strip::new(&recent.items, visit.now),
            next_run: When::next_run(job.next_run, visit.now),
            waiting: backlog(job.waiting, Link::for_job("one-shots", &job.name)),
            failed: backlog(job.failed, failed_one_shots(job)),
            buttons: offer(visit, job_controls(job)),
        })
    }
}
