//! SQL for the application to run in its own transaction.

use std::fmt;
use std::sync::Arc;

/// SQL for the application to run in its own transaction, with any driver. It comes from
/// [`Jobs::enqueue_statement`](crate::Jobs::enqueue_statement) or
/// [`Run::checkpoint_statement`](crate::Run::checkpoint_statement).
///
/// It names the store's schema, has one parameter, and returns no rows. Its text does not vary with
/// what it writes, so drivers can cache it, and users' text is only ever in the argument.
///
/// With sqlx: `query(AssertSqlSafe(statement.sql())).bind(statement.argument()).execute(&mut *tx)`.
#[derive(Clone)]
#[must_use = "a statement does nothing until it is run and committed"]
pub struct Statement {
    pub(crate) sql: Arc<str>,
    pub(crate) argument: Vec<u8>,
    pub(crate) keys: Vec<String>,
}

impl Statement {
    /// The text. Its parameter is `$1` on PostgreSQL, and `?1` on SQLite.
    pub fn sql(&self) -> &str {
        &self.sql
    }

    /// The bytes to bind to the parameter. They go with this text alone, so do not store them.
    pub fn argument(&self) -> &[u8] {
        &self.argument
    }

    /// The keys of its one-shots, in order. A checkpoint has none.
    pub fn keys(&self) -> &[String] {
        &self.keys
    }
}

impl fmt::Debug for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Statement")
            .field("keys", &self.keys)
            .field("argument_bytes", &self.argument.len())
            .finish_non_exhaustive()
    }
}
