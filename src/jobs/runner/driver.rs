//! Feeds events to the core and carries out its actions. It decides under the lock, and acts after.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::admission::thread::AdmissionThread;
use super::attempt::{Attempt, AttemptHooks, AttemptOwner};
use super::checkpoint_writer::CheckpointWriter;
use super::core::event::{Action, Change, ClaimId, Event, StepContext, Wakeups};
use super::core::state::{Core, CoreSettings};
use super::declared::Declared;
use super::listeners::Listeners;
use super::local::LocalRunner;
use super::store_threads::StoreThreads;
use super::wakeup::{Wakeup, WakeupKind};
use crate::error::{Error, ErrorKind};
use crate::jobs::maintenance::process::Maintained;
use crate::jobs::maintenance::service::Maintenance;
use crate::jobs::model::claim::Completion;
use crate::jobs::model::history::Record;
use crate::jobs::model::hooks::{EnqueueHook, Hooks};
use crate::jobs::model::job::{JobBody, Spec, Workers};
use crate::jobs::model::limits::shut_down;
use crate::jobs::model::run::{CheckFollowUp, Run, RunContext, Stop};
use crate::jobs::model::time::between;
use crate::jobs::store::client::StoreClient;
use crate::jobs::store::fleet::{Blocks, RunInfo};
use crate::jobs::store::memory::store::MemoryStore;
use crate::jobs::store::queue::CallNumber;
use crate::jobs::store::subscription::Subscription;
use crate::jobs::telemetry::{self, log};
use crate::jobs::trusted_map::TrustedMap;
use crate::pool::{ExecutorService, Hold};
use crate::scheduler::{ScheduledExecutorService, SchedulerHandle};
use crate::time::{Deadline, moment_of, system_time_of};

/// How soon to ask again when the executor has refused a wakeup.
const RETRY_REFUSED: Duration = Duration::from_millis(100);

/// How long a worker sleeps when it finds the runner's lock taken. In that time another worker can
/// finish a few dozen runs whose bodies do nothing.
const PAUSE_WHEN_CONTENDED: Duration = Duration::from_micros(100);

/// What the runners of one `Jobs` share.
#[derive(Clone)]
pub(crate) struct RunnerHost {
    pub executor: SchedulerHandle,
    /// Keeps time for the runner even when every worker is busy.
    pub watchdog: SchedulerHandle,
    pub listeners: Arc<Listeners>,
    pub enqueue_hooks: Arc<Hooks<EnqueueHook>>,
    pub attempt_hooks: Arc<AttemptHooks>,
    /// The jobs that have been added to the memory store, and then those added to the database.
    pub all_declared: [Arc<Declared>; 2],
}

/// How a runner reaches its store.
pub(crate) enum StoreKind {
    /// It is called under the runner's lock, by whichever thread has an event, and is never polled.
    /// It has no background thread, since a manual clock would not wait for that thread's work.
    Memory(Arc<MemoryStore>),
    /// It is called by threads of the runner's own, and by a worker that makes its own claim.
    Database { poll_interval: Duration },
}

pub(crate) struct Runner {
    declared: Arc<Declared>,
    client: Arc<StoreClient>,
    kind: StoreKind,
    host: RunnerHost,
    run_context: Arc<RunContext>,
    checkpoints: Arc<CheckpointWriter>,
    started: Deadline,
    maintenance: Maintenance,
    state: Mutex<RunnerState>,
    /// Notified once the core has closed and holds no lease.
    leases_ended: Condvar,
}

struct RunnerState {
    core: Core,
    bodies: TrustedMap<Arc<str>, Arc<JobBody>>,
    runs: TrustedMap<ClaimId, Run>,
    /// Indexed by [`WakeupKind`].
    wakeups: [Option<Arc<Wakeup>>; 3],
    /// What the memory store was last told of [`Core::blocking_jobs`].
    blocking_jobs: Vec<(Arc<str>, Blocks)>,
    /// What lasts until the core has drained.
    life: Option<RunnerLife>,
}

struct RunnerLife {
    threads: Option<StoreThreads>,
    admission: Option<AdmissionThread>,
    subscription: Subscription,
    /// Delays the executor's termination. The runner's threads each have a clone.
    hold: Option<Arc<Hold>>,
}

