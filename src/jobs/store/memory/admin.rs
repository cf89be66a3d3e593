//! The API's calls on the memory store.

use std::sync::Arc;

use super::contents::OnDemandWork;
use super::store::MemoryStore;
use crate::error::Error;
use crate::jobs::model::cursor::Position;
use crate::jobs::model::history::Record;
use crate::jobs::model::limits::{job_recurs, unknown_job};
use crate::jobs::model::one_shot::{NewOneShot, OneShotState, OneShotStatus};
use crate::jobs::model::query::{Filter, KeyRange};
use crate::jobs::model::recurrence::pause::Pause;
use crate::jobs::model::snapshot::ChangeMark;
use crate::jobs::model::status::{Backlog, JobSummary};
use crate::jobs::model::time::{Now, earlier};
use crate::jobs::model::trigger::TriggerStatus;
use crate::jobs::model::work::{Detachment, LeasePhase, WorkId, WorkKind};
use crate::jobs::store::admin::{
    Admin, Deleted, Enqueued, Listed, OnLock, Scan, ScanIndex, Written,
};
use crate::jobs::store::queue::LeasedWork;
use crate::time::Moment;

impl Admin for MemoryStore {
    /// Unlike a database, it refuses a job that it does not know: no other process can have it.
    fn enqueue(&self, one_shots: &[NewOneShot], _: OnLock) -> Result<Enqueued, Error> {
        let (mut contents, now) = self.lock();
        for NewOneShot { job, .. } in one_shots {
            let refusal = match contents.jobs.get(job) {
                None => unknown_job(job),
                Some(entry) if entry.recurrence.schedule.is_some() => job_recurs(job),
                Some(_) => continue,
            };
            return Ok(Enqueued::Refused(Arc::clone(job), refusal));
        }
        one_shots.iter().for_each(|one_shot| contents.enqueue(one_shot, now));
        self.admit_changes(&mut contents, now);
        // Its claims start at once, so none can go out of date.
        Ok(Enqueued::Written(Written { now, replaced: Vec::new(), is_announced: false }))
    }

    fn delete_one_shots(
        &self,
        job: &str,
        keys: &[String],
        filter: &Filter,
    ) -> Result<Deleted, Error> {
        let ((mut contents, now), mut deleted) = (self.lock(), Deleted::default());
        for key in keys {
            let row = contents.pruned_work(job, now).and_then(|work| work.one_shots.get(key));
            let Some(row) = row.filter(|row| row.passes(filter)) else { continue };
            if row.lease.is_some() {
                let cancelled = Detachment { is_cancelled: true, is_job_removed: false };
                let id = WorkId::new(WorkKind::OneShot, job, &**key);
                deleted.detached.extend(contents.detach(&id, cancelled, now));
            }
            contents.work_mut(job).and_then(|work| work.one_shots.remove(key));
            deleted.count += 1;
        }
        contents.note_changed(&job.into());
        self.admit_changes(&mut contents, now);
        Ok(deleted)
    }

    fn retry_one_shots(
        &self,
        job: &str,
        keys: &[String],
        filter: &Filter,
        action: i64,
    ) -> Result<u64, Error> {
        let (mut contents, now) = self.lock();
        let retry = |key: &&String| {
            let place = contents.next_serial();
            contents.work_mut(job).is_some_and(|work| {
                work.one_shots.get(key).is_some_and(|row| row.passes(filter))
                    && work.one_shots.retry(key, place, action, now)
            })
        };
        let retried = keys.iter().filter(retry).count() as u64;
        contents.note_changed(&job.into());
        self.admit_changes(&mut contents, now);
        Ok(retried)
    }

    fn change_mark(&self) -> Result<ChangeMark, Error> {
        Ok(ChangeMark(self.lock().0.next_serial()))
    }

    fn delete_triggers(&self, job: &str, keys: &[String]) -> Result<Deleted, Error> {
        let ((mut contents, now), mut deleted) = (self.lock(), Deleted::default());
        for key in keys {
            let id = WorkId::new(WorkKind::Trigger, job, &**key);
            deleted.detached.extend(contents.detach(&id, Detachment::default(), now));
            let row = contents.work_mut(job).and_then(|work| work.triggers.remove(key));
            deleted.count += u64::from(row.is_some());
        }
        Ok(deleted)
    }

