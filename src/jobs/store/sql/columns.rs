//! Each table's columns, as they are written and as they are read.

use std::sync::Arc;

use super::recurrence_extras::{extras_of, read_extras};
use super::rows::Row;
use super::schedule_cache::ScheduleCache;
use super::statement::{Input, InputBuilder, Statement};
use super::value::micros;
use crate::jobs::model::claim::{Claim, Counters};
use crate::jobs::model::extras::Extras;
use crate::jobs::model::group::GroupLimit;
use crate::jobs::model::history::{Outcome, Record};
use crate::jobs::model::one_shot::{DueTime, NewOneShot, OneShotState, OneShotStatus, Priority};
use crate::jobs::model::query::KeyRange;
use crate::jobs::model::recurrence::state::{
    Current, Displaced, Occurrence, Recurrence, StoredSchedule,
};
use crate::jobs::model::time::{Now, between};
use crate::jobs::model::work::{Detachment, Lease, LeasePhase, Token, WorkId, WorkKind};
use crate::jobs::store::queue::Save;
use crate::time::system_time_of;

pub(super) fn kind_label(kind: WorkKind) -> &'static str {
    match kind {
        WorkKind::Occurrence => "occurrence",
        WorkKind::OneShot => "one-shot",
        WorkKind::Trigger => "trigger",
    }
}

pub(super) fn read_kind(row: Row<'_>) -> Option<WorkKind> {
    let (label, kinds) =
        (row.text("kind")?, [WorkKind::Occurrence, WorkKind::OneShot, WorkKind::Trigger]);
    kinds.into_iter().find(|&kind| kind_label(kind) == &*label)
}

pub(super) fn read_detachment(row: Row<'_>) -> Option<Detachment> {
    row.int("is_cancelled")?;
    Some(Detachment {
        is_cancelled: row.flag("is_cancelled"),
        is_job_removed: row.flag("is_job_removed"),
    })
}

pub(super) fn phase_label(phase: LeasePhase) -> &'static str {
    match phase {
        LeasePhase::Claimed => "claimed",
        LeasePhase::Started => "started",
        LeasePhase::TimedOut => "timed out",
    }
}

pub(super) fn state_label(state: OneShotState) -> &'static str {
    match state {
        OneShotState::Waiting => "waiting",
        OneShotState::Running => "running",
        OneShotState::Retrying => "retrying",
        OneShotState::Failed => "failed",
        OneShotState::Succeeded => "succeeded",
    }
}

/// -1 for high to 1 for low, so that the default of a new column is normal.
pub(super) fn priority_level(priority: Priority) -> i64 {
    priority as i64 - 1
}

pub(super) fn read_priority(row: Row<'_>) -> Priority {
    Priority::ALL[(row.int("priority").unwrap_or(0).clamp(-1, 1) + 1) as usize]
}

/// Adds `job` and `key`.
pub(super) fn with_keys<'a, T>(
    input: InputBuilder<'a, T>,
    work: fn(&T) -> &WorkId,
) -> InputBuilder<'a, T> {
    input
        .column("job", |it| Arc::clone(&work(it).job))
        .column("key", |it| Arc::clone(&work(it).key))
}

/// Binds `key` and `last_key`.
pub(super) fn with_key_range(statement: Statement, keys: &KeyRange) -> Statement {
    statement.bind("key", &*keys.first).bind("last_key", &*keys.last)
}

/// Adds `kind` too.
pub(super) fn with_work<'a, T>(
    input: InputBuilder<'a, T>,
    work: fn(&T) -> &WorkId,
) -> InputBuilder<'a, T> {
    with_keys(input, work).column("kind", |it| kind_label(work(it).kind))
}

/// A lease in a store of format 1 has no phase. Its loss counts as that of a run that had started.
pub(super) fn read_lease(row: Row<'_>) -> Option<Lease> {
    let (token, until) = (row.int("lease_token")?, row.time("lease_until")?);
    let label = row.text("lease_phase");
    let is_it = |&phase: &LeasePhase| label.as_deref() == Some(phase_label(phase));
    let phase = [LeasePhase::Claimed, LeasePhase::TimedOut].into_iter().find(is_it);
    let (claimed_by, claimed_at) = (row.text("claimed_by"), row.time("claimed_at"));
    Some(Lease {
        token,
        until,
        phase: phase.unwrap_or(LeasePhase::Started),
        claimed_by,
        claimed_at,
    })
}

// punctual_one_shots

