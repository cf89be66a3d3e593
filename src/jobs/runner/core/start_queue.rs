//! The claims that wait for a worker, and the core's request for one.

use std::collections::VecDeque;
use std::mem;

use super::added_jobs::JobId;
use super::event::ClaimId;
use super::run_time::HORIZON;
use crate::jobs::trusted_map::TrustedMap;
use crate::time::Deadline;

#[derive(Default)]
pub(super) struct StartQueue {
    /// Only the jobs that have a claim or a turn, which keeps it in the cache however many jobs there are.
    by_job: TrustedMap<JobId, Waiting>,
    /// The jobs that have a claim which may start. Each starts one and then goes last.
    turns: VecDeque<JobId>,
    /// When each claim was added, oldest first. Some of these have since left.
    added: VecDeque<(JobId, ClaimId, Deadline)>,
    worker_requested_at: Option<Deadline>,
    /// The last request for a worker waited longer than the horizon.
    was_worker_slow: bool,
    /// Whether the last worker that had the choice was told to make a new claim. If so, the next
    /// starts a queued claim, if one can start.
    has_worker_claimed: bool,
}

#[derive(Default)]
struct Waiting {
    claims: VecDeque<ClaimId>,
    has_turn: bool,
}

impl StartQueue {
    pub fn push(&mut self, job: JobId, id: ClaimId, now: Deadline) {
        self.by_job.entry(job).or_default().claims.push_back(id);
        self.added.push_back((job, id, now));
    }

    /// Gives the job a turn, if it has a claim and no turn yet.
    pub fn offer_turn(&mut self, job: JobId) {
        let Some(waiting) = self.by_job.get_mut(&job) else { return };
        if !waiting.claims.is_empty() && !mem::replace(&mut waiting.has_turn, true) {
            self.turns.push_back(job);
        }
    }

    /// Takes the next claim to start. A job that may not start one loses its turn.
    pub fn pop(&mut self, may_start: impl Fn(JobId) -> bool) -> Option<ClaimId> {
        while let Some(job) = self.turns.pop_front() {
            let id = self.take_from(job, |waiting| {
                waiting.has_turn = false;
                if may_start(job) { waiting.claims.pop_front() } else { None }
            });
            if id.is_some() {
                return id;
            }
        }
        None
    }

    /// Takes the job's first claim out of turn, for the worker that has just claimed it.
    pub fn pop_of(&mut self, job: JobId) -> Option<ClaimId> {
        self.take_from(job, |waiting| waiting.claims.pop_front())
    }

    pub fn remove(&mut self, job: JobId, id: ClaimId) {
        self.take_from(job, |Waiting { claims, .. }| {
            claims.remove(claims.iter().position(|&other| other == id)?)
        });
    }

    fn take_from(
        &mut self,
        job: JobId,
        take: impl FnOnce(&mut Waiting) -> Option<ClaimId>,
    ) -> Option<ClaimId> {
        let waiting = self.by_job.get_mut(&job)?;
        let id = take(waiting);
        if waiting.claims.is_empty() && !waiting.has_turn {
            self.by_job.remove(&job);
        }
        id
    }

    pub fn claims_of(&self, job: JobId) -> impl Iterator<Item = ClaimId> {
        self.by_job.get(&job).into_iter().flat_map(|waiting| &waiting.claims).copied()
    }

    pub fn has_turns(&self) -> bool {
        !self.turns.is_empty()
    }

    /// The job whose claim has waited longest, and since when.
    pub fn oldest(&self) -> Option<(JobId, Deadline)> {
        self.added.front().map(|&(job, _, since)| (job, since))
    }

    /// Brings [`Self::oldest`] up to date. A job's claims wait in the order in which they were
    /// added, so the oldest of all is still waiting only if it is its job's first.
    pub fn forget_departed(&mut self) {
        while let Some(&(job, id, _)) = self.added.front()
            && self.claims_of(job).next() != Some(id)
        {
            self.added.pop_front();
        }
    }

    pub fn request_worker(&mut self, now: Deadline) {
        self.worker_requested_at.get_or_insert(now);
    }

    pub fn note_worker_came(&mut self, now: Deadline) {
        if let Some(requested_at) = self.worker_requested_at.take() {
            self.was_worker_slow = requested_at.until(now) > HORIZON;
        }
    }

    pub fn is_worker_requested(&self) -> bool {
        self.worker_requested_at.is_some()
    }

    /// Whether the present request for a worker, or the last, has waited longer than the horizon.
    pub fn are_workers_slow(&self, now: Deadline) -> bool {
        self.was_worker_slow || self.worker_requested_at.is_some_and(|at| at.until(now) > HORIZON)
    }

    /// Whether the free worker should make a new claim rather than start a queued one. Workers
    /// alternate, so that neither a backlog nor a job with a rate limit starves the other.
    pub fn take_turn_to_claim(&mut self) -> bool {
        self.has_worker_claimed = !(self.has_worker_claimed && self.has_turns());
        self.has_worker_claimed
    }
}
