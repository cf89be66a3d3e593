//! The API's calls on a database.

use std::sync::Arc;

use super::columns::{
    read_counters, read_job, read_one_shot_status, read_state, read_trigger, with_key_range,
    with_keys,
};
use super::counts::UNFOLDED;
use super::database::Database;
use super::groups::HELD_AT;
use super::kept::KEPT_AT;
use super::rows::{Row, Rows};
use super::scans::{filtered, read_listed, statement_of};
use super::statement::{Input, Statement};
use super::store::SqlStore;
use crate::error::Error;
use crate::jobs::model::cursor::Position;
use crate::jobs::model::history::{Record, Retention};
use crate::jobs::model::one_shot::{NewOneShot, OneShotState, OneShotStatus, Priority};
use crate::jobs::model::query::{Filter, KeyRange};
use crate::jobs::model::recurrence::pause::Pause;
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::snapshot::ChangeMark;
use crate::jobs::model::status::{Backlog, JobSummary};
use crate::jobs::model::time::Now;
use crate::jobs::model::trigger::TriggerStatus;
use crate::jobs::model::work::{Detachment, WorkId, WorkKind};
use crate::jobs::store::admin::{Admin, Deleted, Enqueued, Listed, OnLock, Scan, ScanIndex};
use crate::jobs::store::count::count;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::{DetachedLease, LARGEST_BATCH, LeasedWork};
use crate::jobs::store::scan_start::{PruningEnd, PruningStart};
use crate::time::Moment;

const LOCK_ONE_SHOTS: &str = include_str!("statements/lock_one_shots.sql");
const DETACH_ONE_SHOTS: &str = include_str!("statements/detach_one_shots.sql");
const LOCK_TRIGGERS: &str = include_str!("statements/lock_triggers.sql");
const DETACH_TRIGGERS: &str = include_str!("statements/detach_triggers.sql");
const DELETE_ONE_SHOTS: &str = include_str!("statements/delete_one_shots.sql");
const RETRY_ONE_SHOTS: &str = include_str!("statements/retry_one_shots.sql");
const DELETE_ALL_ONE_SHOTS: &str = include_str!("statements/delete_all_one_shots.sql");
const DELETE_TRIGGERS: &str = include_str!("statements/delete_triggers.sql");
const FETCH_ONE_SHOTS: &str = include_str!("statements/fetch_one_shots.sql");
const FETCH_ONE_SHOT_STATES: &str = include_str!("statements/fetch_one_shot_states.sql");
const FETCH_TRIGGERS: &str = include_str!("statements/fetch_triggers.sql");
const READ_CLOCK: &str = include_str!("statements/read_clock.sql");
const LIST_JOBS: &str = include_str!("statements/list_jobs.sql");
const JOBS_WITH_WORK: &str = include_str!("statements/jobs_with_work.sql");
const BACKLOGS: &str = include_str!("statements/backlogs.sql");
const DETACH_JOB: [&str; 4] = [
    include_str!("statements/lock_job.sql"),
    include_str!("statements/mark_job_removed.sql"),
    include_str!("statements/detach_job.sql"),
    include_str!("statements/discard_counts.sql"),
];
/// Deleting the one-shots again finds the follow-ups of an outcome that committed meanwhile.
const DELETE_JOB: [&str; 8] = [
    DELETE_ALL_ONE_SHOTS,
    include_str!("statements/delete_all_triggers.sql"),
    include_str!("statements/delete_job.sql"),
    DELETE_ALL_ONE_SHOTS,
    include_str!("statements/delete_all_history.sql"),
    include_str!("statements/delete_history_starts.sql"),
    include_str!("statements/delete_all_grants.sql"),
    include_str!("statements/delete_all_paused_groups.sql"),
];
/// These come last, since deleting a one-shot leaves a wake.
const DELETE_ADMISSION: [&str; 5] = [
    include_str!("statements/delete_admission.sql"),
    include_str!("statements/wake_all_waiters.sql"),
    include_str!("statements/delete_all_wakes.sql"),
    include_str!("statements/delete_all_group_timers.sql"),
    include_str!("statements/wake_survivors.sql"),
];

/// A larger count is made again in several calls, so that none is long.
const MOST_COUNTED_AT_ONCE: u64 = 50_000;

impl<D: Database> SqlStore<D> {
    /// Locks some of a job's one-shots, and runs the statements on them. Gives their results.
    fn change_one_shots<const N: usize>(
        &self,
        statements: [Statement; N],
        job: &str,
        keys: &[String],
    ) -> Result<Vec<Rows>, Error> {
        let job = Arc::<str>::from(job);
        let input: Arc<Input> = Input::of(keys)
            .column("job", |_| Arc::clone(&job))
            .column("key", String::as_str)
            .into();
        let all = [Statement::new(LOCK_ONE_SHOTS)].into_iter().chain(statements);
        let all = all.map(|statement| statement.input(Arc::clone(&input))).collect();
        Ok(self.database.run(Purpose::Request, all)?.results.split_off(1))
    }

