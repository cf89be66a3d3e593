//! An empty database of either kind, with a side door for SQL and a way to cut it off.

use std::ops::Range;
#[cfg(feature = "sqlite")]
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

#[cfg(feature = "postgres")]
use super::postgres::{Cluster, psql};
#[cfg(feature = "postgres")]
use super::proxy::Proxy;

pub struct Database {
    pub url: String,
    pub kind: Kind,
}

pub enum Kind {
    #[cfg(feature = "sqlite")]
    Sqlite(tempfile::TempDir),
    #[cfg(feature = "postgres")]
    Postgres,
}

impl Database {
    #[cfg(feature = "sqlite")]
    pub fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let url = format!("sqlite:{}", folder.path().join("jobs.db").display());
        Self { url, kind: Kind::Sqlite(folder) }
    }

    #[cfg(feature = "postgres")]
    pub fn postgres() -> Self {
        Self::on(Cluster::shared())
    }

    #[cfg(feature = "postgres")]
    pub fn on(cluster: &Cluster) -> Self {
        Self { url: cluster.fresh_database(), kind: Kind::Postgres }
    }

    #[cfg(feature = "sqlite")]
    pub fn path(&self) -> &Path {
        Path::new(self.url.strip_prefix("sqlite:").unwrap())
    }

    /// A connection such as the application's own.
    #[cfg(feature = "sqlite")]
    pub fn connection(&self) -> rusqlite::Connection {
        connect_to_file(self.path())
    }

    /// Whichever of the two suits this database.
    pub fn either<T>(&self, sqlite: T, postgres: T) -> T {
        if self.url.starts_with("sqlite:") { sqlite } else { postgres }
    }

    /// Runs one statement, and returns the first column of its rows, one a line.
    pub fn sql(&self, statement: &str) -> String {
        match self.kind {
            #[cfg(feature = "sqlite")]
            Kind::Sqlite(_) => {
                let text = |row: &rusqlite::Row<'_>| {
                    row.get(0).or_else(|_| row.get(0).map(|number: i64| number.to_string()))
                };
                let connection = self.connection();
                let mut statement = connection.prepare(statement).unwrap();
                let rows = statement.query_map([], text).unwrap();
                rows.map(Result::unwrap).collect::<Vec<_>>().join("\n")
            }
            #[cfg(feature = "postgres")]
            Kind::Postgres => psql(&self.url, statement),
        }
    }

    /// How many one-shots meet a condition.
    pub fn count(&self, condition: &str) -> usize {
        self.sql(&format!("SELECT count(*) FROM punctual_one_shots WHERE {condition}"))
            .parse()
            .unwrap()
    }

    /// Adds one-shots that are due, with numbers for keys.
    pub fn seed(&self, job: &str, Range { start, end }: Range<usize>) {
        self.sql(&format!(
            "WITH RECURSIVE n (i) AS (SELECT {start} UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {end})
             INSERT INTO punctual_one_shots (job, key, due_at)
             SELECT '{job}', CAST(i AS text), {} FROM n",
            self.long_ago(),
        ));
    }

    /// Returns once admission has looked at every change that has been committed.
    #[track_caller]
    pub fn await_admission(&self) {
        super::eventually("no group is woken", || {
            self.sql("SELECT count(*) FROM punctual_wakes") == "0"
        });
    }

    /// When the lease of the only one-shot ends.
    pub fn lease_end(&self) -> SystemTime {
        let micros = self.either("lease_until", "(extract(epoch FROM lease_until) * 1e6)::bigint");
        let micros = self.sql(&format!("SELECT {micros} FROM punctual_one_shots"));
        UNIX_EPOCH + Duration::from_micros(micros.parse().unwrap())
    }

    /// A time in the past, as SQL.
    pub fn long_ago(&self) -> &'static str {
        self.either("0", "'epoch'::timestamptz")
    }

    /// Any time since 1970, as SQL.
    pub fn time(&self, time: SystemTime) -> String {
        let since_1970 = self.span(time.duration_since(UNIX_EPOCH).unwrap());
        format!("({} + {since_1970})", self.long_ago())
    }

    /// A duration, as SQL.
    pub fn span(&self, duration: Duration) -> String {
        // Before PostgreSQL 15, each number in an interval's text must fit in 32 bits.
        let (seconds, micros) = (duration.as_secs(), duration.subsec_micros());
        let interval =
            format!("({seconds} * interval '1 second' + interval '{micros} microseconds')");
        self.either(duration.as_micros().to_string(), interval)
    }

    /// Moves every time in the rows of the jobs back, as if this much time had passed.
    pub fn let_pass(&self, time: Duration) {
        self.shift_times('-', time);
    }

    /// Moves them forward, as if the database's clock had been set back by this much.
    pub fn set_clock_back(&self, time: Duration) {
        self.shift_times('+', time);
    }

    fn shift_times(&self, sign: char, time: Duration) {
        let columns = self.sql(self.either(
            "SELECT name FROM pragma_table_info('punctual_jobs') WHERE name GLOB '*_at'",
            "SELECT column_name FROM information_schema.columns
             WHERE table_name = 'punctual_jobs' AND column_name ~ '_at$' AND is_generated = 'NEVER'",
        ));
        let span = self.span(time);
        let shift = |column| format!("{column} = {column} {sign} {span}");
        let shifts = Vec::from_iter(columns.lines().map(shift)).join(", ");
        self.sql(&format!("UPDATE punctual_jobs SET {shifts}, revision = ~revision"));
    }

    /// Ends every lease now, to save waiting for those of a process that has died.
    pub fn expire_leases(&self) {
        let (past, held) = (self.long_ago(), "WHERE lease_token IS NOT NULL");
        self.sql(&format!("UPDATE punctual_one_shots SET lease_until = {past} {held}"));
        self.sql(&format!(
            "UPDATE punctual_jobs SET lease_until = {past}, claim_at = {past} {held}"
        ));
    }

    /// A way to the database that can be cut.
    pub fn link(&self) -> Link {
        match self.kind {
            #[cfg(feature = "sqlite")]
            Kind::Sqlite(_) => {
                Link { url: self.url.clone(), means: Means::Lock(self.connection()) }
            }
            #[cfg(feature = "postgres")]
            Kind::Postgres => {
                let (url, proxy) = Proxy::in_front_of(&self.url);
                Link { url, means: Means::Proxy(proxy) }
            }
        }
    }
}

