//! A store as the application opens and configures it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::backend::Backend;
use super::client::StoreClient;
use super::migration::Migrate;
use super::open::{self, Access};
use crate::error::{Error, ErrorKind};
use crate::jobs::model::history::Retention;
use crate::jobs::model::limits::check_text;
use crate::jobs::model::work::Token;

pub(crate) const DEFAULT_POLL_INTERVAL: Duration = Duration::from_secs(1);
pub(crate) const DEFAULT_MAX_CONNECTIONS: usize = 10;
const DEFAULT_LEASE: Duration = Duration::from_secs(30);
/// A shorter lease could not be renewed in time by any database.
const SHORTEST_LEASE: Duration = Duration::from_millis(10);
const DEFAULT_HISTORY_AGE: Duration = Duration::from_secs(7 * 86_400);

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
    pub(crate) database: Option<Arc<dyn Backend>>,
    pub(crate) lease: Duration,
    pub(crate) poll_interval: Duration,
    max_connections: usize,
    instance_name: Option<String>,
    retention: Option<Retention>,
}

impl Store {
    /// Opens `memory:`, `sqlite:PATH` or `postgres://...`, and creates or migrates the tables.
    ///
    /// # Errors
    ///
    /// `InvalidConfig` if the URL is none of these or needs a feature that is off, and `Store` if
    /// the database cannot be reached or used, or a migration needs more than 30 s.
    pub fn open(url: &str) -> Result<Self, Error> {
        Self::open_with(url, Access::ReadWrite(Migrate::WithinDeadline))
    }

    /// Like [`open`](Self::open), but never creates or migrates anything.
    ///
    /// # Errors
    ///
    /// As for `open`, and `Store` if the tables are missing or out of date.
    pub fn open_existing(url: &str) -> Result<Self, Error> {
        Self::open_with(url, Access::ReadWrite(Migrate::Never))
    }

    /// Like [`open_existing`](Self::open_existing), for a [`Jobs::client`](crate::Jobs::client) that
    /// only looks. It needs only the right to read, so it can use a standby or a read-only file.
    /// Every change is a `Store` error.
    ///
    /// # Errors
    ///
    /// As for `open_existing`.
    pub fn open_read_only(url: &str) -> Result<Self, Error> {
        Self::open_with(url, Access::ReadOnly)
    }

    /// Creates or migrates the tables, however long that takes. Replicas keep running meanwhile.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open). The steps that were finished are kept, so it is safe to repeat.
    pub fn migrate(url: &str) -> Result<(), Error> {
        Self::open_with(url, Access::ReadWrite(Migrate::UntilDone)).map(drop)
    }

    fn open_with(url: &str, access: Access) -> Result<Self, Error> {
        Ok(Self { database: open::database(url.trim(), access)?, ..Self::memory() })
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

    /// The most PostgreSQL connections, at least one. Default: ten. Other stores ignore it.
    ///
    /// An idle process that runs jobs holds two, of which one listens for other processes' work.
    /// With a limit of one it finds that work only when it polls.
    #[must_use]
    pub fn max_connections(self, connections: usize) -> Self {
        Self { max_connections: connections, ..self }
    }

    /// What this process is called in the history and in [`Jobs::instances`](crate::Jobs::instances),
    /// in 1 to 255 bytes. Default: the host name and process id.
    #[must_use]
    pub fn instance_name(self, name: impl Into<String>) -> Self {
        Self { instance_name: Some(name.into()), ..self }
    }

    /// For each job, keeps at most `runs` successes, `runs` failures and `runs` other records, such
    /// as snoozes. None is older than `age`, except that its ten newest never age out. Default:
    /// 7 days, and 10,000 (100 in memory).
    ///
    /// A process prunes only the jobs that it has added, a few seconds behind their runs. Zero runs
    /// stops writing history, and deletes nothing.
    #[must_use]
    pub fn keep_history(self, age: Duration, runs: usize) -> Self {
        Self { retention: Some(Retention { age, runs }), ..self }
    }

    pub(crate) fn memory() -> Self {
        Self {
            database: None,
            lease: DEFAULT_LEASE,
            poll_interval: DEFAULT_POLL_INTERVAL,
            max_connections: DEFAULT_MAX_CONNECTIONS,
            instance_name: None,
            retention: None,
        }
    }

    /// The settings of the memory store beside this one. Nobody can take its work over.
    pub(crate) fn for_memory(&self) -> Self {
        let instance_name = self.instance_name.clone();
        Self { lease: Duration::MAX, instance_name, retention: self.retention, ..Self::memory() }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let refuse = |message: &str| Err(Error::new(ErrorKind::InvalidConfig, message));
        if self.lease < SHORTEST_LEASE {
            return refuse("the store's lease is under 10ms, too short to renew; try 30s");
        }
        if self.poll_interval.is_zero() {
            return refuse("the store's poll interval is zero; try 1s");
        }
        if self.max_connections == 0 {
            return refuse("the store's `max_connections` is zero; it needs at least one");
        }
        let named = self.instance_name.as_ref().map(|name| check_text("an instance's name", name));
        named.unwrap_or(Ok(())).or_else(|error| refuse(&error.to_string()))
    }

    pub(crate) fn retention(&self) -> Retention {
        let runs = if self.database.is_some() { 10_000 } else { 100 };
        self.retention.unwrap_or(Retention { age: DEFAULT_HISTORY_AGE, runs })
    }

    pub(crate) fn client(&self, store: Arc<dyn Backend>, instance: Token) -> Arc<StoreClient> {
        store.limit_connections(self.max_connections);
        let default_name = || format!("{}:{}", host_name(), std::process::id());
        let instance_name = self.instance_name.clone().unwrap_or_else(default_name).into();
        let (lease, retention) = (self.lease, self.retention());
        Arc::new(StoreClient { store, instance, instance_name, lease, retention })
    }
}

#[cfg(unix)]
fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

#[cfg(not(unix))]
fn host_name() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_default()
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store")
            .field("durable", &self.database.is_some())
            .field("lease", &self.lease)
            .field("poll_interval", &self.poll_interval)
            .field("max_connections", &self.max_connections)
            .field("instance_name", &self.instance_name)
            .field("history", &self.retention())
            .finish()
    }
}
