//! A job's groups, by name.

use askama::Template;
use http::StatusCode;

use super::filter::Scope;
use super::lookup::find_job;
use super::paging::{Pager, one_page, page_before};
use crate::dashboard::view::button::{group_controls, offer_in_row};
use crate::dashboard::view::format::quoted;
use crate::dashboard::view::group::GroupView;
use crate::dashboard::view::runs::NameLink;
use crate::dashboard::view::schedule::is_on_demand;
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::{Handled, required};
use crate::dashboard::web::response::{html, redirect};
use crate::dashboard::web::visit::Visit;
use crate::jobs::Jobs;

#[derive(Template)]
#[template(path = "groups.html", config = "src/dashboard/askama.toml")]
struct GroupsPage<'a> {
    visit: &'a Visit,
    job: NameLink,
    prefix: &'a str,
    only_failed: bool,
    rows: Vec<GroupView>,
    pager: Pager,
    /// Where the form goes that pauses a group by name. `None` if it is not on offer.
    pause_by_name: Option<Link>,
}

impl GroupsPage<'_> {
    /// " with dead letters whose names start with “eu/”", to follow "groups".
    fn filters_in_words(&self) -> String {
        let failed = if self.only_failed { " with dead letters" } else { "" };
        match self.prefix {
            "" => failed.to_owned(),
            prefix => format!("{failed} whose names start with {}", quoted(prefix)),
        }
    }
}

pub(crate) fn show(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = find_job(jobs, required(visit, "job")?)?;
    let scope = Scope { key: "", group: "", ..Scope::of(visit) };
    let only_failed = visit.query.get("failed").is_some();
    let query = if only_failed { scope.query().failed() } else { scope.query() };
    let list = jobs.groups(&one_page(query, visit)?)?;
    // A page whose groups have all just emptied may still have another after it.
    if list.items.is_empty()
        && list.next.is_none()
        && let Some(earlier) = page_before(visit)
    {
        return Ok(redirect(visit, &earlier));
    }

    let rows = list.items.iter().enumerate().map(|(index, group)| {
        let buttons = offer_in_row(visit, index, group_controls(group));
        GroupView::load(jobs, &job, group, buttons, visit)
    });
    let pause = Link::for_job("pause-group", &job.name).with("back", visit.here());
    let page = GroupsPage {
        visit,
        job: NameLink::job(&job.name),
        prefix: scope.prefix,
        only_failed,
        rows: rows.collect::<Result<_, _>>()?,
        pager: Pager::by_cursor(visit.here(), list.next),
        pause_by_name: (is_on_demand(&job) && !visit.read_only).then_some(pause),
    };
    Ok(html(StatusCode::OK, &page))
}
