//! A run's body: how long it takes, how it ends, and what it enqueues.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::checks::attempts::{AttemptId, BodyEnd};
use super::checks::ledger::ledger;
use super::groups::{Group, Role};
use super::random::{chance, millis, pick, up_to};
use super::replica;
use super::tasks::{self, ProcessId, TaskId, now};
use super::workload::{Enqueue, HOT_KEY, LEASE, ON_DEMAND, TIMEOUT};
use super::world::{LARGE_BURST, world};
use crate::jobs::model::checkpoint::CheckpointSeries;
use crate::jobs::model::claim::{Claim, Completion, Verdict};
use crate::jobs::model::failure::NextStep;
use crate::jobs::model::history::Outcome;
use crate::jobs::model::job::Spec;
use crate::jobs::model::run::Stop;
use crate::jobs::model::verdict::{BodyError, Started};
use crate::jobs::model::work::{Fenced, WorkKind};
use crate::jobs::store::client::StoreClient;
use crate::time::Moment;

pub struct Body {
    process: ProcessId,
    attempt: AttemptId,
    claim: Arc<Claim>,
    spec: Arc<Spec>,
    started: Duration,
    started_at: Moment,
    behaviour: Behaviour,
    /// The first reason for which it was asked to stop.
    stop: OnceLock<Stop>,
    task: OnceLock<TaskId>,
}

/// What a body does if it is left alone.
struct Behaviour {
    duration: Duration,
    result: Result<(), BodyError>,
    /// It returns an error as soon as it is asked to stop.
    heeds_stop: bool,
    kills_process: bool,
    /// How many it saves, evenly spread over its duration.
    checkpoints: u32,
}

impl Body {
    pub fn start(
        process: ProcessId,
        claim: Arc<Claim>,
        spec: Arc<Spec>,
        started_at: Moment,
    ) -> Self {
        let behaviour = Behaviour::choose(&claim);
        let attempt =
            ledger().body_started(process, &claim, &spec, started_at, behaviour.kills_process);
        let (stop, task) = Default::default();
        Self { process, attempt, claim, spec, started: now(), started_at, behaviour, stop, task }
    }

    pub fn is_async(&self) -> bool {
        self.spec.is_async
    }

    pub fn stop(&self, why: Stop) {
        self.stop.get_or_init(|| why);
        ledger().body_stopped(self.attempt, why);
        if let Some(&task) = self.task.get()
            && self.behaviour.heeds_stop
        {
            tasks::interrupt(task);
        }
    }

    /// Blocks until the body ends. Gives what to write, and how long it took.
    pub fn run(&self, client: &StoreClient) -> (Completion, Duration) {
        self.task.get_or_init(tasks::current);
        self.work(client);
        if self.behaviour.kills_process {
            replica::crash(self.process);
            // No task of a dead process wakes.
            tasks::sleep(Duration::ZERO);
        }
        let result = match self.is_cut_short() {
            true => Err(BodyError::new(Outcome::Error, "it was asked to stop")),
            false => self.behaviour.result.clone(),
        };
        let duration = now() - self.started;
        let has_overrun = self.spec.timeout.is_some_and(|timeout| duration >= timeout);
        let has_failed = has_overrun || (result.is_err() && !self.is_cut_short());
        let has_succeeded = result.is_ok() && !has_overrun;
        let instance = &client.instance_name;
        let started = Started { claim: &self.claim, at: self.started_at, duration, instance };
        let mut completion = started.ended(&self.spec, self.stop.get().copied(), result);
        let follow_ups = match completion.verdict {
            Verdict::Done => self.choose_follow_ups(),
            _ => Vec::new(),
        };
        for follow_up in &follow_ups {
            completion
                .follow_ups
                .push(follow_up.one_shot().checked().expect("it is within limits"));
        }
        ledger()
            .body_ended(self.attempt, BodyEnd { at: now(), has_failed, has_succeeded, follow_ups });
        (completion, duration)
    }

    fn work(&self, client: &StoreClient) {
        let Behaviour { duration, checkpoints, .. } = self.behaviour;
        let mut series = CheckpointSeries::of(&self.claim);
        for step in 0..=checkpoints {
            if step > 0 {
                self.save_checkpoint(client, &mut series);
            }
            if self.is_cut_short() {
                return;
            }
            tasks::sleep(duration / (checkpoints + 1));
        }
    }

