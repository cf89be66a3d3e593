//! Reading the pauses that apply to recurrences beside their own.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::database::{Answer, Database};
use super::rows::Row;
use super::statement::{Input, Statement};
use super::store::SqlStore;
use crate::error::Error;
use crate::jobs::model::recurrence::pause::Pause;
use crate::jobs::model::work::{WorkId, WorkKind};
use crate::jobs::store::purpose::Purpose;

const LOAD_PAUSES: &str = include_str!("statements/load_pauses.sql");

#[derive(Default)]
pub(super) struct OuterPauses {
    by_job: HashMap<Arc<str>, Pause>,
}

impl OuterPauses {
    pub fn of(&self, work: &WorkId) -> Vec<Pause> {
        let of_job = if work.kind == WorkKind::Trigger { self.by_job.get(&work.job) } else { None };
        of_job.copied().into_iter().filter(Pause::is_known).collect()
    }
}

impl<D: Database> SqlStore<D> {
    /// Runs statements that read those recurrences, and reads their pauses in the same transaction.
    pub(super) fn run_with_pauses(
        &self,
        purpose: Purpose,
        mut statements: Vec<Statement>,
        ids: &[WorkId],
    ) -> Result<(Answer, OuterPauses), Error> {
        if matches!(purpose, Purpose::Renew | Purpose::Finish) {
            return Ok((self.database.run(purpose, statements)?, OuterPauses::default()));
        }
        let triggers = ids.iter().filter(|id| id.kind == WorkKind::Trigger);
        let jobs = Vec::from_iter(BTreeSet::from_iter(triggers.map(|id| &id.job)));
        let input = Input::of(&jobs).column("job", |&job| Arc::clone(job));
        statements.push(Statement::new(LOAD_PAUSES).input(input));
        let mut answer = self.database.run(purpose, statements)?;
        let of_jobs = answer.results.pop().unwrap_or_default();
        let by_job = of_jobs.iter().filter_map(|row| Some((row.text("name")?, read_pause(row))));
        Ok((answer, OuterPauses { by_job: by_job.collect() }))
    }
}

fn read_pause(row: Row<'_>) -> Pause {
    Pause { is_on: row.flag("paused"), since: row.time("paused_at"), until: row.time("resumed_at") }
}
