//! The question before each action that deletes, or that touches many things.

use askama::Template;
use http::StatusCode;

use super::abandon::{consequence, find_run};
use super::selection::Selection;
use super::trigger;
use crate::dashboard::pages::filter::Scope;
use crate::dashboard::pages::lookup::{find_job, find_trigger};
use crate::dashboard::view::format::{MOST_COUNTED, counted_up_to, name, quoted};
use crate::dashboard::view::hold::Hold;
use crate::dashboard::view::runs::run_id;
use crate::dashboard::view::time::{age, rough};
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::{Handled, job_and_key, required};
use crate::dashboard::web::response::html;
use crate::dashboard::web::visit::Visit;
use crate::jobs::{Jobs, Query};

const CANCEL_EFFECT: &str = "Cancelling deletes a one-shot with its payload, and asks it to stop \
    if it is running. It cannot be undone.";
const LATER_ONES: &str = "It leaves any that are enqueued, or fail for good, from now on.";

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
    /// Something about the outcome that the visitor may not expect.
    warning: Option<String>,
    /// Hidden fields that hold the answer to what the question showed.
    fields: Vec<(String, String)>,
}

impl Question {
    fn destructive(answer: String, subject: String, effect: &'static str) -> Self {
        let title = format!("{answer}?");
        Self {
            effect,
            answer: Some(answer),
            is_destructive: true,
            ..Self::needless(&title, subject)
        }
    }

    fn needless(title: &str, subject: String) -> Self {
        Self {
            title: title.to_owned(),
            subject,
            effect: "",
            answer: None,
            is_destructive: false,
            warning: None,
            fields: Vec::new(),
        }
    }

    fn with_field(mut self, name: &str, value: String) -> Self {
        self.fields.push((name.to_owned(), value));
        self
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
    let question = Question::destructive("Cancel 1 one-shot".to_owned(), subject, CANCEL_EFFECT);
    Question { fields: shown.fields(), ..question }.ask(visit)
}

pub(crate) fn cancel_all(jobs: &Jobs, visit: &Visit) -> Handled {
    let shown = Selection::to_cancel(jobs, visit)?;
    let matches = matches_in_words(visit, "");
    if shown.count() == 0 {
        let subject = format!("There are no {matches}.");
        return Question::needless("Nothing to cancel", subject).ask(visit);
    }
    let question = Question::destructive(
        format!("Cancel {}", counted_up_to(shown.count(), MOST_COUNTED, "one-shot")),
        format!("This cancels all {matches}, on every page. {LATER_ONES}"),
        CANCEL_EFFECT,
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
    let question = Question::destructive(
        format!("Retry {}", counted_up_to(shown.count(), MOST_COUNTED, "one-shot")),
        format!("This retries all {matches}, on every page. {LATER_ONES}"),
        "Each becomes due now, with a fresh set of attempts.",
    );
    let warning = Hold::on_work(&shown.job).map(|hold| hold.sentence);
    Question { is_destructive: false, warning, fields: shown.fields(), ..question }.ask(visit)
}

/// "failed one-shots of “mail”", with `any_state` if the address names none.
fn matches_in_words(visit: &Visit, any_state: &str) -> String {
    let state = visit.query.get("state").unwrap_or(any_state);
    format!("{state} one-shots{}", Scope::of(visit).in_words()).trim_start().to_owned()
}
