//! A database as a store.

use std::sync::atomic::{AtomicI64, Ordering};

use super::application::ApplicationSql;
use super::database::{Answer, Database};
use super::rows::Rows;
use super::schedule_cache::ScheduleCache;
use super::statement::Statement;
use super::unreadable::UnreadableSchedules;
use crate::error::Error;
use crate::jobs::model::time::Now;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::system::random_bits;

pub(crate) struct SqlStore<D> {
    pub(super) database: D,
    /// Orders the history records, and the counts, that have the same time.
    next_record_id: AtomicI64,
    pub(super) application_sql: ApplicationSql,
    pub(super) schedules: ScheduleCache,
    pub(super) unreadable: UnreadableSchedules,
}

impl<D: Database> SqlStore<D> {
    pub fn new(database: D) -> Self {
        Self {
            database,
            application_sql: ApplicationSql::default(),
            schedules: ScheduleCache::default(),
            unreadable: UnreadableSchedules::default(),
            next_record_id: AtomicI64::new((random_bits() >> 2) as i64),
        }
    }

    /// Gives the id before the first of so many new ones.
    pub(super) fn record_ids(&self, count: usize) -> i64 {
        self.next_record_id.fetch_add(count as i64, Ordering::Relaxed)
    }

    /// Runs one statement.
    pub(super) fn query(
        &self,
        purpose: Purpose,
        statement: Statement,
    ) -> Result<(Now, Rows), Error> {
        let Answer { now, mut results } = self.database.run(purpose, vec![statement])?;
        Ok((now, results.pop().unwrap_or_default()))
    }

    /// `None` if it met a lock, and its purpose is not one that waits.
    pub(super) fn try_run(
        &self,
        purpose: Purpose,
        statements: Vec<Statement>,
    ) -> Result<Option<Answer>, Error> {
        if purpose.waits_for_locks() {
            self.database.run(purpose, statements).map(Some)
        } else {
            self.database.try_run(purpose, statements)
        }
    }
}
