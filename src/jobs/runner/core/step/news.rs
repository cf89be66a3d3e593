//! What the core hears about its jobs: from the application, from other processes and by peeking.

use std::sync::Arc;

use crate::error::Error;
use crate::jobs::model::job::Spec;
use crate::jobs::model::time::ReadyAt;
use crate::jobs::model::work::{Source, WorkKind};
use crate::jobs::runner::core::added_jobs::JobId;
use crate::jobs::runner::core::claim_call::Claimant;
use crate::jobs::runner::core::event::{Action, Call, Change, Lane, WorkSelection};
use crate::jobs::runner::core::peeks::PlannedPeek;
use crate::jobs::runner::core::state::Core;
use crate::jobs::store::queue::{JobToPeek, Peek, Peeked, Readiness};
use crate::jobs::store::scan_start::ScanStart;
use crate::time::Deadline;

impl Core {
    pub(super) fn add(&mut self, spec: Arc<Spec>, ready_at: ReadyAt) {
        let (recurs, job) = (spec.recurs(), self.jobs.add(spec));
        self.due.add(job);
        if recurs {
            self.note_ready(job, Source::ordinary(WorkKind::Occurrence), ready_at);
        } else {
            self.scans.add(job);
            self.peeks.add_on_demand(job);
            self.peeks.request(job);
        }
    }

    pub(super) fn remove(&mut self, name: &Arc<str>) {
        let Some(job) = self.jobs.id(name) else { return };
        self.jobs.remove(job);
        self.due.remove(job);
        self.scans.remove(job);
        self.peeks.remove(job);
        self.release_outdated(job, name, &WorkSelection::All);
        self.expiries.remove(job);
        self.forget_job_if_unused(job, name);
    }

    pub(super) fn forget_job_if_unused(&mut self, job: JobId, name: &str) {
        if self.jobs.spec(job).is_none() && self.claims.tally(job).total() == 0 {
            self.jobs.forget(name);
            self.capacity.forget_job(job);
            self.incidents.forget_job(job);
        }
    }

    pub(super) fn apply_change(&mut self, name: &Arc<str>, change: Change) {
        let Some(job) = self.jobs.id(name) else { return };
        match change {
            Change::Ready(kind, ready_at, now) => {
                self.clock.refine(now, self.now);
                self.note_new_work(job, kind, ready_at);
            }
            Change::Enqueued(due_at) => {
                self.note_new_work(job, WorkKind::OneShot, ReadyAt::monotonic(Some(due_at)));
            }
            Change::Grouped => {}
            Change::Unknown => self.look_again(job),
            Change::Outdated(selection) => self.release_outdated(job, name, &selection),
            Change::Deleted(leases) => self.note_detached(&leases),
            Change::Abandoned(work, token) => {
                self.note_abandoned(&work, token);
                self.look_again(job);
            }
        }
    }

    pub(super) fn look_at_everything(&mut self) {
        self.peeks.poll_now();
        if self.settings.poll_interval.is_none() {
            for job in self.jobs.all() {
                self.peeks.request(job);
            }
        }
    }

    /// Anything about the job may have changed, including whatever made its claims come back empty.
    pub(super) fn look_again(&mut self, job: JobId) {
        for source in Source::ALL {
            self.due.end_back_off(job, source);
        }
        self.peeks.request(job);
    }

    /// Notes that this process has ended a lease and so made old work claimable. That work may lie
    /// before where the job's scans start, so they go back to the beginning.
    pub(super) fn note_freed_work(&mut self, job: JobId) {
        for kind in [WorkKind::OneShot, WorkKind::Trigger] {
            self.scans.note_work_at(job, kind, ScanStart::BEGINNING);
        }
        self.look_again(job);
    }

    /// Notes work that has just been written to the store, which no claim can have tried yet.
    pub(super) fn note_new_work(&mut self, job: JobId, kind: WorkKind, ready_at: ReadyAt) {
        let Some(at) = ready_at.earliest() else { return };
        self.scans.note_work_at(job, kind, ScanStart::at(at));
        self.due.end_back_off(job, Source::ordinary(kind));
        self.note_ready(job, Source::ordinary(kind), ready_at);
    }

