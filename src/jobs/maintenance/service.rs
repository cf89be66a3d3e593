//! The threads that do maintenance, from a runner's first job until it has drained.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::checkpoints::CheckpointSweeper;
use super::counts::CountFolder;
#[cfg(feature = "metrics")]
use super::gauges::Gauges;
use super::heartbeat::{FleetNews, Heartbeat};
use super::process::Maintained;
use super::pruning::{NewRecords, Pruner};
use super::reconcile::Reconciler;
use crate::error::Error;
#[cfg(feature = "metrics")]
use crate::jobs::metrics;
use crate::jobs::model::history::Record;
#[cfg(feature = "metrics")]
use crate::jobs::model::job::Spec;
use crate::jobs::store::client::StoreClient;
use crate::jobs::store::fleet::heartbeat_interval;
use crate::jobs::system;
use crate::jobs::telemetry::{self, log};
use crate::jobs::threads::spawn_named;
use crate::pool::Hold;
use crate::time::Moment;

/// The longest between two rounds of either thread.
const LONGEST_TICK: Duration = Duration::from_secs(1);
/// Under a short poll interval, routine checks are spaced out to take one part in this many of the
/// time.
const CHECKS_SHARE_OF_TIME: u32 = 50;
const SHORTEST_TICK: Duration = Duration::from_millis(2);

pub(crate) struct Maintenance(Arc<Service>);

/// What the two threads share. Each of them repeats one kind of round.
pub(crate) struct Service {
    client: Arc<StoreClient>,
    /// `None` for the memory store, which needs only its gauges refreshed.
    poll_interval: Option<Duration>,
    inbox: Mutex<Inbox>,
    stopped: Condvar,
}

#[derive(Default)]
struct Inbox {
    has_started: bool,
    is_stopped: bool,
    recorded: HashMap<Arc<str>, NewRecords>,
    /// Jobs that this process has stopped running without removing them.
    retired: Vec<Arc<str>>,
    #[cfg(feature = "metrics")]
    added: Vec<Arc<str>>,
    news: FleetNews,
}

/// What upkeep remembers from one round to the next.
#[derive(Default)]
pub(crate) struct Upkeep {
    reconciler: Reconciler,
    pruner: Pruner,
    counts: CountFolder,
    checkpoints: CheckpointSweeper,
    next_check: Option<Instant>,
    #[cfg(feature = "metrics")]
    gauges: Gauges,
    #[cfg(feature = "metrics")]
    are_gauges_failing: bool,
}

impl Maintenance {
    pub fn new(client: Arc<StoreClient>, poll_interval: Option<Duration>) -> Self {
        Self(Arc::new(Service {
            client,
            poll_interval,
            inbox: Mutex::default(),
            stopped: Condvar::new(),
        }))
    }

    /// Starts the threads, which keep `hold` until they end. False if they had started.
    pub fn start(
        &self,
        process: Arc<dyn Maintained>,
        hold: Option<Arc<Hold>>,
    ) -> Result<bool, Error> {
        let mut inbox = self.0.inbox.lock();
        if inbox.has_started || inbox.is_stopped {
            return Ok(false);
        }
        let spawn = |name, work: fn(&Service, &Arc<dyn Maintained>)| {
            let (service, process, hold) =
                (Arc::clone(&self.0), Arc::clone(&process), hold.clone());
            spawn_named(name, move || {
                work(&service, &process);
                drop((service, process, hold));
            })
        };
        if self.0.poll_interval.is_some() || cfg!(feature = "metrics") {
            spawn("punctual-upkeep", Service::keep_up)?;
        }
        if self.0.poll_interval.is_some() {
            spawn("punctual-heartbeat", Service::beat)?;
        }
        inbox.has_started = true;
        Ok(true)
    }

    /// Lets a caller make the rounds itself, in place of the threads.
    #[cfg(test)]
    #[allow(dead_code, reason = "only the simulation calls it, and that needs SQLite")]
    pub fn service(&self) -> &Service {
        &self.0
    }

    pub fn stop(&self) {
        self.0.inbox.lock().is_stopped = true;
        self.0.stopped.notify_all();
    }

    pub fn note_recorded(&self, records: &[Record]) {
        if self.0.poll_interval.is_none() {
            return;
        }
        let recorded = &mut self.0.inbox.lock().recorded;
        for same_job in records.chunk_by(|one, other| one.work.job == other.work.job) {
            let none = NewRecords { count: 0, earliest_start: Moment::MAX };
            let new = recorded.entry(Arc::clone(&same_job[0].work.job)).or_insert(none);
            for record in same_job {
                new.count += 1;
                new.earliest_start = new.earliest_start.min(record.started_at);
            }
        }
    }

    /// Creates the job's metrics, and gives its gauges their first values.
    #[cfg(feature = "metrics")]
    pub fn note_added(&self, spec: &Spec) {
        let (client, job) = (&self.0.client, &spec.name);
        metrics::added(job);
        let health = if spec.recurs() {
            client.health_without_backlog(job)
        } else {
            client.health(Some(job))
        };
        // The next refresh makes up for a failure.
        health.iter().flatten().for_each(metrics::set_gauges);
        self.0.inbox.lock().added.push(Arc::clone(job));
    }

    #[cfg(feature = "tokio")]
    pub fn note_retired(&self, job: &Arc<str>) {
        match self.0.poll_interval {
            Some(_) => self.0.inbox.lock().retired.push(Arc::clone(job)),
            None => _ = self.0.client.store.unregister(self.0.client.instance, job),
        }
    }
}

