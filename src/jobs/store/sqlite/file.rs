//! Opening the file, and taking turns at it within the deadline of a call.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use crate::jobs::store::backend::CALL_DEADLINE;
use crate::jobs::store::sql::Access;
use crate::{Error, ErrorKind};

/// The first version with `STRICT` tables.
const OLDEST_VERSION: i32 = 3_037_000;
/// Before this version, two connections could corrupt a write-ahead log by a rare race.
const SAFE_WAL_VERSION: i32 = 3_051_003;
/// SQLite's own waits grow to 100 ms, in which a busy neighbour would always get there first.
const BUSY_SLICE: Duration = Duration::from_millis(3);

pub(super) struct File {
    path: PathBuf,
    connection: Mutex<Connection>,
    /// Counting a million one-shots must not hold up the renewal of a lease.
    reporter: Mutex<Connection>,
}

impl File {
    pub fn open(text: &str) -> Result<Self, Error> {
        let path = parse_path(text)?;
        check_place(&path).map_err(|cause| error(&path, cause))?;
        let deadline = Instant::now() + CALL_DEADLINE;
        let connect = || until(deadline, || connect(&path)).map_err(|cause| refusal(&path, &cause));
        Ok(Self { connection: Mutex::new(connect()?), reporter: Mutex::new(connect()?), path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn transact<T>(
        &self,
        access: Access,
        work: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        let (connection, behavior) = match access {
            Access::Report => (&self.reporter, TransactionBehavior::Deferred),
            Access::Poll => (&self.connection, TransactionBehavior::Deferred),
            _ => (&self.connection, TransactionBehavior::Immediate),
        };
        let deadline = Instant::now() + CALL_DEADLINE;
        let mut connection = connection.try_lock_until(deadline).ok_or_else(|| {
            error(&self.path, format_args!("database is locked, and was for {CALL_DEADLINE:?}"))
        })?;
        let outcome = until(deadline, || {
            let transaction = connection.transaction_with_behavior(behavior)?;
            let value = work(&transaction)?;
            transaction.commit().map(|()| value)
        });
        // A thread that enqueues in a loop would otherwise take the lock back before the engine woke.
        MutexGuard::unlock_fair(connection);
        outcome.map_err(|cause| refusal(&self.path, &cause))
    }
}

pub(super) fn error(path: &Path, cause: impl Display) -> Error {
    Error::new(ErrorKind::Store, format!("SQLite database {}: {cause}", path.display()))
}

fn refusal(path: &Path, cause: &rusqlite::Error) -> Error {
    let mend = match cause.sqlite_error_code() {
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly) => {
            "; the file and its folder must be writable"
        }
        _ => "",
    };
    error(path, format_args!("{cause}{mend}"))
}

/// Takes `PATH` and `//PATH`. The result is absolute, so SQLite never reads it as a URI.
fn parse_path(text: &str) -> Result<PathBuf, Error> {
    let invalid = |cause: &dyn Display| {
        Error::new(ErrorKind::InvalidConfig, format!("the SQLite URL cannot be used: {cause}"))
    };
    match text.strip_prefix("//").unwrap_or(text).trim_start() {
        "" => Err(invalid(&"it names no file; write `sqlite:PATH`")),
        ":memory:" => Err(invalid(&"for a store in memory, write `memory:`")),
        path if path.contains('?') => {
            Err(invalid(&"it takes no options; remove the `?` and the rest"))
        }
        path => std::path::absolute(path).map_err(|cause| invalid(&cause)),
    }
}

/// Names what SQLite would only call "unable to open database file", or not notice.
fn check_place(path: &Path) -> Result<(), String> {
    if rusqlite::version_number() < OLDEST_VERSION {
        let version = rusqlite::version();
        return Err(format!(
            "SQLite {version} is older than 3.37; use the `sqlite-bundled` feature"
        ));
    }
    if let Some(folder) = path.parent().filter(|folder| matches!(folder.try_exists(), Ok(false))) {
        return Err(format!("the folder {} does not exist", folder.display()));
    }
    match path.metadata() {
        Ok(found) if found.is_dir() => Err("that is a folder, not a file".into()),
        // SQLite takes a file of one byte for an empty database, and writes over it.
        Ok(found) if found.len() == 1 => Err("file is not a database".into()),
        Ok(_) => Ok(()),
        Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => Err(cause.to_string()),
        Err(_) => Ok(()),
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_SLICE)?;
    // This fails on a read-only file before it is read. Reading would leave log files beside it
    // that are read-only too, and that lock out whoever may write.
    connection.execute_batch("BEGIN; PRAGMA user_version = 0; ROLLBACK")?;
    connection.set_prepared_statement_cache_capacity(32);
    // `EXTRA` is `FULL`, and also makes the deletion of a rollback journal survive a power cut.
    connection.execute_batch("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")?;
    // A database that has anything in it keeps the journal mode that its owner chose.
    let is_empty = !connection.prepare("SELECT 1 FROM sqlite_schema")?.exists([])?;
    if is_empty && rusqlite::version_number() >= SAFE_WAL_VERSION {
        connection.pragma_update(None, "journal_mode", "WAL")?;
    }
    Ok(connection)
}

/// Tries again while another connection has the file.
fn until<T>(
    deadline: Instant,
    mut attempt: impl FnMut() -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    loop {
        match attempt() {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && Instant::now() < deadline =>
            {
                // Some conflicts are reported at once, and both sides must not return in step.
                thread::sleep(Duration::from_micros(fastrand::u64(..1_000)));
            }
            outcome => return outcome,
        }
    }
}
