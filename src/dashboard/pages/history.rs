//! Runs that have ended: a page of its own, and a section of other pages.

use std::time::{Duration, UNIX_EPOCH};

use askama::Template;
use http::StatusCode;

use super::filter::{Choice, Scope};
use super::paging::{Pager, one_page};
use crate::dashboard::view::runs::RunRow;
use crate::dashboard::view::time::age;
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::{Handled, Problem};
use crate::dashboard::web::response::html;
use crate::dashboard::web::visit::Visit;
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
    pub query: Query,
    pub rows: Vec<RunRow>,
    pub pager: Pager,
}

pub(crate) fn show(jobs: &Jobs, visit: &Visit) -> Handled {
    let choices = Scope::of(visit).job_choices(&jobs.health()?, |_| true)?;
    let history = History::load(jobs, visit)?;
    Ok(html(StatusCode::OK, &HistoryPage { visit, jobs: choices, history }))
}

impl<'a> History<'a> {
    pub fn load(jobs: &Jobs, visit: &'a Visit) -> Result<Self, Problem> {
        let scope = Scope::of(visit);
        let only_failed = visit.query.get("failed").is_some();
        let mut query = if only_failed { scope.query().failed() } else { scope.query() };

        // A cursor needs the same filters as its first page, so later pages carry the time itself.
        let (hours, mut here) = (whole_number(visit, "hours")?, visit.here());
        let now = age(UNIX_EPOCH, visit.now).as_secs();
        let start = hours.map(|hours| now.saturating_sub(hours.saturating_mul(3600)));
        if let Some(since) = whole_number(visit, "since")?.or(start) {
            let time = UNIX_EPOCH.checked_add(Duration::from_secs(since));
            query = query.since(time.ok_or_else(|| Problem::bad_request("“since” is too large"))?);
            here = here.with("since", since);
        }

        let page = jobs.history(&one_page(query.clone(), visit)?)?;
        let period = |(length, label): (u64, &str)| Choice {
            label: label.to_owned(),
            value: length.to_string(),
            is_selected: hours == Some(length),
        };
        Ok(Self {
            scope,
            only_failed,
            periods: PERIODS.map(period).into(),
            is_filtered: only_failed || hours.is_some() || !scope.prefix.is_empty(),
            query,
            rows: page.items.iter().map(|run| RunRow::new(run, visit)).collect(),
            pager: Pager::by_cursor(here, page.next),
        })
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
