//! The core's parts, and what the core says of itself between steps.

use std::sync::Arc;
use std::time::Duration;

use super::added_jobs::{AddedJobs, JobId};
use super::capacity::Capacity;
use super::claim_call::{ClaimCall, Claimant};
use super::claims::{Claims, Held, Stage};
use super::cooldown::Cooldown;
use super::deadlines::Deadlines;
use super::due_jobs::DueJobs;
use super::event::{Action, ClaimId};
use super::incident_log::IncidentLog;
use super::leases::Leases;
use super::outcome_queue::OutcomeQueue;
use super::peeks::Peeks;
use super::scan_starts::ScanStarts;
use super::start_queue::StartQueue;
use super::store_clock::StoreClock;
use super::suspect_slot::SuspectSlot;
use crate::jobs::store::fleet::{Blocks, RunInfo};
use crate::jobs::store::queue::CallNumber;
use crate::time::Deadline;

pub(crate) struct CoreSettings {
    /// It is `None` if the store's leases never end, and so are never renewed or taken over.
    pub lease: Option<Duration>,
    /// It is `None` if every change to the store comes through this process.
    pub poll_interval: Option<Duration>,
    /// Whether a call costs enough to be worth claiming for several runs before workers come.
    pub claims_ahead: bool,
    pub instance: Arc<str>,
}

pub(crate) struct Core {
    pub(super) settings: CoreSettings,
    pub(super) is_closed: bool,
    /// The time of the step in progress, and the actions that it has decided on so far.
    pub(super) now: Deadline,
    pub(super) actions: Vec<Action>,
    /// Whether the claim thread's latest call, which may be under way, is a claim. If so, an expiry
    /// or a peek goes next, so that neither a backlog nor a stream of news starves the other.
    pub(super) has_just_claimed: bool,
    /// How long each lane of calls waits after a call that failed.
    pub(super) back_offs: [Cooldown; 4],

    pub(super) clock: StoreClock,
    pub(super) jobs: AddedJobs,
    pub(super) peeks: Peeks,
    pub(super) scans: ScanStarts,
    pub(super) due: DueJobs,
    pub(super) capacity: Capacity,
    /// It is indexed by [`Claimant`].
    pub(super) claim_calls: [ClaimCall; 2],
    pub(super) claims: Claims,
    pub(super) starts: StartQueue,
    pub(super) suspect: SuspectSlot,
    /// When each run next needs attention because of its timeout.
    pub(super) timeouts: Deadlines<ClaimId>,
    /// When each job may next have a lease that has expired.
    pub(super) expiries: Deadlines<JobId>,
    pub(super) leases: Leases,
    pub(super) outcomes: OutcomeQueue,
    pub(super) incidents: IncidentLog,
}

impl Core {
    pub fn new(settings: CoreSettings) -> Self {
        Self {
            is_closed: false,
            now: Deadline::default(),
            actions: Vec::new(),
            has_just_claimed: false,
            back_offs: Default::default(),
            clock: StoreClock::default(),
            jobs: AddedJobs::default(),
            peeks: Peeks::new(settings.poll_interval),
            scans: ScanStarts::default(),
            due: DueJobs::default(),
            capacity: Capacity::new(settings.claims_ahead),
            claim_calls: [ClaimCall::new(), ClaimCall::new()],
            claims: Claims::default(),
            starts: StartQueue::default(),
            suspect: SuspectSlot::default(),
            timeouts: Deadlines::default(),
            expiries: Deadlines::default(),
            leases: Leases::new(settings.lease),
            outcomes: OutcomeQueue::new(),
            incidents: IncidentLog::default(),
            settings,
        }
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// It is closed, and has nothing left to run, write or wait for.
    pub fn is_drained(&self) -> bool {
        self.is_closed
            && self.claims.is_empty()
            && !self.claim_calls.iter().any(ClaimCall::is_under_way)
    }

    /// Whether it holds a lease that can expire, or a claim that is under way may bring one.
    pub fn may_hold_leases(&self) -> bool {
        let is_calling = |claimant| self.claim_calls[claimant as usize].is_under_way();
        let is_claiming =
            is_calling(Claimant::Worker) || (is_calling(Claimant::Ahead) && self.has_just_claimed);
        is_claiming || !self.leases.is_empty()
    }

    /// Whether the run's outcome will be ignored.
    pub fn is_abandoned(&self, id: ClaimId) -> bool {
        matches!(self.claims.stage(id), Some(Stage::Abandoned(_)))
    }

    /// Gives [`Self::runs`] if they have changed since `version`, and brings `version` up to date.
    pub fn runs_since(&self, version: &mut u64) -> Option<Vec<RunInfo>> {
        let seen = std::mem::replace(version, self.claims.runs_version());
        (seen != *version).then(|| self.runs())
    }

    /// The runs in progress, in order of id.
    pub fn runs(&self) -> Vec<RunInfo> {
        self.claims.runs(|spec| self.capacity.blocked_by_abandoned(spec, &self.claims))
    }

    /// The job of each abandoned body that keeps work from running, and which work that is.
    pub fn blocking_jobs(&self) -> Vec<(Arc<str>, Blocks)> {
        let blocking = |Held { spec, .. }: &Held| {
            Some((Arc::clone(&spec.name), self.capacity.blocked_by_abandoned(spec, &self.claims)?))
        };
        self.claims.abandoned().filter_map(blocking).collect()
    }

    /// The oldest call of outcomes that is under way or in doubt, or else the next call. The
    /// receipts of all earlier calls are no longer needed.
    pub fn oldest_open_call(&self) -> CallNumber {
        self.outcomes.oldest_open_call()
    }
}
