//! Heartbeats, declarations and published runs in a database.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use super::columns::{kind_label, limit_number, phase_label, with_work};
use super::database::Database;
use super::rows::Row;
use super::statement::{Input, Statement};
use super::store::SqlStore;
use super::value::micros;
use crate::error::Error;
use crate::jobs::model::checkpoint::CheckpointId;
use crate::jobs::model::history::{ActiveRun, Instance};
use crate::jobs::model::retry::Retry;
use crate::jobs::model::time::{LARGEST_STEP_BACK, Now};
use crate::jobs::model::work::{LeasePhase, Token, WorkId, WorkKind};
use crate::jobs::store::fleet::{
    BlockedJob, Blocks, Declaration, Fleet, Peers, Registration, RunInfo, StoredCheckpoint,
    heartbeat_interval,
};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::{CallNumber, LARGEST_BATCH};
use crate::time::{Moment, SECOND, duration_of, system_time_of};

const LIST_INSTANCES: &str = include_str!("statements/list_instances.sql");
const HEARTBEAT: &str = include_str!("statements/heartbeat.sql");
const JOIN_FLEET: &str = include_str!("statements/join_fleet.sql");
const REGISTER_JOBS: &str = include_str!("statements/register_jobs.sql");
const UNREGISTER_JOB: &str = include_str!("statements/unregister_job.sql");
const EXPIRE_INSTANCE: &str = include_str!("statements/expire_instance.sql");
const LIVE_DECLARATIONS: &str = include_str!("statements/live_declarations.sql");
const JOBS_OF_INSTANCE: &str = include_str!("statements/jobs_of_instance.sql");
const PUBLISH_STARTED_RUNS: &str = include_str!("statements/publish_started_runs.sql");
const PUBLISH_ENDED_RUNS: &str = include_str!("statements/publish_ended_runs.sql");
const RUNS_OF_OTHERS: &str = include_str!("statements/runs_of_others.sql");
const BLOCKED_JOBS: &str = include_str!("statements/blocked_jobs.sql");
const MARK_ABANDONED_RUN: &str = include_str!("statements/mark_abandoned_run.sql");
const FORGET_LEFTOVERS: [&str; 4] = [
    include_str!("statements/forget_counts.sql"),
    include_str!("statements/forget_detached_leases.sql"),
    include_str!("statements/forget_wakes.sql"),
    include_str!("statements/forget_group_timers.sql"),
];
const FORGET_INSTANCE: [&str; 3] = [
    include_str!("statements/forget_declarations.sql"),
    include_str!("statements/forget_runs.sql"),
    include_str!("statements/forget_instance.sql"),
];

/// How long the rows of a silent process are kept, since it may only be stalled or cut off.
const GRACE: Moment = 600 * SECOND;

/// Binds what counts as a silence between two heartbeats, and how long the other processes get to
/// renew their leases after one.
pub(super) fn with_silence(statement: Statement, lease: Duration) -> Statement {
    statement
        .bind("longest_silence", heartbeat_interval(lease) * 3 / 2)
        .bind("time_to_return", lease / 3)
}

/// For a job that is being added.
pub(super) fn register_statements(registration: &Registration<'_>) -> [Statement; 2] {
    with_jobs(JOIN_FLEET, registration)
}

/// Writes the process's row with `text`, and then its jobs.
fn with_jobs(text: &'static str, registration: &Registration<'_>) -> [Statement; 2] {
    let Registration { instance, name, age, lease, jobs } = *registration;
    let heartbeat = Statement::new(text).bind("instance", instance).bind("name", Arc::clone(name));
    let input = Input::of(jobs)
        .column("job", |spec| Arc::clone(&spec.name))
        .column("schedule", |spec| spec.schedule_text())
        .column("has_timeout", |spec| spec.timeout.is_some())
        .column("group_limit", |spec| limit_number(spec.group_limit()))
        .column("retry_attempts", |spec| spec.retry.attempts)
        .column("retry_first_us", |spec| micros(spec.retry.first))
        .column("retry_max_us", |spec| micros(spec.retry.max));
    let register = Statement::new(REGISTER_JOBS).bind("instance", instance).input(input);
    let heartbeat = with_silence(heartbeat, lease).bind("earliest", Moment::MIN);
    [heartbeat.bind("age", age).bind("lease", lease), register]
}

/// Ends its life, unless its last heartbeat is earlier than `seen_after`.
fn expire(instance: Token, seen_after: Moment) -> Statement {
    let statement = Statement::new(EXPIRE_INSTANCE).bind("instance", instance);
    statement.bind("earliest", Moment::MIN).bind("seen_after", seen_after)
}