pub(super) fn with_new_one_shot<'a, T>(
    input: InputBuilder<'a, T>,
    new: fn(&T) -> &NewOneShot,
) -> InputBuilder<'a, T> {
    input
        .column("job", |it| Arc::clone(&new(it).job))
        .column("key", |it| Arc::clone(&new(it).key))
        .column("payload", |it| Arc::clone(&new(it).payload))
        .column("extras", |it| new(it).extras.0.clone())
        .column("due_at", |it| if let DueTime::At(time) = new(it).due { Some(time) } else { None })
        .column(
            "delay",
            |it| if let DueTime::After(delay) = new(it).due { Some(delay) } else { None },
        )
        .column("priority", |it| priority_level(new(it).priority))
        .column("if_absent", |it| new(it).if_absent)
        .column("max_wait", |it| new(it).max_wait)
        .column("group_name", |it| new(it).group().cloned())
        .column("after_job", |it| new(it).awaited_group().map(|group| Arc::clone(&group.job)))
        .column("after_group", |it| new(it).awaited_group().map(|group| Arc::clone(&group.name)))
}

/// It reads only what the work of every kind of lease has.
pub(super) fn read_claim(row: Row<'_>, job: &Arc<str>, token: Token, now: Now) -> Claim {
    let due_at = row.time("due_at").unwrap_or_default();
    let work = WorkId::new(WorkKind::OneShot, Arc::clone(job), row.text("key").unwrap_or_default());
    Claim {
        attempt: row.small_count("attempts").saturating_add(1),
        lost: row.small_count("lost"),
        lateness: between(due_at, now.wall),
        group: row.text("group_name"),
        defect: row.out_of_range(&["attempts", "lost"]),
        ..Claim::new(work, token, due_at)
    }
}

/// `None` for a kept success whose time is up.
pub(super) fn read_state(row: Row<'_>, now: Now) -> Option<OneShotState> {
    if let Some(kept_until) = row.time("kept_until") {
        return (kept_until > now.wall).then_some(OneShotState::Succeeded);
    }
    let is_leased = row.int("lease_token").is_some() && row.time("lease_until") > Some(now.wall);
    Some(OneShotState::of(row.time("failed_at").is_some(), is_leased, row.small_count("attempts")))
}

pub(super) fn read_one_shot_status(row: Row<'_>, work: &WorkId, now: Now) -> Option<OneShotStatus> {
    let state = read_state(row, now)?;
    let attempts = row.small_count("attempts").max(row.small_count("kept_attempts"));
    let waits =
        matches!(state, OneShotState::Waiting | OneShotState::Retrying) || row.flag("replaced");
    let ready_at = row.time("group_ready_at").or(row.time("retry_at")).or(row.time("due_at"));
    let text = |name| row.text(name).as_deref().map(str::to_owned);
    Some(OneShotStatus {
        job: work.job.to_string(),
        key: work.key.to_string(),
        payload: row.bytes("payload").unwrap_or_default().to_vec(),
        headers: Extras(row.bytes("extras")).owned_headers(),
        state,
        priority: read_priority(row),
        due_at: system_time_of(row.time("due_at").unwrap_or_default()),
        next_run: if waits { ready_at.map(system_time_of) } else { None },
        attempts,
        error: text("error"),
        group: text("group_name"),
        after_group: text("after_job").zip(text("after_group")),
        checkpoint: row.bytes("checkpoint").map(|state| state.to_vec()),
        output: row.bytes("output").map(|output| output.to_vec()),
    })
}

/// A looser limit has a higher number.
pub(super) fn limit_number(limit: GroupLimit) -> i64 {
    match limit {
        GroupLimit::InOrder => 0,
        _ => limit.slots().try_into().unwrap_or(i64::MAX),
    }
}

pub(super) fn read_group_limit(row: Row<'_>) -> Option<GroupLimit> {
    Some(match row.int("group_limit")? {
        ..=0 => GroupLimit::InOrder,
        i64::MAX => GroupLimit::Unlimited,
        runs => GroupLimit::AtOnce(runs.try_into().unwrap_or(usize::MAX)),
    })
}

// punctual_jobs and punctual_triggers