    fn read_backlog(&self, job: &str, row: Row<'_>, most: u64) -> Result<Backlog, Error> {
        let counted = |name, indexes: &[ScanIndex]| match row.count(name) {
            MOST_COUNTED_AT_ONCE.. if most > MOST_COUNTED_AT_ONCE => {
                indexes.iter().map(|&index| count(self, job, index, &Filter::default(), most)).sum()
            }
            exact => Ok(exact),
        };
        let first_of = |names: &[&str]| names.iter().filter_map(|name| row.time(name)).min();
        Ok(Backlog {
            running: row.count("running"),
            waiting: counted("unleased", &Priority::ALL.map(ScanIndex::Waiting))?
                + row.count("leased_and_waiting"),
            failed: counted("failed", &[ScanIndex::FailedOldestFirst])?,
            triggers: counted("triggers", &[ScanIndex::TriggersByKey])?,
            is_stuck: row.flag("stuck"),
            has_failing_triggers: row.flag("has_failing_triggers"),
            undecoded_error: row.text("undecoded_error"),
            next_free: first_of(&[
                "next_expired_at",
                "next_one_shot_at",
                "next_distant_at",
                "next_trigger_at",
                "next_woken_at",
                "next_timer_at",
            ]),
            next_behind_own_run: first_of(&[
                "next_replaced_at",
                "next_behind_detached_at",
                "next_behind_group_at",
            ]),
        })
    }
}

impl<D: Database> Admin for SqlStore<D> {
    fn enqueue(&self, one_shots: &[NewOneShot], on_lock: OnLock) -> Result<Enqueued, Error> {
        self.insert_one_shots(one_shots, on_lock)
    }

    fn delete_one_shots(
        &self,
        job: &str,
        keys: &[String],
        filter: &Filter,
    ) -> Result<Deleted, Error> {
        let statements =
            [DETACH_ONE_SHOTS, DELETE_ONE_SHOTS].map(|text| filtered(Statement::new(text), filter));
        Ok(read_deleted(WorkKind::OneShot, job, &self.change_one_shots(statements, job, keys)?))
    }

    fn retry_one_shots(
        &self,
        job: &str,
        keys: &[String],
        filter: &Filter,
        action: i64,
    ) -> Result<u64, Error> {
        let statement = filtered(Statement::new(RETRY_ONE_SHOTS), filter).bind("action", action);
        Ok(self.change_one_shots([statement], job, keys)?[0].changed)
    }

    fn change_mark(&self) -> Result<ChangeMark, Error> {
        let (now, _) = self.query(Purpose::Report, Statement::new(READ_CLOCK))?;
        Ok(ChangeMark((now.wall / 1000) as i64))
    }

    fn delete_triggers(&self, job: &str, keys: &[String]) -> Result<Deleted, Error> {
        let input: Arc<Input> = Input::of(keys).column("key", String::as_str).into();
        let statements = [LOCK_TRIGGERS, DETACH_TRIGGERS, DELETE_TRIGGERS]
            .map(|text| Statement::new(text).bind("job", job).input(Arc::clone(&input)));
        let answer = self.database.run(Purpose::Request, statements.into())?;
        Ok(read_deleted(WorkKind::Trigger, job, &answer.results[1..]))
    }

    fn delete_history(&self, job: &str, most: usize) -> Result<u64, Error> {
        self.delete_oldest_records(job, most)
    }

    fn excess_history(&self, job: &str, retention: Retention) -> Result<PruningEnd, Error> {
        self.first_to_keep(job, retention)
    }

    fn prune_history(
        &self,
        job: &str,
        start: PruningStart,
        end: PruningEnd,
        most: usize,
    ) -> Result<Option<u64>, Error> {
        self.delete_records_between(job, start, end, most)
    }

    fn delete_job(&self, job: &str) -> Result<bool, Error> {
        let texts = DETACH_JOB.into_iter().chain(DELETE_JOB).chain(DELETE_ADMISSION);
        let statements = texts.map(|text| Statement::new(text).bind("job", job)).collect();
        let answer = self.database.run(Purpose::Request, statements)?;
        Ok(answer.results[DETACH_JOB.len()..][..DELETE_JOB.len()]
            .iter()
            .any(|rows| rows.changed > 0))
    }

