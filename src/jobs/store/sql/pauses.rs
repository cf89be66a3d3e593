//! The pauses that apply to a recurrence beside its own: that of all jobs, and that of a trigger's job.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::database::{Answer, Database};
use super::rows::Row;
use super::statement::{Input, Statement};
use super::store::SqlStore;
use crate::error::Error;
use crate::jobs::model::recurrence::pause::{OuterPause, Pause};
use crate::jobs::model::work::{WorkId, WorkKind};
use crate::jobs::store::purpose::Purpose;

const LOAD_PAUSES: &str = include_str!("statements/load_pauses.sql");
const LOAD_PAUSE_OF_ALL: &str = include_str!("statements/load_pause_of_all.sql");
const PAUSE_ALL: &str = include_str!("statements/pause_all.sql");
const RESUME_ALL: &str = include_str!("statements/resume_all.sql");

#[derive(Default)]
pub(super) struct OuterPauses {
    of_all: Pause,
    by_job: HashMap<Arc<str>, Pause>,
}

impl OuterPauses {
    pub fn of(&self, work: &WorkId) -> Vec<OuterPause> {
        OuterPause::all_of(work.kind, self.of_all, self.by_job.get(&work.job).copied())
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
        statements.push(Statement::frequent(LOAD_PAUSES).input(input));
        statements.push(Statement::frequent(LOAD_PAUSE_OF_ALL));
        let mut answer = self.database.run(purpose, statements)?;
        let of_all = answer.results.pop().unwrap_or_default().first().map(read_pause);
        let of_jobs = answer.results.pop().unwrap_or_default();
        let by_job = of_jobs.iter().filter_map(|row| Some((row.text("name")?, read_pause(row))));
        Ok((answer, OuterPauses { of_all: of_all.unwrap_or_default(), by_job: by_job.collect() }))
    }

    pub(super) fn read_pause_of_all(&self) -> Result<Pause, Error> {
        Ok(self.run_with_pauses(Purpose::Report, Vec::new(), &[])?.1.of_all)
    }

    pub(super) fn write_pause_of_all(&self, is_on: bool) -> Result<(), Error> {
        let text = if is_on { PAUSE_ALL } else { RESUME_ALL };
        self.query(Purpose::Request, Statement::new(text)).map(drop)
    }
}

fn read_pause(row: Row<'_>) -> Pause {
    Pause { is_on: row.flag("paused"), since: row.time("paused_at"), until: row.time("resumed_at") }
}
