//! Adding and removing jobs.

use std::sync::Arc;

use super::jobs::Jobs;
use super::route::Route;
use super::scans::{WAITING, for_each_batch};
use crate::error::{Error, ErrorKind};
use crate::jobs::model::job::Job;
use crate::jobs::model::limits::{shut_down, unknown_job};
use crate::jobs::model::query::Filter;
use crate::jobs::store::admin::ScanIndex;
use crate::jobs::store::batch_size::BatchSize;
use crate::jobs::store::batches::in_batches;
use crate::jobs::store::count::count;

/// A job with more rows than this is paused while they are deleted.
const LARGE: u64 = 1000;

impl Jobs {
    /// Starts running a job in this process.
    ///
    /// If the store has the job already, with the schedule that it declares here, then its timer,
    /// pause and any [`reschedule`](Self::reschedule) stand. A change of modifiers moves no due
    /// time, a changed period counts from the last occurrence, and an occurrence that is due or
    /// running is kept. Among live processes, the most recently started one's schedule is in force.
    ///
    /// # Errors
    ///
    /// `DuplicateJob` if this `Jobs` has the name. `InvalidInput` for an option that is out of
    /// range, such as zero attempts. `InvalidSchedule` for a zero period. `InvalidConfig` in a
    /// [`client`](Self::client). `Shutdown` once the executor has shut down.
    pub fn add(&self, job: Job) -> Result<(), Error> {
        let Job { spec, body } = job;
        spec.check()?;
        let (name, body) = (spec.name.clone(), body.into());
        let runners = || self.routes().filter_map(|route| Some((route, route.runner.as_ref()?)));
        let Some((_, runner)) = runners().find(|(route, _)| route.is_memory() || !spec.per_process)
        else {
            let message = "a client runs no jobs; to add one, use Jobs::with_store";
            return Err(Error::new(ErrorKind::InvalidConfig, message));
        };
        if self.is_shut_down() {
            return Err(shut_down());
        }
        let guard = self.0.names.lock(&name);
        // A job whose async runtime has gone can be added again to the same store.
        let is_taken = |other: &Route| other.spec(&name).is_some();
        let elsewhere = runners().filter(|(_, other)| !std::ptr::eq(*other, runner));
        if runner.declared().is_running(&name) || elsewhere.map(|(route, _)| route).any(is_taken) {
            let message = format!("a job named {name:?} has been added already; remove it first");
            return Err(Error::new(ErrorKind::DuplicateJob, message));
        }
        let replaced = Arc::clone(runner).add(spec, &body);
        drop(guard);
        replaced.map(drop)
    }

    /// Deletes a job with its history, its one-shots and its triggers, in batches if there are
    /// many. A run in progress is left to end. It leaves no record, and only its follow-ups for other
    /// jobs are enqueued.
    ///
    /// # Errors
    ///
    /// `UnknownJob` if neither this process nor the store has it. After a `Store` error a large job
    /// may be left paused and partly deleted; call it again.
    pub fn remove(&self, job: &str) -> Result<(), Error> {
        let guard = self.0.names.lock(job);
        let route = self.route_to_change(job)?;
        let had_rows = !route.is_memory() && self.delete_most_rows(route, job)?;
        let was_stored = route.store().delete_job(job)? || had_rows;
        route.note_ended(job);
        let body = route.runner.clone().and_then(|runner| runner.remove(job));
        #[cfg(feature = "metrics")]
        if was_stored {
            crate::jobs::metrics::clear_gauges(job);
        }
        let unregistered =
            body.as_ref().map(|_| route.store().unregister(route.client.instance, job));
        drop(guard);
        unregistered.unwrap_or_else(|| if was_stored { Ok(()) } else { Err(unknown_job(job)) })
    }

    /// Leaves the leased one-shots, since deleting them one by one would cancel their runs. True if it deleted any work.
    fn delete_most_rows(&self, route: &Route, job: &str) -> Result<bool, Error> {
        let (store, everything) = (route.store(), &Filter::default());
        // No count or scan sees the kept successes whose time is up, and there may be any number.
        in_batches(&mut BatchSize::for_bulk_changes(), |most| {
            store.prune_successes(&[job.into()], most)
        })?;
        let backlogs = store.backlogs(&[job.to_owned()], LARGE)?;
        let kept = count(store, job, ScanIndex::Succeeded, everything, LARGE)?;
        let is_large =
            backlogs.iter().any(|(it, _)| it.waiting + it.failed + it.triggers + kept >= LARGE);
        if is_large {
            self.pause(job)?;
            for index in
                WAITING.into_iter().chain([ScanIndex::FailedOldestFirst, ScanIndex::Succeeded])
            {
                let delete =
                    |keys: &[String]| store.delete_one_shots(job, keys, everything).map(drop);
                for_each_batch(route, job, index, everything, delete)?;
            }
            let delete = |keys: &[String]| store.delete_triggers(job, keys).map(drop);
            for_each_batch(route, job, ScanIndex::TriggersByKey, everything, delete)?;
        }
        in_batches(&mut BatchSize::for_bulk_changes(), |most| {
            Ok(store.delete_history(job, most)? as usize)
        })?;
        Ok(is_large)
    }
}
