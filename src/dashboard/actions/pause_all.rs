//! Pausing and resuming all jobs, and the question before each.

use std::time::{SystemTime, UNIX_EPOCH};

use super::question::Question;
use super::report::report;
use crate::dashboard::view::format::{counted, quoted};
use crate::dashboard::view::time::{When, age};
use crate::dashboard::web::problem::Handled;
use crate::dashboard::web::visit::{Notice, Visit};
use crate::error::Error;
use crate::jobs::Jobs;

const ALREADY_PAUSED: &str = "All jobs are paused already.";
const NOT_PAUSED: &str = "The pause of all jobs is not in force.";

pub(crate) fn ask_to_pause(_: &Jobs, visit: &Visit) -> Handled {
    if visit.all_paused_since.is_some() {
        return Question::needless("Nothing to pause", ALREADY_PAUSED.to_owned()).ask(visit);
    }
    let subject = "This holds back every job in every process, and any that is added later, until \
        all are resumed.";
    let effect = "Runs in progress will finish. Per-process jobs go on, and Run now still runs a \
        recurring job.";
    Question::harmless("Pause all jobs".to_owned(), subject.to_owned(), effect).ask(visit)
}

pub(crate) fn pause(jobs: &Jobs, visit: &Visit) -> Handled {
    if is_in_force(jobs) {
        return report(visit, Ok(Notice::Unchanged(ALREADY_PAUSED.to_owned())));
    }
    let done = Notice::Done("Paused all jobs. Runs in progress will finish.".to_owned());
    report(visit, jobs.pause_all().map(|()| done))
}

pub(crate) fn ask_to_resume(jobs: &Jobs, visit: &Visit) -> Handled {
    let Some(since) = visit.all_paused_since else {
        return Question::needless("Not all jobs are paused", NOT_PAUSED.to_owned()).ask(visit);
    };
    let subject =
        format!("This ends the pause that began at {}.", When::new(since, visit.now).exact);
    let effect = "Work that has come due starts now. Each schedule’s rule for missed runs decides \
        on the occurrences that the pause covered.";
    let question = Question::harmless("Resume all jobs".to_owned(), subject, effect);
    let warning = still_paused(jobs)?;
    Question { warning, ..question }.with_field("pause", pause_id(since)).ask(visit)
}

pub(crate) fn resume(jobs: &Jobs, visit: &Visit) -> Handled {
    let Some(since) = jobs.all_paused_since()? else {
        return report(visit, Ok(Notice::Unchanged(NOT_PAUSED.to_owned())));
    };
    if visit.form.get("pause").is_some_and(|shown| shown != pause_id(since)) {
        let text = "That pause has ended and another has begun, so nothing was resumed.";
        return report(visit, Ok(Notice::Unchanged(text.to_owned())));
    }
    let done = "Ended the pause of all jobs.";
    let notice = match still_paused(jobs)? {
        Some(sentence) => Notice::HeldBack(format!("{done} {sentence}")),
        None => Notice::Done(done.to_owned()),
    };
    report(visit, jobs.resume_all().map(|()| notice))
}

/// If the store is down, the action that follows fails and reports that.
pub(super) fn is_in_force(jobs: &Jobs) -> bool {
    matches!(jobs.all_paused_since(), Ok(Some(_)))
}

/// Tells one pause from the next.
fn pause_id(since: SystemTime) -> String {
    age(UNIX_EPOCH, since).as_micros().to_string()
}

/// Says which jobs their own pause goes on holding, if there are any.
fn still_paused(jobs: &Jobs) -> Result<Option<String>, Error> {
    let mut paused = jobs.health()?;
    paused.retain(|job| job.has_own_pause());
    Ok(match &paused[..] {
        [] => None,
        [only] => Some(format!("{} has a pause of its own, and stays paused.", quoted(&only.name))),
        many => Some(format!(
            "{} have a pause of their own, and stay paused.",
            counted(many.len() as u64, "job"),
        )),
    })
}
