//! `history`, `one-shots` and `triggers`.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use jiff::tz::TimeZone;
use punctual::{
    Error, Health, Jobs, OneShotState, OneShotStatus, Outcome, Page, Query, RunRecord, Schedule,
    TriggerStatus,
};
use serde::Serialize;

use super::health::{state, warn_if_held_back};
use super::query::{count_successes, filtered, in_state, is_filtered};
use super::status::{backfill_detail, key_of_run, schedule_in_words, with_backfill};
use crate::args::{ListOptions, State};
use crate::client::{find_job, find_on_demand_job};
use crate::error::CliResult;
use crate::output::json::{OneShotWithText, WithPayloadText};
use crate::output::progress::while_showing;
use crate::output::style::{BAD, DIM, GOOD, PLAIN, WARNING};
use crate::output::table::{Field, Table, details};
use crate::output::text::{number, payload, payload_preview};
use crate::output::time::{duration, formatted, relative, relative_and_exact};
use crate::output::{Format, note};

const LARGEST_PAGE: usize = 1000;

/// The start of a list.
struct Listing<'a, T> {
    items: Vec<T>,
    has_more: bool,
    is_filtered: bool,
    format: Format,
    options: &'a ListOptions,
}

impl<'a, T> Listing<'a, T> {
    /// Reads pages up to the limit.
    fn read(
        format: Format,
        options: &'a ListOptions,
        query: Query,
        list: impl Fn(&Query) -> Result<Page<T>, Error>,
    ) -> CliResult<Self> {
        let default = match format {
            // A script would take a shortened list for the whole.
            Format::Json => usize::MAX,
            // The first rows matter most, and a long table would push them off the screen.
            Format::Text if format.is_read_on_screen() => 25,
            Format::Text => 100,
        };
        let is_filtered = is_filtered(&options.filters);
        let limit = options.limit.map_or(default, NonZeroUsize::get);
        let (mut query, mut items) = (filtered(query, &options.filters), Vec::new());
        while_showing("Reading", || {
            loop {
                query = query.limit(LARGEST_PAGE.min(limit - items.len()));
                let page = list(&query)?;
                items.extend(page.items);
                match page.next {
                    Some(cursor) if items.len() < limit => query = query.after(cursor),
                    next => {
                        return Ok(Self {
                            items,
                            has_more: next.is_some(),
                            is_filtered,
                            format,
                            options,
                        });
                    }
                }
            }
        })
    }

    /// The one item that `--key` asked for.
    fn chosen(&self) -> Option<&T> {
        self.options.filters.key.as_ref().and(self.items.first())
    }

    /// `json` has the items as `--json` prints them.
    fn show(
        &self,
        things: &str,
        json: &[impl Serialize],
        table: impl FnOnce(&[T]) -> Table,
    ) -> CliResult {
        let if_empty = match self.is_filtered {
            true => format!("No {things} match."),
            false => format!("There are no {things}."),
        };
        self.format.list(json, &if_empty, |_| table(&self.items))?;
        if self.has_more {
            let shown = number(self.items.len() as u64);
            note(&format!(
                "There are more {things} than these {shown}. Raise --limit to see them."
            ));
        }
        Ok(())
    }
}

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
    state: Option<State>,
) -> CliResult {
    let health = find_on_demand_job(jobs, job, "one-shots")?;
    let query = in_state(Query::job(job), state);
    let mut listing = Listing::read(format, options, query, |query| jobs.one_shots(query))?;
    listing.is_filtered |= state.is_some();
    if listing.items.iter().any(|one_shot| one_shot.next_run.is_some()) {
        warn_if_held_back(&health);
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
            for (label, bytes) in
                [("Checkpoint", &one_shot.checkpoint), ("Output", &one_shot.output)]
            {
                fields.extend(bytes.as_ref().map(|bytes| (label, payload(bytes).into())));
            }
            details(fields)
        });
    }
    if matches!(state, Some(State::Succeeded)) {
        return listing.show("one-shots", &json, table_of_successes);
    }
    listing.show("one-shots", &json, |one_shots| {
        let headings = &["KEY", "STATE", "DUE", "NEXT RUN", "FAILURES", "PAYLOAD", "LAST ERROR"];
        let row = |one_shot: &OneShotStatus| {
            [
                (&one_shot.key).into(),
                one_shot_state(one_shot.state),
                relative(one_shot.due_at).into(),
                one_shot.next_run.map(relative).into(),
                Field::count(one_shot.attempts.into(), PLAIN),
                payload_preview(&one_shot.payload).into(),
                one_shot.error.as_ref().into(),
            ]
        };
        Table::new(headings, one_shots.iter().map(row))
    })?;
    if !listing.is_filtered && count_successes(jobs, job, 1)? > 0 {
        note("This leaves out its kept successes. `--state succeeded` lists them.");
    }
    Ok(())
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
