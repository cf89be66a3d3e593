//! `health`: is anything wrong?

use std::process::ExitCode;

use clap::builder::styling::Style;
use punctual::{Error, Health, JobHealth, Jobs, Reason};
use serde::Serialize;

use super::pause_all;
use crate::error::CliResult;
use crate::output::style::{BAD, DIM, GOOD, PLAIN, WARNING};
use crate::output::table::{Field, Table};
use crate::output::text::count;
use crate::output::time::{duration, elapsed, relative};
use crate::output::{Format, note, warn};
use crate::shared::job_state::shown_state;

/// Where `Jobs::health` and `Jobs::groups` stop counting.
const MOST_COUNTED: u64 = 1000;

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    job: JobHealth,
    has_own_pause: bool,
    reasons: Vec<Reason>,
}

pub fn health(jobs: &Jobs, format: Format) -> CliResult<ExitCode> {
    let mut all = jobs.health()?;
    all.sort_by_key(|job| rank(shown_state(job)));
    let report =
        |job| Ok(Report { reasons: jobs.reasons(&job)?, has_own_pause: job.has_own_pause(), job });
    let all: Vec<_> = all.into_iter().map(report).collect::<Result<_, Error>>()?;
    format.list(&all, "This store has no jobs.", |all| {
        let headings =
            &["JOB", "HEALTH", "NEXT RUN", "LAST SUCCESS", "WAITING", "DEAD LETTERS", "WHY"];
        let row = |Report { job, reasons, .. }: &Report| {
            [
                (&job.name).into(),
                state_of(job),
                job.next_run.map(relative).into(),
                job.last_success.map(relative).into(),
                capped(job.waiting, PLAIN),
                capped(job.failed, BAD),
                Vec::from_iter(reasons.iter().map(in_words)).join("; ").into(),
            ]
        };
        Table::new(headings, all.iter().map(row))
    })?;
    pause_all::warn_if_in_force(jobs)?;

    let is_fine = |it: &&Report| matches!(shown_state(&it.job), Health::Healthy | Health::Paused);
    let problems = all.len() - all.iter().filter(is_fine).count();
    if format.is_read_on_screen() && problems > 0 {
        let verb = if problems == 1 { "needs" } else { "need" };
        let total = count(all.len() as u64, "job");
        note(&format!("{problems} of {total} {verb} attention. `punctual status JOB` says more."));
    }
    Ok(if problems == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A count that may have stopped at its limit.
pub fn capped(number: u64, style: Style) -> Field {
    let field = Field::count(number, style);
    if number >= MOST_COUNTED { field.or_more() } else { field }
}

pub fn state_of(job: &JobHealth) -> Field {
    if job.state != Health::Paused {
        return state(job.state);
    }
    let pause = if job.has_own_pause() { "paused" } else { "all paused" };
    if job.stuck {
        Field::styled(format!("stuck, {pause}"), BAD)
    } else {
        Field::styled(pause, DIM)
    }
}

/// Worst first. A job that cannot run at all is worse than one that runs and fails.
fn rank(state: Health) -> u8 {
    match state {
        Health::NoRunner => 0,
        Health::Stuck => 1,
        Health::Overdue => 2,
        Health::Paused => 4,
        Health::Healthy => 5,
        _ => 3,
    }
}

pub fn state(state: Health) -> Field {
    match state {
        Health::NoRunner => Field::styled("no runner", BAD),
        Health::Stuck => Field::styled("stuck", BAD),
        Health::Overdue => Field::styled("overdue", WARNING),
        Health::Failing => Field::styled("failing", BAD),
        Health::Paused => Field::styled("paused", DIM),
        Health::Healthy => Field::styled("healthy", GOOD),
        other => format!("{other:?}").into(),
    }
}

pub fn in_words(reason: &Reason) -> String {
    match reason {
        Reason::NoRunner => "no live process has added this job".into(),
        Reason::Blocked { instances } => format!(
            "abandoned runs that have not returned keep it from running; restart {}",
            instances.join(" or "),
        ),
        Reason::TimedOut { run: None } => "a run is past its timeout".into(),
        Reason::TimedOut { run: Some(run) } => {
            let key = if run.key.is_empty() { String::new() } else { format!("{:?} ", run.key) };
            let (age, instance) = (elapsed(run.started_at), &run.instance);
            format!("{key}running for {age} on {instance}, past its timeout")
        }
        Reason::Overdue { wait } => format!("work has waited {}", duration(*wait)),
        Reason::Unreadable { trigger: Some(key), error }
        | Reason::FailingTrigger { key, error, has_others: false } => {
            format!("the trigger {key:?}: {error}")
        }
        Reason::FailingTrigger { key, error, .. } => {
            format!("the trigger {key:?}, among others: {error}")
        }
        Reason::Undecoded { error } => format!("a one-shot waits for a later release: {error}"),
        Reason::LastAttemptFailed { error } => format!("the last attempt: {error}"),
        other => other.error().map_or_else(|| format!("{other:?}"), str::to_owned),
    }
}

/// For a command that makes work due, or shows it: says so if nothing will pick it up.
pub fn warn_if_held_back(job: &JobHealth) {
    if job.has_own_pause() {
        warn(&format!("{:?} is paused, so nothing runs until `punctual resume`", job.name));
    } else if job.state == Health::Paused {
        warn(&format!("all jobs are paused, so {:?} waits for `punctual resume --all`", job.name));
    }
    warn_if_no_process_can_run(job);
}

pub fn warn_if_no_process_can_run(job: &JobHealth) {
    if job.runners == 0 {
        warn(&format!("no live process has added {:?}, so nothing runs until one does", job.name));
    } else if job.is_blocked() {
        warn_of_block(&job.blocked_on.join(" or "), &job.name);
    }
}

pub fn warn_of_block(instance: &str, job: &str) {
    warn(&format!(
        "{instance} cannot run {job:?} until it is restarted, or the abandoned code returns"
    ));
}
