//! What the runner's driver does for its core and its planner of admissions, on simulated threads.
//!
//! No other file of the simulation knows the core, or its events, actions, calls and wakeups.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::body::Body;
use super::checks::ledger::ledger;
use super::clock::wall_now;
use super::random::up_to;
use super::tasks::{self, ProcessId, WAKE_UP, now};
use super::trace::trace;
use super::workers::WorkerPool;
use super::workload::{LEASE, POLL_INTERVAL};
use crate::error::Error;
use crate::jobs::maintenance::process::Maintained;
use crate::jobs::maintenance::service::Maintenance;
use crate::jobs::model::history::Record;
use crate::jobs::model::job::{JobBody, Spec, Workers};
use crate::jobs::model::limits::shut_down;
use crate::jobs::model::time::between;
use crate::jobs::runner::admission::planner::AdmissionPlanner;
use crate::jobs::runner::core::event::{
    Action, Change, ClaimId, Event, Start, StepContext, Wakeups,
};
use crate::jobs::runner::core::state::{Core, CoreSettings};
use crate::jobs::runner::declared::Declared;
use crate::jobs::runner::listeners::Listeners;
use crate::jobs::runner::local::LocalRunner;
use crate::jobs::store::client::StoreClient;
use crate::jobs::store::fleet::RunInfo;
use crate::jobs::store::queue::CallNumber;
use crate::jobs::store::subscription::Notice;
use crate::time::{Deadline, nanos_of};

pub struct SimulatedRunner {
    process: ProcessId,
    started: Duration,
    declared: Declared,
    pub client: Arc<StoreClient>,
    pub workers: Arc<WorkerPool>,
    pub listeners: Arc<Listeners>,
    pub maintenance: Maintenance,
    state: Mutex<RunnerState>,
}

struct RunnerState {
    core: Core,
    planner: AdmissionPlanner,
    jobs: BTreeMap<Arc<str>, Arc<JobBody>>,
    runs: BTreeMap<ClaimId, Arc<Body>>,
    tick: Timer,
    worker: Timer,
    round: Timer,
}

/// One wakeup of the runner. As in the driver, one that is early stays.
#[derive(Default)]
struct Timer {
    at: Option<Duration>,
    /// Counts the settings, so that a task can tell that its wakeup was withdrawn.
    generation: u64,
}

impl SimulatedRunner {
    pub fn new(process: ProcessId, client: Arc<StoreClient>, threads: usize) -> Self {
        let core = Core::new(CoreSettings {
            lease: Some(LEASE),
            poll_interval: Some(POLL_INTERVAL),
            claims_ahead: true,
            instance: Arc::clone(&client.instance_name),
        });
        let planner = AdmissionPlanner::new(client.instance, client.lease);
        let (jobs, runs, tick, worker, round) = Default::default();
        Self {
            process,
            started: now(),
            declared: Declared::default(),
            maintenance: Maintenance::new(Arc::clone(&client), Some(POLL_INTERVAL)),
            client,
            workers: Arc::new(WorkerPool::new(process, threads)),
            listeners: Arc::default(),
            state: Mutex::new(RunnerState { core, planner, jobs, runs, tick, worker, round }),
        }
    }

    pub fn hear_notice(self: Arc<Self>, notice: Notice) {
        self.handle(Event::of_notice(notice));
    }

    /// The job's async runtime has gone.
    pub fn retire(self: Arc<Self>, job: &str) {
        self.declared.remove(job);
        ledger().note_job_dropped(self.process, job);
        self.handle(Event::Removed(job.into()));
    }

    pub fn close(self: Arc<Self>) {
        ledger().note_closed(self.process);
        self.handle(Event::Close);
    }

    pub fn is_closed(&self) -> bool {
        self.state.lock().core.is_closed()
    }

    pub fn is_drained(&self) -> bool {
        self.state.lock().core.is_drained()
    }

    /// Gives the run that the caller is to make.
    fn step(self: &Arc<Self>, event: Event) -> Option<(ClaimId, Arc<Body>)> {
        if AdmissionPlanner::may_concern(&event) {
            self.state.lock().planner.observe(&event, monotonic_now());
            self.plan_round();
        }
        self.step_core(event)
    }