/// The columns that both tables have, and those that say what to save and count.
fn recurrence_input<'a>(saves: &'a [&'a Save], revision: Token) -> InputBuilder<'a, &'a Save> {
    let failure = |save: &Save| save.report.as_ref()?.error.clone();
    expected_input(saves, revision)
        .column("rank", |it| it.rank)
        .column("schedule", |it| it.recurrence.schedule.as_ref().map(StoredSchedule::text))
        .column("paused", |it| it.recurrence.paused)
        .column("paused_at", |it| it.recurrence.paused_at)
        .column("resumed_at", |it| it.recurrence.resumed_at)
        .column("requested", |it| it.recurrence.requested)
        .column("requested_at", |it| {
            if it.recurrence.requested > 0 { it.recurrence.requested_at } else { None }
        })
        .column("last_due_at", |it| it.recurrence.last_due)
        .column("abandoned_due_at", |it| it.recurrence.abandoned_due)
        .column("next_due_at", |it| it.recurrence.next.map(|next| next.due))
        .column("next_start_at", |it| it.recurrence.next.map(|next| next.start))
        .column("current_due_at", |it| it.recurrence.current.map(|current| current.due_at))
        .column("current_grid_at", |it| it.recurrence.current.and_then(|current| current.grid))
        .column("current_ready_at", |it| it.recurrence.current.map(|current| current.ready_at))
        .column("current_attempts", |it| it.recurrence.current.map(|current| current.attempts))
        .column("current_lost", |it| it.recurrence.current.map(|current| current.lost))
        .column("lease_token", |it| it.recurrence.lease.as_ref().map(|lease| lease.token))
        .column("lease_until", |it| it.recurrence.lease.as_ref().map(|lease| lease.until))
        .column("lease_phase", |it| {
            it.recurrence.lease.as_ref().map(|lease| phase_label(lease.phase))
        })
        .column("claimed_by", |it| {
            it.recurrence.lease.as_ref().and_then(|it| it.claimed_by.clone())
        })
        .column("claimed_at", |it| it.recurrence.lease.as_ref().and_then(|lease| lease.claimed_at))
        .column("extras", |it| extras_of(&it.recurrence).0)
        .column("claim_at", |it| it.recurrence.ready_at().earliest())
        .column("new_successes", move |it| i64::from(it.report.is_some() && failure(it).is_none()))
        .column("is_backfill", |it| it.report.as_ref().is_some_and(|report| report.is_backfill))
        .column("error", move |it| failure(it).or_else(|| it.defect.clone()))
}

/// A new row starts with a revision that nobody else has, and that differs from its first.
pub(super) fn expected_input<'a>(
    saves: &'a [&'a Save],
    revision: Token,
) -> InputBuilder<'a, &'a Save> {
    with_work(Input::of(saves), |it| &it.work)
        .column("expected", |it| it.expected.unwrap_or(!revision))
}

pub(super) fn job_input<'a>(saves: &'a [&'a Save], revision: Token) -> InputBuilder<'a, &'a Save> {
    let previous = |save: &'a Save| save.recurrence.previous.as_deref();
    let is_failure =
        |save: &Save| save.report.as_ref().is_some_and(|report| report.error.is_some());
    recurrence_input(saves, revision)
        .column("declared", |it| it.recurrence.declared.clone())
        .column("previous_declared", |it| previous(it).map(|it| Arc::clone(&it.declared)))
        .column("previous_schedule", |it| previous(it).map(|it| Arc::clone(&it.schedule)))
        .column("previous_due_at", |it| previous(it).and_then(|it| it.due_at))
        .column("new_failures", |it| i64::from(is_failure(it) && !it.was_counted))
        .column("duration_us", |it| it.report.as_ref().map(|report| micros(report.duration)))
}

pub(super) fn trigger_input<'a>(
    saves: &'a [&'a Save],
    revision: Token,
) -> InputBuilder<'a, &'a Save> {
    recurrence_input(saves, revision).column("payload", |it| it.payload.clone())
}

