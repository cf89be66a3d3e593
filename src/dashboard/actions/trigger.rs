//! Actions on a trigger.

use super::report::report_on;
use crate::dashboard::view::format::quoted;
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::{Handled, job_and_key};
use crate::dashboard::web::visit::{Notice, Visit};
use crate::error::Error;
use crate::jobs::Jobs;

type TriggerCall = fn(&Jobs, &str, &str) -> Result<bool, Error>;

pub(crate) fn pause(jobs: &Jobs, visit: &Visit) -> Handled {
    apply(jobs, visit, Jobs::pause_trigger, "Paused", visit.back())
}

pub(crate) fn resume(jobs: &Jobs, visit: &Visit) -> Handled {
    apply(jobs, visit, Jobs::resume_trigger, "Resumed", visit.back())
}

pub(crate) fn run_now(jobs: &Jobs, visit: &Visit) -> Handled {
    apply(jobs, visit, Jobs::run_trigger_now, "Queued a run of", visit.back())
}

pub(crate) fn remove(jobs: &Jobs, visit: &Visit) -> Handled {
    // The trigger's own page goes with it.
    let back = visit.back().filter(|page| page.query.get("key").is_none());
    apply(jobs, visit, Jobs::remove_trigger, "Removed", back)
}

fn apply(
    jobs: &Jobs,
    visit: &Visit,
    change: TriggerCall,
    verb: &str,
    back: Option<Link>,
) -> Handled {
    let (job, key) = job_and_key(visit)?;
    let notice = |exists| match exists {
        true => Notice::Done(format!("{verb} the trigger {}.", quoted(key))),
        false => Notice::Unchanged(format!("The trigger {} no longer exists.", quoted(key))),
    };
    let page = back.unwrap_or_else(|| Link::to("triggers"));
    report_on(&page, visit, change(jobs, job, key).map(notice))
}
