//! When each job needs a round of admission. Like the core, it uses no thread, clock or I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::job_state::JobState;
use crate::error::Error;
use crate::jobs::model::claim::Completion;
use crate::jobs::model::time::{ReadyAt, between, earlier};
use crate::jobs::model::work::{Token, WorkKind};
use crate::jobs::runner::core::cooldown::Cooldown;
use crate::jobs::runner::core::event::{Change, Event, Incident, Reply};
use crate::jobs::store::batch_size::{BatchSize, ROW_BYTES};
use crate::jobs::store::client::claim::{ClaimBatch, ClaimRequest};
use crate::jobs::store::groups::{Admission, AdmissionNeed, AdmissionRequest};
use crate::jobs::store::queue::{LARGEST_BATCH, Peeked};
use crate::jobs::store::subscription::Notice;
use crate::time::Deadline;

/// The first and the longest wait after a round that found another process at work.
const WAITS_FOR_LOCK: (Duration, Duration) = (Duration::from_millis(2), Duration::from_millis(100));
/// The same after a round that failed.
const WAITS_AFTER_FAILURE: (Duration, Duration) =
    (Duration::from_millis(25), Duration::from_secs(2));

pub(crate) struct AdmissionPlanner {
    instance: Token,
    lease: Duration,
    /// Each on-demand job's state, and the time of its entry in `rounds` if it has one.
    jobs: BTreeMap<Arc<str>, (JobState, Option<Deadline>)>,
    rounds: BTreeSet<(Deadline, Arc<str>)>,
    /// When the round that is under way began, and how many of its job's runs had ended before.
    round: Option<(Deadline, usize)>,
    size: BatchSize,
    back_off: Cooldown,
    is_closed: bool,
}

/// What is to be done after a round.
#[derive(Default)]
pub(crate) struct RoundEffects {
    /// It is for the core alone, or the planner would take it for news.
    pub event: Option<Event>,
    pub notices: Vec<Notice>,
    pub incident: Option<Incident>,
}

impl AdmissionPlanner {
    pub fn new(instance: Token, lease: Duration) -> Self {
        let (jobs, rounds, back_off) = Default::default();
        let size = BatchSize::for_the_runner();
        Self { instance, lease, jobs, rounds, round: None, size, back_off, is_closed: false }
    }

    /// Takes in an event on its way to the core.
    pub fn observe(&mut self, event: &Event, now: Deadline) {
        match event {
            Event::Added(spec, _) if !spec.recurs() => {
                self.forget(&spec.name);
                self.jobs.insert(Arc::clone(&spec.name), (JobState::new(spec.group_limit()), None));
            }
            Event::Removed(job) => {
                self.forget(job);
                // Any other job may have been waiting for one of its groups.
                let with_groups = self.jobs.iter().filter(|(_, (state, _))| state.has_groups);
                for other in Vec::from_iter(with_groups.map(|(name, _)| Arc::clone(name))) {
                    self.plan_round(&other, now);
                }
            }
            Event::Changed(job, Change::Grouped) => self.note_groups(job, now),
            Event::Changed(job, _) => self.note_change(job, now),
            Event::ClaimedOnWorker(request, batch, _)
            | Event::Replied(Reply::Claimed(request, batch)) => {
                self.note_claims(request, batch, now)
            }
            Event::Replied(Reply::Peeked(_, Ok(peeked))) => self.note_peeked(peeked, now),
            Event::Replied(Reply::Expired(_, Ok(expired))) => {
                expired.freed.iter().for_each(|job| self.note_change(job, now));
            }
            // It may have ended some leases all the same.
            Event::Replied(Reply::Expired(request, Err(_))) => {
                request.jobs.iter().for_each(|job| self.note_change(job, now));
            }
            Event::Replied(Reply::Finished(_, batch, _)) => {
                self.note_written(&batch.completions, now)
            }
            Event::Close => self.is_closed = true,
            _ => {}
        }
    }

