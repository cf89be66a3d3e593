//! Every page and action, by name.
//!
//! A route is one path segment, and names and keys go in the query. So every link can be relative,
//! which suits any prefix, and no key is mistaken for part of a path.

use http::{Method, StatusCode};

use super::actions::{
    abandon, backfill, cancel_backfill, confirm, group, job, one_shots, pause_all, reschedule,
    trigger, trigger_form,
};
use super::pages;
use super::web::problem::{Handled, Problem};
use super::web::visit::Visit;
use crate::jobs::Jobs;

type Handler = fn(&Jobs, &Visit) -> Handled;

enum Endpoint {
    /// A `GET` that read-only access allows.
    Page(Handler),
    /// A `POST`.
    Action(Handler),
    /// A `GET` that asks, and the `POST` that then acts.
    Form(Handler, Handler),
}

fn route(page: &str) -> Option<Endpoint> {
    Some(match page {
        "" => Endpoint::Page(pages::overview::show),
        "overview" => Endpoint::Page(pages::overview::show),
        "job" => Endpoint::Page(pages::job::show),
        "history" => Endpoint::Page(pages::history::show),
        "one-shots" => Endpoint::Page(pages::one_shots::show),
        "groups" => Endpoint::Page(pages::groups::show),
        "triggers" => Endpoint::Page(pages::triggers::show),
        "trigger" => Endpoint::Page(pages::trigger::show),
        "instances" => Endpoint::Page(pages::instances::show),

        "pause" => Endpoint::Action(job::pause),
        "resume" => Endpoint::Action(job::resume),
        "run" => Endpoint::Action(job::run_now),
        "reschedule" => Endpoint::Form(reschedule::show, reschedule::submit),
        "abandon" => Endpoint::Form(confirm::abandon, abandon::act),
        "remove" => Endpoint::Form(confirm::remove_job, job::remove),

        "pause-all" => Endpoint::Form(pause_all::ask_to_pause, pause_all::pause),
        "resume-all" => Endpoint::Form(pause_all::ask_to_resume, pause_all::resume),

        "backfill" => Endpoint::Form(backfill::show, backfill::start),
        "cancel-backfill" => Endpoint::Form(cancel_backfill::ask, cancel_backfill::act),

        "retry" => Endpoint::Action(one_shots::retry),
        "retry-all" => Endpoint::Form(confirm::retry_all, one_shots::retry_all),
        "cancel" => Endpoint::Form(confirm::cancel, one_shots::cancel),
        "cancel-all" => Endpoint::Form(confirm::cancel_all, one_shots::cancel_all),

        "pause-group" => Endpoint::Action(group::pause),
        "resume-group" => Endpoint::Action(group::resume),

        "new-trigger" => Endpoint::Form(trigger_form::show_new, trigger_form::create),
        "edit-trigger" => Endpoint::Form(trigger_form::show_existing, trigger_form::update),
        "pause-trigger" => Endpoint::Action(trigger::pause),
        "resume-trigger" => Endpoint::Action(trigger::resume),
        "run-trigger" => Endpoint::Action(trigger::run_now),
        "remove-trigger" => Endpoint::Form(confirm::remove_trigger, trigger::remove),
        _ => return None,
    })
}

/// Whether the page is a form with typed text, which a `POST` can preview without saving it.
pub(super) fn has_preview(page: &str) -> bool {
    matches!(page, "reschedule" | "new-trigger" | "edit-trigger")
}

/// Whether its handler may answer with a page. Every other action leads on to one, or fails.
pub(super) fn may_draw_page(visit: &Visit) -> bool {
    visit.is_read() || has_preview(&visit.page) || visit.page == "backfill"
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
        Endpoint::Page(show) if visit.is_read() => Ok(show),
        Endpoint::Page(_) => Err(Problem::wrong_method("GET, HEAD")),
        _ if visit.read_only => Err(Problem::new(
            StatusCode::FORBIDDEN,
            "This dashboard is read-only",
            "It shows jobs, and cannot change them.",
        )),
        Endpoint::Action(act) | Endpoint::Form(_, act) if is_post => Ok(act),
        Endpoint::Action(_) => Err(Problem::wrong_method("POST")),
        Endpoint::Form(ask, _) if visit.is_read() => Ok(ask),
        Endpoint::Form(..) => Err(Problem::wrong_method("GET, HEAD, POST")),
    }
}
