//! Where jobs are kept: in memory, or in a database that outlives the process.

pub(super) mod backend;
pub(super) mod memory;
mod migration;
mod open;
#[cfg(feature = "postgres")]
mod postgres;
pub(super) mod record;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod sql;
#[cfg(feature = "sqlite")]
mod sqlite;
pub(super) mod time;
pub(super) mod timeline;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use self::backend::Backend;
use self::migration::Migrate;
use crate::Error;

/// Where [`Jobs`](crate::Jobs) keeps its timers, one-shots and history.
///
/// ```
/// use punctual::{Jobs, ScheduledThreadPoolExecutor, Store};
///
/// let executor = ScheduledThreadPoolExecutor::new(2)?;
/// let jobs = Jobs::with_store(&executor, Store::open("memory:")?)?;
/// assert!(jobs.statuses()?.is_empty());
/// # Ok::<(), punctual::Error>(())
/// ```
pub struct Store {
    /// `None` for the memory store, which is made later, on the executor's clock.
    pub(super) database: Option<Arc<dyn Backend>>,
    pub(super) lease: Duration,
    pub(super) poll_interval: Duration,
}

impl Store {
    /// Opens `memory:`, `sqlite:PATH` or `postgres://...`, and creates or migrates the tables.
    ///
    /// # Errors
    ///
    /// `InvalidConfig` if the URL is none of these or needs a feature that is off, and `Store` if
    /// the database cannot be reached or used, or a migration needs more than 30 s.
    pub fn open(url: &str) -> Result<Self, Error> {
        Self::open_with(url, Migrate::WithinDeadline)
    }

    /// Like [`open`](Self::open), but never creates or migrates anything.
    ///
    /// # Errors
    ///
    /// As for `open`, and `Store` if the tables are missing or out of date.
    pub fn open_existing(url: &str) -> Result<Self, Error> {
        Self::open_with(url, Migrate::Never)
    }

    /// Creates or migrates the tables, however long that takes. Replicas keep running meanwhile.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open). The steps that were finished are kept, so it is safe to repeat.
    pub fn migrate(url: &str) -> Result<(), Error> {
        Self::open_with(url, Migrate::UntilDone).map(drop)
    }

    fn open_with(url: &str, migrate: Migrate) -> Result<Self, Error> {
        Ok(Self {
            database: open::database(url.trim(), migrate)?,
            lease: Duration::from_secs(30),
            poll_interval: Duration::from_secs(1),
        })
    }

    /// How long after a process dies another may take over its runs. Default: 30 s.
    ///
    /// A run may last longer, since its lease is renewed. It must be at least 10 ms, though the
    /// memory store has no use for it.
    #[must_use]
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease, ..self }
    }

    /// How soon another process's changes are seen. Default: 1 s. The memory store never polls.
    #[must_use]
    pub fn poll_interval(self, interval: Duration) -> Self {
        Self { poll_interval: interval, ..self }
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store")
            .field("durable", &self.database.is_some())
            .field("lease", &self.lease)
            .field("poll_interval", &self.poll_interval)
            .finish()
    }
}
