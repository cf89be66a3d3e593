//! Retrying and cancelling in bulk, and abandoning a stuck run.

use super::enqueue::cancel_keys;
use super::jobs::Jobs;
use super::scans::{for_each_batch, one_shot_indexes};
use crate::error::Error;
use crate::jobs::model::limits::check_key;
use crate::jobs::model::one_shot::OneShotState;
use crate::jobs::model::query::Query;
use crate::jobs::model::retry::Retry;
use crate::jobs::model::time::between;
use crate::jobs::model::verdict::Started;
use crate::jobs::model::work::{Fenced, LeasePhase};
use crate::jobs::runner::core::event::Change;
use crate::jobs::store::admin::ScanIndex;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::LeasedWork;
use crate::jobs::store::subscription::Notice;
use crate::jobs::system;
use crate::jobs::telemetry::log;
use crate::time::moment_of;

impl Jobs {
    /// Makes the matching one-shots that have failed, or wait for a retry, due now with fresh
    /// attempts, and returns how many. Their `due_at` stays. It works in batches, at any size.
    ///
    /// # Errors
    ///
    /// `InvalidInput` for a query with no job, or with a limit or a cursor. After a `Store` error
    /// some may have been retried.
    pub fn retry(&self, query: &Query) -> Result<u64, Error> {
        let (job, query) = query.checked_for_bulk("retry")?;
        let route = self.route_to_change(job)?;
        let indexes: &[_] = match query.filter.state {
            Some(OneShotState::Waiting | OneShotState::Running) => &[],
            _ if query.is_by_key => &[ScanIndex::OneShotsByKey],
            Some(OneShotState::Retrying) => &[ScanIndex::Retrying],
            Some(OneShotState::Failed) => &[ScanIndex::FailedOldestFirst],
            None => &[ScanIndex::FailedOldestFirst, ScanIndex::Retrying],
        };
        // So that one which fails again meanwhile is not retried twice.
        let (action, mut retried) = ((moment_of(system::wall_time()) / 1000) as i64, 0);
        for &index in indexes {
            for_each_batch(route, job, index, &query.filter.keys, |keys| {
                retried += route.store().retry_one_shots(job, keys, &query.filter, action)?;
                route.announce(job);
                Ok(())
            })?;
        }
        Ok(retried)
    }

    /// Does [`cancel`](Self::cancel) for each match, and returns how many. It works in batches, at
    /// any size.
    ///
    /// # Errors
    ///
    /// Those of [`retry`](Self::retry).
    pub fn cancel_all(&self, query: &Query) -> Result<u64, Error> {
        let (job, query) = query.checked_for_bulk("cancel_all")?;
        let route = self.route_to_change(job)?;
        // In order of time, a batch changes far fewer pages than in order of key. But a one-shot
        // that runs moves between those indexes, and could slip past them.
        let mut indexes = one_shot_indexes(&query);
        if query.filter.state.is_none() && !query.is_by_key {
            indexes.push(ScanIndex::OneShotsByKey);
        }
        let mut cancelled = 0;
        for index in indexes {
            for_each_batch(route, job, index, &query.filter.keys, |keys| {
                cancelled += cancel_keys(route, job, keys, &query.filter)?;
                Ok(())
            })?;
        }
        Ok(cancelled)
    }

    /// Fails a stuck run's attempt and takes its lease away, so that the job goes on. False if
    /// nothing was running.
    ///
    /// The key is a one-shot's or a trigger's, or empty for a recurring job. The old body is asked
    /// to stop but may still be running: its outcome is ignored, and it shows in
    /// [`running`](Self::running) until it returns. Meanwhile its process claims no more of that
    /// recurring job, and runs an on-demand job only while that leaves a worker for the others.
    ///
    /// # Errors
    ///
    /// Only those that every call has.
    pub fn abandon(&self, job: &str, key: &str) -> Result<bool, Error> {
        let route = self.route_to_change(job)?;
        if !key.is_empty() {
            check_key(key)?;
        }
        let (now, leases) = route.store().valid_leases(&job.into(), key)?;
        // If a one-shot and a trigger share the key, the one that is past its timeout is meant.
        let stuck = leases.into_iter().min_by_key(|it| it.lease.phase != LeasePhase::TimedOut);
        let Some(LeasedWork { claim, lease, .. }) = stuck else { return Ok(false) };

        let retry = match route.spec(job) {
            Some(spec) => spec.retry,
            None => {
                let latest = route.store().declarations(job)?.1.into_iter().next();
                latest.map_or_else(Retry::once, |declaration| declaration.retry)
            }
        };
        let at = lease.claimed_at.unwrap_or(now.wall);
        let started = Started {
            claim: &claim,
            at,
            duration: between(at, now.wall),
            instance: &lease.holder(),
        };
        let mut completion = [started.abandoned(&retry)];
        if route.client.finish(&route.client.writer(Purpose::Request), &mut completion)?[0].result
            != Fenced::Applied
        {
            return Ok(false);
        }
        log!(warn, job, key, "abandoned the run");
        // If this fails, the run is out of view only until its holder next renews and publishes it.
        _ = route.store().mark_abandoned(&claim.work, claim.token);
        route.tell_holder(job, Change::Abandoned(claim.work, claim.token));
        route.store().announce(Notice::of_change(job));
        self.0.listeners.tell(completion[0].record.as_slice());
        Ok(true)
    }
}
