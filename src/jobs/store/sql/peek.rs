//! Finding out when jobs next have work.

use std::sync::Arc;
use std::time::Duration;

use super::columns::{priority_level, read_detachment, read_kind};
use super::database::{Answer, Database};
use super::groups::HELD_AT;
use super::leases::too_late;
use super::rows::Row;
use super::statement::{Input, Statement};
use super::store::SqlStore;
use crate::error::Error;
use crate::jobs::model::one_shot::Priority;
use crate::jobs::model::time::{ReadyAt, between, earlier};
use crate::jobs::model::work::WorkId;
use crate::jobs::store::groups::{AdmissionNeed, WakeId};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::{DetachedLease, Peek, Peeked, Readiness};
use crate::jobs::store::scan_start::ScanStart;

const PEEK_JOBS: &str = include_str!("statements/peek_jobs.sql");
const PEEK_ONE_SHOTS: &str = include_str!("statements/peek_one_shots.sql");
const READ_CLOCK: &str = include_str!("statements/read_clock.sql");
const PEEK_LEASES: &str = include_str!("statements/peek_leases.sql");
const PEEK_ADMISSIONS: &str = include_str!("statements/peek_admissions.sql");
const PEEK_DUE_JOBS: &str = include_str!("statements/peek_due_jobs.sql");
const PEEK_DETACHED_LEASES: &str = include_str!("statements/peek_detached_leases.sql");

impl<D: Database> SqlStore<D> {
    pub(super) fn look_ahead(
        &self,
        peek: &Peek,
        holder: &Arc<str>,
        lease: Duration,
    ) -> Result<Peeked, Error> {
        let by_job: Arc<Input> = Input::of(&peek.jobs)
            .column("job", |job| Arc::clone(&job.name))
            .column("triggers_from", |job| job.triggers_from.of(Priority::Normal).0)
            .column("first_wake", |_| WakeId::MIN)
            .into();
        let levels: Vec<_> =
            peek.jobs.iter().flat_map(|job| Priority::ALL.map(|level| (job, level))).collect();
        let by_level = Input::of(&levels)
            .column("job", |(job, _)| Arc::clone(&job.name))
            .column("level", |&(_, level)| priority_level(level))
            .column("from_at", |&(job, level)| job.one_shots_from.of(level).0)
            .column("from_place", |&(job, level)| job.one_shots_from.of(level).1);
        let statements = vec![
            self.unreadable.bind(Statement::frequent(PEEK_JOBS)).input(Arc::clone(&by_job)),
            Statement::frequent(PEEK_ONE_SHOTS).bind("held_at", HELD_AT).input(by_level),
            Statement::frequent(PEEK_LEASES)
                .bind("too_late", too_late(lease))
                .input(Arc::clone(&by_job))
                .only_if(peek.is_full),
            Statement::frequent(PEEK_ADMISSIONS).input(by_job).only_if(peek.is_full),
            Statement::frequent(PEEK_DUE_JOBS)
                .bind("within", peek.due_within)
                .only_if(peek.due_within.is_some()),
            Statement::frequent(PEEK_DETACHED_LEASES)
                .bind("holder", Arc::clone(holder))
                .only_if(peek.holds_leases),
            Statement::frequent(READ_CLOCK).only_if(peek.is_full),
        ];
        let Answer { now, results } = self.database.run(Purpose::Poll, statements)?;
        let [sources, one_shots, leases, admissions, due_jobs, detached, clock] = &results[..]
        else {
            unreachable!("each statement has a result")
        };

        let mut jobs: Vec<_> = (peek.jobs.iter())
            .map(|job| Readiness { job: Arc::clone(&job.name), ..Readiness::default() })
            .collect();
        for row in one_shots.iter() {
            let job = &mut jobs[row.index() / Priority::ALL.len()];
            let Some(position) = row.time("claim_at").zip(row.int("place")) else { continue };
            job.first_one_shots.get_or_insert(ScanStart::END).set(levels[row.index()].1, position);
            job.one_shots.monotonic = earlier(job.one_shots.monotonic, Some(position.0));
        }
        for row in sources.iter() {
            read_sources(row, &mut jobs[row.index()]);
        }
        for row in leases.iter() {
            let ends =
                ["occurrence_ends_at", "one_shot_ends_at", "trigger_ends_at", "detached_ends_at"];
            let first_end = ends.into_iter().filter_map(|name| row.time(name)).min();
            jobs[row.index()].lease_overdue_at =
                if row.flag("has_misdated") { Some(now.wall) } else { first_end };
        }
        jobs.extend(due_jobs.iter().map(read_due_job));
        let ended_at = clock.first().and_then(|row| row.time("clock")).unwrap_or(now.wall);
        let detached = detached.iter().filter_map(read_detached).collect();
        let read_need = |row: Row<'_>| {
            let job = Arc::clone(&peek.jobs[row.index()].name);
            Some(AdmissionNeed {
                job,
                at: row.time("admission_at")?,
                first_wake: row.int("first_wake"),
            })
        };
        let admissions = admissions.iter().filter_map(read_need).collect();
        Ok(Peeked { now, jobs, detached, admissions, took: between(now.wall, ended_at) })
    }
}

fn read_sources(row: Row<'_>, job: &mut Readiness) {
    // A paused job's own `claim_at` is set only while a run is requested.
    job.occurrence = ReadyAt::monotonic(row.time("occurrence_at"));
    if row.flag("paused") {
        job.one_shots = ReadyAt::default();
    } else {
        job.triggers = ReadyAt::monotonic(row.time("trigger_at"));
        job.suspect_triggers = row.time("suspect_trigger_at");
        job.suspect_one_shots = row.time("suspect_one_shot_at");
    }
}

/// While a job is leased, its `claim_at` is the end of that lease.
fn read_due_job(row: Row<'_>) -> Readiness {
    let mut job = Readiness { job: row.text("name").unwrap_or_default(), ..Readiness::default() };
    match row.int("lease_token") {
        Some(_) => job.lease_overdue_at = row.time("claim_at"),
        None => job.occurrence = ReadyAt::monotonic(row.time("claim_at")),
    }
    job
}

fn read_detached(row: Row<'_>) -> Option<DetachedLease> {
    let work = WorkId::new(read_kind(row)?, row.text("job")?, row.text("key")?);
    Some(DetachedLease { work, token: row.int("lease_token")?, detachment: read_detachment(row)? })
}
