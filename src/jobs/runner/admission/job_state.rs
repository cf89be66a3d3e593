//! What a process remembers about one job from one round of admission to the next.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use crate::jobs::model::group::{GroupLimit, Grouping};
use crate::jobs::model::work::{Source, Token, WorkKind};
use crate::jobs::runner::core::cooldown::Cooldown;
use crate::jobs::store::groups::{Admission, AdmissionRequest, RETRY_LOCKED_GROUP, WakeId};
use crate::jobs::store::queue::{Found, Wanted};
use crate::time::{Deadline, Moment};

/// The shortest time for which the lock is taken. If its holder dies, the job's groups wait this long.
const SHORTEST_LOCK: Duration = Duration::from_secs(1);

/// A wake may commit after those with higher ids. So scans go on covering an id for this long after
/// they have passed it. A full peek finds a wake that commits later still.
const LATEST_COMMIT: Duration = Duration::from_secs(1);

/// How long after a claim a round confirms that groups still have one slot. In a busy job another
/// round comes first, so this costs nothing there.
const CONFIRM_ONE_SLOT: Duration = Duration::from_millis(250);

pub(super) struct JobState {
    /// The loosest limit among the live processes, as the store last gave it. At first it is `own_limit`.
    limit: GroupLimit,
    own_limit: GroupLimit,
    /// Until it is seen to have groups, its changes lead to no round. So other jobs pay for none.
    pub has_groups: bool,
    /// It grows while rounds find that another process has the lock.
    pub back_off: Cooldown,
    /// About how many runs its claims ask for.
    demand: usize,
    queue_start: Moment,
    /// Those from which it has claimed since a round looked at them. A claim leaves no wake.
    claimed_groups: BTreeSet<Arc<str>>,
    /// The claimed groups that the present round leaves out, since they seem to have one slot.
    groups_left_out: BTreeSet<Arc<str>>,
    /// How many of its runs have ended in this process since the last round began.
    pub ended_runs: usize,
    /// The groupings in which a round met locked rows, and until when rounds pass over those rows.
    with_locked_rows: BTreeMap<Grouping, Deadline>,
    first_wake: WakeId,
    /// What `first_wake` is to become, and when.
    next_first_wake: Option<(WakeId, Deadline)>,
    last_round_took: Duration,
}

impl JobState {
    pub fn new(limit: GroupLimit) -> Self {
        Self {
            limit,
            own_limit: limit,
            has_groups: limit != GroupLimit::Unlimited,
            back_off: Cooldown::default(),
            demand: 1,
            queue_start: Moment::MIN,
            claimed_groups: BTreeSet::new(),
            groups_left_out: BTreeSet::new(),
            ended_runs: 0,
            with_locked_rows: BTreeMap::new(),
            first_wake: WakeId::MIN,
            next_first_wake: None,
            last_round_took: Duration::ZERO,
        }
    }

    pub fn note_claim(&mut self, wanted: &Wanted, found: &Found) {
        if wanted.source == Source::ordinary(WorkKind::OneShot) {
            self.demand = wanted.most.max(self.demand / 2).max(1);
            self.queue_start = found.reached.map_or(self.queue_start, |it| it.latest_time());
        }
        self.claimed_groups.extend(found.claims.iter().filter_map(|claim| claim.group.clone()));
        self.has_groups |= !self.claimed_groups.is_empty();
    }

    /// How soon its claims call for a round, if they do.
    ///
    /// A claim makes room in its group's turn. With one slot that room is of no use until the run
    /// ends, which leaves a wake. But a looser process may have started since the limit was read.
    pub fn wait_after_claims(&self) -> Option<Duration> {
        if self.claimed_groups.is_empty() {
            None
        } else if self.has_several_slots() {
            Some(Duration::ZERO)
        } else {
            Some(CONFIRM_ONE_SLOT)
        }
    }

    fn has_several_slots(&self) -> bool {
        self.limit.slots() > 1
    }

    pub fn note_wake(&mut self, id: WakeId) {
        if id < self.first_wake {
            (self.first_wake, self.next_first_wake) = (id, None);
        }
    }

    pub fn begin_round(
        &mut self,
        job: Arc<str>,
        instance: Token,
        lease: Duration,
        most: usize,
        now: Deadline,
    ) -> AdmissionRequest {
        self.with_locked_rows.retain(|_, until| *until > now);
        if !self.has_several_slots() {
            self.groups_left_out = mem::take(&mut self.claimed_groups);
        }
        let claimed_groups =
            std::iter::from_fn(|| self.claimed_groups.pop_first()).take(most).collect();
        AdmissionRequest {
            job,
            instance,
            has_several_slots: self.has_several_slots(),
            own_limit: self.own_limit,
            // One claim's worth can then be admitted while another is being claimed.
            window: 2 * self.demand,
            queue_start: self.queue_start,
            claimed_groups,
            with_locked_rows: self.with_locked_rows.keys().cloned().collect(),
            first_wake: self.first_wake,
            most,
            // Over a slow link, processes would otherwise keep taking the lock from each other.
            lock_for: (4 * self.last_round_took).max(SHORTEST_LOCK).min(lease),
            recheck_after: lease,
        }
    }

    pub fn end_round(
        &mut self,
        request: AdmissionRequest,
        admission: &Admission,
        took: Duration,
        now: Deadline,
    ) {
        self.limit = admission.limit.unwrap_or(self.limit);
        let mut left_out = mem::take(&mut self.groups_left_out);
        let has_read_limit = admission.now.is_some();
        if !has_read_limit || self.has_several_slots() {
            self.claimed_groups.append(&mut left_out);
        }
        if !admission.is_done {
            self.last_round_took = self.last_round_took.max(took);
            self.claimed_groups.extend(request.claimed_groups);
            return;
        }
        self.last_round_took = took;
        let until = now.after(RETRY_LOCKED_GROUP);
        self.with_locked_rows
            .extend(admission.with_locked_rows.iter().map(|it| (it.clone(), until)));
        // `first_wake` does not advance if a peek has moved it back during the round.
        if let Some((id, _)) = self.next_first_wake.take_if(|(_, at)| *at <= now)
            && request.first_wake == self.first_wake
        {
            self.first_wake = id.min(admission.last_wake.unwrap_or(id));
        }
        if self.next_first_wake.is_none() {
            self.next_first_wake = admission.last_wake.map(|id| (id, now.after(LATEST_COMMIT)));
        }
    }
}