    /// Whether [`Self::observe`] might act on the event. It ignores the two that every run sends,
    /// so those can skip the planner's lock.
    pub fn may_concern(event: &Event) -> bool {
        !matches!(event, Event::WorkerFree(_) | Event::RunEnded(..))
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// When the next round is due. `None` while one is under way.
    pub fn next_round(&self) -> Option<Deadline> {
        if self.is_closed || self.round.is_some() {
            return None;
        }
        self.rounds.first().map(|&(at, _)| at.max(self.back_off.until))
    }

    /// The round that has been due for longest, so that jobs take turns.
    pub fn begin_round(&mut self, now: Deadline) -> Option<AdmissionRequest> {
        if self.next_round()? > now {
            return None;
        }
        let (_, job) = self.rounds.pop_first()?;
        let (state, due_at) = self.jobs.get_mut(&job)?;
        *due_at = None;
        self.round = Some((now, mem::take(&mut state.ended_runs)));
        let most = self.size.rows().min(LARGEST_BATCH);
        Some(state.begin_round(job, self.instance, self.lease, most, now))
    }

    pub fn end_round(
        &mut self,
        request: AdmissionRequest,
        result: Result<Admission, Error>,
        now: Deadline,
    ) -> RoundEffects {
        let (began, ended_runs) = self.round.take().unwrap_or_default();
        let (job, took, mut effects) =
            (Arc::clone(&request.job), began.until(now), RoundEffects::default());
        let admission = match result {
            Ok(admission) => {
                self.back_off.reset();
                admission
            }
            Err(error) => {
                let (first, longest) = WAITS_AFTER_FAILURE;
                let wait = self.back_off.fail(now, first, longest.min(self.lease / 6));
                self.size.note_failure();
                effects.incident = Some(Incident::StoreFailed(error, wait));
                // It may have admitted some all the same.
                effects.event = Some(Event::Changed(Arc::clone(&job), Change::Unknown));
                Admission::default()
            }
        };
        if admission.is_done {
            self.size.note_call(admission.groups.max(1) * ROW_BYTES, took);
        }
        self.plan_next_round(request, &admission, took, now);

        if let (Some(at), Some(store_now)) = (admission.first_turn_at, admission.now) {
            let change = Change::Ready(WorkKind::OneShot, ReadyAt::monotonic(Some(at)), store_now);
            effects.event = Some(Event::Changed(Arc::clone(&job), change));
            // This process has room for as many as it has just ended, so others need not race it.
            if admission.admitted > ended_runs {
                effects.notices.push(Notice::of_work(job, Some(at)));
            }
        }
        for woken in admission.woken_jobs {
            self.note_groups(&woken, now);
            effects.notices.push(Notice::of_change(woken));
        }
        effects
    }

    fn plan_next_round(
        &mut self,
        request: AdmissionRequest,
        admission: &Admission,
        took: Duration,
        now: Deadline,
    ) {
        let job = Arc::clone(&request.job);
        let Some((state, _)) = self.jobs.get_mut(&job) else { return };
        state.end_round(request, admission, took, now);
        let wait = match admission.now {
            Some(store_now) => {
                let for_the_store = admission.next_at.map(|at| between(store_now.wall, at));
                earlier(for_the_store, state.wait_after_claims())
            }
            None => Some(Duration::ZERO),
        };
        if admission.is_done || wait != Some(Duration::ZERO) {
            state.back_off.reset();
        } else {
            // The lock's holder may have ended its round without seeing what this process has written.
            state.back_off.fail(now, WAITS_FOR_LOCK.0, WAITS_FOR_LOCK.1);
        }
        if let Some(wait) = wait {
            self.plan_round(&job, now.after(wait));
        }
    }

    fn note_claims(&mut self, request: &ClaimRequest, batch: &ClaimBatch, now: Deadline) {
        for (wanted, found) in request.wanted.iter().zip(&batch.found) {
            let job = &wanted.spec.name;
            let Some((state, _)) = self.jobs.get_mut(job) else { continue };
            state.note_claim(wanted, found);
            if let Some(wait) = state.wait_after_claims() {
                self.plan_round(job, now.after(wait));
            }
        }
    }

    fn note_peeked(&mut self, peeked: &Peeked, now: Deadline) {
        for AdmissionNeed { job, at, first_wake } in &peeked.admissions {
            let Some((state, _)) = self.jobs.get_mut(job) else { continue };
            state.has_groups = true;
            first_wake.iter().for_each(|&id| state.note_wake(id));
            self.plan_round(job, now.after(between(peeked.now.wall, *at)));
        }
    }

    fn note_written(&mut self, completions: &[Completion], now: Deadline) {
        for same_job in completions.chunk_by(|one, other| one.work.job == other.work.job) {
            let job = &same_job[0].work.job;
            if let Some((state, _)) = self.jobs.get_mut(job) {
                state.ended_runs += same_job.len();
            }
            self.note_change(job, now);
        }
        for follow_up in completions.iter().flat_map(|it| &it.follow_ups) {
            match follow_up.grouping {
                Some(_) => self.note_groups(&follow_up.job, now),
                None => self.note_change(&follow_up.job, now),
            }
        }
    }

    /// Any change to a job that has groups may have left a wake.
    fn note_change(&mut self, job: &Arc<str>, now: Deadline) {
        if self.jobs.get(job).is_some_and(|(state, _)| state.has_groups) {
            self.plan_round(job, now);
        }
    }

    fn note_groups(&mut self, job: &Arc<str>, now: Deadline) {
        if let Some((state, _)) = self.jobs.get_mut(job) {
            state.has_groups = true;
            self.plan_round(job, now);
        }
    }

    /// A round that is planned for earlier stays.
    fn plan_round(&mut self, job: &Arc<str>, at: Deadline) {
        let Some((state, planned_at)) = self.jobs.get_mut(job) else { return };
        let at = at.max(state.back_off.until);
        if planned_at.is_none_or(|planned_at| at < planned_at) {
            if let Some(later) = planned_at.replace(at) {
                self.rounds.remove(&(later, Arc::clone(job)));
            }
            self.rounds.insert((at, Arc::clone(job)));
        }
    }

    fn forget(&mut self, job: &Arc<str>) {
        if let Some((_, Some(planned_at))) = self.jobs.remove(job) {
            self.rounds.remove(&(planned_at, Arc::clone(job)));
        }
    }
}
