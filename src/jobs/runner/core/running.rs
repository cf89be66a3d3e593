//! A claim from its arrival to the end of its run.
//!
//! Work that keeps losing its lease may be what kills its process, or may only have been beside
//! it. So a process holds one such *suspect* at a time, and marks it in the store before it starts.
//! On its last try a suspect runs alone, for up to a lease.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::batch_size::RunTime;
use super::event::{Action, ClaimId, Incident, Start, WorkSelection};
use super::state::{Core, Held, Progress, Stage};
use crate::jobs::model::claim::{Claim, Completion, Verdict};
use crate::jobs::model::job::Spec;
use crate::jobs::model::run::Stop;
use crate::jobs::model::time::earlier;
use crate::jobs::model::verdict::{Started, timed_out, unfit_to_run};
use crate::jobs::model::work::{LeasePhase, Token, WorkId};
use crate::time::{Deadline, Moment};

/// How long a claim may wait for a worker before it goes back to the store.
const PATIENCE: Duration = Duration::from_millis(250);
/// The same for a job with limits, whose starts should keep close to its claims.
const LIMITED_PATIENCE: Duration = Duration::from_millis(25);

/// An async body is dropped at its timeout, and its outcome then counts the failure in one write.
const TIME_TO_DROP: Duration = Duration::from_millis(100);

impl Core {
    /// Holds a new claim that was asked for at `sent`, and sees whether it may start.
    pub(super) fn admit(
        &mut self,
        claim: Claim,
        spec: &Arc<Spec>,
        sent: Deadline,
        is_outdated: bool,
    ) {
        self.last_claim += 1;
        let (id, claim) = (self.last_claim, Arc::new(claim));
        let job = self.jobs.entry(Arc::clone(&spec.name)).or_default();
        job.held += 1;
        let is_added = job.spec.as_ref().is_some_and(|added| Arc::ptr_eq(added, spec));
        let cost = self.cost(&self.jobs[&spec.name], spec);
        self.starting.load += cost;
        let held = Held {
            claim: Arc::clone(&claim),
            spec: Arc::clone(spec),
            stage: Stage::Marking,
            claimed_at: self.now,
            leased_at: self.settings.shared.map(|_| sent),
            has_lapsed: false,
            is_releasing: false,
            cost,
            is_writing: false,
            next_write: None,
        };
        self.held.insert(id, held);
        self.watch_lease(sent);

        let has_rival = claim.is_suspect() && self.starting.suspect.is_some();
        if let Some(completion) = unfit_to_run(&claim) {
            self.give_up(&completion);
            self.end(id, completion);
        } else if is_outdated
            || !is_added
            || has_rival
            || self.is_closed
            || self.quiet_until().is_some()
        {
            self.release(id);
        } else if !claim.is_suspect() {
            self.make_ready(id);
        } else if claim.is_last_try() {
            self.release_unstarted(None, &WorkSelection::All);
            self.starting.suspect = Some(id);
            self.set_stage(id, Stage::AwaitingQuiet);
        } else {
            self.starting.suspect = Some(id);
            self.mark_as_started(id);
        }
    }

    fn mark_as_started(&mut self, id: ClaimId) {
        self.set_stage(id, Stage::Marking);
        let mark = self.held[&id].claim.completion(Verdict::Mark(LeasePhase::Started));
        self.write(id, mark);
    }

    fn set_stage(&mut self, id: ClaimId, stage: Stage) {
        self.held.get_mut(&id).into_iter().for_each(|held| held.stage = stage);
    }

    /// While a suspect has its last try: when other work may start again.
    pub(super) fn quiet_until(&self) -> Option<Deadline> {
        let held = self.held.get(&self.starting.suspect?).filter(|it| it.claim.is_last_try())?;
        Some(held.claimed_at.after(self.settings.shared?.lease)).filter(|&until| until > self.now)
    }

    pub(super) fn make_ready(&mut self, id: ClaimId) {
        let Some(held) = self.held.get_mut(&id) else { return };
        held.stage = Stage::Ready;
        let name = Arc::clone(&held.spec.name);
        self.jobs.get_mut(&name).into_iter().for_each(|job| job.ready.push_back(id));
        if self.settings.shared.is_some() {
            self.starting.ready_since.push_back((id, self.now));
        }
        self.join_line(&name);
    }

