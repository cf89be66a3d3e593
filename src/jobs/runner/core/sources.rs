//! Knowing when each job has work to claim.
//!
//! News can only bring a source's time on the agenda forward. It moves back only by being claimed,
//! after which a peek finds its next time. So a reply that is out of date costs an empty claim at
//! worst, and never hides work.

use std::mem;
use std::sync::Arc;

use super::event::{Action, Call, Change, WorkSelection};
use super::state::{Core, WorkSource};
use crate::error::Error;
use crate::jobs::model::agenda::AgendaKey;
use crate::jobs::model::job::Spec;
use crate::jobs::model::time::{ClockKind, Now, ReadyAt};
use crate::jobs::model::work::WorkKind;
use crate::jobs::store::queue::{LARGEST_BATCH, Readiness};
use crate::time::{Deadline, later};

impl Core {
    pub(super) fn add(&mut self, spec: Arc<Spec>, ready_at: ReadyAt) {
        let name = Arc::clone(&spec.name);
        let kinds: &[_] = if spec.recurs() {
            &[WorkKind::Occurrence]
        } else {
            &[WorkKind::OneShot, WorkKind::Trigger]
        };
        let recurs = spec.recurs();
        let job = self.jobs.entry(Arc::clone(&name)).or_default();
        (job.spec, job.sources) =
            (Some(spec), kinds.iter().copied().map(WorkSource::new).collect());
        if recurs {
            self.place(&name, WorkKind::Occurrence, ready_at);
        } else {
            self.mark_dirty(&name);
            self.on_demand.insert(name);
        }
    }

    /// Runs in progress go on. If the job's rows `are_deleted`, they have no leases to keep.
    pub(super) fn remove(&mut self, name: &Arc<str>, are_deleted: bool) {
        let Some(job) = self.jobs.get_mut(name) else { return };
        job.spec = None;
        job.sources.drain(..).for_each(|mut source| source.leave(&mut self.agenda));
        let running = job.running.clone();
        self.on_demand.remove(name);
        self.release_unstarted(Some(name), &WorkSelection::All);
        running.into_iter().filter(|_| are_deleted).for_each(|id| self.forget_lease(id));
        self.forget_job_if_unused(name);
    }

    pub(super) fn forget_job_if_unused(&mut self, name: &str) {
        if self.jobs.get(name).is_some_and(|job| job.spec.is_none() && job.held == 0) {
            self.jobs.remove(name);
        }
    }

    pub(super) fn apply_change(&mut self, name: &Arc<str>, change: Change) {
        let Some(job) = self.jobs.get_mut(name) else { return };
        job.sources.iter_mut().for_each(|source| _ = source.hold_off.reset());
        match change {
            Change::Ready(kind, ready_at, now) => {
                if let Some(source) = job.source(kind) {
                    source.from.take_if(|from| ready_at.to_wall(now) <= Some(from.ready_at));
                }
                self.note_reading(now);
                self.place(name, kind, ready_at);
            }
            Change::Unknown => {
                // Most notices are of one-shots that are due, so a claim saves a round trip.
                if self.settings.shared.is_some() {
                    self.place_now(name, WorkKind::OneShot);
                }
                self.mark_dirty(name);
            }
            Change::Outdated(selection) => self.release_unstarted(Some(name), &selection),
            Change::Cancelled(selection) => {
                self.release_unstarted(Some(name), &selection);
                self.stop_runs(name, &selection);
            }
            Change::Abandoned(work, token) => {
                self.note_abandoned(&work, token);
                self.mark_dirty(name);
            }
        }
    }

    pub(super) fn look_at_everything(&mut self) {
        self.claiming.poll_at = Deadline::default();
        if self.settings.shared.is_none() {
            let mut names: Vec<_> = self.jobs.keys().cloned().collect();
            names.sort_unstable();
            names.iter().for_each(|name| self.mark_dirty(name));
        }
    }

    pub(super) fn mark_dirty(&mut self, name: &str) {
        let Some(job) = self.jobs.get_mut(name) else { return };
        if let (Some(spec), false) = (&job.spec, job.is_dirty) {
            self.dirty.push(Arc::clone(&spec.name));
            job.is_dirty = true;
        }
    }

    pub(super) fn place_now(&mut self, name: &Arc<str>, kind: WorkKind) {
        self.place(name, kind, ReadyAt::monotonic(Some(self.store_now().monotonic)));
    }