    pub(super) fn note_due_now(&mut self, job: JobId, source: Source) {
        self.note_ready(job, source, ReadyAt::monotonic(Some(self.store_now().monotonic)));
    }

    pub(super) fn note_ready(&mut self, job: JobId, source: Source, ready_at: ReadyAt) {
        let recurs = source.kind == WorkKind::Occurrence;
        // The store may hold work of another kind than this process has declared.
        if ready_at == ReadyAt::default()
            || self.jobs.spec(job).is_none_or(|it| it.recurs() != recurs)
        {
            return;
        }
        if self.due.note_ready(job, source, ready_at, self.clocks()) {
            self.offer_claim_turn(job);
        }
    }

    /// Peeks go on after a shutdown while bodies run, since that is how a `cancel` reaches them.
    pub(super) fn next_peek(&self) -> Option<Deadline> {
        let has_reason =
            if self.is_closed { self.claims.has_bodies() } else { !self.jobs.is_empty() };
        if has_reason { self.peeks.next(self.now) } else { None }
    }

    /// False if there is nothing to look at.
    pub(super) fn send_peek(&mut self) -> bool {
        if self.next_peek().is_none_or(|at| at > self.now) {
            return false;
        }
        let PlannedPeek { jobs, poll, is_full } = self.peeks.start(self.now);
        let start_of =
            |job, kind| if is_full { ScanStart::BEGINNING } else { self.scans.get(job, kind) };
        let to_peek = |job| {
            Some(JobToPeek {
                name: Arc::clone(&self.jobs.spec(job)?.name),
                one_shots_from: start_of(job, WorkKind::OneShot),
                triggers_from: start_of(job, WorkKind::Trigger),
            })
        };
        let jobs = jobs.into_iter().filter_map(to_peek).collect();
        let peek = Peek { jobs, due_within: poll, holds_leases: !self.claims.is_empty(), is_full };
        self.actions.push(Action::Call(Call::Peek(peek)));
        true
    }

    pub(super) fn peeked(&mut self, peek: &Peek, reply: Result<Peeked, Error>) {
        let (sent_at, _) = self.call_of(Claimant::Ahead).end();
        let Some(Peeked { now, jobs, detached, took, .. }) = self.note_reply(Lane::Claims, reply)
        else {
            self.peeks.note_failure(peek.is_full, sent_at.until(self.now), self.now);
            for job in peek.jobs.iter().filter_map(|job| self.jobs.id(&job.name)) {
                self.peeks.request(job);
            }
            return;
        };
        self.clock.set(now, self.now);
        self.peeks.note_success(peek.is_full, peek.due_within.is_some(), took, self.now);
        self.note_detached(&detached);
        for readiness in jobs {
            if let Some(job) = self.jobs.id(&readiness.job) {
                self.note_readiness(job, &readiness);
            }
        }
    }

    fn note_readiness(&mut self, job: JobId, readiness: &Readiness) {
        self.note_lease_overdue_at(job, readiness.lease_overdue_at);
        if let Some(first) = readiness.first_one_shots {
            self.scans.note_work_at(job, WorkKind::OneShot, first);
        }
        if let Some(first) = readiness.triggers.earliest() {
            self.scans.note_work_at(job, WorkKind::Trigger, ScanStart::at(first));
        }
        for (source, ready_at) in [
            (Source::ordinary(WorkKind::Occurrence), readiness.occurrence),
            (Source::ordinary(WorkKind::OneShot), readiness.one_shots),
            (Source::ordinary(WorkKind::Trigger), readiness.triggers),
            (Source::suspects(WorkKind::OneShot), ReadyAt::monotonic(readiness.suspect_one_shots)),
            (Source::suspects(WorkKind::Trigger), ReadyAt::monotonic(readiness.suspect_triggers)),
        ] {
            if !ready_at.has_come(self.store_now()) {
                // Nothing is due, which explains any claim that came back empty.
                self.due.end_back_off(job, source);
            }
            self.note_ready(job, source, ready_at);
        }
    }
}
