//! Runs one seed: faults, then calm, then shutdown.
//!
//! A call to the store is ordinary blocking code. To let time pass in the middle of one, between a
//! load and its save say, the connection runs the loop here again from inside the call.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use super::checks::commit::{Commit, ReplicaId};
use super::checks::progress::Capacity;
use super::connection::{Delivery, FaultyLink, Network};
use super::replica::LATENCY;
use super::requests::{self, News};
use super::workload::{self, LEASE, ON_DEMAND, POLL_INTERVAL, RECURRING, RELEASES, millis, up_to};
use super::world::{PendingWork, Replica, World, WorldEvent};
use crate::jobs::model::history::{Record, Retention};
use crate::jobs::model::job::Workers;
use crate::jobs::model::time::Now;
use crate::jobs::model::work::{Token, WorkKind};
use crate::jobs::runner::core::event::{Change, Event};
use crate::jobs::runner::core::state::{Core, CoreSettings, Sharing};
use crate::jobs::store::client::StoreClient;
use crate::jobs::store::fleet::Fleet;
use crate::jobs::store::memory::store::MemoryStore;
use crate::jobs::store::purpose::Purpose;

const REPLICAS: usize = 3;
const FAULTS_LAST: Duration = Duration::from_secs(15);
/// Time for each killer to lose five leases, one after the other, and for what they held up.
const LONGEST_DRAIN: Duration = Duration::from_secs(120);
const AUDIT_INTERVAL: Duration = Duration::from_millis(500);
const KEEP_EVERYTHING: Retention = Retention { age: Duration::MAX, runs: usize::MAX };

pub struct Simulation {
    this: Weak<Self>,
    store: Arc<MemoryStore>,
    /// Never held during a call to the store through a connection.
    world: Mutex<World>,
}

impl Simulation {
    /// Gives the history. Panics if a check fails.
    pub fn run(seed: u64, is_traced: bool) -> Vec<Record> {
        fastrand::seed(seed);
        let mut world = World::new(is_traced);
        world.release = fastrand::usize(..RELEASES);
        (0..REPLICAS).for_each(|_| world.after(up_to(POLL_INTERVAL), WorldEvent::StartReplica));
        for step in [WorldEvent::Request, WorldEvent::Fault, WorldEvent::Audit] {
            world.after(POLL_INTERVAL + up_to(POLL_INTERVAL), step);
        }
        let clock = Arc::clone(&world.store_clock);
        let read_clock = move |_| Now::single(clock.load(Ordering::Relaxed).into());
        let store = Arc::new(MemoryStore::with_clocks(read_clock, KEEP_EVERYTHING));
        let world = Mutex::new(world);
        let simulation = Arc::new_cyclic(|this| Self { this: Weak::clone(this), store, world });

        simulation.run_for(FAULTS_LAST);
        simulation.drain();
        simulation.shut_down();
        simulation.world().ledger.check_at_end(&simulation.store)
    }

    fn drain(&self) {
        self.world().is_calm = true;
        // By then the longest fault has ended.
        self.run_for(2 * LEASE);
        self.run_until_nothing(|world| {
            let open = |&id: &ReplicaId| !world.replicas[id].core.is_closed();
            // Which started last is judged by the store's clock.
            let latest = match world.ledger.clock_stepped_at {
                None => world.live().filter(open).last(),
                Some(_) => self
                    .store
                    .declarations(RECURRING[0])
                    .unwrap()
                    .1
                    .first()
                    .map(|it| it.instance as ReplicaId - 1),
            };
            let Some(latest) = latest else {
                return Some("no replica is live".to_owned());
            };
            // One that died while the date was ahead seems live until that date.
            let Replica { jobs, is_alive, .. } = &world.replicas[latest];
            let seems_live = !is_alive && world.ledger.has_had_wrong_date;
            world.ledger.undrained(Some(&jobs[..]).filter(|_| !seems_live))
        });
    }

    fn shut_down(&self) {
        let mut world = self.world();
        world.is_ending = true;
        for id in world.live().collect::<Vec<_>>() {
            world.after(up_to(LATENCY), WorldEvent::In(id, PendingWork::Handle(Event::Close)));
        }
        drop(world);
        self.run_until_nothing(|world| {
            world.live().next().map(|id| format!("replica {id} is live"))
        });
    }