impl Runner {
    pub fn start(
        host: RunnerHost,
        client: Arc<StoreClient>,
        kind: StoreKind,
        check_follow_up: Box<CheckFollowUp>,
    ) -> Result<Arc<Self>, Error> {
        let poll_interval = match kind {
            StoreKind::Memory(_) => None,
            StoreKind::Database { poll_interval } => Some(poll_interval),
        };
        let is_database = poll_interval.is_some();
        let core = Core::new(CoreSettings {
            lease: is_database.then_some(client.lease),
            poll_interval,
            claims_ahead: is_database,
            instance: Arc::clone(&client.instance_name),
        });
        let hold = host.executor.hold().map(Arc::new);
        let life = Some(RunnerLife {
            threads: None,
            admission: None,
            subscription: Subscription::default(),
            hold: hold.clone(),
        });
        let (bodies, runs, wakeups, blocking_jobs) = Default::default();
        let checkpoints = Arc::new(CheckpointWriter::new(
            Arc::clone(&client),
            host.executor.clone(),
            is_database,
        ));
        let run_context = Arc::new(RunContext {
            watchdog: host.watchdog.clone(),
            enqueue_hooks: Arc::clone(&host.enqueue_hooks),
            check_follow_up,
            checkpoints: Arc::clone(&checkpoints) as _,
            progress_version: AtomicU64::new(0),
        });
        let runner = Arc::new(Self {
            declared: Arc::clone(&host.all_declared[usize::from(is_database)]),
            maintenance: Maintenance::new(Arc::clone(&client), poll_interval),
            client,
            kind,
            run_context,
            checkpoints,
            started: host.executor.clock().now(),
            host,
            state: Mutex::new(RunnerState { core, bodies, runs, wakeups, blocking_jobs, life }),
            leases_ended: Condvar::new(),
        });
        if is_database {
            runner.host.watchdog.prestart_core_threads()?;
            let (caller, admission_hold) = (Arc::clone(&runner), hold.clone());
            let clock = runner.host.executor.clock().clone();
            let admission =
                AdmissionThread::spawn(Arc::clone(&runner.client), clock, move |event| {
                    let _kept_by_the_thread = &admission_hold;
                    caller.step_core(caller.state.lock(), event);
                })?;
            let caller = Arc::clone(&runner);
            let threads = StoreThreads::spawn(move |call| {
                let _kept_by_the_thread = &hold;
                caller.take_event(Event::Replied(call.make(&caller.client)));
            })?;
            if let Some(life) = &mut runner.state.lock().life {
                (life.threads, life.admission) = (Some(threads), Some(admission));
            }
        }
        Ok(runner)
    }

    fn listen(self: &Arc<Self>) {
        let runner = Arc::downgrade(self);
        let subscription = self.client.store.subscribe(Box::new(move |notice| {
            if let Some(runner) = runner.upgrade() {
                runner.take_event(notice.map_or(Event::ChangesMissed, Event::of_notice));
            }
        }));
        if let Some(life) = &mut self.state.lock().life {
            life.subscription = subscription;
        }
    }

    /// Starts nothing more, and stops the runs of the jobs that `is_picked` picks. The executor can
    /// terminate once the runs in progress are recorded.
    pub(super) fn close_and_stop(self: &Arc<Self>, is_picked: fn(&Spec) -> bool) {
        self.take_event(Event::Close);
        let state = self.state.lock();
        let runs: Vec<_> = state.runs.values().filter(|it| is_picked(it.spec())).cloned().collect();
        drop(state);
        runs.iter().for_each(|run| run.stop(Stop::Shutdown));
    }

    /// Waits until a closed runner holds no lease in a database, or until `limit`.
    pub(super) fn await_end_of_leases(&self, limit: Instant) {
        let mut state = self.state.lock();
        self.leases_ended.wait_while_until(&mut state, |it| it.core.may_hold_leases(), limit);
    }

    /// Frees every body of a closed runner, and with them any `Jobs` that they captured.
    pub(super) fn drop_bodies(&self) {
        let bodies = std::mem::take(&mut self.state.lock().bodies);
        drop(bodies);
    }

    fn take_event(self: &Arc<Self>, event: Event) {
        self.step(self.state.lock(), event);
    }

    fn step(self: &Arc<Self>, state: MutexGuard<'_, RunnerState>, event: Event) {
        if let Some(RunnerLife { admission: Some(admission), .. }) = &state.life {
            admission.observe(&event);
        }
        self.step_core(state, event);
    }