    fn join_line(&mut self, name: &Arc<str>) {
        let Some(job) = self.jobs.get_mut(name).filter(|job| !job.ready.is_empty()) else { return };
        let at_once = job.spec.as_ref().map_or(0, |spec| spec.runs_at_once(self.workers));
        if job.running.len() - job.abandoned < at_once && !mem::replace(&mut job.is_in_line, true) {
            self.starting.line.push_back(Arc::clone(name));
            self.starting.worker_requested_at.get_or_insert(self.now);
        }
    }

    pub(super) fn use_worker(&mut self, wall: Moment) {
        if let Some(requested_at) = self.starting.worker_requested_at.take() {
            self.starting.last_wait = requested_at.until(self.now);
        }
        if !self.start_next(wall) && self.settings.shared.is_none() {
            self.starting.waiting_worker = Some(wall);
        }
    }

    /// Starts the next claim in line on the worker that is free. False if there is none.
    pub(super) fn start_next(&mut self, started_at: Moment) -> bool {
        let next = std::iter::from_fn(|| self.starting.line.pop_front()).find_map(|name| {
            let job = self.jobs.get_mut(&name)?;
            job.is_in_line = false;
            let at_once = job.spec.as_ref()?.runs_at_once(self.workers);
            let id =
                (job.running.len() - job.abandoned < at_once).then(|| job.ready.pop_front())??;
            job.running.insert(id);
            Some((name, id))
        });
        let Some((name, id)) = next else { return false };
        let held = self.held.get_mut(&id).expect("a claim that is ready is held");
        let deadline = held.spec.timeout.map(|timeout| self.now.after(timeout));
        let since = self.now;
        held.stage = Stage::Running(Progress {
            since,
            started_at,
            deadline,
            timed_out: false,
            is_abandoned: false,
        });
        if held.spec.is_async {
            self.starting.load -= mem::take(&mut held.cost);
        }
        let (claim, spec) = (Arc::clone(&held.claim), Arc::clone(&held.spec));
        let lateness = claim.lateness.saturating_add(held.claimed_at.until(since));
        self.actions.push(Action::Start(Start {
            id,
            claim,
            spec,
            at: since,
            started_at,
            lateness,
        }));
        self.starting.deadlines.extend(deadline.map(|deadline| (deadline, id)));
        self.starting.running.insert(id);
        self.starting.version += 1;
        self.join_line(&name);
        if !self.starting.line.is_empty() {
            self.starting.worker_requested_at.get_or_insert(self.now);
        }
        true
    }

    pub(super) fn end_run(&mut self, id: ClaimId, completion: Completion, took: Duration) {
        let Some(job) = self.jobs.get_mut(&completion.work.job) else { return };
        let recurs = job.spec.as_ref().is_some_and(|spec| spec.recurs());
        if recurs && job.run_time.is_none() {
            // One run is all there may be to go by for a long time.
            job.run_time = Some(RunTime::of(took));
            let average = self.claiming.first_run_time.unwrap_or(RunTime::SLOW);
            self.claiming.first_run_time = Some(average.add(took));
        } else {
            job.run_time = Some(job.run_time.unwrap_or(RunTime::SLOW).add(took));
        }
        self.end(id, completion);
    }

    /// Ends a claim, started or not, and writes its completion unless it was abandoned.
    fn end(&mut self, id: ClaimId, completion: Completion) {
        let Some(held) = self.held.get_mut(&id) else { return };
        let (stage, name) =
            (mem::replace(&mut held.stage, Stage::Ended), Arc::clone(&held.spec.name));
        self.starting.load -= mem::take(&mut held.cost);
        let job = self.jobs.get_mut(&name).expect("a job is kept while it has claims");
        job.unwritten += 1;
        held.is_releasing = matches!(completion.verdict, Verdict::Release);
        job.releasing += usize::from(held.is_releasing);
        let mut is_abandoned = false;
        if let Stage::Running(progress) = stage {
            is_abandoned = progress.is_abandoned;
            job.running.remove(&id);
            job.abandoned -= usize::from(is_abandoned && !held.spec.recurs());
            progress
                .deadline
                .inspect(|&deadline| _ = self.starting.deadlines.remove(&(deadline, id)));
            self.starting.running.remove(&id);
            self.starting.version += 1;
        } else if let Some(index) = job.ready.iter().position(|&ready| ready == id) {
            job.ready.remove(index);
        }
        if is_abandoned {
            self.forget_if_done(id)
        } else {
            self.write(id, completion)
        }
        if self.starting.suspect.take_if(|suspect| *suspect == id).is_some() {
            for (name, kind) in mem::take(&mut self.starting.sources_with_suspects) {
                let source = self.jobs.get_mut(&name).and_then(|job| job.source(kind));
                source.map(|source| source.hold_off.reset());
                self.place_now(&name, kind);
            }
        }
        self.join_line(&name);
        self.use_room(&name);
    }

