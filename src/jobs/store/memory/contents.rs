//! What the memory store holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::history::JobHistory;
use super::one_shots::OneShots;
use super::rate_window::RateWindow;
use super::triggers::Triggers;
use crate::jobs::model::claim::Counters;
use crate::jobs::model::history::{Record, Retention};
use crate::jobs::model::job::Spec;
use crate::jobs::model::one_shot::NewOneShot;
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::time::Now;
use crate::jobs::model::work::Token;
use crate::jobs::store::fleet::Registration;
use crate::time::{Moment, later, nanos_of};

pub(super) struct Contents {
    pub jobs: BTreeMap<Arc<str>, Box<JobEntry>>,
    pub instances: BTreeMap<Token, InstanceEntry>,
    pub retention: Retention,
    /// Orders one-shots and records that have the same time.
    last_serial: i64,
    /// Of the last reading of the clocks.
    pub skew: Option<Moment>,
    pub was_corrected: bool,
}

#[derive(Default)]
pub(super) struct JobEntry {
    pub recurrence: Recurrence,
    pub counters: Counters,
    pub history: JobHistory,
    pub rate_window: RateWindow,
    /// Made when it is first needed, since a recurring job has none.
    pub work: Option<Box<OnDemandWork>>,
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
}

impl Contents {
    pub fn new(retention: Retention) -> Self {
        Self {
            jobs: BTreeMap::new(),
            instances: BTreeMap::new(),
            retention,
            last_serial: 0,
            skew: None,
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

    /// Does nothing if the job has been removed.
    pub fn enqueue(&mut self, one_shot: &NewOneShot, now: Now) {
        let place = self.next_serial();
        if let Some(entry) = self.jobs.get_mut(&one_shot.job) {
            entry.work.get_or_insert_default().one_shots.enqueue(one_shot, place, now);
        }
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
        self.live_instances(now).filter(|(_, entry)| entry.jobs.contains_key(job)).count()
    }

    pub fn follow_corrected_clock(&mut self, now: Now) {
        self.was_corrected = true;
        for entry in self.jobs.values_mut() {
            if entry.recurrence.follow_corrected_clock(now) {
                // So that a change which was loaded before this is made again.
                entry.recurrence.revision ^= 2;
            }
            entry.work.iter_mut().for_each(|work| work.triggers.follow_corrected_clock(now));
        }
    }
}

impl JobEntry {
    pub fn valid_leases(&self, now: Now) -> usize {
        let of_work = |work: &OnDemandWork| {
            work.one_shots.valid_leases(now) + work.triggers.leases.count_valid(now)
        };
        self.work.as_deref().map_or(0, of_work)
    }
}
