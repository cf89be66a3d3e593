//! Loading and saving recurring jobs and triggers.

use std::collections::HashSet;
use std::sync::Arc;

use super::columns::{expected_input, job_input, read_job, read_trigger, trigger_input, with_keys};
use super::counts::{FencedWrite, accept_writes};
use super::database::Database;
use super::enqueue::follow_up_statements;
use super::fleet::register_statements;
use super::limits::{close_grant, limited_until, open_grant};
use super::statement::{Input, Statement};
use super::store::SqlStore;
use crate::error::Error;
use crate::jobs::model::one_shot::Priority;
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::time::Now;
use crate::jobs::model::work::{Fenced, Token, WorkId, WorkKind};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::{ReadyRecurrence, Save, SaveBatch, Saved, Wanted, Writer};

const LOAD_JOBS: &str = include_str!("statements/load_jobs.sql");
const LOAD_TRIGGERS: &str = include_str!("statements/load_triggers.sql");
const READY_TRIGGERS: &str = include_str!("statements/ready_triggers.sql");
const READY_SUSPECT_TRIGGERS: &str = include_str!("statements/ready_suspect_triggers.sql");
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
        let keys = |some| with_keys(Input::of(some), |it: &(usize, &WorkId)| it.1);
        let statements = vec![
            Statement::new(LOAD_JOBS).input(keys(&jobs)),
            Statement::frequent(LOAD_TRIGGERS).input(keys(&triggers)),
        ];
        let (answer, pauses) = self.run_with_pauses(purpose, statements, ids)?;
        let is_for_a_run = matches!(purpose, Purpose::Poll | Purpose::Renew | Purpose::Finish);
        let cache = is_for_a_run.then_some(&self.schedules);
        let mut loaded = vec![None; ids.len()];
        for row in answer.results[0].iter() {
            loaded[jobs[row.index()].0] = Some(read_job(row, cache));
        }
        for row in answer.results[1].iter() {
            let recurrence = read_trigger(row, cache);
            self.unreadable.note(row.text("schedule"), &recurrence);
            loaded[triggers[row.index()].0] = Some(recurrence);
        }
        for (id, recurrence) in ids.iter().zip(&mut loaded) {
            if let Some(recurrence) = recurrence {
                recurrence.outer_pauses = pauses.of(id);
            }
        }
        Ok((answer.now, loaded))
    }

    pub(super) fn load_ready_triggers(
        &self,
        wanted: &Wanted,
        most_bytes: usize,
    ) -> Result<(Now, Vec<ReadyRecurrence>), Error> {
        let job = &wanted.spec.name;
        let text =
            if wanted.source.holds_suspects { READY_SUSPECT_TRIGGERS } else { READY_TRIGGERS };
        let statement = Statement::new(text)
            .bind("job", Arc::clone(job))
            .bind("start", wanted.start.of(Priority::Normal).0)
            .bind("most", wanted.most + wanted.extra_triggers)
            .bind("most_bytes", most_bytes);
        let any_trigger = [WorkId::new(WorkKind::Trigger, Arc::clone(job), "")];
        let mut unreadable = Vec::new();
        loop {
            let statements = vec![self.unreadable.bind(statement.clone())];
            let (answer, pauses) = self.run_with_pauses(Purpose::Poll, statements, &any_trigger)?;
            let (mut readable, mut has_news) = (Vec::new(), false);
            for row in answer.results[0].iter() {
                let key = row.text("key").unwrap_or_default();
                let ready = ReadyRecurrence {
                    work: WorkId::new(WorkKind::Trigger, Arc::clone(job), key),
                    recurrence: Recurrence {
                        outer_pauses: pauses.of(&any_trigger[0]),
                        ..read_trigger(row, Some(&self.schedules))
                    },
                    payload: row.bytes("payload").unwrap_or_default(),
                };
                if self.unreadable.note(row.text("schedule"), &ready.recurrence) {
                    has_news = true;
                    unreadable.push(ready);
                } else if ready.recurrence.readable_schedule().is_some() {
                    readable.push(ready);
                }
            }
            // The next try passes over the unreadable ones, which may have hidden others.
            if !has_news || !readable.is_empty() {
                readable.append(&mut unreadable);
                return Ok((answer.now, readable));
            }
        }
    }

    pub(super) fn save_recurrences(
        &self,
        writer: &Writer<'_>,
        batch: &SaveBatch<'_>,
    ) -> Result<Saved, Error> {
        let SaveBatch { saves, revision, grant, registration } = *batch;
        let (triggers, jobs): (Vec<_>, Vec<_>) =
            saves.iter().partition(|it| it.work.kind == WorkKind::Trigger);
        let create = |text, some: &[&Save]| {
            let new: Vec<_> = some.iter().copied().filter(|it| it.expected.is_none()).collect();
            Statement::new(text).input(expected_input(&new, revision))
        };
        let save = |text| {
            Statement::new(text).bind("revision", revision).bind("has_grant", grant.is_some())
        };
        let mut statements = open_grant::<D>(grant);
        if let Some(registration) = registration {
            self.database.prepare_to_run_jobs()?;
            statements.extend(register_statements(registration));
        }
        statements.extend([create(CREATE_JOBS, &jobs), create(CREATE_TRIGGERS, &triggers)]);
        let first_save = statements.len();
        statements.push(save(SAVE_JOBS).input(job_input(&jobs, revision)));
        statements.push(save(SAVE_TRIGGERS).input(trigger_input(&triggers, revision)));
        statements.extend(self.effects_of_saves(writer, saves, revision));
        statements.extend(close_grant(grant));

        let Some(answer) = self.try_run(writer.purpose, statements)? else {
            return Ok(Saved { results: vec![Fenced::Blocked; saves.len()], limited_until: None });
        };
        let rows = answer.results[first_save..][..2].iter().flat_map(|rows| rows.iter());
        let saved: HashSet<_> =
            rows.filter_map(|row| row.text("job").zip(row.text("key"))).collect();
        let result = |Save { work, .. }: &Save| {
            let is_saved = saved.contains(&(Arc::clone(&work.job), Arc::clone(&work.key)));
            if is_saved { Fenced::Applied } else { Fenced::Lost }
        };
        Ok(Saved {
            results: saves.iter().map(result).collect(),
            limited_until: limited_until(grant, &answer),
        })
    }

    /// The counts, records and follow-ups of those saves that have been given the revision.
    fn effects_of_saves(
        &self,
        writer: &Writer<'_>,
        saves: &[Save],
        revision: Token,
    ) -> Vec<Statement> {
        let has_effects = |save: &&Save| {
            save.report.is_some() || !save.records.is_empty() || !save.follow_ups.is_empty()
        };
        let saves: Vec<_> =
            saves.iter().filter(has_effects).zip(self.record_ids(saves.len()) + 1..).collect();
        let mut writes = Vec::new();
        for &(save, receipt) in &saves {
            writes.push(FencedWrite {
                receipt,
                work: &save.work,
                fence: revision,
                detachment: None,
                must_have_expired: false,
                claim_id: save.receipt,
                // A recurring job's own save has counted its report.
                report: if save.work.kind == WorkKind::Trigger {
                    save.report.as_ref()
                } else {
                    None
                },
                was_counted: save.was_counted,
            });
        }
        let records = saves
            .iter()
            .flat_map(|&(save, receipt)| save.records.iter().map(move |it| (it, receipt)));
        let runs = saves.iter().map(|&(save, receipt)| (&save.work, receipt, &save.follow_ups[..]));
        let mut statements =
            vec![accept_writes(writer, &writes), self.record_history(writer, records)];
        statements.extend(follow_up_statements(writer, runs));
        statements
    }
}