    /// Gives back a claim that has not started. Does nothing to any other.
    pub(super) fn release(&mut self, id: ClaimId) {
        let unstarted =
            self.held.get(&id).filter(|it| !matches!(it.stage, Stage::Running(_) | Stage::Ended));
        if let Some(completion) = unstarted.map(|held| held.claim.completion(Verdict::Release)) {
            self.end(id, completion);
        }
    }

    /// Releases the selected claims that have not started, of one job or of all.
    pub(super) fn release_unstarted(&mut self, name: Option<&Arc<str>>, selection: &WorkSelection) {
        let ready: Vec<_> = match name {
            Some(name) => {
                self.jobs.get(name).into_iter().flat_map(|job| &job.ready).copied().collect()
            }
            None => self
                .held
                .iter()
                .filter(|(_, it)| it.stage == Stage::Ready)
                .map(|(&id, _)| id)
                .collect(),
        };
        let covers =
            |work: &WorkId| name.is_none_or(|name| *name == work.job) && selection.covers(work);
        for id in ready.into_iter().chain(self.starting.suspect) {
            if self.held.get(&id).is_some_and(|held| covers(&held.claim.work)) {
                self.release(id);
            }
        }
        if let (Some(name), Some(outdated)) = (name, &mut self.claiming.outdated) {
            outdated.push((Arc::clone(name), selection.clone()));
        }
    }

    pub(super) fn stop_runs(&mut self, name: &str, selection: &WorkSelection) {
        let running = self.jobs.get(name).into_iter().flat_map(|job| &job.running);
        let covered = running.filter(|id| selection.covers(&self.held[id].claim.work));
        self.actions.extend(covered.map(|&id| Action::Stop(id, Stop::Revoked)));
    }

    pub(super) fn note_abandoned(&mut self, work: &WorkId, token: Token) {
        let is_it = |(_, held): &(_, &Held)| held.claim.token == token && held.claim.work == *work;
        if let Some((&id, _)) = self.held.iter().find(is_it) {
            self.release(id);
            self.go_on_without(id);
        }
    }

    /// Asks a run whose lease has been taken away to stop, and ignores its outcome. A recurring
    /// job still waits for it.
    pub(super) fn go_on_without(&mut self, id: ClaimId) {
        let Some(Held { stage: Stage::Running(progress), spec, .. }) = self.held.get_mut(&id)
        else {
            return;
        };
        if mem::replace(&mut progress.is_abandoned, true) {
            return;
        }
        progress.deadline.take().inspect(|&at| _ = self.starting.deadlines.remove(&(at, id)));
        let (name, recurs) = (Arc::clone(&spec.name), spec.recurs());
        self.jobs.get_mut(&name).into_iter().for_each(|job| job.abandoned += usize::from(!recurs));
        self.starting.version += 1;
        self.starting.suspect.take_if(|suspect| *suspect == id);
        self.actions.push(Action::Stop(id, Stop::Revoked));
        self.forget_lease(id);
        self.join_line(&name);
        self.use_room(&name);
    }

    /// Whether the run's outcome will be ignored.
    pub fn is_abandoned(&self, id: ClaimId) -> bool {
        self.held
            .get(&id)
            .is_some_and(|it| matches!(it.stage, Stage::Running(run) if run.is_abandoned))
    }

