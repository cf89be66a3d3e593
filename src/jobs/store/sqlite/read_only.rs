//! Reading a file that this process may have no right to write.
//!
//! To read a database that has a write-ahead log, SQLite creates the log's two files if they are
//! missing, as they are whenever no process has it open. In a read-only folder that fails. In a
//! writable one the files belong to the reader, and lock the service out. So such a database is read
//! as immutable, which needs no other file and takes no lock, and read again if it changed meanwhile.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::FairMutex;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::connect;
use super::file::{error, read, take_turn};
use super::migrate::check_up_to_date;
use super::on_disk::beside;
use super::url::Location;
use crate::error::Error;
use crate::jobs::store::open::Access;
use crate::jobs::store::purpose::CALL_DEADLINE;

/// It connects anew for each call, since a service may start or stop between two.
pub(super) struct ReadOnlyFile {
    path: PathBuf,
    /// Reads that overlapped would leave the service no moment at which to empty its log.
    turn: FairMutex<()>,
}

impl ReadOnlyFile {
    pub fn open(url_after_scheme: &str) -> Result<Self, Error> {
        let Location { path, .. } = Location::parse(url_after_scheme, Access::ReadOnly)?;
        connect::check_place(&path, false).map_err(|cause| error(&path, cause))?;
        let file = Self { path, turn: FairMutex::default() };
        file.read(CALL_DEADLINE, check_up_to_date)?.map_err(|cause| error(&file.path, cause))?;
        Ok(file)
    }

    /// Runs `work` in a transaction, and again if the file was busy or changed under it.
    pub fn read<T>(
        &self,
        time_limit: Duration,
        work: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        self.read_until(Instant::now() + time_limit, work).map_err(|cause| error(&self.path, cause))
    }

    fn read_until<T>(
        &self,
        deadline: Instant,
        work: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, String> {
        let _turn = take_turn(&self.turn, deadline)?;
        let cannot_open = |error| format!("{error}; the file must be readable");
        while Instant::now() < deadline {
            let before = FileState::of(&self.path)?;
            let is_immutable = !before.has_log && needs_log(&self.path);
            let mut reader = if is_immutable {
                connect_with(&self.path, "immutable=1").map_err(cannot_open)?
            } else {
                connect::reader(&self.path).map_err(cannot_open)?
            };
            let outcome = read(&mut reader, deadline, &work);
            drop(reader);
            let is_final = outcome.is_ok() && !is_immutable;
            if is_final || FileState::of(&self.path)? == before {
                return outcome;
            }
        }
        Err("the file kept changing while it was read".into())
    }
}

/// What any write changes, in a database that has a write-ahead log and was not open.
#[derive(PartialEq)]
struct FileState {
    has_log: bool,
    modified: Option<SystemTime>,
    size: u64,
}

impl FileState {
    fn of(path: &Path) -> Result<Self, String> {
        let target = path.canonicalize().map_err(|cause| cause.to_string())?;
        let has_log = beside(&target, "-wal").exists();
        let file = target.metadata().map_err(|cause| cause.to_string())?;
        Ok(Self { has_log, modified: file.modified().ok(), size: file.len() })
    }
}

/// Whether the database is in WAL mode, which is the one mode that SQLite refuses without locks.
///
/// Reading the header ourselves would be wrong: closing the file would release every lock that this
/// process's other connections have on it.
fn needs_log(path: &Path) -> bool {
    let version = connect_with(path, "nolock=1")
        .and_then(|probe| probe.pragma_query_value(None, "schema_version", |_| Ok(())));
    version.is_err_and(|error| error.sqlite_error_code() == Some(ErrorCode::CannotOpen))
}

fn connect_with(path: &Path, option: &str) -> rusqlite::Result<Connection> {
    let path = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    Connection::open_with_flags(format!("file:{path}?{option}"), flags)
}
