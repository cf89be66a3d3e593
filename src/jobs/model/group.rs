//! Groups: names that some of a job's one-shots share.

use std::sync::Arc;

/// A group, from [`Jobs::groups`](crate::Jobs::groups).
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct GroupStatus {
    /// Its job's name.
    pub job: String,
    /// Its name.
    pub name: String,
    /// Whether [`Jobs::pause_group`](crate::Jobs::pause_group) holds it.
    pub paused: bool,
    /// One-shots that wait for their time, their turn, a worker or a retry. It stops counting at
    /// 1,000, as the next two do.
    pub waiting: u64,
    /// Runs in progress. With a database, those claimed and about to start count too.
    pub running: u64,
    /// One-shots that have failed for good.
    pub failed: u64,
    /// Under [`Job::in_order`](crate::Job::in_order), the key of the dead letter or retry that the
    /// rest wait for.
    pub held_by: Option<String>,
}

/// Names a group of any job.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct GroupId {
    pub job: Arc<str>,
    pub name: Arc<str>,
}

impl GroupId {
    pub fn to_public(&self) -> (String, String) {
        (self.job.to_string(), self.name.to_string())
    }
}

/// What keeps a one-shot from being claimed until it is [admitted](super::admission). All of a job's
/// one-shots that have the same one are looked at together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Grouping {
    /// It is a *member* of this group of its own job.
    Member(Arc<str>),
    /// It is a *waiter* for the end of this group.
    Waiter(GroupId),
}

impl Grouping {
    pub fn own_group(&self) -> Option<&Arc<str>> {
        if let Self::Member(name) = self { Some(name) } else { None }
    }

    /// The name of its own group, or of the one that it waits for.
    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    pub fn name(&self) -> &Arc<str> {
        let (Self::Member(name) | Self::Waiter(GroupId { name, .. })) = self;
        name
    }

    pub fn awaited_group(&self) -> Option<&GroupId> {
        if let Self::Waiter(group) = self { Some(group) } else { None }
    }

    /// What a one-shot has after it replaces one that has not ended. It keeps that one's group, or
    /// its lack of one.
    pub fn after_replacing(old: Option<&Self>, new: Option<&Self>) -> Option<Self> {
        match (old, new) {
            (Some(Self::Member(_)), _) => old.cloned(),
            (_, Some(Self::Waiter(_))) => new.cloned(),
            _ => None,
        }
    }
}

/// How much of one group may run at once. They are ordered from the tightest to the loosest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum GroupLimit {
    InOrder,
    AtOnce(usize),
    #[default]
    Unlimited,
}

impl GroupLimit {
    pub fn slots(self) -> usize {
        match self {
            Self::InOrder => 1,
            Self::AtOnce(runs) => runs,
            Self::Unlimited => usize::MAX,
        }
    }

    /// Whether the one-shots that have this grouping run in order. Waiters never do.
    pub fn orders(self, grouping: &Grouping) -> bool {
        self == Self::InOrder && grouping.own_group().is_some()
    }
}
