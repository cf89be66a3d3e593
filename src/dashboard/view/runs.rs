//! Rows for runs that have ended and runs in progress.

use std::time::UNIX_EPOCH;

use super::button::{Button, offer};
use super::format::{Excerpt, name};
use super::progress::ProgressBar;
use super::status::Badge;
use super::time::{When, age, in_utc, precise, rough};
use crate::dashboard::web::link::Link;
use crate::dashboard::web::visit::Visit;
use crate::jobs::{ActiveRun, RunRecord};

const MOST_ACTIVE_ROWS: usize = 50;

/// A name or key that leads to its page.
pub(crate) struct NameLink {
    pub text: String,
    pub link: Link,
}

impl NameLink {
    pub fn job(job: &str) -> Self {
        Self { text: name(job), link: Link::for_job("job", job) }
    }

    pub fn one_shot(job: &str, key: &str) -> Self {
        Self { text: name(key), link: Link::for_key("one-shots", job, key) }
    }

    pub fn trigger(job: &str, key: &str) -> Self {
        Self { text: name(key), link: Link::for_key("trigger", job, key) }
    }

    pub fn group(job: &str, group: &str) -> Self {
        Self { text: name(group), link: Link::for_group("one-shots", job, group) }
    }

    fn of_run(job: &str, key: &str, is_trigger: bool) -> Option<Self> {
        let link = if is_trigger { Self::trigger } else { Self::one_shot };
        (!key.is_empty()).then(|| link(job, key))
    }
}

pub(crate) struct RunRow {
    /// Tells a refresh which row is which.
    pub id: String,
    pub job: NameLink,
    pub key: Option<NameLink>,
    pub badge: Badge,
    /// Names a run that has no key.
    pub due: String,
    pub started: When,
    pub duration: String,
    pub attempt: u32,
    pub will_retry: bool,
    pub instance: String,
    pub error: Option<Excerpt>,
    /// It is the first on its page from before the time at which the history is complete.
    pub starts_pruned_part: bool,
}

impl RunRow {
    pub fn new(run: &RunRecord, visit: &Visit) -> Self {
        let work = Link::for_key("", &run.job, &run.key).query;
        Self {
            id: format!("{work} {} {}", in_utc(run.started_at).timestamp(), run.attempt),
            job: NameLink::job(&run.job),
            key: NameLink::of_run(&run.job, &run.key, run.is_trigger),
            badge: Badge::of_outcome(run.outcome),
            due: in_utc(run.due_at).strftime("Due %-d %b, %T UTC").to_string(),
            started: When::new(run.started_at, visit.now),
            duration: precise(run.duration),
            attempt: run.attempt,
            will_retry: run.will_retry,
            instance: name(&run.instance),
            error: run.error.as_deref().map(Excerpt::of),
            starts_pruned_part: false,
        }
    }
}

pub(crate) struct ActiveRow {
    pub id: String,
    pub job: NameLink,
    pub key: Option<NameLink>,
    pub badge: Badge,
    pub started: When,
    pub running_for: String,
    pub progress: Option<ProgressBar>,
    pub attempt: u32,
    pub instance: String,
    pub buttons: Vec<Button>,
}

/// The stuck and the oldest of some runs in progress.
pub(crate) struct ActiveRows {
    pub rows: Vec<ActiveRow>,
    pub total: usize,
}

impl ActiveRows {
    pub fn new<'a>(runs: impl Iterator<Item = &'a ActiveRun>, visit: &Visit) -> Self {
        let mut runs: Vec<_> = runs.collect();
        runs.sort_by_key(|run| (!run.timed_out, run.started_at));
        let row = |run: &&ActiveRun| ActiveRow {
            id: link_to_run("", run).to_string(),
            job: NameLink::job(&run.job),
            key: NameLink::of_run(&run.job, &run.key, run.is_trigger),
            badge: Badge::of_run(run),
            started: When::new(run.started_at, visit.now),
            running_for: rough(age(run.started_at, visit.now)),
            progress: ProgressBar::of(run, visit.now),
            attempt: run.attempt,
            instance: name(&run.instance),
            buttons: offer(visit, (!run.abandoned).then(|| abandon_button(run))),
        };
        Self { rows: runs.iter().take(MOST_ACTIVE_ROWS).map(row).collect(), total: runs.len() }
    }
}

pub(crate) fn abandon_button(run: &ActiveRun) -> Button {
    Button::open("Abandon", link_to_run("abandon", run)).danger()
}

fn link_to_run(page: &'static str, run: &ActiveRun) -> Link {
    Link::for_key(page, &run.job, &run.key).with("run", run_id(run))
}

/// Tells a run from the other runs of its job and key.
pub(crate) fn run_id(run: &ActiveRun) -> String {
    // A database rounds times up to a microsecond, and every replica must give the same id.
    let started = age(UNIX_EPOCH, run.started_at).as_nanos().div_ceil(1000);
    format!("{started}-{}{}", run.attempt, if run.is_trigger { "-trigger" } else { "" })
}
