//! The embedded store.

pub(crate) mod application;
mod connect;
mod file;
mod journal;
pub(crate) mod migrate;
mod migrations;
mod on_disk;
mod read_only;
pub(crate) mod transaction;
mod url;

use std::sync::Arc;
use std::time::Duration;

use self::file::File;
use self::read_only::ReadOnlyFile;
use super::backend::Backend;
use super::open::Access;
use super::purpose::Purpose;
use super::sql::argument::WIDE_CELL;
use super::sql::database::{AfterSuccesses, Answer, Database, OwnStatements};
use super::sql::read_only::ReadOnly;
use super::sql::statement::{Statement, time_limit};
use super::sql::store::SqlStore;
use crate::error::Error;

/// `rest` is what follows `sqlite:` in the URL.
pub(super) fn open(rest: &str, access: Access) -> Result<Arc<dyn Backend>, Error> {
    Ok(match access {
        Access::ReadOnly => Arc::new(SqlStore::new(ReadOnly(ReadOnlyFile::open(rest)?))),
        Access::ReadWrite(migrate) => Arc::new(SqlStore::new(File::open(rest, migrate)?)),
    })
}

pub(crate) const STATEMENTS: OwnStatements = OwnStatements {
    enqueue: include_str!("statements/enqueue.sql"),
    enqueue_one: None,
    enqueue_members: None,
    enqueue_in_transaction: include_str!("application/enqueue.sql"),
    clock_step: Duration::from_millis(1),
    cell_width: WIDE_CELL,
    find_recurring: Some(include_str!("statements/find_recurring.sql")),
    claim_one_shots: include_str!("statements/claim_one_shots.sql"),
    finish_successes: &[
        include_str!("statements/find_unfinished.sql"),
        include_str!("statements/delete_successes.sql"),
    ],
    after_successes: Some(AfterSuccesses {
        record: include_str!("statements/record_successes.sql"),
        count: include_str!("statements/count_successes.sql"),
    }),
    lock_limited_job: None,
    rename_key: Some(include_str!("statements/rename_key.sql")),
    take_wakes: include_str!("statements/take_wakes.sql"),
    move_members: &[
        include_str!("statements/wake_unmovable.sql"),
        include_str!("statements/move_members.sql"),
    ],
};

// A writer has the whole file to itself, so no row is ever locked by another.
impl Database for File {
    const STATEMENTS: OwnStatements = STATEMENTS;

    fn try_run(
        &self,
        purpose: Purpose,
        statements: Vec<Statement>,
    ) -> Result<Option<Answer>, Error> {
        self.run(purpose, statements).map(Some)
    }

    fn run(&self, purpose: Purpose, statements: Vec<Statement>) -> Result<Answer, Error> {
        // A transaction that may write waits for the file's lock, which a read has no need of.
        let only_reads = statements.iter().all(transaction::only_reads);
        let purpose =
            if only_reads && purpose != Purpose::Report { Purpose::Poll } else { purpose };
        self.transact(purpose, time_limit(&statements), |connection| {
            transaction::run(connection, &statements)
        })
    }

    fn application_sql(&self, statement: &Statement) -> String {
        application::render(statement)
    }

    fn prepare_to_run_jobs(&self) -> Result<(), Error> {
        self.choose_journal_mode()
    }
}

impl Database for ReadOnlyFile {
    const STATEMENTS: OwnStatements = STATEMENTS;

    fn try_run(
        &self,
        purpose: Purpose,
        statements: Vec<Statement>,
    ) -> Result<Option<Answer>, Error> {
        self.run(purpose, statements).map(Some)
    }

    fn run(&self, _: Purpose, statements: Vec<Statement>) -> Result<Answer, Error> {
        self.read(time_limit(&statements), |connection| transaction::run(connection, &statements))
    }

    fn application_sql(&self, statement: &Statement) -> String {
        application::render(statement)
    }
}