    fn delete_history(&self, job: &str, _: usize) -> Result<u64, Error> {
        Ok(self.lock().0.jobs.get_mut(job).map_or(0, |entry| entry.history.clear()))
    }

    fn delete_job(&self, job: &str) -> Result<bool, Error> {
        let (mut contents, now) = self.lock();
        for (claim, lease) in contents.leases_in_rows(&job.into(), now) {
            contents.detached.insert(claim, lease, Detachment::default());
        }
        contents.detached.note_job_removed(job);
        let entry = contents.jobs.remove(job);
        contents.wake_waiters(job, None);
        self.admit_changes(&mut contents, now);
        // Freeing a large job takes a while.
        drop(contents);
        Ok(entry.is_some())
    }

    fn scan(&self, scans: &[Scan<'_>]) -> Result<Vec<Vec<Listed>>, Error> {
        let (mut contents, now) = self.lock();
        let mut run = |scan: &Scan<'_>| Some(contents.pruned_work(scan.job, now)?.scan(scan, now));
        Ok(scans.iter().map(|scan| run(scan).unwrap_or_default()).collect())
    }

    fn one_shots(&self, ids: &[WorkId]) -> Result<Vec<OneShotStatus>, Error> {
        let (mut contents, now) = self.lock();
        let status = |id: &WorkId| {
            Some(contents.pruned_work(&id.job, now)?.one_shots.get(&id.key)?.status(id, now))
        };
        Ok(ids.iter().filter_map(status).collect())
    }

    fn one_shot_states(&self, ids: &[WorkId]) -> Result<Vec<Option<OneShotState>>, Error> {
        let (mut contents, now) = self.lock();
        let state =
            |id: &WorkId| Some(contents.pruned_work(&id.job, now)?.one_shots.get(&id.key)?.state());
        Ok(ids.iter().map(state).collect())
    }

    fn valid_leases(&self, job: &Arc<str>, key: &str) -> Result<(Now, Vec<LeasedWork>), Error> {
        let (contents, now) = self.lock();
        let in_rows = contents.leases_in_rows(job, now).into_iter();
        let in_rows = in_rows.map(|(claim, lease)| LeasedWork { claim, lease, detachment: None });
        let all = in_rows.chain(contents.detached.of_job(job).cloned());
        Ok((now, all.filter(|it| &*it.claim.work.key == key).collect()))
    }

    fn triggers(&self, ids: &[WorkId]) -> Result<Vec<TriggerStatus>, Error> {
        let (contents, now) = self.lock();
        let status = |id: &WorkId| {
            let row = contents.work(&id.job)?.triggers.get(&id.key)?;
            let last = (row.counters.last_success, row.counters.last_error.as_deref());
            Some(TriggerStatus::of(
                id,
                &contents.with_outer_pauses(id, &row.recurrence),
                &row.payload,
                last,
                now,
            ))
        };
        Ok(ids.iter().filter_map(status).collect())
    }

    fn history(
        &self,
        job: Option<&str>,
        filter: &Filter,
        before: Option<&Position>,
        limit: usize,
    ) -> Result<Vec<(Record, i64)>, Error> {
        let (mut contents, now) = self.lock();
        let retention = contents.retention;
        let before = before.map_or((Moment::MAX, 0), |position| (position.at, position.serial));
        let entries = match job {
            Some(job) => Vec::from_iter(contents.jobs.get_mut(job)),
            None => contents.jobs.all_mut().collect(),
        };
        let mut records = Vec::new();
        for entry in entries {
            // Nothing else ages out the records of a job that has stopped running.
            entry.history.prune(retention, now.wall);
            records.extend(entry.history.newest(filter, before, limit).cloned());
        }
        Ok(records)
    }

    fn history_start(&self, job: &str) -> Result<Option<Moment>, Error> {
        let (mut contents, now) = self.lock();
        let retention = contents.retention;
        let Some(entry) = contents.jobs.get_mut(job) else { return Ok(None) };
        entry.history.prune(retention, now.wall);
        Ok(entry.history.start())
    }

    fn jobs(&self, names: &KeyRange, limit: usize) -> Result<(Now, Vec<JobSummary>), Error> {
        let (contents, now) = self.lock();
        let from = contents.jobs.starting_at(&names.first);
        let rows = from.take_while(|(name, _)| names.contains(name)).take(limit);
        let summaries = rows.map(|(name, entry)| JobSummary {
            name: name.to_string(),
            recurrence: contents
                .with_outer_pauses(&WorkId::job(Arc::clone(name)), &entry.recurrence),
            counters: entry.counters.clone(),
            backlog: Backlog::default(),
            runners: contents.runners(name, now),
            has_timeout: contents.declared(name, now).any(|spec| spec.timeout.is_some()),
        });
        Ok((now, summaries.collect()))
    }

    fn pause_of_all(&self) -> Result<Pause, Error> {
        Ok(self.lock().0.pause_of_all)
    }

    fn set_pause_of_all(&self, is_on: bool) -> Result<(), Error> {
        let (mut contents, now) = self.lock();
        let pause = &mut contents.pause_of_all;
        match (pause.is_on, is_on) {
            (false, true) => pause.since = Some(now.wall),
            (true, false) => pause.until = Some(now.wall),
            _ => {}
        }
        pause.is_on = is_on;
        Ok(())
    }

    fn jobs_with_work(&self) -> Result<Vec<String>, Error> {
        let contents = self.lock().0;
        let has_work = |work: &OnDemandWork| !work.one_shots.is_empty() || work.triggers.len() > 0;
        let with_work = contents
            .jobs
            .starting_at("")
            .filter(|(_, it)| it.work.as_deref().is_some_and(has_work));
        Ok(with_work.map(|(name, _)| name.to_string()).collect())
    }

    fn backlogs(&self, jobs: &[String], _: u64) -> Result<Vec<(Backlog, usize)>, Error> {
        let (contents, now) = self.lock();
        let backlog = |job| {
            let is_blocked = |kind, key: &Arc<str>| contents.detached.contains(job, kind, key);
            let work = contents.work(job);
            let mut backlog = work.map(|it| it.backlog(now, is_blocked)).unwrap_or_default();
            for LeasedWork { claim, lease, detachment } in contents.detached.of_job(job) {
                let successor_at = work.and_then(|it| it.next_run_of(&claim.work, now));
                backlog.next_behind_own_run = earlier(backlog.next_behind_own_run, successor_at);
                if detachment.is_some_and(|it| !it.is_job_removed) {
                    backlog.running += 1;
                    backlog.is_stuck |= lease.phase == LeasePhase::TimedOut;
                }
            }
            backlog.next_behind_own_run =
                earlier(backlog.next_behind_own_run, contents.next_behind_group(job, now));
            backlog
        };
        Ok(jobs.iter().map(|job| (backlog(job), contents.runners(job, now))).collect())
    }
}

impl OnDemandWork {
    fn scan(&self, scan: &Scan<'_>, now: Now) -> Vec<Listed> {
        if scan.index != ScanIndex::TriggersByKey {
            return self.one_shots.scan(scan, now);
        }
        let rows = self.triggers.scan(scan.filter, scan.first_key(), now);
        let page = rows.skip(usize::try_from(scan.skip).unwrap_or(usize::MAX)).take(scan.limit);
        page.map(|(key, row)| Listed {
            position: Position {
                key: key.to_string(),
                job: scan.job.to_owned(),
                ..Position::default()
            },
            bytes: row.payload.len() + row.counters.last_error.as_ref().map_or(0, |it| it.len()),
        })
        .collect()
    }

    fn next_run_of(&self, work: &WorkId, now: Now) -> Option<Moment> {
        match work.kind {
            WorkKind::OneShot => self.one_shots.get(&work.key)?.next_run(now),
            _ => self.triggers.get(&work.key)?.recurrence.next_run(now),
        }
    }

    fn backlog(&self, now: Now, is_blocked: impl Fn(WorkKind, &Arc<str>) -> bool) -> Backlog {
        let Self { one_shots, triggers } = self;
        let mut backlog = one_shots.backlog(now, |key| is_blocked(WorkKind::OneShot, key));
        backlog.triggers = triggers.len() as u64;
        backlog.has_failing_triggers = triggers.failing > 0;
        backlog.running += triggers.leased().len() as u64;
        let next_trigger = triggers.ready_at(|key| is_blocked(WorkKind::Trigger, key));
        backlog.next_free = earlier(backlog.next_free, next_trigger.to_wall(now));
        let lease_of = |key: &Arc<str>| triggers.get(key)?.recurrence.valid_lease(now);
        let mut leases = triggers.leased().iter().filter_map(lease_of);
        backlog.is_stuck |= leases.any(|lease| lease.phase == LeasePhase::TimedOut);
        backlog
    }
}
