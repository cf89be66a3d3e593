//! `history`, `one-shots` and `triggers`.

use std::collections::BTreeSet;

use jiff::tz::TimeZone;
use punctual::{
    Health, Jobs, OneShotState, OneShotStatus, Outcome, Query, RunRecord, Schedule, TriggerStatus,
};

use super::groups::warn_if_group_is_held;
use super::health::{state, warn_if_held_back};
use super::listing::Listing;
use super::query::{count_successes, one_shots_of};
use super::status::{backfill_detail, key_of_run, schedule_in_words, with_backfill};
use crate::args::{ListOptions, OneShotFilters, State};
use crate::client::{find_job, find_on_demand_job};
use crate::error::CliResult;
use crate::output::json::{OneShotWithText, WithPayloadText};
use crate::output::style::{BAD, DIM, GOOD, PLAIN, WARNING};
use crate::output::table::{Field, Table, details};
use crate::output::text::{header_lines, payload, payload_preview};
use crate::output::time::{duration, formatted, relative, relative_and_exact};
use crate::output::{Format, note};

pub fn history(jobs: &Jobs, format: Format, job: Option<&str>, options: &ListOptions) -> CliResult {
    job.map(|job| find_job(jobs, job)).transpose()?;
    let query = job.map_or_else(Query::all, Query::job);
    let listing = Listing::read(format, options, query, |query| jobs.history(query))?;
    listing.show("recorded runs", &listing.items, |records| {
        let headings =
            &["STARTED", "UTC", "JOB", "KEY", "OUTCOME", "TOOK", "ATTEMPT", "INSTANCE", "ERROR"];
        let row = |run: &RunRecord| {
            [
                relative(run.started_at).into(),
                Field::styled(formatted(run.started_at, TimeZone::UTC, "%T"), DIM),
                (&run.job).into(),
                key_of_run(&run.key, run.is_trigger),
                outcome(run),
                (run.outcome != Outcome::Skipped).then(|| duration(run.duration)).into(),
                Field::count(run.attempt.into(), PLAIN),
                (&run.instance).into(),
                run.error.as_ref().into(),
            ]
        };
        Table::new(headings, records.iter().map(row))
    })?;
    note_pruning(jobs, job, &listing)
}

/// Says where the listed part of a job's history has gaps.
fn note_pruning(jobs: &Jobs, job: Option<&str>, listing: &Listing<'_, RunRecord>) -> CliResult {
    let earliest = match listing.items.last() {
        Some(last) if listing.has_more => Some(last.started_at),
        _ => listing.options.filters.since,
    };
    let listed = listing.items.iter().map(|run| run.job.as_str());
    for job in BTreeSet::from_iter(listed.chain(job)) {
        if let Some(start) = jobs.history_start(job)?
            && earliest < Some(start)
        {
            let start = relative_and_exact(start);
            note(&format!("Some runs of {job:?} from before {start} have been pruned."));
        }
    }
    Ok(())
}

fn outcome(run: &RunRecord) -> Field {
    let name = lower_case(run.outcome);
    match run.outcome {
        Outcome::Success => Field::styled(name, GOOD),
        Outcome::Interrupted | Outcome::Skipped | Outcome::Snoozed | Outcome::Cancelled => {
            Field::styled(name, WARNING)
        }
        _ if run.will_retry => Field::styled(name + ", retry", WARNING),
        _ => Field::styled(name, BAD),
    }
}