    /// Brings a source forward on the agenda. One that is due already goes behind the others that
    /// are, so that a backlog starves nobody.
    pub(super) fn place(&mut self, name: &Arc<str>, kind: WorkKind, mut ready_at: ReadyAt) {
        if ready_at == ReadyAt::default() {
            return;
        }
        let now = self.store_now();
        let is_due = ready_at.has_come(now);
        let has_room = !is_due || self.room(name) > 0;
        let Some(job) = self.jobs.get_mut(name) else { return };
        let not_before = |at: Deadline| later(now.monotonic, self.now.until(at));
        let (is_limited, limited_until) =
            (job.limited_until > self.now, not_before(job.limited_until));
        let Some(source) = job.source(kind) else { return };
        self.last_serial += 1;
        if !has_room {
            source.parked.get_or_insert(self.last_serial);
            return;
        }
        if is_due {
            ready_at = ReadyAt::monotonic(Some(not_before(source.hold_off.until)));
        }
        if is_limited && ready_at.to_wall(now) < Some(limited_until + now.skew) {
            ready_at = ReadyAt::monotonic(Some(limited_until));
        }
        for clock in ClockKind::BOTH {
            let slot = &mut source.keys[clock as usize];
            let Some(at) = ready_at.on(clock).filter(|&at| slot.is_none_or(|key| at < key.at))
            else {
                continue;
            };
            let key = AgendaKey { clock, at, serial: self.last_serial };
            slot.replace(key).into_iter().for_each(|old| self.agenda.remove(old));
            self.agenda.insert(key, (Arc::clone(name), kind));
        }
    }

    /// Puts the job's parked sources back on the agenda, in turn, if it now has room.
    pub(super) fn use_room(&mut self, name: &Arc<str>) {
        let Some(job) = self.jobs.get(name) else { return };
        if job.sources.iter().all(|source| source.parked.is_none()) || self.room(name) == 0 {
            return;
        }
        let sources = self.jobs.get_mut(name).into_iter().flat_map(|job| &mut job.sources);
        let mut parked: Vec<_> =
            sources.filter_map(|it| Some((it.parked.take()?, it.kind))).collect();
        parked.sort_unstable();
        parked.into_iter().for_each(|(_, kind)| self.place_now(name, kind));
    }

    /// When a poll is next due, if there is anything to poll for.
    pub(super) fn next_poll(&self) -> Option<Deadline> {
        self.settings.shared.filter(|_| !self.jobs.is_empty()).map(|_| self.claiming.poll_at)
    }

    /// False if there is nothing to look at.
    pub(super) fn send_peek(&mut self) -> bool {
        let polled =
            self.settings.shared.filter(|_| self.next_poll().is_some_and(|at| at <= self.now));
        if let Some(shared) = polled {
            self.claiming.poll_at = self.now.after(shared.poll_interval);
            for name in self.on_demand.clone() {
                self.mark_dirty(&name);
                // Another process may have enqueued work that comes before where claims go on from.
                let sources = self.jobs.get_mut(&name).into_iter().flat_map(|job| &mut job.sources);
                sources.for_each(|source| source.from = None);
            }
        } else if self.dirty.is_empty() {
            return false;
        }
        let mut jobs: Vec<_> = self.dirty.drain(..self.dirty.len().min(LARGEST_BATCH)).collect();
        jobs.retain(|name| self.jobs.get_mut(name).is_some_and(|job| mem::take(&mut job.is_dirty)));
        let due_within = polled.map(|shared| shared.poll_interval);
        self.actions.push(Action::Call(Call::Peek { jobs, due_within }));
        true
    }

    pub(super) fn peeked(
        &mut self,
        jobs: &[Arc<str>],
        result: Result<(Now, Vec<Readiness>), Error>,
    ) {
        self.claiming.sent = None;
        let (found, error) = result.map_or_else(|error| (None, Some(error)), |it| (Some(it), None));
        self.claiming.back_off = self.note_call(self.claiming.back_off, error);
        let Some((now, found)) = found else {
            self.claiming.poll_at = self.now;
            return jobs.iter().for_each(|name| self.mark_dirty(name));
        };
        // Taken as it is, since the store's clock may have gone back.
        self.reading = (now, self.now);
        for Readiness { job: name, occurrence, one_shots, triggers, has_expired } in found {
            let times = [
                (WorkKind::Occurrence, occurrence),
                (WorkKind::OneShot, one_shots),
                (WorkKind::Trigger, triggers),
            ];
            for (kind, ready_at) in times {
                let Some(source) = self.jobs.get_mut(&name).and_then(|job| job.source(kind)) else {
                    continue;
                };
                source.has_expired |= has_expired && kind == WorkKind::OneShot;
                if !ready_at.has_come(now) {
                    source.hold_off.reset();
                }
                self.place(&name, kind, ready_at);
            }
        }
    }
}
