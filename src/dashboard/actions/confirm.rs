//! The question before each action that deletes, or that touches many things.

use askama::Template;
use http::StatusCode;

use super::one_shots::all_that_match;
use crate::dashboard::pages::filter::{STATES, Scope, chosen_state};
use crate::dashboard::pages::lookup::{find_job, find_trigger};
use crate::dashboard::pages::one_shots::can_retry;
use crate::dashboard::view::format::{MOST_COUNTED, counted_up_to, name, quoted};
use crate::dashboard::view::time::{age, rough};
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::{Handled, job_and_key, required};
use crate::dashboard::web::response::html;
use crate::dashboard::web::visit::Visit;
use crate::jobs::{Jobs, Query};

const CANCEL_EFFECT: &str = "Cancelling deletes a one-shot with its payload, and asks it to stop \
    if it is running. It cannot be undone.";

#[derive(Template)]
#[template(path = "confirm.html", config = "src/dashboard/askama.toml")]
struct ConfirmPage<'a> {
    visit: &'a Visit,
    question: Question,
    back: Link,
}

struct Question {
    title: String,
    /// What it touches.
    subject: String,
    effect: &'static str,
    /// The label of the button. `None` if there is nothing to do.
    answer: Option<String>,
    is_destructive: bool,
}

impl Question {
    fn destructive(answer: String, subject: String, effect: &'static str) -> Self {
        let title = format!("{answer}?");
        Self { title, subject, effect, answer: Some(answer), is_destructive: true }
    }

    fn needless(title: &str, subject: String) -> Self {
        Self { title: title.to_owned(), subject, effect: "", answer: None, is_destructive: false }
    }

    fn ask(self, visit: &Visit) -> Handled {
        let back = visit.back().unwrap_or_else(Link::overview);
        Ok(html(StatusCode::OK, &ConfirmPage { visit, question: self, back }))
    }
}

pub(crate) fn remove_job(jobs: &Jobs, visit: &Visit) -> Handled {
    let job = find_job(jobs, required(visit, "job")?)?.name;
    let one_shots = jobs.count_one_shots(&Query::job(&job), MOST_COUNTED)?;
    let triggers = jobs.triggers(&Query::job(&job).limit(MOST_COUNTED as usize))?;
    let read = triggers.items.len() as u64;
    let subject = format!(
        "This deletes {} with its history, {} and {}.",
        quoted(&job),
        counted_up_to(one_shots, MOST_COUNTED, "one-shot"),
        counted_up_to(read, if triggers.next.is_some() { read } else { u64::MAX }, "trigger"),
    );
    let effect =
        "It cannot be undone. A process that declares the job adds it again when it starts.";
    Question::destructive("Remove 1 job".to_owned(), subject, effect).ask(visit)
}

pub(crate) fn remove_trigger(jobs: &Jobs, visit: &Visit) -> Handled {
    let (job, key) = job_and_key(visit)?;
    find_trigger(jobs, job, key)?;
    let subject = format!("This deletes the trigger {} of {}.", quoted(key), quoted(job));
    let effect = "Its schedule and payload cannot be recovered. A run in progress will finish.";
    Question::destructive("Remove 1 trigger".to_owned(), subject, effect).ask(visit)
}

pub(crate) fn abandon(jobs: &Jobs, visit: &Visit) -> Handled {
    let (job, key) = (required(visit, "job")?, visit.query.get("key").unwrap_or_default());
    let work = match key {
        "" => quoted(job),
        key => format!("{} for {}", quoted(job), quoted(key)),
    };
    let Some(run) = jobs.running()?.into_iter().find(|run| run.job == job && run.key == key) else {
        return Question::needless("The run has ended", format!("{work} is not running."))
            .ask(visit);
    };
    let (instance, time) = (name(&run.instance), rough(age(run.started_at, visit.now)));
    let subject = format!("{work} has been running on {instance} for {time}.");
    let effect = "The attempt counts as failed, and the job goes on. Its code cannot be killed: it \
        may keep running, and its result is ignored.";
    Question::destructive("Abandon 1 run".to_owned(), subject, effect).ask(visit)
}

pub(crate) fn cancel(jobs: &Jobs, visit: &Visit) -> Handled {
    let (job, key) = job_and_key(visit)?;
    let work = format!("{} of {}", quoted(key), quoted(job));
    let question = match jobs.count_one_shots(&Query::job(job).key(key), 1)? {
        0 => Question::needless("Nothing to cancel", format!("{work} has run or been cancelled.")),
        _ => {
            let subject = format!("This cancels {work}.");
            Question::destructive("Cancel 1 one-shot".to_owned(), subject, CANCEL_EFFECT)
        }
    };
    question.ask(visit)
}

pub(crate) fn cancel_all(jobs: &Jobs, visit: &Visit) -> Handled {
    let count = jobs.count_one_shots(&all_that_match(visit)?, MOST_COUNTED)?;
    let matches = matches_in_words(visit, "");
    let question = match count {
        0 => Question::needless("Nothing to cancel", format!("There are no {matches}.")),
        _ => Question::destructive(
            format!("Cancel {}", counted_up_to(count, MOST_COUNTED, "one-shot")),
            format!("This cancels all {matches}, on every page."),
            CANCEL_EFFECT,
        ),
    };
    question.ask(visit)
}

pub(crate) fn retry_all(jobs: &Jobs, visit: &Visit) -> Handled {
    let (query, chosen) = (all_that_match(visit)?, chosen_state(visit)?);
    let mut count = 0;
    for (_, state) in STATES {
        if can_retry(state) && chosen.is_none_or(|chosen| chosen == state) {
            count += jobs.count_one_shots(&query.clone().state(state), MOST_COUNTED)?;
        }
    }
    if count == 0 {
        let subject = "No one-shot that matches has failed or waits for a retry.".to_owned();
        return Question::needless("Nothing to retry", subject).ask(visit);
    }
    let question = Question::destructive(
        format!("Retry {}", counted_up_to(count, MOST_COUNTED, "one-shot")),
        format!(
            "This retries all {}, on every page.",
            matches_in_words(visit, "failed or retrying")
        ),
        "Each becomes due now, with a fresh set of attempts.",
    );
    Question { is_destructive: false, ..question }.ask(visit)
}

/// "failed one-shots of “mail”", with `any_state` if the address names none.
fn matches_in_words(visit: &Visit, any_state: &str) -> String {
    let state = visit.query.get("state").unwrap_or(any_state);
    format!("{state} one-shots{}", Scope::of(visit).in_words()).trim_start().to_owned()
}
