//! What the memory store holds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::checkpoints::States;
use super::detached::Detached;
use super::history::JobHistory;
use super::job_table::JobTable;
use super::one_shots::OneShots;
use super::rate_window::RateWindow;
use super::triggers::Triggers;
use crate::jobs::model::claim::{Claim, Counters};
use crate::jobs::model::history::{Record, Retention};
use crate::jobs::model::job::Spec;
use crate::jobs::model::one_shot::NewOneShot;
use crate::jobs::model::recurrence::pause::{OuterPause, Pause};
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::time::Now;
use crate::jobs::model::work::{Detachment, Lease, Token, WorkId, WorkKind};
use crate::jobs::store::fleet::{Blocks, Registration};
use crate::jobs::store::queue::DetachedLease;
use crate::time::{Moment, later, nanos_of};

pub(super) struct Contents {
    pub jobs: JobTable,
    pub detached: Detached,
    pub instances: BTreeMap<Token, InstanceEntry>,
    pub retention: Retention,
    pub pause_of_all: Pause,
    /// The jobs whose groups have changed during this call.
    pub woken_jobs: Vec<Arc<str>>,
    /// The jobs that admission has looked at since the runner was last told.
    pub admitted_jobs: Vec<Arc<str>>,
    /// The jobs that have had a one-shot that waits for a group.
    pub jobs_with_waiters: BTreeSet<Arc<str>>,
    /// Orders one-shots and records that have the same time.
    last_serial: i64,
    pub last_reading: Option<Now>,
    pub was_corrected: bool,
}

#[derive(Default)]
pub(super) struct JobEntry {
    pub recurrence: Recurrence,
    pub counters: Counters,
    pub states: States,
    pub history: JobHistory,
    pub rate_window: RateWindow,
    /// Made when it is first needed, since a recurring job has none.
    pub work: Option<Box<OnDemandWork>>,
}

impl JobEntry {
    /// The store has no other process that could still declare a recurring job on demand.
    pub fn fail_stranded(&mut self, now: Now) {
        if let (Some(_), Some(work)) = (&self.recurrence.schedule, &mut self.work) {
            work.one_shots.fail_stranded(now);
        }
    }
}

#[derive(Default)]
pub(super) struct OnDemandWork {
    pub one_shots: OneShots,
    pub triggers: Triggers,
}

pub(super) struct InstanceEntry {
    pub name: Arc<str>,
    /// A wall time.
    pub started_at: Moment,
    /// On the monotonic clock.
    pub expires_at: Moment,
    pub jobs: BTreeMap<Arc<str>, Arc<Spec>>,
    pub blocking_jobs: Vec<(Arc<str>, Blocks)>,
}

impl Contents {
    pub fn new(retention: Retention) -> Self {
        Self {
            jobs: JobTable::default(),
            detached: Detached::default(),
            instances: BTreeMap::new(),
            retention,
            pause_of_all: Pause::default(),
            woken_jobs: Vec::new(),
            admitted_jobs: Vec::new(),
            jobs_with_waiters: BTreeSet::new(),
            last_serial: 0,
            last_reading: None,
            was_corrected: false,
        }
    }

    pub fn next_serial(&mut self) -> i64 {
        self.last_serial += 1;
        self.last_serial
    }

    pub fn work(&self, job: &str) -> Option<&OnDemandWork> {
        self.jobs.get(job)?.work.as_deref()
    }

    pub fn work_mut(&mut self, job: &str) -> Option<&mut OnDemandWork> {
        self.jobs.get_mut(job)?.work.as_deref_mut()
    }

    /// The job's work, without the kept successes whose time is up.
    pub fn pruned_work(&mut self, job: &str, now: Now) -> Option<&OnDemandWork> {
        let work = self.work_mut(job)?;
        work.one_shots.forget_expired_successes(now);
        Some(work)
    }

    /// Does nothing if the job has been removed.
    pub fn enqueue(&mut self, one_shot: &NewOneShot, now: Now) {
        let place = self.next_serial();
        if let Some(entry) = self.jobs.get_mut(&one_shot.job) {
            entry.work.get_or_insert_default().one_shots.enqueue(one_shot, place, now);
            entry.fail_stranded(now);
        }
        if one_shot.awaited_group().is_some() {
            self.jobs_with_waiters.insert(Arc::clone(&one_shot.job));
        }
        self.note_changed(&one_shot.job);
    }

    pub fn record(&mut self, record: &Record, now: Now) {
        let (serial, retention) = (self.next_serial(), self.retention);
        if let Some(entry) = self.jobs.get_mut(&record.work.job) {
            entry.history.add(record.clone(), serial);
            entry.history.prune(retention, now.wall);
        }
    }

