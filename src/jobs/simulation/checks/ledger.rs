//! What has happened so far, and the faults that could excuse it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::commit::ReplicaId;
use crate::jobs::model::history::Record;
use crate::jobs::model::one_shot::Priority;
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::work::{Token, WorkId, WorkKind};
use crate::jobs::simulation::workload::LEASE;
use crate::time::{Moment, SECOND};

/// A call that is paused for longer than this is a fault.
const SLOW_CALL: Duration = Duration::from_millis(50);

/// Each `Duration` that names a time is true time, and each `Moment` is on the store's clock.
#[derive(Default)]
pub struct Ledger {
    pub is_traced: bool,
    pub now: Duration,
    pub store_now: Moment,
    pub clock_stepped_at: Option<Duration>,
    pub clock_steps: usize,
    pub has_had_wrong_date: bool,
    /// Calls that wait while the world goes on, and since when.
    pub paused_calls: Vec<(ReplicaId, Duration)>,
    /// A renewal took longer to commit than the part of a lease that is allowed for that.
    pub has_renewed_late: bool,
    pub replicas: Vec<Conduct>,
    /// Every lease that was ever taken.
    pub attempts: Vec<SeenAttempt>,
    /// The index of each row's lease in `attempts`.
    pub leased: BTreeMap<WorkId, usize>,
    pub one_shots: BTreeMap<WorkId, ExpectedOneShot>,
    pub series: BTreeMap<WorkId, SeenSeries>,
    pub records: Vec<Record>,
    /// Starts of bodies, requests and whatever else gives replicas a reason to make calls.
    pub causes: u64,
    /// Since when each replica could have run each job's ready work, and nobody has claimed any.
    pub neglected: BTreeMap<(Arc<str>, ReplicaId), Duration>,
}

/// How a replica has fared.
#[derive(Default)]
pub struct Conduct {
    pub has_exited: bool,
    /// A body ended the process.
    pub was_killed: bool,
    /// The end of the last fault that was injected into it.
    pub disturbed_until: Duration,
    pub stalled_until: Duration,
    /// Calls and wakeups since the last audit.
    pub effort: u64,
}

/// A lease, and the body that ran under it.
#[derive(Debug)]
pub struct SeenAttempt {
    pub work: WorkId,
    pub due_at: Moment,
    pub holder: ReplicaId,
    pub token: Token,
    pub claimed: Duration,
    pub claimed_at: Moment,
    pub until: Moment,
    /// Leases on the work that had expired in a row.
    pub lost: u32,
    /// The token of a replica that is ending it, as expired.
    pub seized_with: Option<Token>,
    /// The application took it away.
    pub is_revoked: bool,
    pub is_marked_timed_out: bool,
    /// Whether the job's counters have it as a success, and as a failure.
    pub counted: [bool; 2],
    pub body: Option<WatchedBody>,
}

#[derive(Debug)]
pub struct WatchedBody {
    pub started: Duration,
    /// By its replica's wall clock.
    pub started_at: Moment,
    pub is_killer: bool,
    pub was_stopped: bool,
    /// Once it has ended: whether it failed or overran by itself.
    pub has_failed: Option<bool>,
}

#[derive(Debug)]
pub struct ExpectedOneShot {
    pub payload: Arc<[u8]>,
    pub ready_at: Moment,
    pub priority: Priority,
    pub failures: u32,
    pub is_suspect: bool,
    pub is_replaced: bool,
    pub has_failed: bool,
}

/// A job's or trigger's row, and its occurrences by due time.
#[derive(Default)]
pub struct SeenSeries {
    pub row: Recurrence,
    /// Its first occurrence and its period, while no edit has changed them.
    pub grid: Option<(Moment, Moment)>,
    pub may_skip: bool,
    pub paused_since: Option<Duration>,
    /// A wrong date met an edit or another step, so it can only go on from the corrected time.
    pub may_be_misdated: bool,
    /// How often each that has a record has failed.
    pub failures: BTreeMap<Moment, u32>,
    /// Those that succeeded or failed for good.
    pub ended: BTreeSet<Moment>,
    /// The first of each run of occurrences that was recorded as skipped.
    pub gaps: BTreeSet<Moment>,
}

impl Ledger {
    pub fn trace(&self, line: fmt::Arguments<'_>) {
        if self.is_traced {
            eprintln!("{:>10.6} {line}", self.now.as_secs_f64());
        }
    }

    pub fn note_start(&mut self) {
        self.replicas.push(Conduct::default());
        self.causes += 6;
    }

    pub fn note_exit(&mut self, id: ReplicaId) {
        self.replicas[id].has_exited = true;
    }

    pub fn disturb(&mut self, id: ReplicaId, length: Duration) {
        let until = &mut self.replicas[id].disturbed_until;
        *until = (self.now + length).max(*until);
    }

    pub fn note_stall(&mut self, id: ReplicaId, length: Duration) {
        self.disturb(id, length);
        let until = &mut self.replicas[id].stalled_until;
        *until = (self.now + length).max(*until);
    }

    pub fn note_clock_step(&mut self, step: Moment) {
        self.trace(format_args!("the clock steps by {} s", step as f64 / SECOND as f64));
        self.clock_stepped_at = Some(self.now);
        self.clock_steps += 1;
    }

    pub fn note_call_paused(&mut self, id: ReplicaId) {
        self.paused_calls.push((id, self.now));
    }

    pub fn note_call_resumed(&mut self) {
        let slow = self.paused_calls.pop().filter(|&(_, since)| self.now - since > SLOW_CALL);
        if let Some((id, since)) = slow {
            self.trace(format_args!("r{id} call took {:?}", self.now - since));
            self.disturb(id, Duration::ZERO);
        }
    }

    /// It looks back a lease further, to when a claim that committed at `since` may have begun.
    pub fn has_clock_stepped_since(&self, since: Duration) -> bool {
        self.clock_stepped_at >= Some(since.saturating_sub(LEASE))
    }

    pub fn was_disturbed_since(&self, id: ReplicaId, since: Duration) -> bool {
        let is_slow = |&(caller, at): &(_, Duration)| caller == id && self.now - at > SLOW_CALL;
        self.replicas[id].disturbed_until >= since
            || self.has_clock_stepped_since(since)
            || self.paused_calls.iter().any(is_slow)
    }

    pub fn paused_since(&self, job: &Arc<str>) -> Option<Duration> {
        self.series.get(&WorkId::job(Arc::clone(job)))?.paused_since
    }

    pub fn any_paused(&self) -> Option<WorkId> {
        self.series.iter().find(|(_, series)| series.row.paused).map(|(work, _)| work.clone())
    }

    pub fn any_leased(&self) -> Option<WorkId> {
        fastrand::choice(self.leased.keys()).cloned()
    }

    pub fn triggers(&self) -> Vec<WorkId> {
        self.series.keys().filter(|work| work.kind == WorkKind::Trigger).cloned().collect()
    }
}