fn blocks_label(blocks: Blocks) -> &'static str {
    match blocks {
        Blocks::ItsJob => "its job",
        Blocks::EveryJob => "every job",
    }
}

fn is_live(row: Row<'_>, now: Now) -> bool {
    row.time("expires_at") > Some(now.wall)
}

/// A heartbeat from the far future was written under a wrong clock, and would never expire.
fn has_departed(row: Row<'_>, now: Now) -> bool {
    row.time("expires_at") < Some(now.wall - GRACE)
        || row.time("last_seen_at") > Some(now.wall + LARGEST_STEP_BACK)
}

impl<D: Database> Fleet for SqlStore<D> {
    fn limit_connections(&self, max: usize) {
        self.database.limit_connections(max);
    }

    fn register(&self, purpose: Purpose, registration: &Registration<'_>) -> Result<Peers, Error> {
        let statements =
            [Statement::new(LIST_INSTANCES)].into_iter().chain(with_jobs(HEARTBEAT, registration));
        let answer = self.database.run(purpose, statements.collect())?;
        let (now, all) = (answer.now, || answer.results[0].iter());
        let live = all().filter(|&row| is_live(row, now)).filter_map(|row| row.int("id")).collect();
        Ok(Peers { now, live, has_departed: all().any(|row| has_departed(row, now)) })
    }

    fn unregister(&self, instance: Token, job: &str) -> Result<(), Error> {
        let statement = Statement::new(UNREGISTER_JOB).bind("instance", instance).bind("job", job);
        self.query(Purpose::Request, statement).map(drop)
    }

    fn leave(&self, instance: Token) -> Result<(), Error> {
        self.query(Purpose::Maintain, expire(instance, Moment::MIN)).map(drop)
    }

    fn forget_departed(&self) -> Result<bool, Error> {
        let (now, all) = self.query(Purpose::Report, Statement::new(LIST_INSTANCES))?;
        let departed = all.iter().find(|&row| has_departed(row, now)).and_then(|row| row.int("id"));
        let Some(instance) = departed else { return Ok(false) };
        let forget =
            |text| Statement::new(text).bind("instance", instance).bind("most", LARGEST_BATCH);
        let statements = [expire(instance, now.wall + LARGEST_STEP_BACK)].into_iter();
        // A locked row is one that another process is deleting.
        Ok(self
            .try_run(Purpose::Maintain, statements.chain(FORGET_INSTANCE.map(forget)).collect())?
            .is_some())
    }

