//! Retrying and cancelling in bulk, and abandoning a stuck run.

use std::collections::BTreeSet;

use super::enqueue::cancel_keys;
use super::jobs::Jobs;
use super::route::Route;
use super::scans::{for_each_batch, one_shot_indexes};
use crate::error::Error;
use crate::jobs::model::history::ActiveRun;
use crate::jobs::model::limits::check_key;
use crate::jobs::model::one_shot::OneShotState;
use crate::jobs::model::query::{List, Query};
use crate::jobs::model::retry::Retry;
use crate::jobs::model::snapshot::{MOST_NOTED, Snapshot};
use crate::jobs::model::time::{Now, between};
use crate::jobs::model::verdict::Started;
use crate::jobs::model::work::{Fenced, LeasePhase, WorkKind};
use crate::jobs::runner::core::event::Change;
use crate::jobs::store::admin::{Scan, ScanIndex};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::LeasedWork;
use crate::jobs::store::subscription::Notice;
use crate::jobs::system;
use crate::jobs::telemetry::log;
use crate::time::moment_of;

impl Jobs {
    /// Notes which of a job's one-shots match now. A tool that asks "cancel these three?" passes it
    /// to [`Query::within`], so that the answer does not take those that have failed meanwhile.
    ///
    /// ```
    /// use punctual::{Job, Jobs, OneShot, Query, ScheduledThreadPoolExecutor};
    /// use std::time::Duration;
    ///
    /// let executor = ScheduledThreadPoolExecutor::new(1)?;
    /// let jobs = Jobs::new(&executor);
    /// jobs.add(Job::on_demand("remind", |_| Ok(())))?;
    /// let reminder = OneShot::new("remind").after(Duration::from_secs(3600));
    /// jobs.enqueue(reminder.clone())?;
    ///
    /// let shown = jobs.snapshot(&Query::job("remind"))?;
    /// jobs.enqueue(reminder)?;
    /// assert_eq!(jobs.cancel_all(&Query::job("remind").within(shown))?, 1);
    /// # Ok::<(), punctual::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `InvalidInput` for a query with no job, or with a limit, a cursor or a snapshot.
    pub fn snapshot(&self, query: &Query) -> Result<Snapshot, Error> {
        let (job, _) = query.checked_for_bulk("snapshot")?;
        let query = query.checked(List::OneShots)?;
        let (store, filter) = (self.route(job)?.store(), &query.filter);
        let scan = |index| Scan { job, index, filter, from: None, skip: 0, limit: MOST_NOTED };
        let scans: Vec<_> = one_shot_indexes(&query).into_iter().map(scan).collect();
        let rows = store.scan(&scans)?.into_iter().flatten();
        let keys: BTreeSet<_> = rows.map(|row| row.position.key).collect();
        // The mark is taken last, so that it covers every one-shot that was counted.
        Ok(Snapshot::new(store.change_mark()?, &keys))
    }

    /// Makes the matching one-shots that have failed, or wait for a retry, due now with fresh
    /// attempts, and returns how many. Their `due_at` stays. It works in batches, at any size.
    ///
    /// # Errors
    ///
    /// `InvalidInput` for a query with no job, or with a limit or a cursor. After a `Store` error
    /// some may have been retried.
    pub fn retry(&self, query: &Query) -> Result<u64, Error> {
        let (job, checked) = query.checked_for_bulk("retry")?;
        let route = self.route_to_change(job)?;
        let indexes: &[_] = match checked.filter.state {
            Some(OneShotState::Waiting | OneShotState::Running | OneShotState::Succeeded) => &[],
            _ if checked.is_by_key => &[ScanIndex::OneShotsByKey],
            Some(OneShotState::Retrying) => &[ScanIndex::Retrying],
            Some(OneShotState::Failed) => &[ScanIndex::FailedOldestFirst],
            None => &[ScanIndex::FailedOldestFirst, ScanIndex::Retrying],
        };
        // So that one which fails again meanwhile is not retried twice.
        let (action, mut retried) = ((moment_of(system::wall_time()) / 1000) as i64, 0);
        for &index in indexes {
            for_each_batch(route, job, index, &checked.filter, |keys| {
                let keys = query.keys_within_snapshot(keys);
                retried += route.store().retry_one_shots(job, &keys, &checked.filter, action)?;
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
        let (job, checked) = query.checked_for_bulk("cancel_all")?;
        let route = self.route_to_change(job)?;
        // In order of time, a batch changes far fewer pages than in order of key. But a one-shot
        // that runs or is admitted moves in those indexes, and could slip past the scan.
        let mut indexes = one_shot_indexes(&checked);
        let may_move = matches!(checked.filter.state, None | Some(OneShotState::Waiting));
        if may_move && !checked.is_by_key && checked.filter.group.is_none() {
            indexes.push(ScanIndex::OneShotsByKey);
        }
        let mut cancelled = 0;
        for index in indexes {
            for_each_batch(route, job, index, &checked.filter, |keys| {
                let keys = query.keys_within_snapshot(keys);
                cancelled += cancel_keys(route, job, &keys, &checked.filter)?;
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
        match stuck {
            Some(leased) => self.abandon_lease(route, leased, now),
            None => Ok(false),
        }
    }

    /// [`abandon`](Self::abandon) for one of the runs that [`running`](Self::running) gave, and
    /// never for a later run of the same work. False if it has ended or been abandoned already.
    ///
    /// # Errors
    ///
    /// Only those that every call has.
    pub fn abandon_run(&self, run: &ActiveRun) -> Result<bool, Error> {
        let route = self.route_to_change(&run.job)?;
        let (now, leases) = route.store().valid_leases(&run.job.as_str().into(), &run.key)?;
        let is_the_run = |it: &LeasedWork| {
            it.lease.token == run.token
                && (it.claim.work.kind == WorkKind::Trigger) == run.is_trigger
        };
        match leases.into_iter().find(is_the_run) {
            Some(leased) => self.abandon_lease(route, leased, now),
            None => Ok(false),
        }
    }

    fn abandon_lease(&self, route: &Route, leased: LeasedWork, now: Now) -> Result<bool, Error> {
        let LeasedWork { claim, lease, .. } = leased;
        let work = claim.work.clone();
        let (job, key) = (&*work.job, &*work.key);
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
        route.note_ended(job);
        self.0.listeners.tell(completion[0].record.as_slice());
        Ok(true)
    }
}
