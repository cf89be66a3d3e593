//! Actions on one one-shot, or on all that match.

use super::report::report;
use crate::dashboard::pages::filter::{Scope, chosen_state, in_state};
use crate::dashboard::view::format::{counted, quoted};
use crate::dashboard::web::problem::{Handled, Problem, job_and_key, required};
use crate::dashboard::web::visit::{Notice, Visit};
use crate::jobs::{Jobs, Query};

pub(crate) fn retry(jobs: &Jobs, visit: &Visit) -> Handled {
    let (job, key) = job_and_key(visit)?;
    let notice = |count| match count {
        0 => Notice::Unchanged(format!("{} is no longer failed or waiting to retry.", quoted(key))),
        _ => Notice::Done(format!("Queued {} to run again.", quoted(key))),
    };
    report(visit, jobs.retry(&Query::job(job).key(key)).map(notice))
}

pub(crate) fn cancel(jobs: &Jobs, visit: &Visit) -> Handled {
    let (job, key) = job_and_key(visit)?;
    let notice = |existed| match existed {
        true => Notice::Done(format!("Cancelled {}.", quoted(key))),
        false => Notice::Unchanged(format!("{} has already run or been cancelled.", quoted(key))),
    };
    report(visit, jobs.cancel(job, key).map(notice))
}

pub(crate) fn retry_all(jobs: &Jobs, visit: &Visit) -> Handled {
    let count = jobs.retry(&all_that_match(visit)?);
    report(visit, count.map(|count| bulk_notice(visit, "Retrying", count)))
}

pub(crate) fn cancel_all(jobs: &Jobs, visit: &Visit) -> Handled {
    let count = jobs.cancel_all(&all_that_match(visit)?);
    report(visit, count.map(|count| bulk_notice(visit, "Cancelled", count)))
}

pub(super) fn all_that_match(visit: &Visit) -> Result<Query, Problem> {
    required(visit, "job")?;
    Ok(in_state(Scope::of(visit).query(), chosen_state(visit)?))
}

fn bulk_notice(visit: &Visit, verb: &str, count: u64) -> Notice {
    if count == 0 {
        return Notice::Unchanged("No one-shots matched, so nothing was changed.".to_owned());
    }
    let job = quoted(Scope::of(visit).job);
    Notice::Done(format!("{verb} {} of {job}.", counted(count, "one-shot")))
}
