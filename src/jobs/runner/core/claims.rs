//! The claims that this process holds, from their arrival until the store has their outcomes.

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::added_jobs::JobId;
use super::event::ClaimId;
use crate::jobs::model::claim::Claim;
use crate::jobs::model::job::Spec;
use crate::jobs::store::fleet::{Blocks, RunInfo};
use crate::jobs::trusted_map::TrustedMap;
use crate::time::{Deadline, Moment};

#[derive(Default)]
pub(super) struct Claims {
    held: TrustedMap<ClaimId, Held>,
    /// Only the jobs that have claims, which keeps it in the cache however many jobs there are.
    tallies: TrustedMap<JobId, Tally>,
    /// The claims whose bodies are running, in order of job.
    bodies: BTreeSet<(JobId, ClaimId)>,
    /// The claims whose bodies have been abandoned and are still running, in order of job.
    abandoned: BTreeSet<(JobId, ClaimId)>,
    /// The sum of the costs of the claims that occupy a worker, or soon will.
    load: Duration,
    /// It goes up whenever [`Claims::runs`] would give something else.
    runs_version: u64,
    last_id: ClaimId,
}

pub(super) struct Held {
    pub job: JobId,
    pub claim: Arc<Claim>,
    pub spec: Arc<Spec>,
    pub claimed_at: Deadline,
    pub stage: Stage,
    cost: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Unstarted,
    Running(Body),
    /// The body still runs, but its outcome will be ignored. Either its lease was taken away, or it
    /// overran its timeout by `abandon_after` and this process gave up on it.
    Abandoned(Body),
    /// It never started, and the first try at giving it back has not ended.
    Releasing,
    /// It has ended, and the store has not yet taken its outcome.
    Unwritten,
    /// The same, but its lease has lapsed or gone, so the store may give its place to another run.
    Lapsed,
}

impl Stage {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Releasing | Self::Unwritten | Self::Lapsed)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Body {
    pub since: Deadline,
    /// The same moment on the wall clock.
    pub started_at: Moment,
    pub has_timed_out: bool,
    pub is_cancelled: bool,
}

/// How many of one job's claims are at each stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Tally {
    pub unstarted: usize,
    pub running: usize,
    pub abandoned: usize,
    pub releasing: usize,
    pub unwritten: usize,
    pub lapsed: usize,
}

impl Tally {
    pub fn total(self) -> usize {
        self.unstarted
            + self.running
            + self.abandoned
            + self.releasing
            + self.unwritten
            + self.lapsed
    }

    fn at(&mut self, stage: Stage) -> &mut usize {
        match stage {
            Stage::Unstarted => &mut self.unstarted,
            Stage::Running(_) => &mut self.running,
            Stage::Abandoned(_) => &mut self.abandoned,
            Stage::Releasing => &mut self.releasing,
            Stage::Unwritten => &mut self.unwritten,
            Stage::Lapsed => &mut self.lapsed,
        }
    }
}

impl Claims {
    pub fn insert(
        &mut self,
        job: JobId,
        spec: Arc<Spec>,
        claim: Arc<Claim>,
        cost: Duration,
        now: Deadline,
    ) -> ClaimId {
        self.last_id += 1;
        self.load += cost;
        self.tallies.entry(job).or_default().unstarted += 1;
        let held = Held { job, claim, spec, claimed_at: now, stage: Stage::Unstarted, cost };
        self.held.insert(self.last_id, held);
        self.last_id
    }

    /// Moves a claim on, and keeps every count in line with that. Gives the stage that it left.
    pub fn set_stage(&mut self, id: ClaimId, stage: Stage) -> Option<Stage> {
        let held = self.held.get_mut(&id)?;
        let before = mem::replace(&mut held.stage, stage);
        let tally = self.tallies.entry(held.job).or_default();
        *tally.at(before) -= 1;
        *tally.at(stage) += 1;
        // An async body leaves its worker as soon as it has started.
        if stage.has_ended() || held.spec.is_async {
            self.load -= mem::take(&mut held.cost);
        }
        if let Stage::Abandoned(_) = stage {
            self.abandoned.insert((held.job, id));
        } else if let Stage::Abandoned(_) = before {
            self.abandoned.remove(&(held.job, id));
        }
        if stage.has_ended() {
            self.runs_version += u64::from(self.bodies.remove(&(held.job, id)));
        } else {
            self.bodies.insert((held.job, id));
            self.runs_version += 1;
        }
        Some(before)
    }

    /// Forgets a claim that has ended.
    pub fn remove(&mut self, id: ClaimId) -> Option<Held> {
        let held = self.held.remove(&id)?;
        debug_assert!(held.stage.has_ended());
        let tally = self.tallies.entry(held.job).or_default();
        *tally.at(held.stage) -= 1;
        if tally.total() == 0 {
            self.tallies.remove(&held.job);
        }
        Some(held)
    }

    pub fn get(&self, id: ClaimId) -> Option<&Held> {
        self.held.get(&id)
    }

    pub fn stage(&self, id: ClaimId) -> Option<Stage> {
        self.get(id).map(|held| held.stage)
    }

    pub fn iter(&self) -> impl Iterator<Item = (ClaimId, &Held)> {
        self.held.iter().map(|(&id, held)| (id, held))
    }

    pub fn tally(&self, job: JobId) -> Tally {
        self.tallies.get(&job).copied().unwrap_or_default()
    }

    pub fn abandoned(&self) -> impl Iterator<Item = &Held> {
        self.abandoned.iter().map(|(_, id)| &self.held[id])
    }

    /// The jobs that have an abandoned body on a worker.
    pub fn hung_jobs(&self) -> Vec<JobId> {
        let mut jobs: Vec<_> =
            self.abandoned().filter(|it| !it.spec.is_async).map(|it| it.job).collect();
        jobs.dedup();
        jobs
    }

    /// The `running` and `abandoned` counts, summed over [`Self::hung_jobs`].
    pub fn workers_of_hung_jobs(&self) -> Tally {
        let mut sum = Tally::default();
        for tally in self.hung_jobs().into_iter().map(|job| self.tally(job)) {
            sum.running += tally.running;
            sum.abandoned += tally.abandoned;
        }
        sum
    }

    pub fn load(&self) -> Duration {
        self.load
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    pub fn has_bodies(&self) -> bool {
        !self.bodies.is_empty()
    }

    pub fn runs_version(&self) -> u64 {
        self.runs_version
    }

    /// What an abandoned body blocks depends on the number of workers.
    pub fn note_workers_changed(&mut self) {
        self.runs_version += 1;
    }

    /// The runs in progress, in order of id.
    pub fn runs(&self, blocked_by: impl Fn(&Spec) -> Option<Blocks>) -> Vec<RunInfo> {
        let mut runs = Vec::new();
        for &(_, id) in &self.bodies {
            let Held { claim, spec, stage, .. } = &self.held[&id];
            let (Stage::Running(body) | Stage::Abandoned(body)) = stage else { continue };
            let is_abandoned = matches!(stage, Stage::Abandoned(_));
            runs.push(RunInfo {
                id,
                work: claim.work.clone(),
                token: claim.token,
                attempt: claim.attempt,
                started_at: body.started_at,
                timed_out: body.has_timed_out,
                is_abandoned,
                blocks: if is_abandoned { blocked_by(spec) } else { None },
                is_cancelled: body.is_cancelled,
                progress: None,
            });
        }
        runs.sort_unstable_by_key(|run| run.id);
        runs
    }
}
