//! A connection of the benchmark's own, to either database.

use std::time::{Duration, SystemTime};

use rusqlite::types::ValueRef;
use tokio_postgres::SimpleQueryMessage;

use crate::postgres::Session;
use crate::queue::Fallible;

pub enum Connection {
    Postgres(Session),
    Sqlite(rusqlite::Connection),
}

impl Connection {
    pub fn open(url: &str) -> Fallible<Self> {
        Ok(match url.strip_prefix("sqlite:") {
            Some(path) => Self::Sqlite(rusqlite::Connection::open(path)?),
            None => Self::Postgres(Session::open(url)),
        })
    }

    pub fn execute(&self, statements: &str) -> Fallible {
        match self {
            Self::Postgres(_) => self.column(statements).map(drop),
            Self::Sqlite(connection) => Ok(connection.execute_batch(statements)?),
        }
    }

    /// The first column, as text.
    pub fn column(&self, query: &str) -> Fallible<Vec<String>> {
        match self {
            Self::Postgres(session) => {
                let messages = session.wait(session.client.simple_query(query));
                let messages = messages.map_err(|error| match error.as_db_error() {
                    Some(cause) => format!("{cause}, in: {query}"),
                    None => error.to_string(),
                })?;
                let text = |message| match message {
                    SimpleQueryMessage::Row(row) => row.get(0).map(str::to_owned),
                    _ => None,
                };
                Ok(messages.into_iter().filter_map(text).collect())
            }
            Self::Sqlite(connection) => {
                let mut statement = connection.prepare(query)?;
                let rows = statement.query_map([], |row| match row.get_ref(0)? {
                    ValueRef::Integer(number) => Ok(number.to_string()),
                    _ => row.get(0),
                })?;
                Ok(rows.collect::<Result<_, _>>()?)
            }
        }
    }

    pub fn number(&self, query: &str) -> Fallible<u64> {
        Ok(self.column(query)?.first().ok_or(format!("no row from: {query}"))?.parse()?)
    }

    /// Whichever of the two suits this database.
    pub fn either<T>(&self, postgres: T, sqlite: T) -> T {
        if matches!(self, Self::Postgres(_)) { postgres } else { sqlite }
    }

    /// A table whose column `n` counts from 0 to below `rows`.
    pub fn series(&self, rows: u64) -> String {
        self.either(
            format!("generate_series(0::bigint, {rows} - 1) AS n"),
            format!(
                "(WITH RECURSIVE series (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM series LIMIT {rows})
                  SELECT n FROM series)"
            ),
        )
    }

    /// The time that is the expression `micros` after 1970.
    pub fn time(&self, micros: &str) -> String {
        self.either(
            format!("(timestamptz 'epoch' + ({micros}) * interval '1 microsecond')"),
            format!("({micros})"),
        )
    }

    /// punctual's columns and indexes, to tell a fixture that is out of date.
    pub fn schema(&self) -> Fallible<Vec<String>> {
        self.column(self.either(
            "SELECT indexdef FROM pg_indexes WHERE tablename LIKE 'punctual%'
             UNION SELECT concat_ws(' ', table_name, column_name, data_type, generation_expression)
             FROM information_schema.columns WHERE table_name LIKE 'punctual%'
             UNION SELECT concat(relname, reloptions) FROM pg_class WHERE relname LIKE 'punctual%'
             ORDER BY 1",
            "SELECT sql FROM sqlite_schema WHERE tbl_name LIKE 'punctual%' AND sql NOT NULL ORDER BY 1",
        ))
    }

    /// Runs `load` without the secondary indexes and builds them afterwards, which is much faster.
    pub fn without_indexes(&self, load: impl FnOnce() -> Fallible) -> Fallible {
        let indexes = self.either(
            "(SELECT indexname AS name, indexdef AS sql FROM pg_indexes
              WHERE tablename LIKE 'punctual%' AND indexdef NOT LIKE '%UNIQUE%') AS indexes",
            "sqlite_schema WHERE type = 'index' AND tbl_name LIKE 'punctual%' AND sql NOT NULL",
        );
        let create = self.column(&format!("SELECT sql FROM {indexes}"))?;
        self.execute(self.either(
            "SET maintenance_work_mem = '1GB'",
            "PRAGMA cache_size = -1000000; PRAGMA synchronous = OFF",
        ))?;
        self.execute(
            &self.column(&format!("SELECT 'DROP INDEX ' || name FROM {indexes}"))?.join(";"),
        )?;
        load()?;
        self.execute(&create.join(";"))
    }

    /// The size of the tables and their indexes.
    pub fn bytes(&self) -> Fallible<u64> {
        self.number(self.either(
            "SELECT sum(pg_total_relation_size(oid)) FROM pg_class
             WHERE relkind = 'r' AND relname LIKE 'punctual%'",
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
        ))
    }
}

/// For [`Connection::time`].
pub fn micros_from_now(delay: Duration) -> u128 {
    (SystemTime::UNIX_EPOCH.elapsed().expect("after 1970") + delay).as_micros()
}