pub fn one_shots(
    jobs: &Jobs,
    format: Format,
    job: &str,
    options: &ListOptions,
    only: &OneShotFilters,
) -> CliResult {
    let health = find_on_demand_job(jobs, job, "one-shots")?;
    let query = one_shots_of(job, only);
    let mut listing = Listing::read(format, options, query, |query| jobs.one_shots(query))?;
    listing.is_filtered |= only.is_any_set();
    if listing.items.iter().any(|one_shot| one_shot.next_run.is_some()) {
        warn_if_held_back(&health);
        let chosen = listing.chosen();
        if let Some(name) = only.group.as_ref().or(chosen.and_then(|it| it.group.as_ref())) {
            warn_if_group_is_held(jobs, job, name, chosen.map(|it| &*it.key))?;
        }
    }
    let json = Vec::from_iter(listing.items.iter().map(OneShotWithText::new));
    if let Some(one_shot) = listing.chosen() {
        return format.show(&json, || {
            let mut fields = vec![
                ("Job", (&one_shot.job).into()),
                ("Key", (&one_shot.key).into()),
                ("State", one_shot_state(one_shot.state)),
                ("Priority", lower_case(one_shot.priority).into()),
                ("Due", relative_and_exact(one_shot.due_at).into()),
                ("Next run", one_shot.next_run.map(relative_and_exact).into()),
                ("Failures", Field::count(one_shot.attempts.into(), PLAIN)),
                ("Last error", one_shot.error.as_ref().into()),
                ("Payload", payload(&one_shot.payload).into()),
            ];
            if !one_shot.headers.is_empty() {
                fields.push(("Headers", header_lines(&one_shot.headers).into()));
            }
            fields.extend(one_shot.group.as_ref().map(|name| ("Group", name.into())));
            fields.extend(awaited_group(one_shot).map(|group| ("After group", group.into())));
            for (label, bytes) in
                [("Checkpoint", &one_shot.checkpoint), ("Output", &one_shot.output)]
            {
                fields.extend(bytes.as_ref().map(|bytes| (label, payload(bytes).into())));
            }
            details(fields)
        });
    }
    if matches!(only.state, Some(State::Succeeded)) {
        return listing.show("one-shots", &json, table_of_successes);
    }
    listing.show("one-shots", &json, |one_shots| {
        let headings = &[
            "KEY",
            "GROUP",
            "AFTER GROUP",
            "STATE",
            "DUE",
            "NEXT RUN",
            "FAILURES",
            "PAYLOAD",
            "LAST ERROR",
        ];
        let row = |one_shot: &OneShotStatus| {
            [
                (&one_shot.key).into(),
                one_shot.group.as_ref().into(),
                awaited_group(one_shot).into(),
                one_shot_state(one_shot.state),
                relative(one_shot.due_at).into(),
                one_shot.next_run.map(relative).into(),
                Field::count(one_shot.attempts.into(), PLAIN),
                payload_preview(&one_shot.payload).into(),
                one_shot.error.as_ref().into(),
            ]
        };
        Table::new(headings, one_shots.iter().map(row))
            .without_empty("GROUP")
            .without_empty("AFTER GROUP")
    })?;
    if !listing.is_filtered && count_successes(jobs, job, 1)? > 0 {
        note("This leaves out its kept successes. `--state succeeded` lists them.");
    }
    Ok(())
}

fn awaited_group(one_shot: &OneShotStatus) -> Option<String> {
    one_shot.after_group.as_ref().map(|(job, name)| format!("{name:?} of {job:?}"))
}

fn table_of_successes(one_shots: &[OneShotStatus]) -> Table {
    let row = |one_shot: &OneShotStatus| {
        [
            (&one_shot.key).into(),
            one_shot_state(one_shot.state),
            relative(one_shot.due_at).into(),
            Field::count(one_shot.attempts.into(), PLAIN),
            payload_preview(&one_shot.payload).into(),
            one_shot.output.as_deref().map(payload_preview).into(),
        ]
    };
    Table::new(&["KEY", "STATE", "DUE", "FAILURES", "PAYLOAD", "OUTPUT"], one_shots.iter().map(row))
}

fn one_shot_state(state: OneShotState) -> Field {
    let style = match state {
        OneShotState::Running | OneShotState::Succeeded => GOOD,
        OneShotState::Retrying => WARNING,
        OneShotState::Failed => BAD,
        _ => PLAIN,
    };
    Field::styled(lower_case(state), style)
}

pub fn triggers(jobs: &Jobs, format: Format, job: &str, options: &ListOptions) -> CliResult {
    let health = find_on_demand_job(jobs, job, "triggers")?;
    let listing = Listing::read(format, options, Query::job(job), |query| jobs.triggers(query))?;
    if listing.items.iter().any(|trigger| !trigger.paused) {
        warn_if_held_back(&health);
    }
    let json = Vec::from_iter(listing.items.iter().map(|it| WithPayloadText::new(it, &it.payload)));
    let next_run = |trigger: &TriggerStatus, show: fn(_) -> String| match trigger.paused {
        true => state(Health::Paused),
        false => trigger.next_run.map(show).into(),
    };
    if let Some(trigger) = listing.chosen() {
        return format.show(&json, || {
            let fields = [
                ("Job", (&trigger.job).into()),
                ("Key", (&trigger.key).into()),
                ("Schedule", schedule_in_words(&trigger.schedule, &trigger.unreadable_schedule)),
                ("Written as", trigger.schedule.as_ref().map(Schedule::to_string).into()),
                ("Next run", next_run(trigger, relative_and_exact)),
                ("Last success", trigger.last_success.map(relative_and_exact).into()),
                ("Last error", trigger.last_error.as_ref().into()),
                ("Payload", payload(&trigger.payload).into()),
            ];
            details(fields.into_iter().chain(backfill_detail(trigger.backfill_left)))
        });
    }
    listing.show("triggers", &json, |triggers| {
        let row = |trigger: &TriggerStatus| {
            [
                (&trigger.key).into(),
                next_run(trigger, relative),
                trigger.last_success.map(relative).into(),
                with_backfill(
                    schedule_in_words(&trigger.schedule, &trigger.unreadable_schedule),
                    trigger.backfill_left,
                ),
                trigger.last_error.as_ref().into(),
            ]
        };
        let headings = &["KEY", "NEXT RUN", "LAST SUCCESS", "SCHEDULE", "LAST ERROR"];
        Table::new(headings, triggers.iter().map(row))
    })
}

/// The name of an enum's variant, as JSON has it.
pub fn lower_case(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}