#[cfg(feature = "sqlite")]
pub fn connect_to_file(path: &Path) -> rusqlite::Connection {
    #[allow(unused_mut, reason = "only newer versions of rusqlite need it")]
    let mut connection = rusqlite::Connection::open(path).unwrap();
    // SQLite's own handler waits ever longer, and so would starve beside a busy store.
    let patient = |waits| {
        std::thread::sleep(Duration::from_millis(1));
        u128::try_from(waits).unwrap() < super::PATIENCE.as_millis()
    };
    connection.busy_handler(Some(patient as fn(i32) -> bool)).unwrap();
    connection
}

pub struct Link {
    pub url: String,
    means: Means,
}

enum Means {
    /// Cuts off every process: another connection takes the write lock and keeps it.
    #[cfg(feature = "sqlite")]
    Lock(rusqlite::Connection),
    /// Cuts off only those that use this link: the network goes silent.
    #[cfg(feature = "postgres")]
    Proxy(Proxy),
}

impl Link {
    pub fn cut(&self) {
        self.set_cut(true);
    }

    pub fn mend(&self) {
        self.set_cut(false);
    }

    fn set_cut(&self, cut: bool) {
        match &self.means {
            #[cfg(feature = "sqlite")]
            Means::Lock(connection) => {
                connection.execute_batch(if cut { "BEGIN IMMEDIATE" } else { "ROLLBACK" }).unwrap();
            }
            #[cfg(feature = "postgres")]
            Means::Proxy(proxy) => proxy.set_silent(cut),
        }
    }
}
