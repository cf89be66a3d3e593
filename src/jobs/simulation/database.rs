//! The database: SQLite in memory, with the real migrations and statements.
//!
//! SQLite has no row locks, so PostgreSQL's are imitated. A transaction that writes a locked row
//! is rolled back, and a statement that skips locked rows does not see them.

use std::collections::BTreeSet;
use std::slice;
use std::time::Duration;

use rusqlite::{Connection, Result, Row};

use super::checks::ledger::ledger;
use super::commit::{
    Author, Commit, OneShotRow, RecordRow, SeriesRow, read_checkpoint, read_kept_until, time,
};
use super::groups::Group;
use super::tasks::now;
use crate::jobs::model::time::Now;
use crate::jobs::model::work::{WorkId, WorkKind};
use crate::jobs::store::migration::Migrate;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::sql::database::Answer;
use crate::jobs::store::sql::rows::Rows;
use crate::jobs::store::sql::statement::Statement;
use crate::jobs::store::sqlite::{STATEMENTS, migrate, transaction};

const HIDE_LOCKED: &str = "UPDATE punctual_one_shots SET job = '~' || job WHERE (job, key) IN (SELECT job, key FROM locked)";
const SHOW_LOCKED: &str =
    "UPDATE punctual_one_shots SET job = substr(job, 2) WHERE job >= '~' AND job < char(127)";
const WAKES: &str = "SELECT job, after_job, group_name FROM punctual_wakes";
const TIMERS: &str = "SELECT job, after_job, group_name FROM punctual_group_timers";

thread_local! {
    /// Every seed of a thread uses it, since preparing the statements takes as long as a seed.
    static CONNECTION: Connection = open();
}

/// What a wake or a timer asks a job to look at. `after_job` is empty for the job's own members.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wake {
    pub job: String,
    pub after_job: String,
    pub group_name: String,
}

impl Wake {
    pub fn group(&self) -> Group {
        let job = if self.after_job.is_empty() { &self.job } else { &self.after_job };
        Group::named(job, &self.group_name)
    }
}

fn open() -> Connection {
    let connection = migrate::open_migrated(Connection::open_in_memory, Migrate::UntilDone)
        .expect("the migrations apply");
    transaction::reuse_statements(&connection).expect("SQLite has these settings");
    connection.execute_batch("PRAGMA temp_store = MEMORY").expect("SQLite has this setting");
    connection.execute_batch(include_str!("observe.sql")).expect("the tables can be observed");
    connection
}

/// Empties the database. A seed is one transaction of SQLite, which the next seed rolls back.
pub fn reset() {
    with_connection(|connection| {
        if !connection.is_autocommit() {
            connection.execute_batch("ROLLBACK")?;
        }
        connection.execute_batch("BEGIN")
    });
}

/// Makes an application's transaction hold the one-shot's key for that long.
pub fn lock(work: &WorkId, length: Duration) {
    let until = now() + length;
    ledger().note_locked(work, until);
    let values = (&*work.job, &*work.key, until.as_micros() as i64);
    with_connection(|connection| connection.execute("INSERT INTO locked VALUES (?, ?, ?)", values));
}

pub fn wakes() -> BTreeSet<Wake> {
    read_wakes(WAKES)
}

pub fn timers() -> BTreeSet<Wake> {
    read_wakes(TIMERS)
}

fn read_wakes(text: &str) -> BTreeSet<Wake> {
    let read = |row: &Row<'_>| {
        Ok(Wake { job: row.get(0)?, after_job: row.get(1)?, group_name: row.get(2)? })
    };
    with_connection(|connection| connection.prepare_cached(text)?.query_map([], read)?.collect())
}

/// Runs one transaction and shows the checks what it changed. `None` means that it met a lock.
pub fn transact(author: Author, statements: &[Statement]) -> Option<Answer> {
    let (answer, commit) = with_connection(|connection| {
        let has_locks = ledger().has_locks();
        if has_locks {
            let mut unlock = connection.prepare_cached("DELETE FROM locked WHERE until <= ?")?;
            unlock.execute([now().as_micros() as i64])?;
            return run_among_locks(connection, author.purpose, statements);
        }
        // Nothing can make this transaction roll back, so it needs no savepoint.
        let answer = transaction::run(connection, statements)?;
        if statements.iter().all(transaction::only_reads) {
            return Ok(Some((answer, Commit::default())));
        }
        Ok(Some((answer, take_written(connection)?)))
    })?;
    ledger().committed(author, commit);
    Some(answer)
}

