//! What the runner's driver and the executor do for a core: its actions, wakeups and bodies.

use std::sync::Arc;
use std::time::Duration;

use super::checks::commit::ReplicaId;
use super::workload::{self, Behaviour, LEASE, ON_DEMAND, chance, millis, pick, up_to};
use super::world::{Body, PendingWork, World, WorldEvent};
use crate::jobs::model::claim::Verdict;
use crate::jobs::model::history::Outcome;
use crate::jobs::model::run::Stop;
use crate::jobs::model::time::between;
use crate::jobs::model::verdict::{BodyError, Started};
use crate::jobs::runner::core::event::{Action, Change, ClaimId, Event, Start, StepContext};
use crate::time::{Deadline, nanos_of};

/// The most that a message or a wakeup takes when nothing is wrong.
pub const LATENCY: Duration = Duration::from_millis(2);

impl World {
    pub fn handle(&mut self, id: ReplicaId, event: Event) {
        let (now, replica) = (Deadline::from_moment(nanos_of(self.now)), &mut self.replicas[id]);
        if let Event::Added(spec, _) = &event {
            replica.jobs.push(Arc::clone(spec));
        }
        let (context, mut actions) =
            (StepContext { now, workers: replica.workers, store_now: None }, Vec::new());
        replica.core.step(context, event, &mut actions);
        actions.into_iter().for_each(|action| self.act(id, action));

        let replica = &mut self.replicas[id];
        let wakeups = replica.core.wakeups();
        let tick_at = wakeups.tick.map(|at| between(0, at.moment()));

        let wants_worker = wakeups.worker.monotonic.is_some() && replica.has_free_worker();
        let sends_worker = wants_worker && !std::mem::replace(&mut replica.worker_is_coming, true);
        // As in the driver, a tick that is early stays.
        if let Some(at) = tick_at.filter(|&at| replica.tick_at.is_none_or(|set| at < set)) {
            replica.tick_at = Some(at);
            self.after(
                at.saturating_sub(self.now) + up_to(LATENCY / 10),
                WorldEvent::In(id, PendingWork::Tick(at)),
            );
        }
        if sends_worker {
            self.after(up_to(LATENCY / 10), WorldEvent::In(id, PendingWork::FreeWorker));
        }
        if self.replicas[id].core.is_drained() {
            self.exit(id);
        }
    }

    pub fn tick(&mut self, id: ReplicaId, at: Duration) {
        if self.replicas[id].tick_at.take_if(|set| *set == at).is_some() {
            self.ledger.note_effort(id);
            self.handle(id, Event::Tick);
        }
    }

    pub fn free_worker(&mut self, id: ReplicaId) {
        self.replicas[id].worker_is_coming = false;
        self.ledger.note_effort(id);
        self.handle(id, Event::WorkerFree(self.wall()));
    }

    /// Tells a replica of a change that it has made, as the API does.
    pub fn tell(&mut self, id: ReplicaId, job: &str, change: Change) {
        self.after(
            Duration::ZERO,
            WorldEvent::In(id, PendingWork::Handle(Event::Changed(job.into(), change))),
        );
    }

    pub fn announce(&mut self, from: ReplicaId, job: &str) {
        let hears = |&id: &ReplicaId| id != from && self.mix.has_notices;
        for id in self.live().filter(hears).collect::<Vec<_>>() {
            let notice = Event::Changed(job.into(), Change::Unknown);
            self.after(up_to(LATENCY), WorldEvent::In(id, PendingWork::Handle(notice)));
        }
    }

    /// Ends a process, with whatever it holds. Another takes its place.
    pub fn exit(&mut self, id: ReplicaId) {
        self.ledger.trace(format_args!("r{id} exits"));
        self.replicas[id].is_alive = false;
        self.ledger.note_exit(id);
        self.after(up_to(LEASE / 2), WorldEvent::StartReplica);
    }

    fn act(&mut self, id: ReplicaId, action: Action) {
        match action {
            Action::Call(call) => {
                self.ledger.note_effort(id);
                self.after(up_to(LATENCY), WorldEvent::In(id, PendingWork::Make(call)));
            }
            Action::Start(start) => self.start_body(id, start),
            Action::Stop(claim, why) => self.stop_body(id, claim, why),
            Action::Announce(job) => self.announce(id, &job),
            Action::Recorded(_) | Action::Log(_) => {}
        }
    }

    fn start_body(&mut self, id: ReplicaId, start: Start) {
        let replica = &self.replicas[id];
        assert!(!replica.core.is_closed(), "a run started after shutdown");
        // A recurring job waits even for a run that was abandoned.
        let counts = |body: &&Body| {
            body.start.spec.name == start.spec.name
                && (start.spec.recurs() || !replica.core.is_abandoned(body.start.id))
        };
        let running = replica.bodies.values().filter(counts).count();
        assert!(running < start.spec.runs_at_once(replica.workers), "too many runs at once");
        let is_suspect = |body: &Body| body.start.claim.is_suspect() && body.stop.is_none();
        let has_rival = start.claim.is_suspect() && replica.bodies.values().any(is_suspect);
        assert!(!has_rival, "two suspects run at once in replica {id}");

        let work = (start.claim.work.clone(), start.claim.due_at);
        if !self.is_calm && self.killers.len() < self.mix.killers && chance(0.05) {
            self.killers.push(work.clone());
        }
        let is_killer = self.killers.contains(&work);
        let behaviour = match self.is_calm || is_killer {
            true => Behaviour::healthy(),
            false => Behaviour::random(self.mix.troubled_bodies),
        };
        self.ledger.body_started(id, &start.claim, start.started_at, is_killer);
        let duration = if is_killer { millis(30) } else { behaviour.duration };
        self.after(duration, WorldEvent::In(id, PendingWork::EndBody(start.id)));
        self.replicas[id].bodies.insert(start.id, Body { start, behaviour, stop: None, is_killer });
    }

    fn stop_body(&mut self, id: ReplicaId, claim: ClaimId, why: Stop) {
        let Some(body) = self.replicas[id].bodies.get_mut(&claim) else { return };
        body.stop.get_or_insert(why);
        self.ledger.body_stopped(&body.start.claim, why);
        if body.behaviour.heeds_stop {
            body.behaviour.result = Err(BodyError::new(Outcome::Error, "it was asked to stop"));
            self.after(up_to(LATENCY), WorldEvent::In(id, PendingWork::EndBody(claim)));
        }
    }

    pub fn end_body(&mut self, id: ReplicaId, claim: ClaimId) {
        let Some(body) = self.replicas[id].bodies.remove(&claim) else { return };
        let Body { start, behaviour, stop, is_killer } = body;
        if is_killer {
            self.ledger.replicas[id].was_killed = true;
            return self.exit(id);
        }
        let duration = self.now - between(0, start.at.moment());
        let has_overrun = start.spec.timeout.is_some_and(|timeout| duration >= timeout);
        let was_cut_short = stop.is_some() && behaviour.heeds_stop;
        let has_failed = has_overrun || (behaviour.result.is_err() && !was_cut_short);
        self.ledger.body_ended(&start.claim, has_failed);

        let instance = &Arc::clone(&self.replicas[id].client.instance_name);
        let started = Started { claim: &start.claim, at: start.started_at, duration, instance };
        let mut completion = started.ended(&start.spec, stop, behaviour.result);
        if behaviour.has_follow_up && matches!(completion.verdict, Verdict::Done) {
            completion.follow_ups.push(workload::one_shot(pick(&ON_DEMAND), self.next_serial()));
        }
        self.handle(id, Event::RunEnded(claim, Box::new(completion), duration));
    }
}
