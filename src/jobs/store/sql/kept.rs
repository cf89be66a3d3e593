//! One-shots that have succeeded and are kept.
//!
//! Such a row stays in `punctual_one_shots`, so that an `INSERT` of its key always conflicts with
//! it. It has neither failed nor a lease, or the documented statements would not treat it as
//! present. What keeps it from every claim, release 0.2.0's too, is a `retry_at` of [`KEPT_AT`].

use std::sync::Arc;

use super::database::Database;
use super::statement::{Input, Statement};
use super::store::SqlStore;
use crate::error::Error;
use crate::jobs::store::purpose::Purpose;
use crate::time::Moment;

const FIND_EXPIRED_SUCCESSES: &str = include_str!("statements/find_expired_successes.sql");
const DELETE_EXPIRED_SUCCESSES: &str = include_str!("statements/delete_expired_successes.sql");

/// An odd instant on the last day of 9999, which no other one-shot is ready at. The kept ones lie
/// together there in the indexes of waiting one-shots, so a scan of those can step over them all.
pub(super) const KEPT_AT: Moment = 253_402_214_400_314_159_000;

impl<D: Database> SqlStore<D> {
    /// It looks before it writes, since on SQLite even an empty write locks the file.
    pub(super) fn delete_expired_successes(
        &self,
        jobs: &[Arc<str>],
        most: usize,
    ) -> Result<usize, Error> {
        let input = Input::of(jobs).column("job", Arc::clone);
        let find = Statement::frequent(FIND_EXPIRED_SUCCESSES).input(input);
        let (_, found) = self.query(Purpose::Report, find)?;
        let mut most_deleted = 0;
        for row in found.iter() {
            let statement = Statement::new(DELETE_EXPIRED_SUCCESSES)
                .bind("job", Arc::clone(&jobs[row.index()]))
                .bind("start", row.time("first_until"))
                .bind("most", most);
            if let Some(answer) = self.try_run(Purpose::Maintain, vec![statement])? {
                most_deleted = most_deleted.max(answer.results[0].changed as usize);
            }
        }
        Ok(most_deleted)
    }
}
