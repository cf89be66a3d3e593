//! The library's reasons for a job's health, in words.

use std::time::SystemTime;

use super::format::{Excerpt, MOST_COUNTED, counted_up_to, name, quoted};
use super::hold::cannot_run;
use super::time::{When, age, rough};
use crate::jobs::{JobHealth, Reason};

/// One thing that is wrong with a job, in a sentence or two.
pub(crate) struct Diagnosis {
    pub text: String,
    pub error: Option<Excerpt>,
}

impl Diagnosis {
    pub fn all(job: &JobHealth, reasons: &[Reason], now: SystemTime) -> Vec<Self> {
        let diagnosis = |reason: &Reason| Self {
            text: in_words(job, reason, now),
            error: reason.error().map(Excerpt::of),
        };
        reasons.iter().map(diagnosis).collect()
    }
}

fn in_words(job: &JobHealth, reason: &Reason, now: SystemTime) -> String {
    match reason {
        Reason::NoRunner => {
            "No live process has added this job. Its service may be down, or its name misspelt."
                .to_owned()
        }
        Reason::Blocked { instances } => cannot_run(instances, "this job"),
        Reason::TimedOut { run: Some(run) } => format!(
            "A run on {} is past its timeout, and still going after {}.",
            name(&run.instance),
            rough(age(run.started_at, now)),
        ),
        Reason::TimedOut { run: None } => "A run is past its timeout, and still going.".to_owned(),
        Reason::Overdue { wait } => format!(
            "Work has been due for {}. The workers may be busy, or a limit may hold it back.",
            rough(*wait),
        ),
        Reason::Unreadable { trigger: Some(key), .. } => {
            format!("The schedule of the trigger {} cannot be read.", quoted(key))
        }
        Reason::Unreadable { .. } if job.unreadable_schedule.is_some() => {
            "Its schedule cannot be read.".to_owned()
        }
        Reason::Unreadable { .. } => "Its stored state cannot be read.".to_owned(),
        Reason::DeadLetters { key, .. } => format!(
            "{} failed for good. The latest is {}.",
            counted_up_to(job.failed, MOST_COUNTED, "one-shot"),
            quoted(key),
        ),
        Reason::Undecoded { .. } => {
            "A one-shot's payload does not decode. It waits for a release that can decode it."
                .to_owned()
        }
        Reason::FailingTrigger { key, has_others, .. } => {
            let others = if *has_others { ", and so are others" } else { "" };
            format!("The trigger {} is failing{others}.", quoted(key))
        }
        Reason::LastAttemptFailed { .. } => match When::maybe(job.last_success, now) {
            Some(when) => format!("The last attempt failed. It last succeeded {}.", when.relative),
            None => "The last attempt failed, and none has succeeded yet.".to_owned(),
        },
    }
}
