//! The first page: what is wrong, then every job, then what is due.

use askama::Template;
use http::StatusCode;

use super::paging::Pager;
use super::upcoming::Upcoming;
use crate::dashboard::charts::strip::{STRIP_RUNS, Strip};
use crate::dashboard::view::button::{Button, job_controls, offer, offer_in_row};
use crate::dashboard::view::diagnosis::Diagnosis;
use crate::dashboard::view::format::{MOST_COUNTED, capped, counted, number};
use crate::dashboard::view::hold::Hold;
use crate::dashboard::view::job_state::shown_state;
use crate::dashboard::view::runs::{NameLink, abandon_button};
use crate::dashboard::view::schedule::UNREADABLE;
use crate::dashboard::view::status::{Badge, Tone, needs_attention, severity};
use crate::dashboard::view::time::When;
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::Handled;
use crate::dashboard::web::response::html;
use crate::dashboard::web::visit::Visit;
use crate::error::Error;
use crate::jobs::{Health, JobHealth, Jobs, Outcome, Query, Reason, RunRecord};

/// The rest lead the table of jobs, and have their causes there.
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
    buttons: Vec<Button>,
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
    pause: Option<Badge>,
    diagnoses: Vec<Diagnosis>,
    /// Where to look next.
    details: (&'static str, Link),
    buttons: Vec<Button>,
}

struct JobRow {
    job: NameLink,
    schedule: String,
    badge: Badge,
    /// Empty if the job has an alert, or needs no attention.
    diagnoses: Vec<Diagnosis>,
    strip: Strip,
    next_run: Option<When>,
    hold: Option<Hold>,
    waiting: Option<(String, Link)>,
    failed: Option<(String, Link)>,
    buttons: Vec<Button>,
}

pub(crate) fn show(jobs: &Jobs, visit: &Visit) -> Handled {
    let mut all = jobs.health()?;
    all.sort_by_key(severity);

    let search = visit.query.typed("search").unwrap_or_default();
    let wanted = search.to_lowercase();
    let found: Vec<_> =
        all.iter().filter(|job| job.name.to_lowercase().contains(&wanted)).collect();
    let (pager, shown) = Pager::by_number(visit, &found);

    let troubled = all.iter().filter(|job| needs_attention(job)).count();
    let with_alerts = &all[..troubled.min(MOST_ALERTS)];
    let alerts = with_alerts.iter().map(|job| Alert::load(jobs, job, visit));
    let rows = shown.iter().enumerate().map(|(index, job)| {
        let has_alert = with_alerts.iter().any(|other| other.name == job.name);
        JobRow::load(jobs, job, index, needs_attention(job) && !has_alert, visit)
    });
    let is_all_paused = visit.all_paused_since.is_some();
    let pause_all = Button::open("Pause all", Link::to("pause-all"));
    let page = OverviewPage {
        visit,
        is_empty: all.is_empty(),
        headline: match troubled {
            0 if all.is_empty() => "No jobs yet".to_owned(),
            // A pause hides most problems, so this is no time to say that there are none.
            0 if is_all_paused => "All jobs are paused".to_owned(),
            0 => "Nothing needs attention".to_owned(),
            1 => "1 job needs attention".to_owned(),
            _ => format!("{} jobs need attention", number(troubled as u64)),
        },
        tone: match troubled {
            0 if is_all_paused => Tone::Warning,
            0 => Tone::Good,
            _ => Tone::Bad,
        },
        breakdown: breakdown(&all),
        totals: totals(&all, jobs.running()?.len(), jobs.instances()?.len()),
        alerts: alerts.collect::<Result<_, _>>()?,
        more_alerts: troubled.saturating_sub(MOST_ALERTS),
        search,
        buttons: offer(visit, (!is_all_paused).then_some(pause_all)),
        rows: rows.collect::<Result<_, _>>()?,
        pager,
        upcoming: Upcoming::load(jobs, shown, visit.now)?,
    };
    Ok(html(StatusCode::OK, &page))
}

fn breakdown(worst_first: &[JobHealth]) -> String {
    let group = |jobs: &[JobHealth]| {
        let state = match shown_state(&jobs[0]) {
            Health::NoRunner => "with no runner".to_owned(),
            state => Badge::of_health(state).label.to_lowercase(),
        };
        format!("{} {state}", number(jobs.len() as u64))
    };
    let groups: Vec<_> =
        worst_first.chunk_by(|a, b| severity(a) == severity(b)).map(group).collect();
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
    fn load(jobs: &Jobs, job: &JobHealth, visit: &Visit) -> Result<Self, Error> {
        let reasons = jobs.reasons(job)?;
        let link = |page| Link::for_job(page, &job.name);
        let details = match reasons.first() {
            Some(Reason::NoRunner | Reason::Blocked { .. }) => {
                ("See instances", Link::to("instances"))
            }
            Some(Reason::DeadLetters { .. }) => ("See failures", failed_one_shots(job)),
            Some(Reason::FailingTrigger { .. } | Reason::Unreadable { trigger: Some(_), .. }) => {
                ("See triggers", link("triggers").with("failed", 1))
            }
            Some(Reason::LastAttemptFailed { .. } | Reason::Undecoded { .. }) => {
                ("See failures", link("job").with("failed", 1))
            }
            _ => ("See job", link("job")),
        };
        let abandon = reasons.iter().find_map(|reason| match reason {
            Reason::TimedOut { run: Some(run) } => Some(abandon_button(run)),
            _ => None,
        });
        Ok(Self {
            job: NameLink::job(&job.name),
            badge: Badge::of_job(job),
            pause: Badge::of_hidden_pause(job),
            diagnoses: Diagnosis::all(job, &reasons, visit.now),
            details,
            buttons: offer(visit, abandon),
        })
    }
}

impl JobRow {
    fn load(
        jobs: &Jobs,
        job: &JobHealth,
        index: usize,
        with_reasons: bool,
        visit: &Visit,
    ) -> Result<Self, Error> {
        let reasons = if with_reasons { jobs.reasons(job)? } else { Vec::new() };
        let backlog = |count, link| (count > 0).then(|| (capped(count), link));
        Ok(Self {
            job: NameLink::job(&job.name),
            schedule: match (&job.schedule, &job.unreadable_schedule) {
                (Some(schedule), _) => schedule.describe(),
                (None, Some(_)) => UNREADABLE.to_owned(),
                (None, None) => "On demand".to_owned(),
            },
            badge: Badge::of_job(job),
            diagnoses: Diagnosis::all(job, &reasons, visit.now),
            strip: Strip::new(&recent_runs(jobs, &job.name)?, visit.now),
            next_run: When::next_run(job.next_run, visit.now),
            hold: Hold::on_next_run(job),
            waiting: backlog(job.waiting, Link::for_job("one-shots", &job.name)),
            failed: backlog(job.failed, failed_one_shots(job)),
            buttons: offer_in_row(visit, index, job_controls(job)),
        })
    }
}

/// The latest runs, back to where pruning may have left gaps between them.
fn recent_runs(jobs: &Jobs, job: &str) -> Result<Vec<RunRecord>, Error> {
    let mut runs = jobs.history(&Query::job(job).limit(STRIP_RUNS))?.items;
    // Pruned successes leave a tail of failures. Only that is worth another call for each job.
    let is_success = |run: &RunRecord| run.outcome == Outcome::Success;
    if runs.iter().any(is_success)
        && !runs.last().is_some_and(is_success)
        && let Some(start) = jobs.history_start(job)?
    {
        runs.retain(|run| run.started_at >= start);
    }
    Ok(runs)
}