    fn step_core(self: &Arc<Self>, mut state: MutexGuard<'_, RunnerState>, event: Event) {
        let (mut started, mut claim, mut stops, mut reports) = (None, None, Vec::new(), Vec::new());
        let mut incidents = Vec::new();
        for action in self.decide(&mut state, event) {
            match action {
                Action::Start(start) => {
                    let (claim, spec) = (Arc::clone(&start.claim), Arc::clone(&start.spec));
                    let run = Run::new(claim, spec, Arc::clone(&self.run_context));
                    state.runs.insert(start.id, run.clone());
                    started = Some((Arc::clone(&state.bodies[&start.spec.name]), start, run));
                }
                Action::ClaimOnWorker(request) => claim = Some(request),
                Action::Stop(id, why) => {
                    stops.extend(state.runs.get(&id).map(|run| (run.clone(), why)));
                }
                Action::Call(call) => {
                    if let Some(RunnerLife { threads: Some(threads), .. }) = &state.life {
                        threads.send(call);
                    }
                }
                Action::Log(incident) => {
                    let run = incident.run().and_then(|id| state.runs.get(&id)).cloned();
                    incidents.push((incident, run));
                }
                Action::Recorded(_) | Action::Announce(_) => reports.push(action),
            }
        }
        let changes = state.update_wakeups();
        let is_drained = state.core.is_drained();
        let life = state.life.take_if(|_| is_drained);
        let have_leases_ended = state.core.is_closed() && !state.core.may_hold_leases();
        drop(state);

        for (old, new) in changes {
            if let Some(old) = old {
                old.withdraw();
            }
            if let Some(new) = new {
                self.schedule(&new);
            }
        }
        for (incident, run) in incidents {
            telemetry::incident_of(run.as_ref(), incident);
        }
        for action in reports {
            self.report(action);
        }
        if have_leases_ended {
            self.leases_ended.notify_all();
        }
        for (run, why) in stops {
            run.stop(why);
        }
        if life.is_some() {
            self.maintenance.stop();
            self.checkpoints.close();
        }
        drop(life);
        if let Some(request) = claim {
            let batch = self.client.claim(&request);
            let wall = moment_of(self.host.executor.clock().wall());
            self.take_event(Event::ClaimedOnWorker(request, batch, wall));
        }
        if let Some((body, start, run)) = started {
            Attempt::make(Arc::clone(self) as _, start, run, &body, &self.host.attempt_hooks);
        }
    }

    /// Steps the core. On the memory store it also takes in what that store has to tell.
    fn decide(&self, state: &mut RunnerState, event: Event) -> Vec<Action> {
        let jobs: usize = self.host.all_declared.iter().map(|declared| declared.len()).sum();
        let threads = self.host.executor.core_threads().max(1);
        let workers = Workers { threads, has_several_jobs: jobs > 1 };
        let mut context = StepContext { now: Deadline::default(), workers, store_now: None };
        let mut actions = Vec::with_capacity(4);
        let StoreKind::Memory(store) = &self.kind else {
            state.core.step(StepContext { now: self.now(), ..context }, event, &mut actions);
            return actions;
        };
        let (now, was_corrected) = store.now();
        (context.now, context.store_now) = (Deadline::from_moment(now.monotonic), Some(now));
        let core = &mut state.core;
        if was_corrected {
            self.step_and_call(core, context, Event::ChangesMissed, &mut actions);
        }
        self.step_and_call(core, context, event, &mut actions);
        while let Some(job) = store.pop_admitted_job() {
            self.step_and_call(core, context, Event::Changed(job, Change::Unknown), &mut actions);
        }
        // A database learns this from the heartbeat, which the memory store does not have.
        let blocking_jobs = state.core.blocking_jobs();
        if blocking_jobs != state.blocking_jobs {
            store.set_blocking_jobs(self.client.instance, blocking_jobs.clone());
            state.blocking_jobs = blocking_jobs;
        }
        actions
    }

    /// Steps the core, and makes its calls on this thread until it has no more.
    fn step_and_call(
        &self,
        core: &mut Core,
        context: StepContext,
        event: Event,
        actions: &mut Vec<Action>,
    ) {
        core.step(context, event, actions);
        let is_call =
            |action: &Action| matches!(action, Action::Call(_) | Action::ClaimOnWorker(_));
        while let Some(index) = actions.iter().position(is_call) {
            let reply = match actions.remove(index) {
                Action::Call(call) => Event::Replied(call.make(&self.client)),
                Action::ClaimOnWorker(request) => {
                    let batch = self.client.claim(&request);
                    let now = batch.now.or(context.store_now).expect("reading it costs no call");
                    Event::ClaimedOnWorker(request, batch, now.wall)
                }
                _ => unreachable!("it is a call"),
            };
            core.step(StepContext { store_now: None, ..context }, reply, actions);
        }
    }

