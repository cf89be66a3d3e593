//! The state of a simulation, and what is to happen next.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use super::checks::commit::ReplicaId;
use super::checks::ledger::Ledger;
use super::workload::{Behaviour, chance, pick};
use crate::jobs::model::job::{Spec, Workers};
use crate::jobs::model::run::Stop;
use crate::jobs::model::work::WorkId;
use crate::jobs::runner::core::event::{Call, ClaimId, Event, Start};
use crate::jobs::runner::core::state::Core;
use crate::jobs::store::client::StoreClient;
use crate::time::{Moment, SECOND, nanos_of};

/// The store's clock at the start, in 2026.
const EPOCH: Moment = 1_790_000_000 * SECOND;

pub struct World {
    /// True time, which every replica's monotonic clock follows.
    pub now: Duration,
    /// How far the store's clock has been stepped.
    pub clock_error: Moment,
    /// What the store reads.
    pub store_clock: Arc<AtomicI64>,
    pub mix: Mix,
    /// Faults and requests have stopped, and bodies succeed.
    pub is_calm: bool,
    /// Every replica has been asked to shut down, and none is replaced.
    pub is_ending: bool,
    /// Of the replicas that start from now on.
    pub release: usize,
    /// All that have ever started.
    pub replicas: Vec<Replica>,
    /// Work, with its due time, whose body kills its process.
    pub killers: Vec<(WorkId, Moment)>,
    pub ledger: Ledger,
    last_serial: u64,
    upcoming: BTreeMap<(Duration, u64), WorldEvent>,
}

/// What one seed has. Each leaves out about half, so that no kind of fault always masks another.
#[derive(Debug)]
pub struct Mix {
    /// The chances for each call.
    pub failed_calls: f64,
    pub slow_calls: f64,
    /// The chance for each body.
    pub troubled_bodies: f64,
    pub killers: usize,
    pub faults: Vec<Fault>,
    /// As PostgreSQL has, and SQLite has not.
    pub has_notices: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Crash,
    Stall,
    Outage,
    ClockStep,
    /// The store's clock is wrong by days, and is then corrected.
    WrongDate,
    Deploy,
    Restart,
    /// A job's async runtime goes, and the job is added again.
    RuntimeLoss,
}

pub struct Replica {
    pub core: Core,
    pub client: Arc<StoreClient>,
    pub workers: Workers,
    pub release: usize,
    pub started: Duration,
    pub jobs: Vec<Arc<Spec>>,
    pub bodies: BTreeMap<ClaimId, Body>,
    pub is_alive: bool,
    pub stalled_until: Duration,
    pub cut_off_until: Duration,
    pub tick_at: Option<Duration>,
    pub worker_is_coming: bool,
}

pub struct Body {
    pub start: Start,
    pub behaviour: Behaviour,
    pub stop: Option<Stop>,
    pub is_killer: bool,
}

#[expect(clippy::large_enum_variant, reason = "nearly every step is a task")]
pub enum WorldEvent {
    StartReplica,
    Request,
    Fault,
    CorrectClock(Moment),
    Audit,
    /// It waits while the replica is stalled, and is dropped if that has died.
    In(ReplicaId, PendingWork),
}

pub enum PendingWork {
    Add(&'static str),
    Handle(Event),
    Make(Call),
    Tick(Duration),
    FreeWorker,
    EndBody(ClaimId),
    Maintain,
}

impl Mix {
    fn random() -> Self {
        use Fault::{ClockStep, Crash, Deploy, Outage, Restart, RuntimeLoss, Stall, WrongDate};
        let common = [Crash, Stall, Outage, ClockStep, Deploy, Restart, RuntimeLoss];
        let mut faults: Vec<_> = common.into_iter().filter(|_| chance(0.5)).collect();
        faults.extend(chance(0.1).then_some(WrongDate));
        Self {
            failed_calls: pick(&[0.0, 0.0, 0.02, 0.2]),
            slow_calls: pick(&[0.0, 0.0, 0.005, 0.05]),
            troubled_bodies: pick(&[0.0, 0.1, 0.1, 0.4]),
            killers: pick(&[0, 0, 0, 0, 1, 2]),
            faults,
            has_notices: chance(0.5),
        }
    }
}

impl World {
    pub fn new(is_traced: bool) -> Self {
        let mut world = Self {
            now: Duration::ZERO,
            clock_error: 0,
            store_clock: Arc::default(),
            mix: Mix::random(),
            is_calm: false,
            is_ending: false,
            release: 0,
            replicas: Vec::new(),
            killers: Vec::new(),
            ledger: Ledger { is_traced, ..Ledger::default() },
            last_serial: 0,
            upcoming: BTreeMap::new(),
        };
        world.advance_to(Duration::ZERO);
        world.ledger.trace(format_args!("{:?}", world.mix));
        world
    }

    pub fn next_serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }

    pub fn after(&mut self, delay: Duration, step: WorldEvent) {
        let key = (self.now + delay, self.next_serial());
        self.upcoming.insert(key, step);
    }

    /// Moves time on to the next step, or to `end` if there is none by then.
    pub fn next_step(&mut self, end: Duration) -> Option<WorldEvent> {
        let next = self.upcoming.first_entry().filter(|next| next.key().0 <= end);
        let next = next.map(|next| next.remove_entry());
        self.advance_to(next.as_ref().map_or(end, |((at, _), _)| *at));
        next.map(|(_, step)| step)
    }

    pub fn advance_to(&mut self, time: Duration) {
        self.now = self.now.max(time);
        let store_now = self.wall() + self.clock_error;
        self.store_clock.store(store_now as i64, Ordering::Relaxed);
        (self.ledger.now, self.ledger.store_now) = (self.now, store_now);
    }

    /// The replicas' wall clock.
    pub fn wall(&self) -> Moment {
        EPOCH + nanos_of(self.now)
    }

    pub fn live(&self) -> impl Iterator<Item = ReplicaId> {
        (0..self.replicas.len()).filter(|&id| self.replicas[id].is_alive)
    }

    pub fn any_live(&self) -> Option<ReplicaId> {
        fastrand::choice(self.live().collect::<Vec<_>>())
    }
}

impl Replica {
    pub fn has_free_worker(&self) -> bool {
        self.bodies.values().filter(|body| !body.start.spec.is_async).count() < self.workers.threads
    }

    pub fn spec(&self, job: &str) -> Option<&Arc<Spec>> {
        self.jobs.iter().find(|spec| &*spec.name == job)
    }
}