fn run_among_locks(
    connection: &Connection,
    purpose: Purpose,
    statements: &[Statement],
) -> Result<Option<(Answer, Commit)>> {
    let execute = |text| connection.prepare_cached(text)?.execute([]);
    execute("SAVEPOINT call")?;
    let mut answer = Answer { now: Now::single(super::clock::store_now()), results: Vec::new() };
    for statement in statements {
        let skips_locked = skips_locked_rows(statement.text, purpose);
        if skips_locked {
            execute(HIDE_LOCKED)?;
        }
        answer.results.extend(transaction::run(connection, slice::from_ref(statement))?.results);
        if skips_locked {
            execute(SHOW_LOCKED)?;
        }
        if statement.is_guard && answer.results.last().is_some_and(|it| it.first().is_some()) {
            break;
        }
    }
    answer.results.resize_with(statements.len(), Rows::default);
    let commit = take_written(connection)?;
    let met_lock = commit.one_shots.iter().any(|(work, _)| ledger().is_locked(work));
    if met_lock {
        execute("ROLLBACK TO call")?;
    }
    execute("RELEASE call")?;
    Ok(if met_lock { None } else { Some((answer, commit)) })
}

/// Whether the statement's counterpart on PostgreSQL passes over rows that are locked.
fn skips_locked_rows(text: &str, purpose: Purpose) -> bool {
    text == STATEMENTS.claim_one_shots
        || STATEMENTS.finish_successes.contains(&text)
        || STATEMENTS.move_members.contains(&text)
        || (text.contains("lock_or_skip") && !purpose.waits_for_locks())
}

fn take_written(connection: &Connection) -> Result<Commit> {
    let (mut commit, mut seen) = (Commit::default(), BTreeSet::new());
    let mut select = connection.prepare_cached("SELECT kind, job, key, number FROM written")?;
    let (mut rows, mut is_empty) = (select.query([])?, true);
    while let Some(row) = rows.next()? {
        is_empty = false;
        let kind = match row.get_ref(0)?.as_str()? {
            "one-shot" => WorkKind::OneShot,
            "trigger" => WorkKind::Trigger,
            "job" => WorkKind::Occurrence,
            "record" => {
                commit.records.push((row.get(3)?, RecordRow::read(connection, row.get(3)?)?));
                continue;
            }
            "checkpoint" => {
                commit.checkpoints.push(read_checkpoint(connection, row.get(3)?)?);
                continue;
            }
            "pause" => {
                commit.all_paused = Some(row.get(3)?);
                continue;
            }
            "group pause" => {
                let group = Group::named(row.get_ref(1)?.as_str()?, row.get_ref(2)?.as_str()?);
                commit.group_pauses.push((group, row.get(3)?));
                continue;
            }
            detached if detached.starts_with("detached ") => {
                let kind = match detached {
                    "detached one-shot" => WorkKind::OneShot,
                    "detached trigger" => WorkKind::Trigger,
                    _ => WorkKind::Occurrence,
                };
                let work = WorkId::new(kind, row.get_ref(1)?.as_str()?, row.get_ref(2)?.as_str()?);
                commit.ended_detached_leases.push((work, row.get(3)?));
                continue;
            }
            "admission lock" => {
                commit.admission_locks.push((row.get_ref(1)?.as_str()?.into(), time(row, 3)?));
                continue;
            }
            _ => {
                commit.deleted_records.push(row.get(3)?);
                continue;
            }
        };
        let work = WorkId::new(kind, row.get_ref(1)?.as_str()?, row.get_ref(2)?.as_str()?);
        if !seen.insert(work.clone()) {
            continue;
        }
        if kind == WorkKind::OneShot {
            let row = OneShotRow::read(connection, &work)?;
            if row.is_none() {
                commit
                    .kept
                    .extend(read_kept_until(connection, &work)?.map(|at| (work.clone(), at)));
            }
            commit.one_shots.push((work, row));
        } else {
            let row = SeriesRow::read(connection, &work)?;
            commit.series.push((work, row));
        }
    }
    drop(rows);
    if !is_empty {
        connection.prepare_cached("DELETE FROM written")?.execute([])?;
    }
    Ok(commit)
}

/// A statement that SQLite refuses is a bug, which the runner would otherwise retry in silence.
fn with_connection<T>(work: impl FnOnce(&Connection) -> Result<T>) -> T {
    CONNECTION.with(work).unwrap_or_else(|error| panic!("SQLite refused a statement: {error}"))
}
