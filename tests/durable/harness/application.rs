//! The application's own connection, which can hold a transaction open.

use std::time::SystemTime;

use super::database::{Database, Kind};

/// The `INSERT` that the documentation gives to applications, taken from the documentation.
pub fn documented_statement() -> &'static str {
    let page = include_str!("../../../docs/durability.md");
    let blocks = page.split("```sql\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    { blocks }.find(|sql| sql.contains("VALUES ($1, $2, $3, $4)")).unwrap()
}

pub enum Application {
    #[cfg(feature = "sqlite")]
    Sqlite(rusqlite::Connection),
    #[cfg(feature = "postgres")]
    Postgres(super::postgres::Session),
}

impl Application {
    pub fn connect(database: &Database) -> Self {
        match database.kind {
            #[cfg(feature = "sqlite")]
            Kind::Sqlite(_) => Self::Sqlite(database.connection()),
            #[cfg(feature = "postgres")]
            Kind::Postgres => Self::Postgres(super::postgres::Session::open(&database.url)),
        }
    }

    pub fn say(&self, sql: &str) {
        match self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite(connection) => connection.execute_batch(sql).unwrap(),
            #[cfg(feature = "postgres")]
            Self::Postgres(session) => session.wait(session.client.batch_execute(sql)).unwrap(),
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
                let micros = due.duration_since(std::time::UNIX_EPOCH).unwrap().as_micros() as i64;
                connection.execute(sql, (job, key, payload, micros)).is_ok()
            }
            #[cfg(feature = "postgres")]
            Self::Postgres(session) => {
                session.wait(session.client.execute(sql, &[&job, &key, &payload, &due])).is_ok()
            }
        }
    }
}
