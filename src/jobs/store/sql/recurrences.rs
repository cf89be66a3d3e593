//! Loading and saving recurring jobs and triggers.

use std::collections::HashSet;
use std::sync::Arc;

use super::columns::{
    expected_input, job_input, read_job, read_recurrence, trigger_input, with_keys,
};
use super::database::Database;
use super::enqueue::follow_up_statements;
use super::fleet::register_statements;
use super::history::count_reports;
use super::limits::{close_grant, limited_until, open_grant};
use super::rows::Row;
use super::statement::{Input, Statement};
use super::store::{Fenceable, SqlStore};
use crate::error::Error;
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::time::Now;
use crate::jobs::model::work::{Fenced, WorkId, WorkKind};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::{ReadyRecurrence, Save, SaveBatch, Saved};

const LOAD_JOBS: &str = include_str!("statements/load_jobs.sql");
const LOAD_TRIGGERS: &str = include_str!("statements/load_triggers.sql");
const READY_TRIGGERS: &str = include_str!("statements/ready_triggers.sql");
const CREATE_JOBS: &str = include_str!("statements/create_jobs.sql");
const CREATE_TRIGGERS: &str = include_str!("statements/create_triggers.sql");
const SAVE_JOBS: &str = include_str!("statements/save_jobs.sql");
const SAVE_TRIGGERS: &str = include_str!("statements/save_triggers.sql");

impl<D: Database> SqlStore<D> {
    pub(super) fn load_recurrences(
        &self,
        purpose: Purpose,
        ids: &[WorkId],
    ) -> Result<(Now, Vec<Option<Recurrence>>), Error> {
        let (triggers, jobs): (Vec<_>, Vec<_>) =
            ids.iter().enumerate().partition(|(_, id)| id.kind == WorkKind::Trigger);
        let load = |text, some| {
            Statement::new(text).input(with_keys(Input::of(some), |it: &(usize, &WorkId)| it.1))
        };
        let answer = self
            .database
            .run(purpose, vec![load(LOAD_JOBS, &jobs), load(LOAD_TRIGGERS, &triggers)])?;
        let is_for_a_run = matches!(purpose, Purpose::Poll | Purpose::Renew | Purpose::Finish);
        let cache = is_for_a_run.then_some(&self.schedules);
        let mut loaded = vec![None; ids.len()];
        for row in answer.results[0].iter() {
            loaded[jobs[row.index()].0] = Some(read_job(row, cache));
        }
        for row in answer.results[1].iter() {
            loaded[triggers[row.index()].0] = Some(read_recurrence(row, cache));
        }
        Ok((answer.now, loaded))
    }

    pub(super) fn load_ready_triggers(
        &self,
        job: &Arc<str>,
        most: usize,
        most_bytes: usize,
    ) -> Result<(Now, Vec<ReadyRecurrence>), Error> {
        let statement = Statement::new(READY_TRIGGERS).bind("job", Arc::clone(job));
        let (now, rows) =
            self.query(Purpose::Poll, statement.bind("most", most).bind("most_bytes", most_bytes))?;
        let read = |row: Row<'_>| ReadyRecurrence {
            work: WorkId::new(
                WorkKind::Trigger,
                Arc::clone(job),
                row.text("key").unwrap_or_default(),
            ),
            recurrence: Recurrence {
                resumed_at: row.time("job_resumed_at"),
                ..read_recurrence(row, Some(&self.schedules))
            },
            payload: row.bytes("payload").unwrap_or_default(),
        };
        Ok((now, rows.iter().map(read).collect()))
    }

    pub(super) fn save_recurrences(
        &self,
        purpose: Purpose,
        batch: &SaveBatch<'_>,
    ) -> Result<Saved, Error> {
        let SaveBatch { saves, revision, keeps_history, grant, registration } = *batch;
        let mut until = None;
        let results = self.write_around_locks(purpose, &Vec::from_iter(saves), |saves| {
            let (triggers, jobs): (Vec<_>, Vec<_>) =
                saves.iter().partition(|it| it.work.kind == WorkKind::Trigger);
            let create = |text, some: &[&Save]| {
                let new: Vec<_> = some.iter().copied().filter(|it| it.expected.is_none()).collect();
                Statement::new(text).input(expected_input(&new, revision))
            };
            let mut statements = open_grant::<D>(grant);
            statements.extend(registration.into_iter().flat_map(register_statements));
            statements.extend([create(CREATE_JOBS, &jobs), create(CREATE_TRIGGERS, &triggers)]);
            let first_save = statements.len();
            statements.extend([
                Statement::new(SAVE_JOBS)
                    .bind("revision", revision)
                    .input(job_input(&jobs, revision)),
                Statement::new(SAVE_TRIGGERS)
                    .bind("revision", revision)
                    .input(trigger_input(&triggers, revision)),
            ]);
            let records = saves.iter().flat_map(|it| &it.records).filter(|_| keeps_history);
            statements.push(
                self.record_history(&Vec::from_iter(records.map(|record| (record, revision)))),
            );
            let reports = triggers
                .iter()
                .filter_map(|it| Some((it.report.as_ref()?, &it.work, revision, it.was_counted)));
            statements.push(count_reports(&Vec::from_iter(reports)));
            statements.extend(follow_up_statements(
                saves.iter().map(|it| (&it.work, revision, &it.follow_ups[..])),
            ));
            statements.extend(close_grant(grant));

            let Some(answer) = self.try_run(purpose, statements)? else { return Ok(None) };
            until = limited_until(grant, &answer);
            let rows = answer.results[first_save..][..2].iter().flat_map(|rows| rows.iter());
            let saved: HashSet<_> =
                rows.filter_map(|row| row.text("job").zip(row.text("key"))).collect();
            let is_saved =
                |it: &Save| saved.contains(&(Arc::clone(&it.work.job), Arc::clone(&it.work.key)));
            Ok(Some(
                saves
                    .iter()
                    .map(|it| if is_saved(it) { Fenced::Applied } else { Fenced::Lost })
                    .collect(),
            ))
        })?;
        Ok(Saved { results, limited_until: until })
    }
}

impl Fenceable for Save {
    fn work(&self) -> &WorkId {
        &self.work
    }

    fn writes_job(&self) -> bool {
        self.work.kind == WorkKind::Occurrence || self.report.is_some()
    }

    fn has_follow_ups(&self) -> bool {
        !self.follow_ups.is_empty()
    }
}
