//! What has happened so far in a seed.

use std::cell::{RefCell, RefMut};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::attempts::{Attempt, AttemptId};
use super::checkpoints::Checkpoints;
use super::enqueues::AskedEnqueue;
use super::groups::account::Groups;
use super::history::History;
use super::occurrences::Series;
use super::processes::Process;
use super::waiting::{Source, Turns, Waiting};
use crate::jobs::model::work::{WorkId, WorkKind};
use crate::jobs::simulation::commit::{OneShotRow, SeriesRow};
use crate::jobs::simulation::tasks::now;
use crate::jobs::simulation::workload::Serial;
use crate::jobs::simulation::world::Mix;
use crate::time::Moment;

thread_local! {
    static LEDGER: &'static RefCell<Ledger> = Box::leak(Box::default());
}

/// The ledger of the seed that this thread is running. Never hold it across a sleep.
pub fn ledger() -> RefMut<'static, Ledger> {
    LEDGER.with(|ledger| *ledger).borrow_mut()
}

#[derive(Default)]
pub struct Ledger {
    pub(super) has_notices: bool,
    pub(super) bytes_per_second: u64,

    /// Indexed by `ProcessId`.
    pub processes: Vec<Process>,
    pub clock_stepped_at: Option<Duration>,
    pub(super) clock_steps: usize,
    pub has_had_wrong_date: bool,
    pub(super) shared_outage_until: Option<Duration>,
    /// When the last outage began that may have been too short to leave a gap in the heartbeats.
    pub(super) brief_outage_at: Option<Duration>,
    /// When the last lock on each key ends, and when the last of them all does.
    pub(super) locked_until: BTreeMap<WorkId, Duration>,
    pub(super) locks_end_at: Duration,
    /// When calls ended and how long they took, without those that a slower one has outlasted.
    pub(super) slow_calls: Vec<(Duration, Duration)>,
    /// A renewal took longer to commit than the part of a lease that is allowed for that.
    pub(super) has_renewed_late: bool,
    /// When the final shutdown began.
    pub(super) ending_at: Option<Duration>,

    /// Every lease that was ever taken, indexed by `AttemptId`.
    pub(super) attempts: Vec<Attempt>,
    /// The lease that each row has.
    pub(super) leased: BTreeMap<WorkId, AttemptId>,
    /// The leases whose rows were deleted under them.
    pub(super) detached: Vec<AttemptId>,
    /// The attempts whose bodies have ended, and whose outcomes have not committed.
    pub(super) unwritten: BTreeSet<AttemptId>,

    pub(super) jobs: BTreeMap<Arc<str>, SeenJob>,
    pub(super) one_shots: BTreeMap<WorkId, OneShotRow>,
    pub(super) series: BTreeMap<WorkId, Series>,
    pub(super) waiting: BTreeMap<WorkId, Waiting>,
    pub(super) enqueues: BTreeMap<Serial, AskedEnqueue>,
    /// What `max_wait` counts from, for each one-shot.
    pub(super) first_enqueued_at: BTreeMap<WorkId, Moment>,
    pub(super) groups: Groups,
    pub(super) checkpoints: Checkpoints,
    /// Until when each success is kept.
    pub(super) kept: BTreeMap<WorkId, Moment>,
    pub all_paused_since: Option<Duration>,
    pub(super) all_resumed_at: Duration,
    pub history: History,

    last_serial: Serial,
    /// The starts, records and requests since the last audit, which give replicas reasons to call.
    pub(super) causes: u64,
    /// When a round's meeting a locked row last counted as a cause, for each job.
    pub(super) met_lock_at: BTreeMap<Arc<str>, Duration>,
}

/// What is known of a job beyond its rows.
#[derive(Default)]
pub struct SeenJob {
    pub attempts: Vec<AttemptId>,
    pub last_start: Duration,
    /// When it was last created, removed, paused, resumed or given another schedule.
    pub edited_at: Duration,
    pub removed_at: Option<Duration>,
    /// When it got a row again after that.
    pub added_again_at: Option<Duration>,
    pub turns: BTreeMap<Source, Turns>,
    /// How many of its one-shots became dead letters because it recurs.
    pub stranded: u64,
}

impl Ledger {
    pub fn new(mix: &Mix) -> Self {
        Self {
            has_notices: mix.has_notices,
            bytes_per_second: mix.bytes_per_second,
            groups: Groups::new(mix.group_limits),
            history: History::keeping(mix.history_runs),
            ..Self::default()
        }
    }

    pub fn next_serial(&mut self) -> Serial {
        self.last_serial += 1;
        self.last_serial
    }

    pub fn note_locked(&mut self, work: &WorkId, until: Duration) {
        let locked_until = self.locked_until.entry(work.clone()).or_default();
        *locked_until = until.max(*locked_until);
        self.locks_end_at = until.max(self.locks_end_at);
    }

    pub fn has_locks(&self) -> bool {
        self.locks_end_at > now()
    }

    pub fn is_locked(&self, work: &WorkId) -> bool {
        self.unlocked_at(work) > now()
    }

    pub(super) fn unlocked_at(&self, work: &WorkId) -> Duration {
        self.locked_until.get(work).copied().unwrap_or_default()
    }

    pub fn any_paused(&self) -> Option<WorkId> {
        self.series.iter().find(|(_, series)| series.row.paused).map(|(work, _)| work.clone())
    }

    pub fn any_series(&self) -> Option<WorkId> {
        fastrand::choice(self.series.keys()).cloned()
    }

    pub fn any_leased(&self) -> Option<WorkId> {
        fastrand::choice(self.leased.keys()).cloned()
    }

    #[cfg(all(feature = "postgres", unix))]
    pub fn has_lease(&self, work: &WorkId, token: crate::jobs::model::work::Token) -> bool {
        self.leased.get(work).is_some_and(|&id| self.attempts[id].lease.token == token)
    }

    /// How many of the job's one-shots have not failed.
    pub fn backlog(&self, job: &str) -> usize {
        rows_of(&self.one_shots, WorkKind::OneShot, job).filter(|(_, row)| !row.has_failed).count()
    }

    pub(super) fn job(&mut self, name: &Arc<str>) -> &mut SeenJob {
        self.jobs.entry(Arc::clone(name)).or_default()
    }

    pub(super) fn job_row(&self, job: &str) -> Option<&SeriesRow> {
        self.series.get(&WorkId::job(job)).map(|series| &series.row)
    }
}

/// The entries for one kind of one job's work.
pub fn rows_of<'a, T>(
    rows: &'a BTreeMap<WorkId, T>,
    kind: WorkKind,
    job: &'a str,
) -> impl Iterator<Item = (&'a WorkId, &'a T)> {
    let is_of_job = move |work: &WorkId| work.kind == kind && *work.job == *job;
    rows.range(WorkId::new(kind, job, "")..).take_while(move |(work, _)| is_of_job(work))
}
