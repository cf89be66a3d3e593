//! The state of the seed that this thread is running.
//!
//! The library wants its links and runners to be `Send`, and calls them from deep inside its own
//! code. They therefore find the world through the thread. Never hold it across a sleep.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::faults::Fault;
use super::groups::GroupLimits;
use super::random::{chance, millis, pick};
use super::replica::Replica;
use super::tasks::ProcessId;
use super::workload::RELEASES;
use crate::jobs::model::work::WorkId;
use crate::jobs::store::backend::Backend;
use crate::time::Moment;

pub const LARGE_BURST: usize = 5000;

/// The speeds of links are in bytes a second.
pub const FAST_LINK: u64 = 100_000_000;
/// This is 20 Mbit/s.
const SLOW_LINK: u64 = 2_500_000;

thread_local! {
    static WORLD: &'static RefCell<World> = Box::leak(Box::default());
}

pub fn world() -> RefMut<'static, World> {
    WORLD.with(|world| *world).borrow_mut()
}

/// Gives a process its store.
pub type Connect = Rc<dyn Fn(ProcessId) -> Arc<dyn Backend>>;

#[derive(Default)]
pub struct World {
    pub mix: Mix,
    pub connect: Option<Connect>,
    /// Faults and requests have stopped, and bodies succeed.
    pub is_calm: bool,
    /// Every replica has been asked to shut down, and none is replaced.
    pub is_ending: bool,
    /// The release of the replicas that start from now on.
    pub release: usize,
    /// The replicas that are alive.
    pub replicas: BTreeMap<ProcessId, Rc<Replica>>,
    pub cut_off_until: BTreeMap<ProcessId, Duration>,
    pub store_is_down_until: Duration,
    /// Work, with its due time, whose body kills its process.
    pub killers: Vec<(WorkId, Moment)>,
}

/// What one seed has. Each leaves out about half, so that no kind of fault always masks another.
#[derive(Debug, Default)]
pub struct Mix {
    /// With only one, no other replica makes up for work that it neglects.
    pub replicas: usize,
    /// The chance that a call's request or reply is lost.
    pub failed_calls: f64,
    pub slow_calls: f64,
    /// The chance that a body is slow, and also the chance that it fails.
    pub troubled_bodies: f64,
    pub killers: usize,
    /// The chance that a body saves checkpoints.
    pub saving_bodies: f64,
    pub backfills: bool,
    pub pauses_all: bool,
    pub faults: Vec<Fault>,
    /// PostgreSQL has notices, and SQLite has none.
    pub has_notices: bool,
    /// The longest that a message takes one way, apart from its bytes.
    pub latency: Duration,
    pub bytes_per_second: u64,
    /// How many records of each class a job's history keeps.
    pub history_runs: usize,
    /// How many one-shots the application enqueues at once, one time in the seed.
    pub burst: usize,
    /// This is cleared once a body has made its large follow-ups.
    pub has_large_follow_ups: bool,
    pub removes_jobs: bool,
    /// The chance that a one-shot is in a group or waits for one.
    pub grouped: f64,
    pub group_limits: GroupLimits,
    pub pauses_groups: bool,
    /// After the drain, a few groups of one job get a backlog at once.
    pub has_contest: bool,
    /// Few seeds do, since parsing an expression at each load would take a third of the time.
    pub uses_cron: bool,
}

impl World {
    pub fn random(connect: Connect) -> Self {
        Self {
            connect: Some(connect),
            mix: Mix::random(),
            release: fastrand::usize(..RELEASES),
            ..Self::default()
        }
    }

    /// One of the replicas that have not been asked to shut down.
    pub fn any_open_replica(&self) -> Option<Rc<Replica>> {
        let open = self.replicas.values().filter(|replica| !replica.runner.is_closed());
        fastrand::choice(open.collect::<Vec<_>>()).cloned()
    }
}

impl Mix {
    fn random() -> Self {
        let mut faults: Vec<_> = Fault::COMMON.to_vec();
        faults.retain(|_| chance(0.5));
        if chance(0.1) {
            faults.push(Fault::WrongDate);
        }
        let mut mix = Self {
            replicas: pick(&[1, 3, 3, 3]),
            failed_calls: pick(&[0.0, 0.0, 0.0, 0.02, 0.2]),
            slow_calls: pick(&[0.0, 0.0, 0.0, 0.005, 0.05]),
            troubled_bodies: pick(&[0.0, 0.1, 0.1, 0.4]),
            killers: pick(&[0, 0, 0, 0, 1, 2]),
            saving_bodies: pick(&[0.0, 0.0, 0.1, 0.6]),
            backfills: chance(0.4),
            pauses_all: chance(0.2),
            faults,
            has_notices: chance(0.5),
            latency: millis(pick(&[1, 2, 2, 15])),
            bytes_per_second: pick(&[FAST_LINK, SLOW_LINK]),
            history_runs: pick(&[10_000, 10_000, 20]),
            burst: if chance(0.15) { 60 } else { 0 },
            has_large_follow_ups: chance(0.03),
            removes_jobs: chance(0.15),
            uses_cron: chance(0.2) && cfg!(feature = "cron"),
            ..Self::default()
        };
        if chance(0.4) {
            mix.add_groups();
        }
        // These seeds are slow, so each gets the link on which its load is hardest.
        if mix.has_large_follow_ups {
            mix.bytes_per_second = SLOW_LINK;
        } else if chance(0.01) {
            (mix.burst, mix.history_runs, mix.latency) =
                (LARGE_BURST, 20, millis(pick(&[2, 25, 25])));
            mix.replicas = pick(&[1, 3]);
        }
        // A bound on progress applies only while nothing excuses a delay, which needs quiet seeds.
        if chance(0.3) {
            (mix.failed_calls, mix.slow_calls) = (0.0, 0.0);
            mix.faults = vec![pick(&[Fault::LockedRows, Fault::PlainTasks, Fault::SharedOutage])];
        }
        mix
    }

    pub fn add_groups(&mut self) {
        (self.grouped, self.group_limits) = (pick(&[0.4, 0.9]), GroupLimits::random());
        (self.pauses_groups, self.has_contest) = (chance(0.5), chance(0.15));
    }

    pub fn has_groups(&self) -> bool {
        self.grouped > 0.0
    }
}
