//! Keeping each job's history within its bounds.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::process::Maintained;
use crate::error::Error;
use crate::jobs::model::history::Retention;
use crate::jobs::store::batch_size::BatchSize;
use crate::jobs::store::batches::in_batches;
use crate::jobs::store::client::StoreClient;
use crate::jobs::store::scan_start::{PruningEnd, PruningStart, rest_after_full_scan};
use crate::jobs::system;
use crate::time::Moment;

/// Finding a job's excess walks its whole history, so a job with few new records waits this long.
const TRICKLE_INTERVAL: Duration = Duration::from_secs(5);
/// How many such jobs are pruned in one round of upkeep.
const TRICKLE_JOBS: usize = 20;
/// The longest rest between two rounds of all the jobs. Those rounds delete the old records of jobs
/// that no longer make new ones.
const LONGEST_ROUND_INTERVAL: Duration = Duration::from_secs(3600);

/// The records that this process has added to one job's history.
#[derive(Clone, Copy)]
pub(super) struct NewRecords {
    pub count: usize,
    pub earliest_start: Moment,
}

#[derive(Default)]
pub(super) struct Pruner {
    /// How many records each job has gained here since it was pruned, and since when.
    unpruned: BTreeMap<Arc<str>, (usize, Instant)>,
    /// For each job that was pruned lately: where that ended, and when to scan from the beginning.
    starts: BTreeMap<Arc<str>, (PruningStart, Instant)>,
    /// The last job that the round of all jobs has visited.
    last_visited: Arc<str>,
    round_ended: Option<Instant>,
    size: Option<BatchSize>,
}

impl Pruner {
    pub fn note_recorded(&mut self, job: Arc<str>, new: NewRecords) {
        if let Some((start, _)) = self.starts.get_mut(&job) {
            // The record of a long run may lie before where the last pruning ended.
            *start = start.map(|at| at.min(new.earliest_start));
        }
        self.unpruned.entry(job).or_insert_with(|| (0, system::instant())).0 += new.count;
    }

    pub fn prune(
        &mut self,
        client: &StoreClient,
        process: &dyn Maintained,
        is_stopped: impl Fn() -> bool,
    ) -> Result<(), Error> {
        let now = system::instant();
        self.starts.retain(|_, (_, full_scan_at)| *full_scan_at > now);
        let mut jobs = self.jobs_with_new_records(client.retention);
        jobs.extend(self.next_in_round(client.retention, process));
        for job in jobs {
            self.prune_job(client, &job, || is_stopped() || !process.is_running(&job))?;
        }
        Ok(())
    }

    /// The jobs to prune now: all with many new records, and the longest waiting of those with a
    /// few.
    fn jobs_with_new_records(&self, retention: Retention) -> Vec<Arc<str>> {
        let (mut jobs, mut with_few) = (Vec::new(), Vec::new());
        for (job, &(count, since)) in &self.unpruned {
            if count >= (retention.runs / 10).max(1) {
                jobs.push(Arc::clone(job));
            } else if system::elapsed(since) >= TRICKLE_INTERVAL {
                with_few.push((since, job));
            }
        }
        with_few.sort_unstable();
        jobs.extend(with_few.into_iter().take(TRICKLE_JOBS).map(|(_, job)| Arc::clone(job)));
        jobs
    }

    fn next_in_round(
        &mut self,
        retention: Retention,
        process: &dyn Maintained,
    ) -> Option<Arc<str>> {
        let rest = LONGEST_ROUND_INTERVAL.min(retention.age / 4);
        if self.round_ended.is_some_and(|at| system::elapsed(at) < rest) {
            return None;
        }
        let next = process.jobs_after(&self.last_visited, 1).pop().map(|it| Arc::clone(&it.name));
        let has_ended = next.is_none() && !self.last_visited.is_empty();
        self.round_ended = has_ended.then(system::instant);
        self.last_visited = next.clone().unwrap_or_default();
        next
    }

    fn prune_job(
        &mut self,
        client: &StoreClient,
        job: &Arc<str>,
        should_stop: impl Fn() -> bool,
    ) -> Result<(), Error> {
        let (known, began) = (self.starts.get(job).copied(), system::instant());
        let start = known.map_or([Moment::MIN; _], |(start, _)| start);
        let end = if should_stop() {
            PruningEnd::default()
        } else {
            client.store.excess_history(job, client.retention)?
        };
        let mut reached =
            std::array::from_fn(|class| end[class].map_or(start[class], |(at, _)| at));
        if end.iter().any(Option::is_some) {
            in_batches(self.size.get_or_insert_with(BatchSize::for_bulk_changes), |most| {
                let deleted = if should_stop() {
                    None
                } else {
                    client.store.prune_history(job, start, end, most)?
                };
                if deleted.is_none() {
                    reached = start;
                }
                Ok(deleted.unwrap_or(0) as usize)
            })?;
        }
        self.unpruned.remove(job);
        let full_scan_at = match known {
            Some((_, at)) => at,
            None => began + rest_after_full_scan(system::elapsed(began)),
        };
        self.starts.insert(Arc::clone(job), (reached, full_scan_at));
        Ok(())
    }
}
