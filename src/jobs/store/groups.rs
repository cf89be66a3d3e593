//! What admission and the API ask of a store about groups. `docs/admission.md` explains the terms.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crate::error::Error;
use crate::jobs::model::group::{GroupLimit, GroupStatus, Grouping};
use crate::jobs::model::query::Filter;
use crate::jobs::model::time::Now;
use crate::jobs::model::work::Token;
use crate::time::Moment;

/// Orders a database's wakes.
pub(crate) type WakeId = i64;

pub(crate) trait Groups: Send + Sync {
    /// Makes one round of admission for a job. The memory store admits with each change, and is
    /// never asked.
    fn admit(&self, request: &AdmissionRequest) -> Result<Admission, Error>;

    /// The first `limit` of the job's groups that pass the filter, by name.
    fn groups(&self, job: &str, filter: &Filter, limit: usize) -> Result<Vec<GroupStatus>, Error>;

    /// A pause holds the group's admitted one-shots at once, apart from those whose rows are locked.
    fn set_group_paused(&self, job: &str, group: &str, is_paused: bool) -> Result<(), Error>;
}

#[derive(Clone, Debug)]
#[cfg_attr(not(any(feature = "sqlite", feature = "postgres")), expect(dead_code))]
pub(crate) struct AdmissionRequest {
    pub job: Arc<str>,
    pub instance: Token,
    /// Whether a group may run several at once, as far as the caller knows. If not, a turn is always
    /// one, and the groups in the queue need no counting.
    pub has_several_slots: bool,
    /// The limit that the caller declares. It counts if the store knows of no live process, as after
    /// an outage.
    pub own_limit: GroupLimit,
    /// How many admitted one-shots should wait for a claim, of all groups together.
    pub window: usize,
    /// The caller's claims have taken those in the job's queue that were ready before this.
    pub queue_start: Moment,
    /// The groups from which the caller has claimed, which has made room in their turns.
    pub claimed_groups: BTreeSet<Arc<str>>,
    /// Those in which a recent round met a locked row. This one passes over such rows in them.
    pub with_locked_rows: BTreeSet<Grouping>,
    /// The store may pass over the wakes before this one.
    pub first_wake: WakeId,
    /// The most wakes to take, and likewise timers.
    pub most: usize,
    /// How long other processes leave the job alone, unless the round ends sooner.
    pub lock_for: Duration,
    /// When to look again at a waiter that is due. Its group's job passes word of a change on at
    /// once, but only if some process runs it.
    pub recheck_after: Duration,
}

/// What came of a round.
#[derive(Debug, Default)]
pub(crate) struct Admission {
    /// It is false if another process had the lock, or there was nothing to look at.
    pub is_done: bool,
    /// The store's time, unless the round gave up waiting for a row.
    pub now: Option<Now>,
    /// When the next round is needed, on the store's clock.
    pub next_at: Option<Moment>,
    /// The loosest limit among the live processes.
    pub limit: Option<GroupLimit>,
    /// How many groups it looked at.
    pub groups: usize,
    pub admitted: usize,
    /// When the first of those can be claimed.
    pub first_turn_at: Option<Moment>,
    pub last_wake: Option<WakeId>,
    pub with_locked_rows: Vec<Grouping>,
    /// The jobs that now have a wake, because they wait for one of this job's groups.
    pub woken_jobs: BTreeSet<Arc<str>>,
}

/// What a full peek says of a job whose groups need a round of admission, now or later.
#[derive(Clone, Debug)]
pub(crate) struct AdmissionNeed {
    pub job: Arc<str>,
    pub at: Moment,
    pub first_wake: Option<WakeId>,
}

/// How soon a group is looked at again while it has a row that another transaction has locked.
pub(crate) const RETRY_LOCKED_GROUP: Duration = Duration::from_millis(100);