/// The columns that both tables have.
fn read_recurrence(row: Row<'_>, cache: Option<&ScheduleCache>) -> Recurrence {
    let mut defect = row.out_of_range(&["requested", "current_attempts", "current_lost"]);
    let parse =
        |text: &Arc<str>| cache.map_or_else(|| text.parse().map(Arc::new), |it| it.parse(text));
    let schedule = row.text("schedule").map(|text| match parse(&text) {
        Ok(schedule) => StoredSchedule::Readable(schedule),
        Err(error) => {
            defect = Some(format!("its stored schedule cannot be read: {error}"));
            StoredSchedule::Unreadable(text)
        }
    });
    let next = row.time("next_due_at").zip(row.time("next_start_at"));
    let current = row.time("current_due_at").zip(row.time("current_ready_at"));
    let mut recurrence = Recurrence {
        revision: row.int("revision").unwrap_or_default(),
        schedule,
        paused: row.flag("paused"),
        paused_at: row.time("paused_at"),
        resumed_at: row.time("resumed_at"),
        requested: if defect.is_some() {
            row.count("requested").min(1) as u32
        } else {
            row.small_count("requested")
        },
        requested_at: row.time("requested_at"),
        last_due: row.time("last_due_at"),
        abandoned_due: row.time("abandoned_due_at"),
        next: next.map(|(due, start)| Occurrence { due, start }),
        current: current.map(|(due_at, ready_at)| Current {
            due_at,
            grid: row.time("current_grid_at"),
            ready_at,
            attempts: row.small_count("current_attempts"),
            lost: row.small_count("current_lost"),
            ..Current::unattempted(due_at, None, ready_at)
        }),
        lease: read_lease(row),
        defect: defect.as_deref().map(crate::jobs::model::limits::storable_error),
        ..Recurrence::default()
    };
    read_extras(&Extras(row.bytes("extras")), &mut recurrence, |text| {
        parse(&text).map_or(StoredSchedule::Unreadable(text), StoredSchedule::Readable)
    });
    recurrence
}

pub(super) fn read_trigger(row: Row<'_>, cache: Option<&ScheduleCache>) -> Recurrence {
    Recurrence { is_failing: row.flag("failing"), ..read_recurrence(row, cache) }
}

pub(super) fn read_job(row: Row<'_>, cache: Option<&ScheduleCache>) -> Recurrence {
    let previous = row.text("previous_declared").zip(row.text("previous_schedule"));
    let due_at = row.time("previous_due_at");
    Recurrence {
        declared: row.text("declared"),
        previous: previous
            .map(|(declared, schedule)| Box::new(Displaced { declared, schedule, due_at })),
        ..read_recurrence(row, cache)
    }
}

/// Those of the job's row, with the counts that have not yet been folded into it.
pub(super) fn read_counters(row: Row<'_>) -> Counters {
    let unfolded = Counters {
        successes: row.count("new_successes"),
        failures: row.count("new_failures"),
        consecutive_failures: row.count("trailing_failures"),
        last_success: row.time("new_success_at"),
        last_failure: row.time("new_failure_at"),
        last_error: row.text("new_error"),
        last_duration: row.duration("new_duration_us"),
    };
    let folded = Counters {
        successes: row.count("successes"),
        failures: row.count("failures"),
        consecutive_failures: row.count("consecutive_failures"),
        last_success: row.time("last_success_at"),
        last_failure: row.time("last_failure_at"),
        last_error: row.text("last_error"),
        last_duration: row.duration("last_duration_us"),
    };
    folded.followed_by(unfolded)
}

// punctual_history

/// The columns that differ between two successes of one process's one-shots.
pub(super) fn with_success<'a, T>(
    input: InputBuilder<'a, T>,
    record: fn(&T) -> &Record,
) -> InputBuilder<'a, T> {
    input
        .column("started_at", |it| record(it).started_at)
        .column("due_at", |it| record(it).due_at)
        .column("attempt", |it| record(it).attempt)
        .column("duration_us", |it| micros(record(it).duration))
}

pub(super) fn with_record<'a, T>(
    input: InputBuilder<'a, T>,
    record: fn(&T) -> &Record,
) -> InputBuilder<'a, T> {
    with_success(input, record)
        .column("outcome", |it| record(it).outcome.label())
        .column("error", |it| record(it).error.clone())
        .column("will_retry", |it| record(it).will_retry)
        .column("instance", |it| Arc::clone(&record(it).instance))
}

pub(super) fn read_record(row: Row<'_>) -> Record {
    let (job, key) = (row.text("job").unwrap_or_default(), row.text("key").unwrap_or_default());
    let kind = match (row.flag("is_trigger"), key.is_empty()) {
        (true, _) => WorkKind::Trigger,
        (_, true) => WorkKind::Occurrence,
        _ => WorkKind::OneShot,
    };
    let label = row.text("outcome");
    let outcome =
        Outcome::ALL.into_iter().find(|outcome| label.as_deref() == Some(outcome.label()));
    Record {
        work: WorkId { kind, job, key },
        due_at: row.time("due_at").unwrap_or_default(),
        attempt: row.small_count("attempt"),
        started_at: row.time("started_at").unwrap_or_default(),
        duration: row.duration("duration_us").unwrap_or_default(),
        // A later release may have more kinds of failure.
        outcome: outcome.unwrap_or(Outcome::Error),
        error: row.text("error"),
        will_retry: row.flag("will_retry"),
        is_backfill: false,
        instance: row.text("instance").unwrap_or_default(),
    }
}
