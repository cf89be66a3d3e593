//! `status`, `running` and `instances`: what is going on now.

use std::time::SystemTime;

use punctual::{ActiveRun, Health, Instance, JobHealth, JobStatus, Jobs, Reason, Schedule};

use super::health::{in_words, state, state_of};
use super::pause_all;
use crate::client::find_job;
use crate::error::CliResult;
use crate::output::Format;
use crate::output::progress::while_showing;
use crate::output::progress_format::Progress;
use crate::output::style::{BAD, DIM, PLAIN};
use crate::output::table::{Field, Table, details};
use crate::output::text::{count, number};
use crate::output::time::{duration, elapsed, relative, relative_and_exact, rough};

pub fn all(jobs: &Jobs, format: Format) -> CliResult {
    let statuses = while_showing("Counting", || jobs.statuses())?;
    format.list(&statuses, "This store has no jobs.", |statuses| {
        let headings = &[
            "JOB",
            "NEXT RUN",
            "RUNNING",
            "WAITING",
            "DEAD LETTERS",
            "SUCCESSES",
            "FAILURES",
            "SCHEDULE",
        ];
        let row = |job: &JobStatus| {
            [
                (&job.name).into(),
                if job.paused { state(Health::Paused) } else { job.next_run.map(relative).into() },
                Field::count(job.running as u64, PLAIN),
                Field::count(job.waiting, PLAIN),
                Field::count(job.failed, BAD),
                Field::count(job.successes, PLAIN),
                Field::count(job.failures, if job.consecutive_failures > 0 { BAD } else { PLAIN }),
                with_backfill(
                    schedule_in_words(&job.schedule, &job.unreadable_schedule),
                    job.backfill_left,
                ),
            ]
        };
        Table::new(headings, statuses.iter().map(row))
    })?;
    pause_all::warn_if_in_force(jobs)
}

pub fn one(jobs: &Jobs, format: Format, name: &str) -> CliResult {
    let health = find_job(jobs, name)?;
    let reasons = jobs.reasons(&health)?;
    let job = while_showing("Counting", || jobs.status(name))?;
    format.show(&job, || {
        let mut fields = vec![("Job", (&job.name).into()), ("Health", state_of(&health))];
        for reason in &reasons {
            // The last error comes below, and a trigger's reason is still needed for its key.
            let names_trigger = matches!(
                reason,
                Reason::FailingTrigger { .. } | Reason::Unreadable { trigger: Some(_), .. }
            );
            if names_trigger
                || reason.error().is_none_or(|it| Some(it) != job.last_error.as_deref())
            {
                fields.push(("Why", in_words(reason).into()));
            }
        }
        fields.push(("Schedule", schedule_in_words(&job.schedule, &job.unreadable_schedule)));
        fields.extend(job.schedule.as_ref().map(|text| ("Written as", text.to_string().into())));
        fields.extend([
            ("Next run", job.next_run.map(relative_and_exact).into()),
            ("Runners", Field::count(health.runners as u64, PLAIN)),
            ("Running", Field::count(job.running as u64, PLAIN)),
        ]);
        fields.extend(backfill_detail(job.backfill_left));
        if job.schedule.is_none() && job.unreadable_schedule.is_none() {
            let (waiting, failed) = (number(job.waiting), number(job.failed));
            fields
                .push(("One-shots", format!("{waiting} waiting, {failed} failed for good").into()));
            fields.push(("Triggers", Field::count(job.triggers, PLAIN)));
        }
        fields.extend([
            ("Attempts", attempts(&job).into()),
            ("Last duration", job.last_duration.map(duration).into()),
            ("Last success", job.last_success.map(relative_and_exact).into()),
            ("Last failure", job.last_failure.map(relative_and_exact).into()),
            ("Last error", job.last_error.as_ref().into()),
        ]);
        fields.extend(
            next_step(&health, reasons.first()).map(|step| ("Next step", step.to_owned().into())),
        );
        details(fields)
    })?;
    pause_all::warn_if_in_force(jobs)
}

pub fn schedule_in_words(schedule: &Option<Schedule>, unreadable: &Option<String>) -> Field {
    match (schedule, unreadable) {
        (Some(schedule), _) => schedule.describe().into(),
        (None, Some(text)) => Field::styled(format!("cannot be read: {text}"), BAD),
        (None, None) => Field::styled("on demand", DIM),
    }
}

