//! Opening a connection to the file, and waiting while another has it.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, OpenFlags, Result};

use super::{journal, transaction};
use crate::jobs::store::migration::Migrate;
use crate::jobs::store::queue::LARGEST_BATCH;

/// The first version with `STRICT` tables.
const OLDEST_VERSION: i32 = 3_037_000;
/// SQLite's own waits grow to 100 ms, in which a busy neighbour would always get there first.
const BUSY_SLICE: Duration = Duration::from_millis(3);
/// The bytes that a full batch changes if its rows are far apart, as those of many groups are: a page
/// of the table and one in each of two indexes.
const BATCH_CHANGES: i64 = LARGEST_BATCH as i64 * 3 * 4096;

/// Names what SQLite would only call "unable to open database file", or not notice.
pub(super) fn check_place(path: &Path, may_create: bool) -> Result<(), String> {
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
        Err(_) if may_create => Ok(()),
        Err(_) => {
            Err("the file does not exist; check the URL, or create it with `Store::migrate`".into())
        }
    }
}

pub(super) fn reader(path: &Path) -> Result<Connection> {
    connect(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)
}

pub(super) fn writer(path: &Path, migrate: Migrate) -> Result<Connection> {
    let may_create = migrate != Migrate::Never;
    let connection = if may_create { connect(path, OpenFlags::default()) } else { reader(path) }?;
    // This fails on a read-only file before it is read. Reading would leave log files beside it
    // that are read-only too, and that lock out whoever may write.
    match connection.execute_batch("BEGIN; PRAGMA user_version = 0; ROLLBACK") {
        // A file that is only busy can be written, and a tool must not wait to look at it.
        Err(error) if is_busy(&error) => connection.execute_batch("ROLLBACK")?,
        outcome => outcome?,
    }
    // `EXTRA` is `FULL`, and also makes the deletion of a rollback journal survive a power cut.
    connection.execute_batch("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")?;
    size_for_batches(&connection)?;
    // That is `Store::open`. The other ways of opening are also those of tools.
    if migrate == Migrate::WithinDeadline {
        journal::choose_mode(&connection)?;
    }
    Ok(connection)
}

/// SQLite's defaults, a cache of 2 MB and a checkpoint every 4 MB, are less than one batch may change.
/// It would then write pages before the commit and read them back, and checkpoint after every commit.
fn size_for_batches(writer: &Connection) -> Result<()> {
    let page_size: i64 = writer.pragma_query_value(None, "page_size", |row| row.get(0))?;
    let pages = BATCH_CHANGES / page_size;
    writer.pragma_update(None, "cache_size", pages)?;
    writer.pragma_update(None, "wal_autocheckpoint", pages)
}

fn connect(path: &Path, flags: OpenFlags) -> Result<Connection> {
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(BUSY_SLICE)?;
    transaction::reuse_statements(&connection)?;
    Ok(connection)
}

/// Tries again while another connection has the file, for ever if there is no deadline.
pub(super) fn until<T>(
    deadline: Option<Instant>,
    mut attempt: impl FnMut() -> Result<T>,
) -> Result<T> {
    loop {
        match attempt() {
            Err(error) if is_busy(&error) && deadline.is_none_or(|at| Instant::now() < at) => {
                // Some conflicts are reported at once, and both sides must not return in step.
                thread::sleep(Duration::from_micros(fastrand::u64(..1_000)));
            }
            outcome => return outcome,
        }
    }
}

/// A report is interrupted only to let a renewal pass.
pub(super) fn is_busy(error: &rusqlite::Error) -> bool {
    matches!(
        error.sqlite_error_code(),
        Some(ErrorCode::DatabaseBusy | ErrorCode::OperationInterrupted)
    )
}

pub(super) fn describe(error: &rusqlite::Error) -> String {
    match error.sqlite_error_code() {
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly) => {
            format!("{error}; the file and its folder must be writable")
        }
        _ => error.to_string(),
    }
}
