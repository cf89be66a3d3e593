//! The three kinds of stored work, and the lease with which a process holds any of them.

use std::sync::Arc;

use crate::jobs::system::random_bits;
use crate::time::Moment;

/// From this many lost leases in a row, work is a *suspect*: it may be what kills its process.
/// The SQL spells the number out, since it defines the indexes of suspects.
pub(crate) const SUSPECT_LOST_LEASES: u32 = 2;
/// At this many it is given up.
pub(crate) const MOST_LOST_LEASES: u32 = 5;

/// A random number, never zero, that names a claim, a revision or a process.
pub(crate) type Token = i64;

pub(crate) fn fresh_token() -> Token {
    random_bits() as Token | 1
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum WorkKind {
    /// Of a recurring job.
    Occurrence,
    OneShot,
    Trigger,
}

/// A part of a job's work that is claimed apart from the rest, and takes turns with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Source {
    pub kind: WorkKind,
    pub holds_suspects: bool,
}

impl Source {
    pub const ALL: [Self; 6] = [
        Self::ordinary(WorkKind::Occurrence),
        Self::ordinary(WorkKind::OneShot),
        Self::ordinary(WorkKind::Trigger),
        Self::suspects(WorkKind::Occurrence),
        Self::suspects(WorkKind::OneShot),
        Self::suspects(WorkKind::Trigger),
    ];

    pub const fn ordinary(kind: WorkKind) -> Self {
        Self { kind, holds_suspects: false }
    }

    pub const fn suspects(kind: WorkKind) -> Self {
        Self { kind, holds_suspects: true }
    }
}

/// Names a row that can be leased. A recurring job's key is empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct WorkId {
    pub kind: WorkKind,
    pub job: Arc<str>,
    pub key: Arc<str>,
}

impl WorkId {
    pub fn new(kind: WorkKind, job: impl Into<Arc<str>>, key: impl Into<Arc<str>>) -> Self {
        Self { kind, job: job.into(), key: key.into() }
    }

    /// The job's own row.
    pub fn job(job: impl Into<Arc<str>>) -> Self {
        Self::new(WorkKind::Occurrence, job, Arc::default())
    }
}

/// Where a database had a row: its `ctid` or `rowid`. It finds the row quicker than a key does, but
/// the row may have moved since, and another may be in its place.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(any(feature = "sqlite", feature = "postgres")), expect(dead_code))]
pub(crate) struct RowAddress(pub i64);

/// A process's hold on a row. It stays in the row when it expires.
#[derive(Clone, Debug)]
pub(crate) struct Lease {
    pub token: Token,
    /// On the monotonic clock.
    pub until: Moment,
    pub phase: LeasePhase,
    /// The holder's instance name. A lease in a store of format 1 has none.
    pub claimed_by: Option<Arc<str>>,
    /// The wall time of the claim. A lease in a store of format 1 has none.
    pub claimed_at: Option<Moment>,
}

/// What the holder has told the store about its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LeasePhase {
    /// Nothing. Only a suspect reports its start.
    Claimed,
    Started,
    /// The failure has been counted, and the body is still going.
    TimedOut,
}

impl Lease {
    pub fn holder(&self) -> Arc<str> {
        self.claimed_by.clone().unwrap_or_else(|| "unknown".into())
    }

    /// The count of lost leases once this one has expired. A suspect's loss counts only if its body
    /// had started, so a slow network never makes a process give up work that it did not run.
    pub fn count_as_lost(&self, lost: u32) -> u32 {
        let counts = lost < SUSPECT_LOST_LEASES || self.phase != LeasePhase::Claimed;
        lost.saturating_add(counts.into())
    }
}

/// Why a lease is *detached*: its row was deleted while a process held it. The lease lives on apart
/// from the row, so that the same key cannot run again until the old body has ended.
///
/// With neither flag set, it was a trigger that was removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Detachment {
    pub is_cancelled: bool,
    pub is_job_removed: bool,
}

/// What came of a write that applies only while the lease has the writer's token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fenced {
    Applied,
    /// Nothing was written, and nothing ever will be with this token.
    Lost,
    /// Another transaction has the lease's row locked, so this write was passed over.
    Locked,
    /// The whole transaction waited in vain for a lock, and none of its writes was made.
    #[cfg_attr(not(any(feature = "sqlite", feature = "postgres", test)), expect(dead_code))]
    Blocked,
}