    fn plan_round(self: &Arc<Self>) {
        let mut state = self.state.lock();
        if let Some(at) = state.planner.next_round().map(|at| between(0, at.moment()))
            && let Some(generation) = state.round.set(at)
        {
            let runner = Arc::clone(self);
            tasks::spawn_in(self.process, at.saturating_sub(now()) + up_to(WAKE_UP), move || {
                if runner.state.lock().round.fire(generation) {
                    runner.make_round();
                    runner.plan_round();
                }
            });
        }
    }

    fn make_round(self: &Arc<Self>) {
        let Some(request) = self.state.lock().planner.begin_round(monotonic_now()) else { return };
        ledger().note_effort(self.process);
        ledger().note_round_size(&request);
        let result = self.client.store.admit(&request);
        trace!("r{} round: {request:?} gives {result:?}", self.process);
        if result.as_ref().is_ok_and(|it| !it.with_locked_rows.is_empty()) {
            ledger().note_round_met_lock(&request.job);
        }
        let effects = self.state.lock().planner.end_round(request, result, monotonic_now());
        if let Some(event) = effects.event {
            assert!(self.step_core(event).is_none(), "a run started without a worker");
        }
        effects.notices.into_iter().for_each(|notice| self.client.store.announce(notice));
    }

    /// Steps the core and carries out its actions.
    fn step_core(self: &Arc<Self>, event: Event) -> Option<(ClaimId, Arc<Body>)> {
        let has_several_jobs = self.declared.len() > 1;
        let workers = Workers { threads: self.workers.threads, has_several_jobs };
        let now = monotonic_now();
        let (context, mut actions) = (StepContext { now, workers, store_now: None }, Vec::new());
        self.state.lock().core.step(context, event, &mut actions);
        let (mut started, mut claim) = (None, None);
        for action in actions {
            match action {
                Action::Call(call) => {
                    ledger().note_effort(self.process);
                    let runner = Arc::clone(self);
                    tasks::spawn_in(self.process, up_to(WAKE_UP), move || {
                        let reply = call.make(&runner.client);
                        runner.handle(Event::Replied(reply));
                    });
                }
                Action::ClaimOnWorker(request) => claim = Some(request),
                Action::Start(Start { id, claim, spec, started_at, .. }) => {
                    let body = Arc::new(Body::start(self.process, claim, spec, started_at));
                    self.state.lock().runs.insert(id, Arc::clone(&body));
                    assert!(started.replace((id, body)).is_none(), "one worker got two runs");
                }
                Action::Stop(id, why) => {
                    if let Some(body) = self.state.lock().runs.get(&id) {
                        body.stop(why);
                    }
                }
                Action::Recorded(records) => {
                    self.maintenance.note_recorded(&records);
                    self.listeners.tell(&records);
                }
                Action::Announce(notice) => self.client.store.announce(notice),
                Action::Log(_) => {}
            }
        }
        self.update_wakeups();
        let Some(request) = claim else { return started };
        ledger().note_effort(self.process);
        let batch = self.client.claim(&request);
        self.step(Event::ClaimedOnWorker(request, batch, wall_now()))
    }

    fn update_wakeups(self: &Arc<Self>) {
        let mut state = self.state.lock();
        let Wakeups { worker, tick } = state.core.wakeups();
        let wait_until = |at: Duration| at.saturating_sub(now());
        if let Some(at) = tick.map(|at| between(0, at.moment()))
            && let Some(generation) = state.tick.set(at)
        {
            let runner = Arc::clone(self);
            tasks::spawn_in(self.process, wait_until(at) + up_to(WAKE_UP), move || {
                if runner.state.lock().tick.fire(generation) {
                    ledger().note_effort(runner.process);
                    runner.handle(Event::Tick);
                }
            });
        }
        let on_wall = worker.wall.map(|at| now() + between(wall_now(), at));
        let on_monotonic = worker.monotonic.map(|at| between(0, at));
        let Some(at) = on_wall.into_iter().chain(on_monotonic).min() else {
            return state.worker.withdraw();
        };
        if let Some(generation) = state.worker.set(at) {
            let (runner, workers) = (Arc::clone(self), Arc::clone(&self.workers));
            tasks::spawn_in(self.process, wait_until(at), move || {
                workers.execute(move || runner.use_worker(generation));
            });
        }
    }

