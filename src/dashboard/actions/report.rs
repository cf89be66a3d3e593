//! Telling the log and the visitor what an action did.

use super::group::named_group;
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::Handled;
use crate::dashboard::web::response::redirect_with;
use crate::dashboard::web::visit::{Notice, Visit};
use crate::error::Error;

/// Logs the result, and shows it on the page from which the action was started.
pub(super) fn report(visit: &Visit, result: Result<Notice, Error>) -> Handled {
    report_on(&visit.back().unwrap_or_else(Link::overview), visit, result)
}

pub(super) fn report_on(page: &Link, visit: &Visit, result: Result<Notice, Error>) -> Handled {
    let action = visit.page.as_str();
    let [job, key, prefix, state] = ["job", "key", "prefix", "state"].map(|it| visit.query.get(it));
    let (job, key) = match action {
        // A new trigger is named by its form, and not by the address.
        "new-trigger" => (visit.form.get("job").or(job), visit.form.typed("key")),
        _ => (job, key),
    };
    let (group, schedule) = (named_group(visit), visit.form.get("schedule"));
    let [since, until] = ["since", "until"].map(|it| visit.form.get(it).or(visit.query.get(it)));
    match result {
        Ok(notice) => {
            tracing::info!(
                action,
                job,
                group,
                key,
                prefix,
                state,
                schedule,
                since,
                until,
                result = notice.text(),
                "dashboard action"
            );
            Ok(redirect_with(visit, page, &notice))
        }
        Err(error) => {
            let cause = error.to_string();
            tracing::warn!(
                action,
                job,
                group,
                key,
                prefix,
                state,
                schedule,
                since,
                until,
                error = cause,
                "dashboard action failed"
            );
            Err(error.into())
        }
    }
}
