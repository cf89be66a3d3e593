//! Actions on one one-shot, or on all that a question counted.

use super::report::report;
use super::selection::Selection;
use crate::dashboard::pages::lookup::find_job;
use crate::dashboard::view::format::{MOST_COUNTED, counted, number, quoted};
use crate::dashboard::view::group_cause::find_group;
use crate::dashboard::view::hold::{Hold, done_unless_held};
use crate::dashboard::web::problem::{Handled, job_and_key};
use crate::dashboard::web::visit::{Notice, Visit};
use crate::jobs::{Jobs, OneShotState, Query};

pub(crate) fn retry(jobs: &Jobs, visit: &Visit) -> Handled {
    let (job, key) = job_and_key(visit)?;
    let mut hold = Hold::on_work(&find_job(jobs, job)?);
    if hold.is_none()
        && let Some(one_shot) = jobs.one_shots(&Query::job(job).key(key))?.items.pop()
        && let Some(name) = one_shot.group
    {
        hold = find_group(jobs, job, &name)?.and_then(|group| Hold::on_member(&group, key));
    }
    let notice = |count| match count {
        0 => Notice::Unchanged(format!("{} is no longer failed or waiting to retry.", quoted(key))),
        _ => done_unless_held(format!("Queued {} to run again.", quoted(key)), hold),
    };
    report(visit, jobs.retry(&Query::job(job).key(key)).map(notice))
}

pub(crate) fn cancel(jobs: &Jobs, visit: &Visit) -> Handled {
    let (job, key) = job_and_key(visit)?;
    let shown = Selection::to_cancel(jobs, visit)?;
    let result = shown.apply(|query| jobs.cancel_all(query)).and_then(|count| {
        if count > 0 {
            return Ok(Notice::Done(format!("Cancelled {}.", quoted(key))));
        }
        let found = jobs.one_shots(&Query::job(job).key(key))?.items.pop();
        let fate = match found.map(|one_shot| one_shot.state) {
            None => "has already run or been cancelled",
            Some(OneShotState::Succeeded) => "has succeeded since you were asked, and is kept",
            Some(_) => {
                "has been replaced, retried or failed since you were asked, and is still there"
            }
        };
        Ok(Notice::Unchanged(format!("{} {fate}.", quoted(key))))
    });
    report(visit, result)
}

pub(crate) fn retry_all(jobs: &Jobs, visit: &Visit) -> Handled {
    let shown = Selection::to_retry(jobs, visit)?;
    let hold = shown.hold(jobs, visit)?;
    let count = shown.apply(|query| jobs.retry(query));
    report(visit, count.map(|count| bulk_notice("Retrying", count, &shown, hold)))
}

pub(crate) fn cancel_all(jobs: &Jobs, visit: &Visit) -> Handled {
    let shown = Selection::to_cancel(jobs, visit)?;
    let count = shown.apply(|query| jobs.cancel_all(query));
    report(visit, count.map(|count| bulk_notice("Cancelled", count, &shown, None)))
}

fn bulk_notice(verb: &str, count: u64, shown: &Selection, hold: Option<Hold>) -> Notice {
    if count == 0 {
        let text = match shown.count() {
            0 => "No one-shots matched, so nothing was changed.",
            _ => "Those one-shots have all changed or gone since you were asked.",
        };
        return Notice::Unchanged(text.to_owned());
    }
    let mut done = format!("{verb} {} of {}.", counted(count, "one-shot"), quoted(&shown.job.name));
    if count < shown.count() && shown.count() < MOST_COUNTED {
        let rest = number(shown.count() - count);
        done += &format!(" The other {rest} had changed or gone since you were asked.");
    }
    done_unless_held(done, hold)
}
