//! Which of a group's one-shots may be claimed. `docs/admission.md` explains the whole.
//!
//! A one-shot that has a [`Grouping`](super::group::Grouping) is *held* whenever it is written
//! without a lease, and no claim sees it then. Once it is *admitted* it waits in its job's queue
//! like any other. These rules say which to admit, and which to hold again.

use super::group::GroupLimit;
use super::one_shot::Priority;
use super::time::earlier;
use crate::time::Moment;

/// One of a group's one-shots. `Id` is how its store finds it again.
#[derive(Clone, Debug)]
pub(crate) struct Member<Id> {
    pub id: Id,
    pub state: MemberState,
    pub priority: Priority,
    /// When its next attempt is due.
    pub ready_at: Moment,
    /// Its order of enqueueing in its group.
    pub place: i64,
    /// It has been admitted in order, so even an earlier enqueue that commits late comes after it.
    pub is_head: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MemberState {
    Held,
    Admitted,
    Leased,
    Failed,
}

/// A store indexes a group's members by these, so that it finds the few that matter among millions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MemberClass {
    /// It is admitted, leased or the head.
    InSlot,
    Held(Priority),
    Failed,
}

impl MemberClass {
    /// Those that have not ended.
    pub const UNENDED: [Self; 4] = [
        Self::InSlot,
        Self::Held(Priority::High),
        Self::Held(Priority::Normal),
        Self::Held(Priority::Low),
    ];

    /// A database's index has the same numbers.
    pub fn number(self) -> i64 {
        match self {
            Self::InSlot => -2,
            Self::Held(priority) => priority as i64 - 1,
            Self::Failed => 2,
        }
    }
}

/// What a store has read of one group. No member comes twice.
///
/// It has all that are [`InSlot`](MemberClass::InSlot). In order it also has a dead letter, if there
/// is one, and the first by place. Otherwise it has the first of each priority, as many as
/// one turn could admit.
#[derive(Debug)]
pub(crate) struct GroupView<Id> {
    pub members: Vec<Member<Id>>,
    /// Runs that have not ended though their one-shots have been deleted.
    pub cancelled_runs: usize,
    pub is_paused: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Terms {
    pub limit: GroupLimit,
    /// How many of one group may wait in the job's queue. Giving each the same makes the turns even.
    pub turn: usize,
    /// Beyond this many, those that were admitted under a larger turn are held again.
    pub most_waiting: usize,
}

#[cfg(any(feature = "sqlite", feature = "postgres"))]
impl Terms {
    pub fn most_to_admit(self) -> usize {
        self.turn.min(self.limit.slots())
    }
}

#[derive(Debug)]
pub(crate) struct Decision<Id> {
    /// They are in the order in which they are to start.
    pub admit: Vec<Id>,
    /// A claim may take one of these first, so their slots are not given away yet. The group must
    /// be looked at again once they are held.
    pub hold: Vec<Id>,
    /// When to look again, because a held one falls due.
    pub next_at: Option<Moment>,
}

impl<Id> Decision<Id> {
    fn nothing() -> Self {
        Self { admit: Vec::new(), hold: Vec::new(), next_at: None }
    }

    fn look_again_at(&mut self, at: Moment) {
        self.next_at = earlier(self.next_at, Some(at));
    }
}

impl<Id> GroupView<Id> {
    pub fn decide(self, terms: Terms, now: Moment) -> Decision<Id> {
        let count = |state| self.members.iter().filter(|it| it.state == state).count();
        let running = self.cancelled_runs + count(MemberState::Leased);
        let is_in_order = terms.limit == GroupLimit::InOrder;
        let is_stopped = self.is_paused || (is_in_order && count(MemberState::Failed) > 0);
        let slots = if is_stopped { 0 } else { terms.limit.slots().saturating_sub(running) };
        let mut free = slots.saturating_sub(count(MemberState::Admitted));

        let (mut decision, mut waiting) = (Decision::nothing(), self.members);
        waiting.retain(|it| matches!(it.state, MemberState::Held | MemberState::Admitted));
        let is_future = |it: &Member<Id>| it.state == MemberState::Held && it.ready_at > now;
        if is_in_order {
            waiting.sort_by_key(|it| (!it.is_head, it.place));
        } else {
            for future in waiting.extract_if(.., |it| is_future(it)) {
                if !is_stopped {
                    decision.look_again_at(future.ready_at);
                }
            }
            // Only a higher priority takes a slot from one that has been admitted.
            waiting.sort_by_key(|it| {
                (it.priority as u8, it.state == MemberState::Held, it.ready_at, it.place)
            });
        }

        for (index, member) in waiting.into_iter().enumerate() {
            if member.state == MemberState::Admitted {
                if index >= slots.min(terms.most_waiting) {
                    decision.hold.push(member.id);
                }
            } else if index < slots.min(terms.turn) {
                if is_future(&member) {
                    decision.look_again_at(member.ready_at);
                } else if free > 0 {
                    free -= 1;
                    decision.admit.push(member.id);
                }
            }
        }
        decision
    }
}

/// For some of the one-shots that wait for the end of one group.
pub(crate) fn decide_for_waiters<Id>(
    waiters: Vec<Member<Id>>,
    has_group_work: bool,
    now: Moment,
) -> Decision<Id> {
    let mut decision = Decision::nothing();
    for waiter in waiters {
        match (waiter.state, has_group_work) {
            (MemberState::Admitted, true) => decision.hold.push(waiter.id),
            (MemberState::Held, _) if waiter.ready_at > now => {
                decision.look_again_at(waiter.ready_at)
            }
            (MemberState::Held, false) => decision.admit.push(waiter.id),
            _ => {}
        }
    }
    decision
}
