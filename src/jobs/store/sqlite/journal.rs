//! Choosing between a write-ahead log and a rollback journal.
//!
//! The choice stays with the file, and whether a log is safe depends on the version of SQLite. So it
//! is made by the service. A tool that creates the file may have a newer SQLite than the service has.

use rusqlite::{Connection, Result};

/// Before this version, two connections could corrupt a write-ahead log by a rare race.
const SAFE_WAL_VERSION: i32 = 3_051_003;

/// Gives a new file a write-ahead log, if that is safe. Any other keeps the mode that it has.
pub(super) fn choose_mode(connection: &Connection) -> Result<()> {
    if rusqlite::version_number() >= SAFE_WAL_VERSION && is_new(connection)? {
        connection.pragma_update(None, "journal_mode", "WAL")?;
    }
    Ok(())
}

/// It also reads the file, which makes SQLite create the files of a log that are missing.
pub(super) fn has_log(connection: &Connection) -> Result<bool> {
    connection.prepare("SELECT 1 FROM sqlite_schema")?.exists([])?;
    let mode: String = connection.pragma_query_value(None, "journal_mode", |row| row.get(0))?;
    Ok(mode == "wal")
}

/// Whether the file has nothing of the application's, and no job has been added to it.
fn is_new(connection: &Connection) -> Result<bool> {
    let finds = |query| connection.prepare(query)?.exists([]);
    if finds("SELECT 1 FROM sqlite_schema WHERE tbl_name NOT GLOB 'punctual_*'")? {
        return Ok(false);
    }
    let has_table = finds("SELECT 1 FROM sqlite_schema WHERE name = 'punctual_jobs'")?;
    Ok(!has_table || !finds("SELECT 1 FROM punctual_jobs")?)
}