impl Service {
    /// False once it is time to stop.
    fn wait(&self, tick: Duration) -> bool {
        let mut inbox = self.inbox.lock();
        self.stopped.wait_while_for(&mut inbox, |inbox| !inbox.is_stopped, tick);
        !inbox.is_stopped
    }

    /// The wait between two rounds of upkeep.
    pub fn tick(&self) -> Duration {
        let interval = self.poll_interval.unwrap_or(LONGEST_TICK).min(self.client.lease / 3);
        interval.clamp(SHORTEST_TICK, LONGEST_TICK)
    }

    fn beat(&self, process: &Arc<dyn Maintained>) {
        let (client, mut heartbeat) = (&*self.client, Heartbeat::default());
        let mut is_failing = false;
        // There are at least two rounds in a poll interval, so that other processes see a new run
        // within one interval.
        while self.wait(self.tick() / 2) {
            let round = self.heartbeat_round(&mut heartbeat, process);
            report_failure(&mut is_failing, round, "the heartbeat failed");
        }
        // In an outage, trying to leave would only delay termination, and the row expires by
        // itself.
        if !is_failing {
            report_failure(
                &mut is_failing,
                client.store.leave(client.instance),
                "the last heartbeat failed",
            );
        }
    }

    pub fn heartbeat_round(
        &self,
        heartbeat: &mut Heartbeat,
        process: &Arc<dyn Maintained>,
    ) -> Result<(), Error> {
        let client = &*self.client;
        let news = heartbeat.beat_if_due(client, &**process)?;
        let mut inbox = self.inbox.lock();
        inbox.news.peers_changed |= news.peers_changed;
        inbox.news.clock_was_corrected |= news.clock_was_corrected;
        inbox.news.has_departed |= news.has_departed;
        let retired = inbox.retired.last().cloned();
        drop(inbox);
        if let Some(job) = retired {
            if !process.is_running(&job) {
                client.store.unregister(client.instance, &job)?;
            }
            self.inbox.lock().retired.retain(|other| *other != job);
        }
        heartbeat.publish_runs(client, &**process)
    }

    fn keep_up(&self, process: &Arc<dyn Maintained>) {
        let (mut upkeep, mut is_failing) = (Upkeep::default(), false);
        while self.wait(self.tick()) {
            let round = self.upkeep_round(&mut upkeep, process);
            report_failure(&mut is_failing, round, "upkeep of the job store failed");
        }
        // The last counts are folded into the jobs' rows in case of a rollback, since an older
        // release reads only those rows.
        if self.poll_interval.is_some() && !is_failing {
            let folded = upkeep.counts.fold_own(&self.client, &**process);
            report_failure(&mut is_failing, folded, "the last upkeep of the job store failed");
        }
    }

    pub fn upkeep_round(
        &self,
        upkeep: &mut Upkeep,
        process: &Arc<dyn Maintained>,
    ) -> Result<(), Error> {
        let client = &*self.client;
        #[cfg(feature = "metrics")]
        {
            let Upkeep { gauges, are_gauges_failing, .. } = upkeep;
            mem::take(&mut self.inbox.lock().added).iter().for_each(|job| gauges.watch(job));
            let refreshed = gauges.refresh_if_due(client, self.tick());
            report_failure(are_gauges_failing, refreshed, "the gauges could not be read");
        }
        if self.poll_interval.is_none() {
            return Ok(());
        }
        let Upkeep { reconciler, pruner, counts, checkpoints, next_check, .. } = upkeep;
        let is_stopped = || self.inbox.lock().is_stopped;
        let mut inbox = self.inbox.lock();
        let (news, recorded) = (mem::take(&mut inbox.news), mem::take(&mut inbox.recorded));
        drop(inbox);
        for (job, records) in recorded {
            counts.note_recorded();
            if client.retention.is_on() {
                pruner.note_recorded(job, records);
            }
        }
        if news.peers_changed || news.clock_was_corrected {
            reconciler.hurry_jobs();
        }
        if news.clock_was_corrected {
            reconciler.hurry_triggers();
        }
        // Hurried checks stop after one heartbeat interval, so that pruning and folding get their
        // turn.
        let began = system::instant();
        let has_time =
            || system::elapsed(began) < heartbeat_interval(client.lease) && !is_stopped();
        if next_check.is_none_or(|at| began >= at) {
            reconciler.check(client, process)?;
            *next_check =
                Some(began + LONGEST_TICK.min(system::elapsed(began) * CHECKS_SHARE_OF_TIME));
        }
        while reconciler.is_hurried() && has_time() {
            reconciler.check(client, process)?;
        }
        while news.has_departed && !is_stopped() && client.store.forget_departed()? {}
        if client.retention.is_on() {
            pruner.prune(client, &**process, is_stopped)?;
        }
        counts.fold_own(client, &**process)?;
        counts.sweep_if_due(client)?;
        checkpoints.sweep_if_due(client, has_time)
    }
}

/// Counts every failure, and logs the first of a series.
fn report_failure(is_failing: &mut bool, result: Result<(), Error>, message: &str) {
    let was_failing = mem::replace(is_failing, result.is_err());
    let Err(error) = result else { return };
    telemetry::store_failed(&error);
    if !was_failing {
        log!(warn, %error, "{message}");
    }
}