    /// Acts on timeouts, on claims that no worker has taken, and on a suspect that waits.
    pub(super) fn watch_runs(&mut self) {
        while let Some(&(_, id)) = self.starting.deadlines.first().filter(|it| it.0 <= self.now) {
            self.starting.deadlines.pop_first();
            self.pass_deadline(id);
        }
        while let Some(&(id, _)) = self.starting.ready_since.front() {
            if let Some(stale_at) = self.stale_at() {
                if stale_at > self.now {
                    break;
                }
                // Claims went unstarted, so the estimate was wrong.
                let name = Arc::clone(&self.held[&id].spec.name);
                let job = self.jobs.get_mut(&name);
                job.into_iter().for_each(|job| job.run_time = Some(RunTime::SLOW));
                self.claiming.first_run_time = None;
                // The later ones too, or they would start out of order.
                self.release_unstarted(Some(&name), &WorkSelection::All);
            }
            self.starting.ready_since.pop_front();
        }
        if self
            .suspect_starts_at()
            .is_some_and(|at| at <= self.now || self.starting.running.is_empty())
        {
            self.starting.suspect.into_iter().for_each(|id| self.mark_as_started(id));
        }
    }

    pub(super) fn next_run_check(&self) -> Option<Deadline> {
        let deadline = self.starting.deadlines.first().map(|&(at, _)| at);
        earlier(earlier(deadline, self.stale_at()), self.suspect_starts_at().or(self.quiet_until()))
    }

    /// When the oldest ready claim goes back. `None` if it is no longer ready.
    fn stale_at(&self) -> Option<Deadline> {
        let &(id, since) = self.starting.ready_since.front()?;
        let held = self.held.get(&id).filter(|held| held.stage == Stage::Ready)?;
        let stretched = self.starting.last_wait.saturating_mul(2);
        let is_limited = held.spec.limits.is_set();
        Some(since.after(if is_limited {
            LIMITED_PATIENCE.max(stretched)
        } else {
            self.patience()
        }))
    }

    /// On a congested executor it stretches, or every claim would go back before its turn came.
    pub(super) fn patience(&self) -> Duration {
        let poll_interval = self.settings.shared.map_or(PATIENCE, |shared| shared.poll_interval);
        PATIENCE.min(poll_interval).max(self.starting.last_wait.saturating_mul(2))
    }

    /// When a suspect on its last try stops waiting for the other runs to end.
    fn suspect_starts_at(&self) -> Option<Deadline> {
        let held =
            self.held.get(&self.starting.suspect?).filter(|it| it.stage == Stage::AwaitingQuiet)?;
        Some(held.claimed_at.after(self.settings.shared?.lease / 3))
    }

    /// A run that overruns is asked to stop, then counted as failed, and then perhaps abandoned.
    fn pass_deadline(&mut self, id: ClaimId) {
        let Some(Held { stage: Stage::Running(progress), claim, spec, .. }) =
            self.held.get_mut(&id)
        else {
            return;
        };
        let timeout = spec.timeout.unwrap_or_default();
        let abandon_at = spec.abandon_after.map(|grace| progress.since.after(timeout).after(grace));
        let is_first = !mem::replace(&mut progress.timed_out, true);
        if is_first {
            self.actions.push(Action::Log(Incident::Overran(claim.work.clone(), timeout)));
            self.actions.push(Action::Stop(id, Stop::Timeout));
        } else if abandon_at.is_some_and(|at| at <= self.now) {
            let (at, duration) = (progress.started_at, progress.since.until(self.now));
            let started = Started { claim, at, duration, instance: &self.settings.instance };
            let completion = started.abandoned(&spec.retry);
            self.give_up(&completion);
            self.write(id, completion);
            return self.go_on_without(id);
        }
        let dropped_by = (is_first && spec.is_async).then(|| self.now.after(TIME_TO_DROP));
        progress.deadline = earlier(abandon_at, dropped_by);
        self.starting.deadlines.extend(progress.deadline.map(|deadline| (deadline, id)));
        if dropped_by.is_none() {
            let mark = timed_out(claim, timeout);
            self.write(id, mark);
        }
    }

    fn give_up(&mut self, Completion { work, verdict, report, .. }: &Completion) {
        let reason = report.as_ref().and_then(|report| report.error.clone()).unwrap_or_default();
        self.log(Incident::GaveUp(work.clone(), reason, matches!(verdict, Verdict::Retry { .. })));
    }
}
