//! Checking stored schedules and one-shots against this process's declarations and the clock.
//!
//! A few are checked at a time, round and round, which costs the same with any number of them. All
//! are checked at once when there is a reason to expect a change.

use std::sync::Arc;

use super::process::Maintained;
use crate::error::Error;
use crate::jobs::model::cursor::Position;
use crate::jobs::model::job::Spec;
use crate::jobs::model::query::Filter;
use crate::jobs::model::work::{WorkId, WorkKind};
use crate::jobs::store::admin::{Scan, ScanIndex};
use crate::jobs::store::client::StoreClient;
use crate::jobs::store::queue::LARGEST_BATCH;
use crate::jobs::store::subscription::Notice;
use crate::jobs::telemetry::log;

const ROUTINE_BATCH: usize = 50;

#[derive(Default)]
pub(super) struct Reconciler {
    jobs: Round,
    triggers: Round,
    /// Where to resume among the triggers of the first on-demand job after `triggers.after`.
    next_trigger: Option<Position>,
}

#[derive(Default)]
struct Round {
    /// The last job that was checked.
    after: Arc<str>,
    is_hurried: bool,
}

impl Round {
    fn batch(&self) -> usize {
        if self.is_hurried { LARGEST_BATCH } else { ROUTINE_BATCH }
    }
}

impl Reconciler {
    pub fn hurry_jobs(&mut self) {
        self.jobs = Round { after: Arc::default(), is_hurried: true };
    }

    pub fn hurry_triggers(&mut self) {
        (self.triggers, self.next_trigger) =
            (Round { after: Arc::default(), is_hurried: true }, None);
    }

    pub fn is_hurried(&self) -> bool {
        self.jobs.is_hurried || self.triggers.is_hurried
    }

    /// Checks one batch of jobs and one of triggers.
    pub fn check(
        &mut self,
        client: &StoreClient,
        process: &Arc<dyn Maintained>,
    ) -> Result<(), Error> {
        let specs = process.jobs_after(&self.jobs.after, self.jobs.batch());
        for save in client.reconcile(&specs)? {
            Arc::clone(process).note_recorded(save.records);
            Arc::clone(process).note_changed(&save.work.job);
            client.store.announce(Notice::of_change(save.work.job));
        }
        if fail_stranded_one_shots(client, process, &specs)? | prune_successes(client, &specs)? {
            // The same jobs are checked again at once.
            self.jobs.is_hurried = true;
            return Ok(());
        }
        match specs.last() {
            Some(last) if specs.len() == self.jobs.batch() => {
                self.jobs.after = Arc::clone(&last.name)
            }
            _ => self.jobs = Round::default(),
        }
        self.check_triggers(client, process)
    }

    fn check_triggers(
        &mut self,
        client: &StoreClient,
        process: &Arc<dyn Maintained>,
    ) -> Result<(), Error> {
        let specs = process.jobs_after(&self.triggers.after, LARGEST_BATCH);
        let Some(spec) = specs.iter().find(|spec| !spec.recurs()) else {
            match specs.last() {
                Some(last) if specs.len() == LARGEST_BATCH => {
                    self.triggers.after = Arc::clone(&last.name)
                }
                _ => self.triggers = Round::default(),
            }
            return Ok(());
        };
        let (job, limit, filter) = (&spec.name, self.triggers.batch(), &Filter::default());
        let from = self.next_trigger.clone();
        let scan = Scan { job, index: ScanIndex::TriggersByKey, filter, from, skip: 0, limit };
        let listed = client.store.scan(&[scan])?.concat();
        let id = |key: &str| WorkId::new(WorkKind::Trigger, Arc::clone(job), key);
        let ids: Vec<_> = listed.iter().map(|it| id(&it.position.key)).collect();
        if client.reconcile_triggers(&ids)? {
            // Whatever changed one has probably changed many.
            self.triggers.is_hurried = true;
            Arc::clone(process).note_changed(job);
        }
        self.next_trigger = listed.get(limit - 1).map(|last| last.position.next());
        if self.next_trigger.is_none() {
            self.triggers.after = Arc::clone(job);
        }
        Ok(())
    }
}

/// Fails the one-shots of those jobs that recur. True if there may be more.
fn fail_stranded_one_shots(
    client: &StoreClient,
    process: &Arc<dyn Maintained>,
    specs: &[Arc<Spec>],
) -> Result<bool, Error> {
    let jobs: Vec<_> =
        specs.iter().filter(|it| it.recurs()).map(|it| Arc::clone(&it.name)).collect();
    if jobs.is_empty() {
        return Ok(false);
    }
    let mut has_more = false;
    for (job, count) in client.store.fail_stranded(&jobs, client.instance, client.lease)? {
        has_more |= count == LARGEST_BATCH as u64;
        if count > 0 {
            log!(
                error,
                job = &*job,
                count,
                "the job recurs, so its one-shots are now dead letters"
            );
        } else {
            // They may have the leases of a dead process, which only the runner can end.
            Arc::clone(process).note_changed(&job);
        }
    }
    Ok(has_more)
}

/// Deletes kept successes whose time is up, also of jobs that no longer keep any. True if there may
/// be more.
fn prune_successes(client: &StoreClient, specs: &[Arc<Spec>]) -> Result<bool, Error> {
    let jobs: Vec<_> = specs.iter().map(|spec| Arc::clone(&spec.name)).collect();
    Ok(!jobs.is_empty() && client.store.prune_successes(&jobs, LARGEST_BATCH)? == LARGEST_BATCH)
}
