//! The question before each action that deletes, or that touches many things.

use super::abandon::{consequence, find_run};
use super::question::Question;
use super::selection::Selection;
use super::trigger;
use crate::dashboard::pages::filter::{Scope, chosen_state};
use crate::dashboard::pages::lookup::{find_job, find_trigger};
use crate::dashboard::view::format::{MOST_COUNTED, counted_up_to, name, quoted};
use crate::dashboard::view::runs::run_id;
use crate::dashboard::view::time::{age, rough};
use crate::dashboard::web::problem::{Handled, job_and_key, required};
use crate::dashboard::web::visit::Visit;
use crate::jobs::{Jobs, OneShotState, Query};

const CANCEL_EFFECT: &str = "Cancelling deletes a one-shot with its payload, and asks it to stop \
    if it is running. It cannot be undone.";
const CANCEL_SUCCESS_EFFECT: &str = "Cancelling deletes a kept success with its payload and output, \
    so its key no longer counts as done. It cannot be undone.";
const LATER_ONES: &str = "It leaves any that are enqueued, or fail for good, from now on.";
const LATER_ONES_AND_SUCCESSES: &str =
    "It leaves kept successes, and any that are enqueued, or fail for good, from now on.";

pub(crate) fn remove_job(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = find_job(jobs, required(visit, "job")?)?.name;
    let successes = Query::job(&job).state(OneShotState::Succeeded);
    let one_shots = jobs.count_one_shots(&Query::job(&job), MOST_COUNTED)?
        + jobs.count_one_shots(&successes, MOST_COUNTED)?;
    let triggers = jobs.triggers(&Query::job(&job).limit(MOST_COUNTED as usize))?;
    let read = triggers.items.len() as u64;
    let subject = format!(
        "This deletes {} with its history, {} and {}.",
        quoted(&job),
        counted_up_to(one_shots, MOST_COUNTED, "one-shot"),
        counted_up_to(read, if triggers.next.is_some() { read } else { u64::MAX }, "trigger"),
    );
    let effect = "Work that is added before you confirm goes too. It cannot be undone. A process \
        that declares the job adds it again when it starts.";
    Question::destructive("Remove 1 job".to_owned(), subject, effect).ask(visit)
}

pub(crate) fn remove_trigger(jobs: &Jobs, visit: &Visit) -> Handled {
    let (job, key) = job_and_key(visit)?;
    let version = trigger::version(&find_trigger(jobs, job, key)?);
    let subject = format!("This deletes the trigger {} of {}.", quoted(key), quoted(job));
    let effect = "Its schedule and payload cannot be recovered. A run in progress will finish.";
    Question::destructive("Remove 1 trigger".to_owned(), subject, effect)
        .with_field("version", version)
        .ask(visit)
}

pub(crate) fn abandon(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = find_job(jobs, required(visit, "job")?)?;
    let work = match visit.query.get("key") {
        None => quoted(&job.name),
        Some(key) => format!("{} for {}", quoted(&job.name), quoted(key)),
    };
    let Some(run) = find_run(jobs, visit)? else {
        let subject = format!("That run of {work} has ended, or has been abandoned already.");
        return Question::needless("The run has ended", subject).ask(visit);
    };
    let (instance, time) = (name(&run.instance), rough(age(run.started_at, visit.now)));
    let subject = format!("{work} has been running on {instance} for {time}.");
    let effect = "The attempt counts as failed. Its code cannot be killed: it may keep running, \
        and its result is ignored.";
    let question = Question::destructive("Abandon 1 run".to_owned(), subject, effect);
    let warning = Some(consequence(&job, &run));
    Question { warning, ..question }.with_field("run", run_id(&run)).ask(visit)
}

pub(crate) fn cancel(jobs: &Jobs, visit: &Visit) -> Handled {
    let (job, key) = job_and_key(visit)?;
    let work = format!("{} of {}", quoted(key), quoted(job));
    let shown = Selection::to_cancel(jobs, visit)?;
    if shown.count() == 0 {
        let subject = format!("{work} has run or been cancelled.");
        return Question::needless("Nothing to cancel", subject).ask(visit);
    }
    let subject = format!("This cancels {work}.");
    let success = Query::job(job).key(key).state(OneShotState::Succeeded);
    let has_succeeded = jobs.count_one_shots(&success, 1)? > 0;
    let effect = if has_succeeded { CANCEL_SUCCESS_EFFECT } else { CANCEL_EFFECT };
    let question = Question::destructive("Cancel 1 one-shot".to_owned(), subject, effect);
    Question { fields: shown.fields(), ..question }.ask(visit)
}

pub(crate) fn cancel_all(jobs: &Jobs, visit: &Visit) -> Handled {
    let shown = Selection::to_cancel(jobs, visit)?;
    let matches = matches_in_words(visit, "");
    if shown.count() == 0 {
        let subject = format!("There are no {matches}.");
        return Question::needless("Nothing to cancel", subject).ask(visit);
    }
    let (left_out, effect) = match chosen_state(visit)? {
        Some(OneShotState::Succeeded) => ("", CANCEL_SUCCESS_EFFECT),
        Some(_) => (LATER_ONES, CANCEL_EFFECT),
        None => (LATER_ONES_AND_SUCCESSES, CANCEL_EFFECT),
    };
    let question = Question::destructive(
        format!("Cancel {}", counted_up_to(shown.count(), MOST_COUNTED, "one-shot")),
        format!("This cancels all {matches}, on every page. {left_out}"),
        effect,
    );
    Question { fields: shown.fields(), ..question }.ask(visit)
}

pub(crate) fn retry_all(jobs: &Jobs, visit: &Visit) -> Handled {
    let shown = Selection::to_retry(jobs, visit)?;
    if shown.count() == 0 {
        let subject = "No one-shot that matches has failed or waits for a retry.".to_owned();
        return Question::needless("Nothing to retry", subject).ask(visit);
    }
    let matches = matches_in_words(visit, "failed or retrying");
    let question = Question::harmless(
        format!("Retry {}", counted_up_to(shown.count(), MOST_COUNTED, "one-shot")),
        format!("This retries all {matches}, on every page. {LATER_ONES}"),
        "Each becomes due now, with a fresh set of attempts.",
    );
    let warning = shown.hold(jobs, visit)?.map(|hold| hold.sentence);
    Question { warning, fields: shown.fields(), ..question }.ask(visit)
}

/// "failed one-shots of “mail”", with `any_state` if the address names none.
fn matches_in_words(visit: &Visit, any_state: &str) -> String {
    let state = visit.query.get("state").unwrap_or(any_state);
    format!("{state} one-shots{}", Scope::of(visit).in_words()).trim_start().to_owned()
}
