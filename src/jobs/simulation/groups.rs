//! The groups that one-shots are put in, and the limits that each release declares for them.

use std::fmt;

use super::random::{chance, pick};
use super::workload::{ON_DEMAND, RECURRING, RELEASES};
use crate::jobs::model::group::GroupLimit;
use crate::jobs::model::job::Job;

/// The first group gets most of a job's members, and the others are quiet.
const USUAL_NUMBERS: [u16; 6] = [0, 0, 0, 0, 1, 2];

/// These are used only to see whether turns are even. The first is the noisy one.
pub const CONTESTANTS: [u16; 3] = [3, 4, 5];

/// The groups of a burst are numbered from here.
pub const FIRST_OF_BURST: u16 = 6;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group {
    pub job: &'static str,
    pub number: u16,
}

/// What a one-shot has to do with a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Member(Group),
    Waiter(Group),
}

/// For each of [`ON_DEMAND`], the limit in each release.
#[derive(Clone, Copy, Debug, Default)]
pub struct GroupLimits([[GroupLimit; RELEASES]; ON_DEMAND.len()]);

impl Group {
    pub fn any_of(job: &'static str) -> Self {
        Self { job, number: pick(&USUAL_NUMBERS) }
    }

    /// The names are as the store has them.
    pub fn named(job: &str, name: &str) -> Self {
        let job = ON_DEMAND.into_iter().chain(RECURRING).find(|&known| known == job);
        let number = name.strip_prefix('g').and_then(|number| number.parse().ok());
        Self { job: job.expect("the job is known"), number: number.expect("the group is known") }
    }

    pub fn name(self) -> String {
        format!("g{}", self.number)
    }
}

impl fmt::Debug for Group {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.job, self.name())
    }
}

impl Role {
    pub fn random(job: &'static str) -> Self {
        if chance(0.85) {
            return Self::Member(Group::any_of(job));
        }
        // A deploy can leave `report` with no process that admits for it.
        Self::Waiter(Group::any_of(pick(&[job, job, pick(&ON_DEMAND), "report"])))
    }

    pub fn group(self) -> Group {
        let (Self::Member(group) | Self::Waiter(group)) = self;
        group
    }
}

impl GroupLimits {
    /// Most releases agree on a job's limit, since it is exact only among those that do.
    pub fn random() -> Self {
        use GroupLimit::{AtOnce, InOrder, Unlimited};
        let any = || pick(&[InOrder, InOrder, AtOnce(1), AtOnce(2), AtOnce(3), Unlimited]);
        Self(ON_DEMAND.map(|_| {
            [any(); RELEASES].map(|usual_limit| if chance(0.3) { any() } else { usual_limit })
        }))
    }

    pub fn of(&self, job: &str, release: usize) -> GroupLimit {
        let index = ON_DEMAND.iter().position(|&known| known == job);
        index.map_or(GroupLimit::Unlimited, |index| self.0[index][release])
    }
}

pub fn with_limit(job: Job, limit: GroupLimit) -> Job {
    match limit {
        GroupLimit::InOrder => job.in_order(),
        GroupLimit::AtOnce(runs) => job.max_running_per_group(runs),
        GroupLimit::Unlimited => job,
    }
}
