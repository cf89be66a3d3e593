//! The links between the pages of a list.

use crate::dashboard::view::format::number;
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::Problem;
use crate::dashboard::web::visit::Visit;
use crate::jobs::{Cursor, Query};

pub(super) const PAGE_ROWS: usize = 25;

pub(super) struct Pager {
    pub summary: String,
    pub back: Option<(&'static str, Link)>,
    pub next: Option<Link>,
}

impl Pager {
    /// For a list in the store. `here` has the filters that the cursor belongs to.
    pub fn by_cursor(here: Link, next: Option<Cursor>) -> Self {
        let first = here.clone().without("after").without("previous").without("since");
        let this_page = here.query.get("after").unwrap_or_default().to_owned();
        Self {
            summary: String::new(),
            back: here.query.get("after").map(|_| ("First page", first)),
            next: next.map(|cursor| here.with("after", cursor).with("previous", this_page)),
        }
    }

    /// For a list in memory. Gives the items on the page too.
    pub fn by_number<'a, T>(visit: &Visit, items: &'a [T]) -> (Self, &'a [T]) {
        let last = items.len().div_ceil(PAGE_ROWS).max(1);
        let asked = visit.query.get("page").and_then(|page| page.parse().ok());
        let page = asked.unwrap_or(1).clamp(1, last);
        let (start, end) = ((page - 1) * PAGE_ROWS, items.len().min(page * PAGE_ROWS));
        let [first, until, total] = [start + 1, end, items.len()].map(|n| number(n as u64));
        let pager = Self {
            summary: format!("{first} to {until} of {total}"),
            back: (page > 1).then(|| ("Previous", visit.here().with("page", page - 1))),
            next: (page < last).then(|| visit.here().with("page", page + 1)),
        };
        (pager, &items[start..end])
    }
}

/// Where to go from a page that has no rows left. `None` for the first page.
pub(super) fn page_before(visit: &Visit) -> Option<Link> {
    visit.query.get("after")?;
    let cursor = visit.query.get("previous").unwrap_or_default();
    Some(visit.here().without("previous").with("after", cursor))
}

/// Narrows `query` to the page that the address asks for.
pub(super) fn one_page(query: Query, visit: &Visit) -> Result<Query, Problem> {
    let query = query.limit(PAGE_ROWS);
    Ok(match visit.query.get("after") {
        Some(cursor) => query.after(cursor.parse()?),
        None => query,
    })
}
