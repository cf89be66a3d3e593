//! Actions on a trigger.

use super::report::report_on;
use crate::dashboard::pages::lookup::find_job;
use crate::dashboard::view::format::quoted;
use crate::dashboard::view::hold::{Hold, done_unless_held};
use crate::dashboard::view::schedule::stored_text;
use crate::dashboard::web::digest::version_of;
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::{Handled, job_and_key};
use crate::dashboard::web::visit::{Notice, Visit};
use crate::error::Error;
use crate::jobs::{Jobs, Query, TriggerStatus};

pub(crate) fn pause(jobs: &Jobs, visit: &Visit) -> Handled {
    let (job, key) = job_and_key(visit)?;
    report_change(visit, jobs.pause_trigger(job, key), "Paused", None, visit.back())
}

pub(crate) fn resume(jobs: &Jobs, visit: &Visit) -> Handled {
    let (job, key) = job_and_key(visit)?;
    let hold = Hold::on_work(&find_job(jobs, job)?);
    report_change(visit, jobs.resume_trigger(job, key), "Resumed", hold, visit.back())
}

pub(crate) fn run_now(jobs: &Jobs, visit: &Visit) -> Handled {
    let (job, key) = job_and_key(visit)?;
    let hold = Hold::on_work(&find_job(jobs, job)?);
    report_change(visit, jobs.run_trigger_now(job, key), "Queued a run of", hold, visit.back())
}

pub(crate) fn remove(jobs: &Jobs, visit: &Visit) -> Handled {
    let (job, key) = job_and_key(visit)?;
    if let Some(shown) = visit.form.get("version")
        && let Some(stored) = jobs.triggers(&Query::job(job).key(key))?.items.pop()
        && version(&stored) != shown
    {
        let text = "The trigger has been changed since you were asked, so it was not removed.";
        let page = Link::for_key("trigger", job, key);
        return report_on(&page, visit, Ok(Notice::Unchanged(text.to_owned())));
    }
    // The trigger's own page goes with it.
    let back = visit.back().filter(|page| page.query.get("key").is_none());
    report_change(visit, jobs.remove_trigger(job, key), "Removed", None, back)
}

/// Stands for its schedule and payload.
pub(super) fn version(trigger: &TriggerStatus) -> String {
    let schedule = stored_text(&trigger.schedule, &trigger.unreadable_schedule);
    version_of(version_of(schedule) + &version_of(&trigger.payload))
}

/// `result` says whether the trigger existed.
fn report_change(
    visit: &Visit,
    result: Result<bool, Error>,
    verb: &str,
    hold: Option<Hold>,
    back: Option<Link>,
) -> Handled {
    let key = quoted(job_and_key(visit)?.1);
    let notice = |exists| match exists {
        true => done_unless_held(format!("{verb} the trigger {key}."), hold),
        false => Notice::Unchanged(format!("The trigger {key} no longer exists.")),
    };
    report_on(&back.unwrap_or_else(|| Link::to("triggers")), visit, result.map(notice))
}