/// Adds what is left of a backfill to a table's cell, if one is under way.
pub fn with_backfill(schedule: Field, left: u64) -> Field {
    if left == 0 {
        schedule
    } else {
        schedule.followed_by(&format!(" ({} to backfill)", number(left)))
    }
}

pub fn backfill_detail(left: u64) -> Option<(&'static str, Field)> {
    (left > 0).then(|| ("Backfill", format!("{} left", count(left, "run")).into()))
}

fn attempts(job: &JobStatus) -> String {
    let totals = format!("{} succeeded, {} failed", number(job.successes), number(job.failures));
    match job.consecutive_failures {
        0 | 1 => totals,
        in_a_row => format!("{totals} (the last {} in a row)", number(in_a_row)),
    }
}

fn next_step(job: &JobHealth, worst: Option<&Reason>) -> Option<&'static str> {
    if job.state == Health::Paused && !job.stuck {
        return Some(match job.has_own_pause() {
            true => "`punctual resume JOB` ends the pause",
            false => "`punctual resume --all` ends the pause of all jobs",
        });
    }
    Some(match worst? {
        Reason::NoRunner => "`punctual instances` lists the live processes and their jobs",
        Reason::Blocked { .. } => "restart the process; `punctual running` lists its runs",
        Reason::TimedOut { .. } => "`punctual abandon JOB [KEY]` gives the run up",
        Reason::Overdue { .. } => "`punctual running` shows what the workers are busy with",
        Reason::Unreadable { trigger: None, .. } => "`punctual reschedule JOB TEXT` replaces it",
        Reason::Unreadable { .. } | Reason::FailingTrigger { .. } => {
            "`punctual triggers JOB --failed` lists them"
        }
        Reason::DeadLetters { .. } => {
            "`punctual one-shots JOB --failed` lists them; `retry` and `cancel` take the same filter"
        }
        _ => "`punctual history JOB --failed` lists the errors",
    })
}

pub fn running(jobs: &Jobs, format: Format) -> CliResult {
    let mut runs = jobs.running()?;
    runs.sort_by_key(|run| (!run.timed_out, run.started_at));
    format.list(&runs, "Nothing is running.", |runs| {
        let row = |run: &ActiveRun| {
            [
                (&run.job).into(),
                key_of_run(&run.key, run.is_trigger),
                (&run.instance).into(),
                elapsed(run.started_at).into(),
                Field::count(run.attempt.into(), PLAIN),
                progress_of(run).into(),
                note_on_run(run).into(),
            ]
        };
        let headings = &["JOB", "KEY", "INSTANCE", "FOR", "ATTEMPT", "PROGRESS", "NOTE"];
        Table::new(headings, runs.iter().map(row))
    })
}

/// `40% (400 of 1,000), about 3m left`
fn progress_of(run: &ActiveRun) -> Option<String> {
    let (done, total) = run.progress?;
    let progress = Progress { done, total, expected_end: run.expected_end };
    let amount = progress.amount(number);
    Some(match progress.time_left(SystemTime::now(), rough) {
        Some(time_left) => format!("{amount}, {time_left}"),
        None => amount,
    })
}

fn note_on_run(run: &ActiveRun) -> Option<Field> {
    if run.abandoned {
        Some(Field::styled("abandoned, and has not returned", BAD))
    } else if run.timed_out {
        Some(Field::styled("stuck: past its timeout", BAD))
    } else if run.cancelled {
        Some(Field::styled("cancelled, and has not returned", PLAIN))
    } else {
        None
    }
}

/// A trigger and a one-shot can have the same key.
pub fn key_of_run(key: &str, is_trigger: bool) -> Field {
    format!("{key}{}", if is_trigger { " (trigger)" } else { "" }).into()
}

pub fn instances(jobs: &Jobs, format: Format) -> CliResult {
    format.list(&jobs.instances()?, "No live process runs jobs on this store.", |instances| {
        let row = |instance: &Instance| {
            [
                (&instance.name).into(),
                relative(instance.started_at).into(),
                relative(instance.last_seen).into(),
                instance.jobs.join(", ").into(),
            ]
        };
        Table::new(&["INSTANCE", "STARTED", "LAST SEEN", "JOBS"], instances.iter().map(row))
    })
}
