//! Migrating the file, a transaction at a time. A writer has the whole file to itself, so any
//! number of processes can do this at once, and a kill only undoes the step in progress.

use std::thread;
use std::time::{Duration, SystemTime};

use rusqlite::{Connection, Result, TransactionBehavior};

use super::connect::{describe, is_busy, until};
use super::migrations::STEPS;
use crate::jobs::store::migration::Migrate;
use crate::jobs::store::migration::steps::{
    Recorded, RecordedStep, Step, deadline_for, out_of_time,
};
use crate::time::moment_of;

/// Opens the connection that writes, with the tables up to date. An error is its cause, as text.
pub(crate) fn open_migrated(
    connect: impl Fn() -> Result<Connection>,
    migrate: Migrate,
) -> Result<Connection, String> {
    let deadline = deadline_for(migrate);
    // Another process's migration may have the file, so even this waits as long as one would.
    let mut connection = until(deadline, &connect).map_err(|error| describe(&error))?;
    // Tables that are up to date need no write lock, so a tool can look while another process writes.
    if let Ok(Ok(())) = until(deadline, || check_up_to_date(&*connection.transaction()?)) {
        return Ok(connection);
    }
    loop {
        let turn = until(deadline, || {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let recorded = read_recorded(&transaction)?;
            let pending = recorded.pending(STEPS, migrate);
            match pending.as_deref() {
                Err(refusal) => return Ok(Err(refusal.clone())),
                Ok([]) => return check_tables(&transaction).map(|()| Ok(true)),
                Ok([first, rest @ ..]) if recorded.formats.is_none() => {
                    transaction.execute_batch(first.sql)?;
                    rest.iter().try_for_each(|step| apply(&transaction, step))?;
                }
                Ok([next, ..]) => apply(&transaction, next)?,
            }
            until(deadline, || transaction.execute_batch("COMMIT")).map(|()| Ok(false))
        });
        match turn {
            Ok(Ok(true)) => return Ok(connection),
            // Running replicas get their turn between two steps.
            Ok(Ok(false)) => thread::sleep(Duration::from_millis(3)),
            Ok(Err(refusal)) => return Err(refusal),
            Err(error) if is_busy(&error) => return Err(out_of_time("the database is locked")),
            Err(error) => return Err(describe(&error)),
        }
    }
}

/// The inner error says why this release cannot use the tables as they are.
pub(super) fn check_up_to_date(connection: &Connection) -> Result<Result<(), String>> {
    match read_recorded(connection)?.pending(STEPS, Migrate::Never) {
        Ok(_) => check_tables(connection).map(Ok),
        Err(refusal) => Ok(Err(refusal)),
    }
}

fn apply(connection: &Connection, step: &Step) -> Result<()> {
    connection.execute_batch(step.sql)?;
    let now = moment_of(SystemTime::now()).div_euclid(1_000) as i64;
    let record =
        "INSERT INTO punctual_migrations (name, oldest_release, applied_at) VALUES (?, ?, ?)";
    connection.execute(record, (step.name, step.oldest_release, now)).map(drop)
}

/// A table that someone has dropped should fail now, and not when the first job is due.
fn check_tables(connection: &Connection) -> Result<()> {
    let mut tables = STEPS.iter().flat_map(Step::new_tables);
    tables.try_for_each(|table| connection.prepare(&format!("SELECT 1 FROM {table}")).map(drop))
}

fn read_recorded(connection: &Connection) -> Result<Recorded> {
    let exists =
        |table| connection.prepare("SELECT 1 FROM sqlite_schema WHERE name = ?")?.exists([table]);
    let mut recorded = Recorded::default();
    if exists("punctual_schema")? {
        let mut formats = connection.prepare("SELECT version FROM punctual_schema")?;
        recorded.formats = Some(formats.query_map([], |row| row.get(0))?.collect::<Result<_>>()?);
    }
    if exists("punctual_migrations")? {
        let mut steps =
            connection.prepare("SELECT name, oldest_release FROM punctual_migrations")?;
        let steps = steps.query_map([], |row| {
            Ok(RecordedStep { name: row.get(0)?, oldest_release: row.get(1)?, is_applied: true })
        })?;
        recorded.steps = steps.collect::<Result<_>>()?;
    }
    Ok(recorded)
}