    fn report(&self, action: Action) {
        match action {
            Action::Recorded(records) => {
                self.maintenance.note_recorded(&records);
                self.host.listeners.tell(&records);
            }
            Action::Announce(notice) => self.client.store.announce(notice),
            Action::Call(_)
            | Action::ClaimOnWorker(_)
            | Action::Start(_)
            | Action::Stop(..)
            | Action::Log(_) => {}
        }
    }

    fn schedule(self: &Arc<Self>, wakeup: &Arc<Wakeup>) {
        let RunnerHost { executor, watchdog, .. } = &self.host;
        let delay = || between(self.now().moment(), wakeup.at);
        let fire = |on_worker| {
            let (runner, wakeup) = (Arc::clone(self), Arc::clone(wakeup));
            move || runner.wake(&wakeup, on_worker)
        };
        let scheduled = match wakeup.kind {
            WakeupKind::Wall => {
                executor.schedule_at_or_on_correction(system_time_of(wakeup.at), fire(true))
            }
            WakeupKind::Monotonic => executor.schedule(delay(), fire(true)),
            WakeupKind::Tick => watchdog.schedule(delay(), fire(false)),
        };
        let scheduled = scheduled.or_else(|refusal| match refusal.kind() {
            ErrorKind::Shutdown => Err(refusal),
            _ => watchdog.schedule(RETRY_REFUSED, fire(false)),
        });
        match scheduled {
            Ok(task) => wakeup.scheduled_as(task.cancel_handle()),
            Err(refusal) => {
                self.state.lock().forget(wakeup);
                if refusal.kind() != ErrorKind::Shutdown {
                    log!(error, %refusal, "jobs are held up until the next call or run");
                }
            }
        }
    }

    /// Does nothing if the wakeup was withdrawn, as it is at shutdown.
    fn wake(self: &Arc<Self>, wakeup: &Arc<Wakeup>, on_worker: bool) {
        if !wakeup.fire() {
            return;
        }
        let executor = &self.host.executor;
        let mut state = if on_worker { self.lock_for_a_worker() } else { self.state.lock() };
        state.forget(wakeup);
        let event = match on_worker {
            true if executor.is_shutdown() => Event::Close,
            true => Event::WorkerFree(moment_of(executor.clock().wall())),
            false => Event::Tick,
        };
        self.step(state, event);
    }

    /// When runs are very short, two workers that take turns on the lock move all the runner's state
    /// between their cores for each run, which takes longer than the runs. So a worker that finds
    /// the lock taken pauses, and leaves the other to make several runs with a warm cache.
    fn lock_for_a_worker(&self) -> MutexGuard<'_, RunnerState> {
        self.state.try_lock().unwrap_or_else(|| {
            std::thread::sleep(PAUSE_WHEN_CONTENDED);
            self.state.lock()
        })
    }

    fn now(&self) -> Deadline {
        self.host.executor.clock().now()
    }
}

/// A wakeup to withdraw, and one to schedule.
type WakeupChange = (Option<Arc<Wakeup>>, Option<Arc<Wakeup>>);

impl RunnerState {
    /// Works out which wakeups to replace. One that is set for earlier than the core needs is kept,
    /// since a needless firing costs less than rescheduling it at every step.
    fn update_wakeups(&mut self) -> [WakeupChange; 3] {
        let Wakeups { worker, tick } = self.core.wakeups();
        let keeps_tick = !self.core.is_drained();
        let wanted = [
            (WakeupKind::Wall, worker.wall),
            (WakeupKind::Monotonic, worker.monotonic),
            (WakeupKind::Tick, tick.map(Deadline::moment)),
        ];
        wanted.map(|(kind, at)| {
            let slot = &mut self.wakeups[kind as usize];
            let stays = |set: &Arc<Wakeup>| {
                // One that has fired may be waiting for the lock, and must not hold up the next.
                !set.has_fired()
                    && at.map_or(kind == WakeupKind::Tick && keeps_tick, |at| set.at <= at)
            };
            if slot.as_ref().is_some_and(stays) {
                return (None, None);
            }
            let new = at.map(|at| Arc::new(Wakeup::new(kind, at)));
            (std::mem::replace(slot, new.clone()), new)
        })
    }