    pub fn register(&mut self, registration: &Registration<'_>, now: Now) {
        let entry = self.instances.entry(registration.instance).or_insert_with(|| InstanceEntry {
            name: Arc::clone(registration.name),
            started_at: now.wall - nanos_of(registration.age),
            expires_at: 0,
            blocking_jobs: Vec::new(),
            jobs: BTreeMap::new(),
        });
        entry.expires_at = later(now.monotonic, registration.lease);
        let by_name = |spec: &Arc<Spec>| (Arc::clone(&spec.name), Arc::clone(spec));
        entry.jobs.extend(registration.jobs.iter().map(by_name));
    }

    pub fn live_instances(&self, now: Now) -> impl Iterator<Item = (Token, &InstanceEntry)> {
        let live = self.instances.iter().filter(move |(_, entry)| entry.expires_at > now.monotonic);
        live.map(|(&id, entry)| (id, entry))
    }

    pub fn runners(&self, job: &str, now: Now) -> usize {
        self.declared(job, now).count()
    }

    /// The job as each live process has added it. The memory store has at most one process.
    pub fn declared(&self, job: &str, now: Now) -> impl Iterator<Item = &Arc<Spec>> {
        self.live_instances(now).filter_map(move |(_, entry)| entry.jobs.get(job))
    }

    /// Each row that moves gets `revision`, so that a change which was loaded before is made again.
    pub fn follow_corrected_clock(&mut self, now: Now, revision: Token) {
        self.was_corrected = true;
        for entry in self.jobs.all_mut() {
            if entry.recurrence.follow_corrected_clock(now) {
                entry.recurrence.revision = revision;
            }
            entry
                .work
                .iter_mut()
                .for_each(|work| work.triggers.follow_corrected_clock(now, revision));
        }
    }
    /// Every lease on the job's work that is still in its row.
    pub fn leases_in_rows(&self, job: &Arc<str>, now: Now) -> Vec<(Claim, Lease)> {
        let Some(entry) = self.jobs.get(job) else { return Vec::new() };
        let mut ids = vec![WorkId::job(Arc::clone(job))];
        if let Some(OnDemandWork { one_shots, triggers }) = entry.work.as_deref() {
            let id = |kind, key| WorkId::new(kind, Arc::clone(job), Arc::clone(key));
            ids.extend(one_shots.leased().iter().map(|key| id(WorkKind::OneShot, key)));
            ids.extend(triggers.leased().iter().map(|key| id(WorkKind::Trigger, key)));
        }
        ids.iter().filter_map(|id| self.lease_in_row(id, now)).collect()
    }

    pub fn lease_in_row(&self, id: &WorkId, now: Now) -> Option<(Claim, Lease)> {
        if id.kind == WorkKind::OneShot {
            let row = self.work(&id.job)?.one_shots.get(&id.key)?;
            let lease = row.lease.as_deref()?;
            return Some((row.claim(id.clone(), lease.token, now), lease.clone()));
        }
        let Recurrence { current, lease, .. } = self.recurrence(id)?;
        let lease = lease.as_ref()?;
        Some((current.as_ref()?.claim(id, lease.token, now), lease.clone()))
    }

    /// Keeps the lease of a row that is about to be deleted, if it has one.
    pub fn detach(
        &mut self,
        id: &WorkId,
        detachment: Detachment,
        now: Now,
    ) -> Option<DetachedLease> {
        let (claim, lease) = self.lease_in_row(id, now)?;
        Some(self.detached.insert(claim, lease, detachment))
    }

    /// A copy of a stored recurrence, with the pauses that apply to it beside its own.
    pub fn with_outer_pauses(&self, id: &WorkId, stored: &Recurrence) -> Recurrence {
        let is_trigger = id.kind == WorkKind::Trigger;
        let entry = if is_trigger { self.jobs.get(&id.job) } else { None };
        let of_job = entry.map(|entry| entry.recurrence.own_pause());
        let mut recurrence = stored.clone();
        recurrence.outer_pauses = OuterPause::all_of(id.kind, self.shared_pause(&id.job), of_job);
        recurrence
    }

    /// Whether a pause holds the job's one-shots and triggers.
    pub fn is_held(&self, job: &str) -> bool {
        self.shared_pause(job).is_on || self.jobs.get(job).is_some_and(|it| it.recurrence.paused)
    }

    /// The pause of all jobs, unless the job is exempt from it.
    pub fn shared_pause(&self, job: &str) -> Pause {
        let is_exempt = |it: &InstanceEntry| it.jobs.get(job).is_some_and(|spec| spec.per_process);
        let applies = self.pause_of_all.since.is_some() && !self.instances.values().any(is_exempt);
        if applies { self.pause_of_all } else { Pause::default() }
    }

    pub fn recurrence(&self, id: &WorkId) -> Option<&Recurrence> {
        match id.kind {
            WorkKind::Trigger => Some(&self.work(&id.job)?.triggers.get(&id.key)?.recurrence),
            _ => Some(&self.jobs.get(&id.job)?.recurrence),
        }
    }
}
