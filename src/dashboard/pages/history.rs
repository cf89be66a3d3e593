//! Runs that have ended: a page of its own, and a section of other pages.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use askama::Template;
use http::StatusCode;

use super::filter::{Choice, Scope};
use super::paging::{Pager, one_page, page_before};
use super::pruning::Pruning;
use crate::dashboard::charts::durations::{CHARTED_RUNS, DurationChart};
use crate::dashboard::view::runs::RunRow;
use crate::dashboard::view::time::{When, age};
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::{Handled, Problem};
use crate::dashboard::web::response::{html, redirect};
use crate::dashboard::web::visit::Visit;
use crate::error::Error;
use crate::jobs::{Jobs, Query};

const PERIODS: [(u64, &str); 4] =
    [(1, "Last hour"), (12, "Last 12 hours"), (24, "Last 24 hours"), (168, "Last 7 days")];

#[derive(Template)]
#[template(path = "history.html", config = "src/dashboard/askama.toml")]
struct HistoryPage<'a> {
    visit: &'a Visit,
    jobs: Vec<Choice>,
    history: History<'a>,
}

/// One page of runs, and the filters that chose it.
pub(super) struct History<'a> {
    pub scope: Scope<'a>,
    pub only_failed: bool,
    pub periods: Vec<Choice>,
    pub is_filtered: bool,
    /// Has every filter, and no limit or cursor.
    query: Query,
    pub rows: Vec<RunRow>,
    pub pager: Pager,
    pub pruning: Pruning,
}

pub(super) struct Chart {
    /// `None` if there are no runs to draw.
    pub durations: Option<DurationChart>,
    /// The time before which runs were left out, if any were.
    pub starts_at: Option<When>,
}

pub(crate) fn show(jobs: &Jobs, visit: &Visit) -> Handled {
    let choices = Scope::of(visit).job_choices(&jobs.health()?, |_| true)?;
    let history = History::load(jobs, visit, Scope::of(visit).query())?;
    if history.rows.is_empty()
        && let Some(earlier) = page_before(visit)
    {
        return Ok(redirect(visit, &earlier));
    }
    Ok(html(StatusCode::OK, &HistoryPage { visit, jobs: choices, history }))
}

impl<'a> History<'a> {
    /// The runs that match `query` and the filters in the address.
    pub fn load(jobs: &Jobs, visit: &'a Visit, query: Query) -> Result<Self, Problem> {
        let scope = Scope::of(visit);
        let only_failed = visit.query.get("failed").is_some();
        let mut query = if only_failed { query.failed() } else { query };

        // A cursor needs the same filters as its first page, so later pages carry the time itself.
        let (hours, mut here) = (whole_number(visit, "hours")?, visit.here());
        let now = age(UNIX_EPOCH, visit.now).as_secs();
        let start = hours.map(|hours| now.saturating_sub(hours.saturating_mul(3600)));
        let mut earliest = UNIX_EPOCH;
        if let Some(since) = whole_number(visit, "since")?.or(start) {
            let time = UNIX_EPOCH.checked_add(Duration::from_secs(since));
            earliest = time.ok_or_else(|| Problem::bad_request("“since” is too large"))?;
            query = query.since(earliest);
            here = here.with("since", since);
        }

        let page = jobs.history(&one_page(query.clone(), visit)?)?;
        let period = |(length, label): (u64, &str)| Choice {
            label: label.to_owned(),
            value: length.to_string(),
            is_selected: hours == Some(length),
        };
        let pruning = match scope.job {
            "" => Pruning::of_all_jobs(jobs, &page, earliest, only_failed)?,
            job => Pruning::of_job(jobs, job, &page, earliest)?,
        };
        let mut rows: Vec<_> = page.items.iter().map(|run| RunRow::new(run, visit)).collect();
        if let Some(index) = page.items.iter().position(|run| pruning.may_have_gaps_around(run)) {
            rows[index].starts_pruned_part = true;
        }
        Ok(Self {
            scope,
            only_failed,
            periods: PERIODS.map(period).into(),
            is_filtered: only_failed || hours.is_some() || !scope.prefix.is_empty(),
            query,
            rows,
            pruning,
            pager: Pager::by_cursor(here, page.next),
        })
    }

    /// The latest runs that pass the filters. Where only one kind of outcome is left, they would
    /// show an outage or a calm that never was, so that time is left out.
    pub fn chart(&self, jobs: &Jobs, now: SystemTime) -> Result<Chart, Error> {
        let mut runs = jobs.history(&self.query.clone().limit(CHARTED_RUNS))?.items;
        let mut starts_at = None;
        if !self.only_failed && runs.iter().any(|run| self.pruning.may_have_gaps_around(run)) {
            runs.retain(|run| !self.pruning.may_have_gaps_around(run));
            starts_at = When::maybe(self.pruning.complete_from, now);
        }
        Ok(Chart { durations: DurationChart::new(&runs, now), starts_at })
    }

    /// Whether the note on pruning goes below the table, since no row starts the pruned part.
    pub fn has_note_at_end(&self) -> bool {
        !self.rows.iter().any(|row| row.starts_pruned_part)
    }

    /// The job and key, for a filter form to keep.
    pub fn subject(&self) -> String {
        Link::for_key("", self.scope.job, self.scope.key).query.to_string()
    }
}

fn whole_number(visit: &Visit, field: &str) -> Result<Option<u64>, Problem> {
    let number = visit.query.get(field).map(str::parse).transpose();
    number.map_err(|_| Problem::bad_request(format!("“{field}” must be a whole number")))
}
