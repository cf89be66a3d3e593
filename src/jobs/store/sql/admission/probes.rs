//! The probes of an index with which a round finds the few rows of each grouping that matter.

use std::sync::Arc;

use super::begin::Plan;
use super::{Round, with_grouping};
use crate::jobs::model::admission::MemberClass;
use crate::jobs::model::group::{GroupLimit, Grouping};
use crate::jobs::store::sql::database::Database;
use crate::jobs::store::sql::statement::{Input, Statement};

/// Each kind has a statement of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ProbeKind {
    Members,
    UnlockedMembers,
    FirstMember,
    Waiters,
    UnlockedWaiters,
}

impl ProbeKind {
    /// In the order in which they are read.
    const ALL: [Self; 5] = [
        Self::Members,
        Self::UnlockedMembers,
        Self::FirstMember,
        Self::Waiters,
        Self::UnlockedWaiters,
    ];

    fn text(self) -> &'static str {
        match self {
            Self::Members => include_str!("../statements/read_members.sql"),
            Self::UnlockedMembers => include_str!("../statements/read_unlocked_members.sql"),
            Self::FirstMember => include_str!("../statements/read_first_members.sql"),
            Self::Waiters => include_str!("../statements/read_waiters.sql"),
            Self::UnlockedWaiters => include_str!("../statements/read_unlocked_waiters.sql"),
        }
    }
}

pub(super) struct Probe<'a> {
    /// The index of the grouping in [`Plan::woken`].
    pub index: usize,
    grouping: &'a Grouping,
    /// It is `None` for a group's first member and for held waiters, which are of any class.
    class: Option<MemberClass>,
    most: usize,
}

/// The probes of one statement.
pub(super) struct Probes<'a> {
    pub kind: ProbeKind,
    pub probes: Vec<Probe<'a>>,
}

impl<D: Database> Round<'_, D> {
    pub(super) fn plan_probes<'a>(&self, plan: &'a Plan, most_waiters: usize) -> [Probes<'a>; 5] {
        let mut all = ProbeKind::ALL.map(|kind| Probes { kind, probes: Vec::new() });
        for (index, grouping) in plan.woken.iter().enumerate() {
            let mut add = |kind: ProbeKind, class, most| {
                all[kind as usize].probes.push(Probe { index, grouping, class, most });
            };
            let skips_locked = self.request.with_locked_rows.contains(grouping);
            if let Grouping::Waiter(_) = grouping {
                add(ProbeKind::Waiters, Some(MemberClass::InSlot), most_waiters);
                let kind =
                    if skips_locked { ProbeKind::UnlockedWaiters } else { ProbeKind::Waiters };
                add(kind, None, most_waiters);
                continue;
            }
            add(ProbeKind::Members, Some(MemberClass::InSlot), usize::MAX);
            if plan.terms.limit == GroupLimit::InOrder {
                add(ProbeKind::Members, Some(MemberClass::Failed), 1);
                add(ProbeKind::FirstMember, None, 1);
            } else {
                let kind =
                    if skips_locked { ProbeKind::UnlockedMembers } else { ProbeKind::Members };
                for &priority in &plan.priorities {
                    add(kind, Some(MemberClass::Held(priority)), plan.terms.most_to_admit());
                }
            }
        }
        all
    }

    pub(super) fn probe(&self, Probes { kind, probes }: &Probes<'_>, plan: &Plan) -> Statement {
        let statement = self.statement(kind.text());
        let names = Input::of(probes).column("name", |it| Arc::clone(it.grouping.name()));
        match kind {
            ProbeKind::FirstMember => statement.input(names),
            ProbeKind::Members | ProbeKind::UnlockedMembers => {
                let input = names
                    .column("class", |it| it.class.map(MemberClass::number))
                    .column("most", |it| it.most);
                statement.bind("is_limited", plan.terms.limit != GroupLimit::Unlimited).input(input)
            }
            ProbeKind::Waiters | ProbeKind::UnlockedWaiters => statement.input(
                with_grouping(Input::of(probes), |it| it.grouping)
                    .column("is_admitted", |it| it.class.is_some())
                    .column("most", |it| it.most),
            ),
        }
    }
}
