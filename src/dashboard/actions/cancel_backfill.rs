//! Cancelling a backfill, and the question before it.

use super::question::Question;
use super::report::report_on;
use crate::dashboard::pages::lookup::find_backfill_target;
use crate::dashboard::view::format::counted;
use crate::dashboard::web::problem::Handled;
use crate::dashboard::web::visit::{Notice, Visit};
use crate::jobs::Jobs;

pub(crate) fn ask(jobs: &Jobs, visit: &Visit) -> Handled {
    let target = find_backfill_target(jobs, visit)?;
    let work = target.in_words();
    if target.left == 0 {
        let subject = format!("No backfill of {work} is under way.");
        return Question::needless("Nothing to cancel", subject).ask(visit);
    }
    let subject = format!("The backfill of {work} has {} left.", counted(target.left, "run"));
    let effect = "Those that have not started are dropped. A run in progress will finish, and is \
        not retried.";
    Question::destructive("Cancel the backfill".to_owned(), subject, effect)
        .with_field("left", target.left.to_string())
        .ask(visit)
}

pub(crate) fn act(jobs: &Jobs, visit: &Visit) -> Handled {
    let target = find_backfill_target(jobs, visit)?;
    // A backfill has no id. But its count never rises, so a higher one is another backfill's.
    let shown: Option<u64> = visit.form.get("left").and_then(|left| left.parse().ok());
    if shown.is_some_and(|shown| target.left > shown) {
        let text = "Another backfill has begun since you were asked, so nothing was cancelled.";
        return report_on(&target.page(), visit, Ok(Notice::Unchanged(text.to_owned())));
    }
    let work = target.in_words();
    let notice = |was_under_way| match was_under_way {
        true => Notice::Done(format!("Cancelled the backfill of {work}.")),
        false => Notice::Unchanged(format!("The backfill of {work} has already ended.")),
    };
    report_on(&target.page(), visit, jobs.cancel_backfill(&target.job, &target.key).map(notice))
}