    fn declarations(&self, job: &str) -> Result<(Now, Vec<Declaration>), Error> {
        let (now, rows) =
            self.query(Purpose::Report, Statement::new(LIVE_DECLARATIONS).bind("job", job))?;
        let read = |row: Row<'_>| {
            let wait = |name| row.duration(name).unwrap_or_default();
            Declaration {
                instance: row.int("instance_id").unwrap_or_default(),
                started_at: row.time("started_at").unwrap_or_default(),
                schedule: row.text("schedule"),
                retry: Retry::exponential(
                    row.small_count("retry_attempts"),
                    wait("retry_first_us"),
                    wait("retry_max_us"),
                ),
            }
        };
        let mut live: Vec<_> = rows.iter().map(read).collect();
        live.sort_by_key(|it| Reverse((it.started_at, it.instance)));
        Ok((now, live))
    }

    fn fail_stranded(
        &self,
        jobs: &[Arc<str>],
        instance: Token,
        lease: Duration,
    ) -> Result<Vec<(Arc<str>, u64)>, Error> {
        self.fail_stranded_one_shots(jobs, instance, lease)
    }

    fn instances(&self) -> Result<Vec<(Token, Instance)>, Error> {
        let (now, all) = self.query(Purpose::Report, Statement::new(LIST_INSTANCES))?;
        let live: Vec<_> = all.iter().filter(|&row| is_live(row, now)).collect();
        let jobs_of =
            |row: &Row<'_>| Statement::new(JOBS_OF_INSTANCE).bind("instance", row.int("id"));
        let jobs = self.database.run(Purpose::Report, live.iter().map(jobs_of).collect())?.results;
        let described = live.into_iter().zip(jobs).map(|(row, jobs)| {
            let time = |name| system_time_of(row.time(name).unwrap_or_default());
            let instance = Instance {
                name: row.text("name").unwrap_or_default().to_string(),
                started_at: time("started_at"),
                last_seen: time("last_seen_at"),
                jobs: jobs.iter().filter_map(|row| Some(row.text("job")?.to_string())).collect(),
            };
            (row.int("id").unwrap_or_default(), instance)
        });
        Ok(described.collect())
    }

    fn publish_runs(
        &self,
        instance: Token,
        started: &[RunInfo],
        ended: &[u64],
    ) -> Result<(), Error> {
        let started = with_work(Input::of(started), |run| &run.work)
            .column("claim_id", |run| run.id)
            .column("token", |run| run.token)
            .column("attempt", |run| run.attempt)
            .column("abandoned", |run| run.is_abandoned)
            .column("blocks", |run| run.blocks.map(blocks_label))
            .column("done", |run| run.progress.map(|it| it.done.cast_signed()))
            .column("total", |run| run.progress.map(|it| it.total.cast_signed()))
            .column("expected_end", |run| run.progress.and_then(|it| it.expected_end))
            .column("started_at", |run| run.started_at);
        let ended = Input::of(ended).column("claim_id", |&id| id);
        let statements = vec![
            Statement::new(PUBLISH_STARTED_RUNS).bind("instance", instance).input(started),
            Statement::new(PUBLISH_ENDED_RUNS).bind("instance", instance).input(ended),
        ];
        self.database.run(Purpose::Maintain, statements).map(drop)
    }

    fn mark_abandoned(&self, work: &WorkId, token: Token) -> Result<(), Error> {
        let statement = Statement::new(MARK_ABANDONED_RUN).bind("job", Arc::clone(&work.job));
        self.query(
            Purpose::Request,
            statement.bind("key", Arc::clone(&work.key)).bind("token", token),
        )
        .map(drop)
    }

    fn fold_counts(&self, most: usize) -> Result<usize, Error> {
        self.fold(most)
    }

    fn delete_receipts(
        &self,
        instance: Token,
        before: CallNumber,
        most: usize,
    ) -> Result<usize, Error> {
        self.delete_own_receipts(instance, before, most)
    }

    fn delete_leftovers(&self, most: usize) -> Result<usize, Error> {
        let forget =
            |text| Statement::new(text).bind("grace", duration_of(GRACE)).bind("most", most);
        // A locked row is one that another process is deleting.
        let answer = self.try_run(Purpose::Maintain, FORGET_LEFTOVERS.map(forget).into())?;
        let results = answer.iter().flat_map(|answer| &answer.results);
        Ok(results.map(|rows| rows.changed as usize).max().unwrap_or(0))
    }

    fn checkpoints(
        &self,
        first: CheckpointId,
        most: usize,
    ) -> Result<Vec<StoredCheckpoint>, Error> {
        self.list_checkpoints(first, most)
    }

    fn delete_checkpoints(&self, ids: &[CheckpointId]) -> Result<(), Error> {
        self.delete_states(ids)
    }

    fn blocked_jobs(&self) -> Result<Vec<BlockedJob>, Error> {
        let (_, rows) = self.query(Purpose::Report, Statement::new(BLOCKED_JOBS))?;
        let read = |row: Row<'_>| {
            Some(BlockedJob { job: row.text("job")?, instance_name: row.text("name")? })
        };
        Ok(rows.iter().filter_map(read).collect())
    }

    fn runs_of_others(&self, instance: Token) -> Result<Vec<ActiveRun>, Error> {
        let (_, rows) =
            self.query(Purpose::Report, Statement::new(RUNS_OF_OTHERS).bind("instance", instance))?;
        let read = |row: Row<'_>| {
            let (phase, abandoned) = (row.text("phase"), row.flag("abandoned"));
            if phase.is_none() && !abandoned {
                return None;
            }
            let steps = |name| row.int(name).map(i64::cast_unsigned);
            Some(ActiveRun {
                timed_out: phase.as_deref() == Some(phase_label(LeasePhase::TimedOut)),
                abandoned,
                cancelled: row.flag("is_cancelled"),
                progress: steps("done").zip(steps("total")),
                expected_end: row.time("expected_end").map(system_time_of),
                job: row.text("job")?.to_string(),
                key: row.text("key")?.to_string(),
                attempt: row.small_count("attempt"),
                started_at: system_time_of(row.time("started_at")?),
                instance: row.text("instance")?.to_string(),
                is_trigger: *row.text("kind")? == *kind_label(WorkKind::Trigger),
                token: row.int("lease_token")?,
            })
        };
        Ok(rows.iter().filter_map(read).collect())
    }
}
