//! The application's own connection, which can hold a transaction open.

use std::time::{SystemTime, UNIX_EPOCH};

use punctual::Statement;

use super::database::Database;
#[cfg(feature = "sqlite")]
use super::database::connect_to_file;

/// The first block of SQL in docs/durability.md that has these words.
pub fn documented(words: &str) -> &'static str {
    let page = include_str!("../../../docs/durability.md");
    let blocks = page.split("```sql\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    { blocks }.find(|sql| sql.contains(words)).unwrap()
}

/// The `INSERT` that the documentation gives to applications.
pub fn documented_statement() -> &'static str {
    documented("VALUES ($1, $2, $3, $4)")
}

/// The one that also names a group.
pub fn grouped_statement() -> &'static str {
    documented("excluded.group_name")
}

/// The payload of what [`Application::insert_in_group`] enqueues.
pub const SQL_PAYLOAD: &[u8] = b"by SQL";

pub enum Application {
    #[cfg(feature = "sqlite")]
    Sqlite(rusqlite::Connection),
    #[cfg(feature = "postgres")]
    Postgres(super::postgres::Session),
}

impl Application {
    pub fn connect(database: &Database) -> Self {
        Self::open(&database.url)
    }

    pub fn open(url: &str) -> Self {
        match url.strip_prefix("sqlite:") {
            #[cfg(feature = "sqlite")]
            Some(path) => Self::Sqlite(connect_to_file(path.as_ref())),
            #[cfg(feature = "postgres")]
            None => Self::Postgres(super::postgres::Session::open(url)),
            #[allow(unreachable_patterns, reason = "it depends on the features")]
            _ => unreachable!("the feature for {url} is off"),
        }
    }

    /// Runs one of the library's statements, and asserts that it gives no row. An error is the
    /// database's message.
    pub fn run(&self, statement: &Statement) -> Result<(), String> {
        let (sql, argument) = (statement.sql(), statement.argument());
        match self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite(connection) => {
                connection.execute(sql, [argument]).map(drop).map_err(|error| error.to_string())
            }
            #[cfg(feature = "postgres")]
            Self::Postgres(session) => {
                // An unnamed statement also works through a pooler.
                let parameter = (&argument as _, tokio_postgres::types::Type::BYTEA);
                let rows = session.wait(session.client.query_typed(sql, &[parameter]));
                rows.map(|rows| assert!(rows.is_empty())).map_err(|error| format!("{error:?}"))
            }
        }
    }

    #[track_caller]
    pub fn say(&self, sql: &str) {
        self.try_to_say(sql).unwrap();
    }

    pub fn try_to_say(&self, sql: &str) -> Result<(), String> {
        match self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite(connection) => {
                connection.execute_batch(sql).map_err(|error| error.to_string())
            }
            #[cfg(feature = "postgres")]
            Self::Postgres(session) => session
                .wait(session.client.batch_execute(sql))
                .map_err(|error| format!("{error:?}")),
        }
    }

    /// Runs the documented statement. True if the database accepted it.
    pub fn enqueue(&self, job: &str, key: &str, payload: &[u8], due: SystemTime) -> bool {
        self.insert(documented_statement(), job, key, payload, due)
    }

    /// The same for another statement with those parameters.
    pub fn insert(&self, sql: &str, job: &str, key: &str, payload: &[u8], due: SystemTime) -> bool {
        match self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite(connection) => {
                let micros = due.duration_since(UNIX_EPOCH).unwrap().as_micros() as i64;
                connection.execute(sql, (job, key, payload, micros)).is_ok()
            }
            #[cfg(feature = "postgres")]
            Self::Postgres(session) => {
                session.wait(session.client.execute(sql, &[&job, &key, &payload, &due])).is_ok()
            }
        }
    }

    /// Runs the documented statement with a group, for a one-shot that is due.
    #[track_caller]
    pub fn enqueue_in_group(&self, job: &str, key: &str, group: &str) {
        self.insert_in_group(grouped_statement(), job, key, Some(group)).unwrap();
    }

    /// The same for any statement with those parameters. An error is the database's message.
    pub fn insert_in_group(
        &self,
        sql: &str,
        job: &str,
        key: &str,
        group: Option<&str>,
    ) -> Result<(), String> {
        let payload = SQL_PAYLOAD;
        match self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite(connection) => {
                let result = connection.execute(sql, (job, key, payload, 0, group));
                result.map(drop).map_err(|error| error.to_string())
            }
            #[cfg(feature = "postgres")]
            Self::Postgres(session) => {
                use tokio_postgres::types::Type;
                // An unnamed statement also works through a pooler.
                let result = session.wait(session.client.query_typed(
                    sql,
                    &[
                        (&job, Type::TEXT),
                        (&key, Type::TEXT),
                        (&payload, Type::BYTEA),
                        (&UNIX_EPOCH, Type::TIMESTAMPTZ),
                        (&group, Type::TEXT),
                    ],
                ));
                result.map(drop).map_err(|error| error.as_db_error().unwrap().message().to_owned())
            }
        }
    }
}