    /// A synchronous body keeps the worker until it ends, and an async one leaves it at once.
    fn use_worker(self: Arc<Self>, generation: u64) {
        if !self.state.lock().worker.fire(generation) {
            return;
        }
        ledger().note_effort(self.process);
        let Some((id, body)) = self.step(Event::WorkerFree(wall_now())) else { return };
        if body.is_async() {
            tasks::spawn_in(self.process, Duration::ZERO, move || self.run(id, &body));
        } else {
            self.run(id, &body);
        }
    }

    fn run(self: Arc<Self>, id: ClaimId, body: &Body) {
        let (completion, took) = body.run(&self.client);
        self.state.lock().runs.remove(&id);
        self.handle(Event::RunEnded(id, Box::new(completion), took));
    }
}

fn monotonic_now() -> Deadline {
    Deadline::from_moment(nanos_of(now()))
}

impl Timer {
    /// Gives the generation of the wakeup to schedule, unless one that is no later is set.
    fn set(&mut self, at: Duration) -> Option<u64> {
        if self.at.is_some_and(|set| set <= at) {
            return None;
        }
        self.at = Some(at);
        self.generation += 1;
        Some(self.generation)
    }

    fn withdraw(&mut self) {
        self.at = None;
    }

    /// False if that wakeup has been withdrawn or replaced.
    fn fire(&mut self, generation: u64) -> bool {
        self.generation == generation && self.at.take().is_some()
    }
}

impl LocalRunner for SimulatedRunner {
    fn declared(&self) -> &Declared {
        &self.declared
    }

    fn handle(self: Arc<Self>, event: Event) {
        assert!(self.step(event).is_none(), "a run started without a worker");
    }

    fn add(
        self: Arc<Self>,
        spec: Spec,
        body: &Arc<JobBody>,
    ) -> Result<Option<Arc<JobBody>>, Error> {
        let spec = Arc::new(spec);
        let (ready_at, records) = self.client.declare(&spec, self.age())?;
        Arc::clone(&self).note_recorded(records);
        if self.is_closed() {
            return Err(shut_down());
        }
        self.declared.insert(Arc::clone(&spec));
        ledger().note_job_added(self.process, &spec);
        let replaced = self.state.lock().jobs.insert(Arc::clone(&spec.name), Arc::clone(body));
        self.handle(Event::Added(spec, ready_at));
        Ok(replaced)
    }

    fn remove(self: Arc<Self>, job: &str) -> Option<Arc<JobBody>> {
        self.declared.remove(job);
        ledger().note_job_dropped(self.process, job);
        let body = self.state.lock().jobs.remove(job);
        self.handle(Event::Removed(job.into()));
        body
    }

    fn runs(&self) -> Vec<RunInfo> {
        self.state.lock().core.runs()
    }
}

impl Maintained for SimulatedRunner {
    fn age(&self) -> Duration {
        now() - self.started
    }

    fn jobs_after(&self, after: &str, most: usize) -> Vec<Arc<Spec>> {
        self.declared.page(after, most)
    }

    fn is_running(&self, job: &str) -> bool {
        self.declared.is_running(job)
    }

    fn runs_since(&self, version: &mut u64) -> Option<Vec<RunInfo>> {
        self.state.lock().core.runs_since(version)
    }

    fn oldest_open_call(&self) -> CallNumber {
        self.state.lock().core.oldest_open_call()
    }

    fn note_recorded(self: Arc<Self>, records: Vec<Record>) {
        self.handle(Event::Recorded(records));
    }

    fn note_changed(self: Arc<Self>, job: &Arc<str>) {
        self.handle(Event::Changed(Arc::clone(job), Change::Unknown));
    }
}
