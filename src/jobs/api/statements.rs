//! Enqueueing in the application's own transaction.

use super::enqueue::Batch;
use super::jobs::Jobs;
use crate::error::Error;
use crate::jobs::model::limits::{invalid, needs_database};
use crate::jobs::model::one_shot::OneShot;
use crate::jobs::model::statement::Statement;

impl Jobs {
    /// SQL that does what [`enqueue_all`](Self::enqueue_all) would, with every option, for the
    /// application to commit or roll back with its own rows. This call does not use the database, so
    /// it never blocks.
    ///
    /// The statement counts [`after`](OneShot::after) from its execution, and fails for a recurring
    /// job. On PostgreSQL workers hear of it at the commit, and on SQLite at their next poll.
    ///
    /// ```
    /// # #[cfg(feature = "sqlite")] {
    /// use punctual::{Jobs, OneShot, Store};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("app.db").display().to_string();
    /// let jobs = Jobs::client(Store::open(&format!("sqlite:{path}"))?)?;
    /// let mut connection = rusqlite::Connection::open(&path)?;
    /// connection.execute("CREATE TABLE users (name TEXT)", [])?;
    ///
    /// let welcome = jobs.enqueue_statement([OneShot::new("welcome").payload("ada")])?;
    /// let transaction = connection.transaction()?;
    /// transaction.execute("INSERT INTO users VALUES ('ada')", [])?;
    /// transaction.execute(welcome.sql(), [welcome.argument()])?;
    /// transaction.commit()?;
    /// assert_eq!(jobs.status("welcome")?.waiting, 1);
    /// # }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of `enqueue_all`, apart from `Store`. Also `InvalidInput` with the memory store, and for
    /// a `per_process` job.
    pub fn enqueue_statement(
        &self,
        one_shots: impl IntoIterator<Item = OneShot>,
    ) -> Result<Statement, Error> {
        let no_database = || invalid("the `memory:` store has no transactions; use `enqueue_all`");
        let route = self.main_route();
        let notice_within = route.notice_within().ok_or_else(no_database)?;
        let Batch { keys, in_database, in_memory, .. } = self.accept_all(one_shots)?;
        if let Some(new) = in_memory.first() {
            return Err(needs_database(&new.job));
        }
        let statement = route.store().enqueue_statement(&in_database, notice_within);
        Ok(Statement { keys, ..statement.ok_or_else(no_database)? })
    }
}