    fn run_until_nothing(&self, is_left: impl Fn(&World) -> Option<String>) {
        let limit = self.world().now + LONGEST_DRAIN;
        loop {
            self.run_for(AUDIT_INTERVAL);
            let world = self.world();
            let Some(left) = is_left(&world) else { return };
            assert!(world.now < limit, "long after the last fault, {left}");
        }
    }

    fn run_for(&self, time: Duration) {
        let end = self.world().now + time;
        loop {
            let mut world = self.world();
            match world.next_step(end) {
                None => return,
                Some(WorldEvent::StartReplica) => self.start_replica(&mut world),
                Some(WorldEvent::Request) => self.request(world),
                Some(WorldEvent::Fault) => world.inject_fault(),
                Some(WorldEvent::CorrectClock(step)) => world.step_clock(step),
                Some(WorldEvent::Audit) => self.audit(&mut world),
                Some(WorldEvent::In(id, task)) => self.perform(world, id, task),
            }
        }
    }

    fn perform(&self, mut world: MutexGuard<'_, World>, id: ReplicaId, task: PendingWork) {
        let Replica { is_alive, stalled_until, .. } = world.replicas[id];
        if !is_alive {
            return;
        }
        if stalled_until > world.now {
            // Its threads wake in any order.
            let wait = stalled_until - world.now + up_to(LATENCY);
            return world.after(wait, WorldEvent::In(id, task));
        }
        let (client, age) =
            (Arc::clone(&world.replicas[id].client), world.now - world.replicas[id].started);
        match task {
            PendingWork::Handle(event) => world.handle(id, event),
            PendingWork::Tick(at) => world.tick(id, at),
            PendingWork::FreeWorker => world.free_worker(id),
            PendingWork::EndBody(claim) => world.end_body(id, claim),
            PendingWork::Make(call) => {
                let reply = MutexGuard::unlocked(&mut world, || call.make(&client));
                let delay = world.delay_of_reply(id);
                world.after(delay, WorldEvent::In(id, PendingWork::Handle(Event::Replied(reply))));
            }
            PendingWork::Add(job) => {
                let spec = workload::spec(job, world.replicas[id].release);
                match MutexGuard::unlocked(&mut world, || client.declare(&spec, age)) {
                    Ok(ready_at) => {
                        let added = PendingWork::Handle(Event::Added(spec, ready_at));
                        world.after(Duration::ZERO, WorldEvent::In(id, added));
                    }
                    Err(_) => {
                        world.after(up_to(POLL_INTERVAL), WorldEvent::In(id, PendingWork::Add(job)))
                    }
                }
            }
            PendingWork::Maintain => self.maintain(world, id, &client, age),
        }
    }

    /// The heartbeat, and the checks of declarations and of the clock.
    fn maintain(
        &self,
        mut world: MutexGuard<'_, World>,
        id: ReplicaId,
        client: &StoreClient,
        age: Duration,
    ) {
        let (jobs, triggers) = (world.replicas[id].jobs.clone(), world.ledger.triggers());
        let changed = MutexGuard::unlocked(&mut world, || {
            if !jobs.is_empty() {
                _ = client.store.register(Purpose::Maintain, &client.registration(age, &[]));
            }
            let mut changed = client.reconcile(&jobs).unwrap_or_default();
            if client.reconcile_triggers(&triggers).unwrap_or_default() {
                changed.extend(triggers.into_iter().map(|trigger| trigger.job));
            }
            changed
        });
        changed.into_iter().for_each(|job| spread(&mut world, id, (job, vec![Change::Unknown])));
        world.after(LEASE / 3, WorldEvent::In(id, PendingWork::Maintain));
    }