    fn scan(&self, scans: &[Scan<'_>]) -> Result<Vec<Vec<Listed>>, Error> {
        let answer =
            self.database.run(Purpose::Report, scans.iter().map(statement_of).collect())?;
        let results = scans.iter().zip(&answer.results);
        Ok(results
            .map(|(scan, rows)| rows.iter().map(|row| read_listed(scan, row)).collect())
            .collect())
    }

    fn one_shots(&self, ids: &[WorkId]) -> Result<Vec<OneShotStatus>, Error> {
        let (now, rows) = self.query(Purpose::Report, fetch(FETCH_ONE_SHOTS, ids))?;
        Ok(in_order(&rows, ids)
            .filter_map(|(row, id)| read_one_shot_status(row, id, now))
            .collect())
    }

    fn one_shot_states(&self, ids: &[WorkId]) -> Result<Vec<Option<OneShotState>>, Error> {
        let (now, rows) = self.query(Purpose::Report, fetch(FETCH_ONE_SHOT_STATES, ids))?;
        let mut states = vec![None; ids.len()];
        for row in rows.iter() {
            states[row.index()] = read_state(row, now);
        }
        Ok(states)
    }

    fn prune_successes(&self, jobs: &[Arc<str>], most: usize) -> Result<usize, Error> {
        self.delete_expired_successes(jobs, most)
    }

    fn valid_leases(&self, job: &Arc<str>, key: &str) -> Result<(Now, Vec<LeasedWork>), Error> {
        self.find_valid_leases(job, key)
    }

    fn triggers(&self, ids: &[WorkId]) -> Result<Vec<TriggerStatus>, Error> {
        let statements = vec![fetch(FETCH_TRIGGERS, ids)];
        let (answer, pauses) = self.run_with_pauses(Purpose::Report, statements, ids)?;
        let read = |(row, id): (Row<'_>, &WorkId)| {
            let recurrence = Recurrence { outer_pauses: pauses.of(id), ..read_trigger(row, None) };
            let (payload, error) =
                (row.bytes("payload").unwrap_or_default(), row.text("last_error"));
            let last = (row.time("last_success_at"), error.as_deref());
            TriggerStatus::of(id, &recurrence, &payload, last, answer.now)
        };
        Ok(in_order(&answer.results[0], ids).map(read).collect())
    }

    fn history(
        &self,
        job: Option<&str>,
        filter: &Filter,
        before: Option<&Position>,
        limit: usize,
    ) -> Result<Vec<(Record, i64)>, Error> {
        self.read_history(job, filter, before, limit)
    }

    fn history_start(&self, job: &str) -> Result<Option<Moment>, Error> {
        self.read_history_start(job)
    }

    fn jobs(&self, names: &KeyRange, limit: usize) -> Result<(Now, Vec<JobSummary>), Error> {
        let statement = with_key_range(Statement::new(LIST_JOBS), names).bind("fold", UNFOLDED);
        let statements = vec![statement.bind("most", limit)];
        let (answer, pauses) = self.run_with_pauses(Purpose::Report, statements, &[])?;
        let outer_pauses = pauses.of(&WorkId::job(""));
        let read = |row: Row<'_>| JobSummary {
            name: row.text("name").unwrap_or_default().to_string(),
            recurrence: Recurrence { outer_pauses: outer_pauses.clone(), ..read_job(row, None) },
            counters: read_counters(row),
            backlog: Backlog::default(),
            runners: row.count("runners") as usize,
            has_timeout: row.count("runners") > 0 && row.count("runners_without_timeout") == 0,
        };
        Ok((answer.now, answer.results[0].iter().map(read).collect()))
    }

    fn pause_of_all(&self) -> Result<Pause, Error> {
        self.read_pause_of_all()
    }

    fn set_pause_of_all(&self, is_on: bool) -> Result<(), Error> {
        self.write_pause_of_all(is_on)
    }

    fn jobs_with_work(&self) -> Result<Vec<String>, Error> {
        let (_, rows) = self.query(Purpose::Report, Statement::frequent(JOBS_WITH_WORK))?;
        Ok(rows.iter().filter_map(|row| Some(row.text("name")?.to_string())).collect())
    }

    fn backlogs(&self, jobs: &[String], most: u64) -> Result<Vec<(Backlog, usize)>, Error> {
        let statement = Statement::frequent(BACKLOGS)
            .bind("kept_at", KEPT_AT)
            .bind("held_at", HELD_AT)
            .bind("most_wakes", LARGEST_BATCH)
            .bind("most", most.min(MOST_COUNTED_AT_ONCE));
        let input = Input::of(jobs).column("job", String::as_str);
        let (_, rows) =
            self.query(Purpose::Report, statement.bind("earliest", Moment::MIN).input(input))?;
        let mut backlogs = vec![Default::default(); jobs.len()];
        for row in rows.iter() {
            let backlog = self.read_backlog(&jobs[row.index()], row, most)?;
            backlogs[row.index()] = (backlog, row.count("runners") as usize);
        }
        Ok(backlogs)
    }
}

fn fetch(text: &'static str, ids: &[WorkId]) -> Statement {
    Statement::new(text).input(with_keys(Input::of(ids), |id| id))
}

/// The rows that a fetch found, each with its id, in the order of the ids.
fn in_order<'a>(rows: &'a Rows, ids: &'a [WorkId]) -> impl Iterator<Item = (Row<'a>, &'a WorkId)> {
    let mut rows: Vec<_> = rows.iter().collect();
    rows.sort_by_key(|row| row.index());
    rows.into_iter().map(|row| (row, &ids[row.index()]))
}

/// Reads the results of a statement that detaches leases, and of the deletion after it.
fn read_deleted(kind: WorkKind, job: &str, results: &[Rows]) -> Deleted {
    let detachment = Detachment { is_cancelled: kind == WorkKind::OneShot, is_job_removed: false };
    let read = |row: Row<'_>| {
        let work = WorkId::new(kind, job, row.text("key")?);
        Some(DetachedLease { work, token: row.int("lease_token")?, detachment })
    };
    Deleted { count: results[1].changed, detached: results[0].iter().filter_map(read).collect() }
}
