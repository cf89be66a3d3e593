//! Every page and action, by name.
//!
//! A route is one path segment, and names and keys go in the query. So every link can be relative,
//! which suits any prefix, and no key is mistaken for part of a path.

use http::{Method, StatusCode};

use super::actions::{confirm, job, one_shots, reschedule, trigger, trigger_form};
use super::pages;
use super::web::problem::{Problem, Reply};
use super::web::visit::Visit;
use crate::jobs::Jobs;

type Handler = fn(&Jobs, &Visit) -> Reply;

enum Route {
    /// A `GET` that read-only access allows.
    Page(Handler),
    /// A `POST`.
    Action(Handler),
    /// A `GET` that asks, and the `POST` that then acts.
    Form(Handler, Handler),
}

fn route(page: &str) -> Option<Route> {
    Some(match page {
        "" => Route::Page(pages::overview::show),
        "job" => Route::Page(pages::job::show),
        "history" => Route::Page(pages::history::show),
        "one-shots" => Route::Page(pages::one_shots::show),
        "triggers" => Route::Page(pages::triggers::show),
        "trigger" => Route::Page(pages::trigger::show),
        "instances" => Route::Page(pages::instances::show),

        "pause" => Route::Action(job::pause),
        "resume" => Route::Action(job::resume),
        "run" => Route::Action(job::run_now),
        "reschedule" => Route::Form(reschedule::show, reschedule::submit),
        "abandon" => Route::Form(confirm::abandon, job::abandon),
        "remove" => Route::Form(confirm::remove_job, job::remove),

        "retry" => Route::Action(one_shots::retry),
        "retry-all" => Route::Form(confirm::retry_all, one_shots::retry_all),
        "cancel" => Route::Form(confirm::cancel, one_shots::cancel),
        "cancel-all" => Route::Form(confirm::cancel_all, one_shots::cancel_all),

        "new-trigger" => Route::Form(trigger_form::show_new, trigger_form::create),
        "edit-trigger" => Route::Form(trigger_form::show_existing, trigger_form::update),
        "pause-trigger" => Route::Action(trigger::pause),
        "resume-trigger" => Route::Action(trigger::resume),
        "run-trigger" => Route::Action(trigger::run_now),
        "remove-trigger" => Route::Form(confirm::remove_trigger, trigger::remove),
        _ => return None,
    })
}

/// The handler of a request, if its method and the dashboard's access allow it.
pub(super) fn find(visit: &Visit) -> Result<Handler, Problem> {
    let route = route(&visit.page).ok_or_else(|| {
        Problem::not_found(
            "There is no such page",
            "Check the address, or start from the overview.",
        )
    })?;
    let is_post = visit.method == Method::POST;
    match route {
        Route::Page(show) if visit.is_read() => Ok(show),
        Route::Page(_) => Err(Problem::wrong_method("GET, HEAD")),
        _ if visit.read_only => Err(Problem::new(
            StatusCode::FORBIDDEN,
            "This dashboard is read-only",
            "It shows jobs, and cannot change them.",
        )),
        Route::Action(act) | Route::Form(_, act) if is_post => Ok(act),
        Route::Action(_) => Err(Problem::wrong_method("POST")),
        Route::Form(ask, _) if visit.is_read() => Ok(ask),
        Route::Form(..) => Err(Problem::wrong_method("GET, HEAD, POST")),
    }
}
