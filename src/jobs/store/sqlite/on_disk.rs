//! The database's files as the file system sees them.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

/// The files that were opened. Unix lets anyone delete or replace one that is open, after which
/// SQLite goes on committing to a file that no later process will find.
pub(super) struct OnDisk {
    log: PathBuf,
    opened: Vec<(PathBuf, FileId)>,
}

impl OnDisk {
    /// The database must be open, and have been read.
    pub fn find(path: &Path, has_log: bool) -> io::Result<Self> {
        let target = path.canonicalize()?;
        let mut paths = vec![path.to_owned()];
        if has_log {
            paths.extend(["-wal", "-shm"].map(|suffix| beside(&target, suffix)));
        }
        let opened = paths.into_iter().map(|path| file_id(&path).map(|id| (path, id)));
        Ok(Self { opened: opened.collect::<io::Result<_>>()?, log: beside(&target, "-wal") })
    }

    /// An error is its cause, as text.
    pub fn check_still_there(&self) -> Result<(), String> {
        let is_gone = |(path, id): &&(PathBuf, FileId)| match file_id(path) {
            Ok(found) => found != *id,
            Err(cause) => cause.kind() == io::ErrorKind::NotFound,
        };
        self.opened.iter().find(is_gone).map_or(Ok(()), |(path, _)| {
            Err(format!(
                "{} was deleted, moved or replaced while it was open; open the store again",
                path.display()
            ))
        })
    }

    /// Of the write-ahead log, in bytes. Zero if there is none.
    pub fn log_size(&self) -> u64 {
        self.log.metadata().map_or(0, |log| log.len())
    }
}

/// One of the files that SQLite keeps beside a database. `target` must not be a symbolic link.
pub(super) fn beside(target: &Path, suffix: &str) -> PathBuf {
    PathBuf::from(OsString::from_iter([target.as_os_str(), suffix.as_ref()]))
}

/// A device and an inode.
type FileId = Option<(u64, u64)>;

#[cfg(unix)]
fn file_id(path: &Path) -> io::Result<FileId> {
    use std::os::unix::fs::MetadataExt;

    path.metadata().map(|file| Some((file.dev(), file.ino())))
}

/// Windows does not let a file that SQLite has open be deleted.
#[cfg(not(unix))]
fn file_id(_: &Path) -> io::Result<FileId> {
    Ok(None)
}