    fn start_replica(&self, world: &mut World) {
        // Those that shut down have said so by now.
        for replica in world.replicas.iter().filter(|replica| replica.core.is_drained()) {
            self.store.leave(replica.client.instance).unwrap();
        }
        if world.is_ending {
            return;
        }
        let id = world.replicas.len();
        let is_stale = !world.is_calm && workload::chance(0.1);
        let release = if is_stale { fastrand::usize(..RELEASES) } else { world.release };
        let client = self.client(id);
        let shared = Some(Sharing { lease: LEASE, poll_interval: POLL_INTERVAL });
        let workers = Workers { threads: fastrand::usize(1..=4), has_several_jobs: true };
        world.ledger.trace(format_args!("r{id} starts: release {release}, {workers:?}"));
        world.ledger.note_start();
        world.replicas.push(Replica {
            core: Core::new(CoreSettings { shared, instance: Arc::clone(&client.instance_name) }),
            client,
            workers,
            release,
            started: world.now,
            jobs: Vec::new(),
            bodies: BTreeMap::new(),
            is_alive: true,
            stalled_until: Duration::ZERO,
            cut_off_until: Duration::ZERO,
            tick_at: None,
            worker_is_coming: false,
        });
        for job in RECURRING.into_iter().chain(ON_DEMAND) {
            world.after(up_to(10 * LATENCY), WorldEvent::In(id, PendingWork::Add(job)));
        }
        world.after(LEASE / 3, WorldEvent::In(id, PendingWork::Maintain));
    }

    /// Once it is calm, the only requests are those that end pauses.
    fn request(&self, mut world: MutexGuard<'_, World>) {
        let paused = world.is_calm.then(|| world.ledger.any_paused());
        if paused == Some(None) {
            return;
        }
        world.after(up_to(millis(700)), WorldEvent::Request);
        let can_ask = |&id: &ReplicaId| {
            let replica = &world.replicas[id];
            replica.stalled_until < world.now
                && ON_DEMAND.iter().all(|job| replica.spec(job).is_some())
        };
        let Some(id) = world.any_live().filter(can_ask) else { return };
        let (client, serial) = (Arc::clone(&world.replicas[id].client), world.next_serial());
        let leased = world.ledger.any_leased();
        let news = MutexGuard::unlocked(&mut world, || match paused.flatten() {
            Some(work) => requests::resume(&client, &work),
            None => requests::make_any(&client, serial, leased),
        });
        world.ledger.note_cause();
        news.into_iter().for_each(|news| spread(&mut world, id, news));
    }

    fn audit(&self, world: &mut World) {
        world.after(AUDIT_INTERVAL, WorldEvent::Audit);
        let capacity = |id: ReplicaId| {
            let Replica { core, jobs, bodies, .. } = &world.replicas[id];
            core.check_counters();
            let is_idle = |job: &str| bodies.values().all(|body| &*body.start.spec.name != job);
            let is_open = !core.is_closed() && world.replicas[id].has_free_worker();
            let kind = |recurs| if recurs { WorkKind::Occurrence } else { WorkKind::OneShot };
            let jobs = jobs.iter().filter(|spec| is_open && is_idle(&spec.name));
            Capacity {
                replica: id,
                jobs: jobs.map(|it| (Arc::clone(&it.name), kind(it.recurs()))).collect(),
            }
        };
        let capacities: Vec<_> = world.live().map(capacity).collect();
        world.ledger.audit(&self.store, &capacities);
    }

    fn client(&self, replica: ReplicaId) -> Arc<StoreClient> {
        let network = Weak::clone(&self.this);
        Arc::new(StoreClient {
            store: Arc::new(FaultyLink { replica, store: Arc::clone(&self.store), network }),
            instance: replica as Token + 1,
            instance_name: format!("r{replica}").into(),
            lease: LEASE,
            retention: KEEP_EVERYTHING,
        })
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.world.try_lock().expect("the world is not held during a call")
    }
}

fn spread(world: &mut World, from: ReplicaId, (job, changes): News) {
    world.announce(from, &job);
    changes.into_iter().for_each(|change| world.tell(from, &job, change));
}

impl Network for Simulation {
    fn carry(&self, from: ReplicaId, may_be_locked: bool) -> Delivery {
        let mut world = self.world();
        if !world.replicas[from].is_alive {
            return Delivery::RequestLost;
        }
        if let Some(pause) = world.pause_of_call() {
            world.ledger.note_call_paused(from);
            MutexGuard::unlocked(&mut world, || self.run_for(pause));
            world.ledger.note_call_resumed();
        }
        world.delivery_of_call(from, may_be_locked)
    }

    fn committed(&self, by: ReplicaId, commit: Commit<'_>) {
        self.world().ledger.committed(by, commit);
    }
}
