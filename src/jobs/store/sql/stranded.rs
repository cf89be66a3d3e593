//! Failing the one-shots of recurring jobs, which nothing can run.

use std::sync::Arc;
use std::time::Duration;

use super::database::Database;
use super::fleet::with_silence;
use super::kept::KEPT_AT;
use super::statement::{Input, Statement};
use super::store::SqlStore;
use crate::error::Error;
use crate::jobs::model::limits::STRANDED;
use crate::jobs::model::work::Token;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::LARGEST_BATCH;

const FIND_STRANDED: &str = include_str!("statements/find_stranded.sql");
const FAIL_STRANDED: &str = include_str!("statements/fail_stranded.sql");

impl<D: Database> SqlStore<D> {
    /// It reads first, since nearly always there is nothing to write.
    pub(super) fn fail_stranded_one_shots(
        &self,
        jobs: &[Arc<str>],
        instance: Token,
        lease: Duration,
    ) -> Result<Vec<(Arc<str>, u64)>, Error> {
        let statement = |text| {
            with_silence(Statement::new(text).bind("kept_at", KEPT_AT), lease)
                .bind("instance", instance)
        };
        let input = Input::of(jobs).column("job", Arc::clone);
        let (_, found) = self.query(Purpose::Maintain, statement(FIND_STRANDED).input(input))?;
        let mut failed = Vec::new();
        for job in found.iter().map(|row| &jobs[row.index()]) {
            let fail = statement(FAIL_STRANDED)
                .bind("job", Arc::clone(job))
                .bind("error", STRANDED)
                .bind("most", LARGEST_BATCH);
            let answer = self.try_run(Purpose::Maintain, vec![fail])?;
            failed.push((Arc::clone(job), answer.map_or(0, |answer| answer.results[0].changed)));
        }
        Ok(failed)
    }
}