    /// It saves even after it was asked to stop, so that holders without a lease try too.
    fn save_checkpoint(&self, client: &StoreClient, series: &mut CheckpointSeries) {
        let state = ledger().note_checkpoint_asked(self.attempt);
        let checkpoint = series.next(&self.claim, state.to_le_bytes().into());
        if let Ok(results) = client.save_checkpoints(&[&checkpoint]) {
            ledger().check_checkpoint_result(state, results[0]);
            if results[0] == Fenced::Applied {
                series.note_saved(&checkpoint);
            }
        }
    }

    fn is_cut_short(&self) -> bool {
        self.behaviour.heeds_stop && self.stop.get().is_some()
    }

    fn choose_follow_ups(&self) -> Vec<Enqueue> {
        let work = &self.claim.work;
        // A slow run is the one whose row a request is likely to have changed meanwhile.
        let is_slow = now() - self.started > TIMEOUT / 8;
        if world().is_calm || !chance(if is_slow { 0.6 } else { 0.12 }) {
            return Vec::new();
        }
        if std::mem::take(&mut world().mix.has_large_follow_ups) {
            let large = |_| Enqueue { bytes: 1 << 20, ..Enqueue::fresh(ON_DEMAND[0]) };
            return (0..pick(&[3, 15, 15])).map(large).collect();
        }
        let keyed = |job, key: &str| Enqueue {
            key: Some(key.into()),
            if_absent: false,
            ..Enqueue::random(job)
        };
        if let Some(name) = &self.claim.group
            && chance(0.4)
        {
            return follow_ups_in(Group::named(&work.job, name));
        }
        let own_job = ON_DEMAND.into_iter().find(|&job| *job == *work.job);
        vec![match (fastrand::u8(..3), own_job) {
            (0, Some(job)) if work.kind == WorkKind::OneShot => keyed(job, &work.key),
            (1, _) => keyed(ON_DEMAND[0], HOT_KEY),
            _ => Enqueue::random(pick(&ON_DEMAND)),
        }]
    }
}

/// A run's next steps in its own group, and at times a one-shot that waits for them all.
fn follow_ups_in(group: Group) -> Vec<Enqueue> {
    let step = |_| Enqueue { role: Some(Role::Member(group)), ..Enqueue::fresh(group.job) };
    let mut follow_ups = Vec::from_iter((0..pick(&[1, 1, 2])).map(step));
    if chance(0.3) {
        let role = Some(Role::Waiter(group));
        follow_ups.push(Enqueue { role, ..Enqueue::fresh(pick(&ON_DEMAND)) });
    }
    follow_ups
}

impl Behaviour {
    fn choose(claim: &Claim) -> Self {
        let mut world = world();
        let work = (claim.work.clone(), claim.due_at);
        // A large burst has fresh keys, which are long. Its runs must be quick for it to drain.
        let is_of_burst = world.mix.burst == LARGE_BURST && claim.work.key.len() > 1;
        // Few runs are of triggers, so those need a better chance to become suspects at all.
        let chance_to_kill = if claim.work.kind == WorkKind::Trigger { 0.5 } else { 0.04 };
        if !world.is_calm && world.killers.len() < world.mix.killers && chance(chance_to_kill) {
            world.killers.push(work.clone());
        }
        let duration = up_to(millis(pick(&[1, 1, 1, 30])));
        let healthy = Self {
            duration,
            result: Ok(()),
            heeds_stop: true,
            kills_process: false,
            checkpoints: 0,
        };
        if world.killers.contains(&work) {
            Self { duration: millis(30), kills_process: true, ..healthy }
        } else if is_of_burst && !chance(0.01) {
            Self { duration: up_to(millis(1)), ..healthy }
        } else if world.is_calm {
            healthy
        } else if claim.lost > 0 && chance(0.2) {
            let error =
                BodyError::new(Outcome::Interrupted, "an executor that it needs has shut down");
            Self { result: Err(error), ..healthy }
        } else {
            let checkpoints = if chance(world.mix.saving_bodies) { pick(&[1, 3]) } else { 0 };
            Self { checkpoints, ..healthy }.with_trouble(world.mix.troubled_bodies)
        }
    }

    fn with_trouble(mut self, trouble: f64) -> Self {
        if chance(trouble) {
            self.duration = up_to(pick(&[TIMEOUT / 2, 3 * TIMEOUT, 2 * LEASE]));
        }
        if chance(trouble) {
            let wait = up_to(LEASE);
            let steps = [NextStep::GiveUp, NextStep::RetryAfter(wait), NextStep::Snooze(wait)];
            let error = BodyError::new(pick(&[Outcome::Error, Outcome::Panic]), "it failed");
            self.result = Err(BodyError { next_step: chance(0.4).then(|| pick(&steps)), ..error });
        }
        Self { heeds_stop: chance(0.5), ..self }
    }
}