    fn with_progress(&self, mut runs: Vec<RunInfo>) -> Vec<RunInfo> {
        for info in &mut runs {
            info.progress = self.runs.get(&info.id).and_then(Run::latest_progress);
        }
        runs
    }

    fn forget(&mut self, wakeup: &Arc<Wakeup>) {
        self.wakeups[wakeup.kind as usize].take_if(|set| Arc::ptr_eq(set, wakeup));
    }
}

impl LocalRunner for Runner {
    fn declared(&self) -> &Declared {
        &self.declared
    }

    fn handle(self: Arc<Self>, event: Event) {
        self.take_event(event);
    }

    fn add(
        self: Arc<Self>,
        spec: Spec,
        body: &Arc<JobBody>,
    ) -> Result<Option<Arc<JobBody>>, Error> {
        if spec.timeout.is_some() {
            self.host.watchdog.prestart_core_threads()?;
        }
        let hold = self.state.lock().life.as_ref().ok_or_else(shut_down)?.hold.clone();
        let is_first = self.maintenance.start(Arc::clone(&self) as _, hold)?;
        if is_first {
            self.listen();
        }
        let spec = Arc::new(spec);
        let (ready_at, records) = self.client.declare(&spec, self.age())?;
        Arc::clone(&self).note_recorded(records);
        let mut state = self.state.lock();
        if state.core.is_closed() {
            return Err(shut_down());
        }
        self.declared.insert(Arc::clone(&spec));
        let replaced = state.bodies.insert(Arc::clone(&spec.name), Arc::clone(body));
        self.step(state, Event::Added(Arc::clone(&spec), ready_at));
        #[cfg(feature = "metrics")]
        self.maintenance.note_added(&spec);
        Ok(replaced)
    }

    fn remove(self: Arc<Self>, job: &str) -> Option<Arc<JobBody>> {
        let mut state = self.state.lock();
        self.declared.remove(job);
        let body = state.bodies.remove(job);
        self.step(state, Event::Removed(job.into()));
        body
    }

    fn runs(&self) -> Vec<RunInfo> {
        let state = self.state.lock();
        state.with_progress(state.core.runs())
    }
}

impl AttemptOwner for Runner {
    fn executor(&self) -> &SchedulerHandle {
        &self.host.executor
    }

    fn instance_name(&self) -> &Arc<str> {
        &self.client.instance_name
    }

    fn has_database(&self) -> bool {
        matches!(self.kind, StoreKind::Database { .. })
    }

    fn is_abandoned(&self, id: ClaimId) -> bool {
        self.state.lock().core.is_abandoned(id)
    }

    fn run_ended(self: Arc<Self>, id: ClaimId, completion: Completion, took: Duration) {
        let mut state = self.state.lock();
        let _dropped_after_the_lock = state.runs.remove(&id);
        self.step(state, Event::RunEnded(id, Box::new(completion), took));
    }

    #[cfg(feature = "tokio")]
    fn retire(self: Arc<Self>, spec: &Arc<Spec>) {
        let state = self.state.lock();
        if !state.core.is_closed() && self.declared.retire(spec) {
            self.step(state, Event::Removed(Arc::clone(&spec.name)));
            self.maintenance.note_retired(&spec.name);
            log!(
                error,
                job = &*spec.name,
                "the job's tokio runtime has shut down, so this process runs it no more"
            );
        }
    }
}

impl Maintained for Runner {
    fn age(&self) -> Duration {
        self.started.until(self.now())
    }

    fn jobs_after(&self, after: &str, most: usize) -> Vec<Arc<Spec>> {
        self.declared.page(after, most)
    }

    fn is_running(&self, job: &str) -> bool {
        self.declared.is_running(job)
    }

    fn runs_since(&self, version: &mut u64) -> Option<Vec<RunInfo>> {
        // Both versions only go up, so their sum changes whenever either does.
        let progress_version = self.run_context.progress_version.load(Ordering::Acquire);
        let mut core_version = version.wrapping_sub(progress_version);
        let state = self.state.lock();
        let runs = state.core.runs_since(&mut core_version)?;
        *version = core_version + progress_version;
        Some(state.with_progress(runs))
    }

    fn oldest_open_call(&self) -> CallNumber {
        self.state.lock().core.oldest_open_call()
    }

    fn note_recorded(self: Arc<Self>, records: Vec<Record>) {
        self.take_event(Event::Recorded(records));
    }

    fn note_changed(self: Arc<Self>, job: &Arc<str>) {
        self.take_event(Event::Changed(Arc::clone(job), Change::Unknown));
    }
}
