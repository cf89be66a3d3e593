//! Reading the groups that a round looks at, and deciding what to change.

use std::collections::HashMap;
use std::sync::Arc;

use super::begin::Plan;
use super::{Round, RowVersion, with_grouping};
use crate::error::Error;
use crate::jobs::model::admission::{
    Decision, GroupView, Member, MemberClass, MemberState, decide_for_waiters,
};
use crate::jobs::model::group::{GroupLimit, Grouping};
use crate::jobs::model::one_shot::Priority;
use crate::jobs::model::time::earlier;
use crate::jobs::model::work::RowAddress;
use crate::jobs::store::groups::RETRY_LOCKED_GROUP;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::sql::columns::read_priority;
use crate::jobs::store::sql::database::{Answer, Database};
use crate::jobs::store::sql::rows::{Row, Rows};
use crate::jobs::store::sql::statement::{Input, Statement};
use crate::time::{Moment, SECOND, later};

const READ_MEMBERS: &str = include_str!("../statements/read_members.sql");
const READ_UNLOCKED_MEMBERS: &str = include_str!("../statements/read_unlocked_members.sql");
const READ_FIRST_MEMBERS: &str = include_str!("../statements/read_first_members.sql");
const READ_WAITERS: &str = include_str!("../statements/read_waiters.sql");
const READ_UNLOCKED_WAITERS: &str = include_str!("../statements/read_unlocked_waiters.sql");
const READ_CANCELLED_MEMBERS: &str = include_str!("../statements/read_cancelled_members.sql");
const READ_AWAITED_GROUPS: &str = include_str!("../statements/read_awaited_groups.sql");
const READ_GROUP_SETTINGS: &str = include_str!("../statements/read_group_settings.sql");

const MICROSECOND: Moment = 1_000;
/// Turns are dated microseconds ahead, so one beyond this was dated before the clock went back.
const LATEST_TURN: Moment = SECOND;

/// What a round is to write.
#[derive(Default)]
pub(super) struct Changes<'a> {
    pub moves: Vec<Move<'a>>,
    pub to_wake: Vec<&'a Grouping>,
    pub timers: Vec<(&'a Grouping, Timer)>,
    pub without_timer: Vec<&'a Grouping>,
}

pub(super) struct Move<'a> {
    pub grouping: &'a Grouping,
    pub row: RowVersion,
    /// Its time in the job's queue if it is admitted, and `None` if it is held again.
    pub turn_at: Option<Moment>,
}

#[derive(Clone, Copy)]
pub(super) struct Timer {
    pub at: Moment,
    /// False if it is only time to check again.
    pub has_work: bool,
}

/// One probe of an index.
#[derive(Clone, Copy)]
struct Probe<'a> {
    /// The index of the grouping in [`Plan::woken`].
    index: usize,
    grouping: &'a Grouping,
    /// For waiters, `InSlot` is those that are admitted and any other is those that are held.
    class: MemberClass,
    most: usize,
}

/// What was read for one of [`Plan::woken`].
#[derive(Default)]
struct Found {
    rows: Vec<Member<RowVersion>>,
    /// The time in the job's queue of the last of those that are admitted.
    last_turn_at: Option<Moment>,
    /// Those that are admitted with a turn that no claim would reach in time.
    misdated: Vec<RowVersion>,
    timer_at: Option<Moment>,
    is_paused: bool,
    has_awaited_group_work: bool,
}

impl<D: Database> Round<'_, D> {
    /// `None` if it met a lock.
    pub(super) fn read<'a>(&self, plan: &'a Plan) -> Result<Option<Changes<'a>>, Error> {
        let woken = &plan.woken[..];
        let first_waiter = woken.partition_point(|it| it.own_group().is_some());
        let most_waiters = (self.request.most / (woken.len() - first_waiter).max(1)).max(1);
        let probes = self.probes(plan, most_waiters);
        // The order matters, since each statement may see later commits. A cancel turns a row into a
        // detached lease, so reading the rows first sees its run at least once. A waiter commits with
        // its group, so reading the waiters first never sees one without the other.
        let mut statements =
            Vec::from_iter(probes.iter().map(|(text, probes)| self.probe(text, probes, plan)));
        let on = |text, some: &[Grouping]| {
            self.statement(text).input(with_grouping(Input::of(some), |it| it))
        };
        statements.extend([
            self.statement(READ_CANCELLED_MEMBERS)
                .only_if(plan.terms.limit != GroupLimit::Unlimited),
            on(READ_AWAITED_GROUPS, &woken[first_waiter..]),
            on(READ_GROUP_SETTINGS, woken),
        ]);
        let Some(Answer { now, results }) = self.store.try_run(Purpose::Admit, statements)? else {
            return Ok(None);
        };
        let [probed @ .., cancelled, awaited, settings] = &results[..] else {
            unreachable!("each statement has a result")
        };

        let mut found = Vec::from_iter(woken.iter().map(|_| Found::default()));
        add_probed(&mut found, &probes, probed, now.wall);
        for row in awaited.iter() {
            found[first_waiter + row.index()].has_awaited_group_work = true;
        }
        for row in settings.iter() {
            let found = &mut found[row.index()];
            (found.timer_at, found.is_paused) = (row.time("wake_at"), row.flag("is_paused"));
        }
        let mut cancelled_runs: HashMap<Arc<str>, usize> = HashMap::new();
        for name in cancelled.iter().filter_map(|row| row.text("group_name")) {
            *cancelled_runs.entry(name).or_default() += 1;
        }

        let mut changes = Changes::default();
        for (grouping, mut found) in woken.iter().zip(found) {
            let (rows, mut recheck_at) = (std::mem::take(&mut found.rows), None);
            let mut decision = if let Grouping::Member(name) = grouping {
                let cancelled_runs = cancelled_runs.get(name).copied().unwrap_or(0);
                GroupView { members: rows, cancelled_runs, is_paused: found.is_paused }
                    .decide(plan.terms, now.wall)
            } else {
                // The awaited group may end, or gain work, with no process to tell of it.
                if rows.iter().any(|it| it.ready_at <= now.wall) {
                    recheck_at = Some(later(now.wall, self.request.recheck_after));
                }
                decide_for_waiters(rows, found.has_awaited_group_work, now.wall)
            };
            if !found.misdated.is_empty() {
                (decision.admit, decision.hold) = (Vec::new(), found.misdated);
            }
            if self.request.with_locked_rows.contains(grouping) {
                // Admitted rows and the first in order are read even if they are locked. Writing one
                // would fail again and wake the group at once, without end.
                decision.hold.clear();
                if plan.terms.limit == GroupLimit::InOrder && grouping.own_group().is_some() {
                    decision.admit.clear();
                }
                recheck_at = Some(later(now.wall, RETRY_LOCKED_GROUP));
            }
            let may_have_more_waiters =
                grouping.own_group().is_none() && decision.admit.len() == most_waiters;
            if may_have_more_waiters || !decision.hold.is_empty() {
                changes.to_wake.push(grouping);
            }
            changes.set_timer(grouping, found.timer_at, decision.next_at, recheck_at);
            changes.add_moves(grouping, decision, found.last_turn_at, now.wall);
        }
        Ok(Some(changes))
    }

    /// The probes of each statement.
    fn probes<'a>(
        &self,
        plan: &'a Plan,
        most_waiters: usize,
    ) -> [(&'static str, Vec<Probe<'a>>); 5] {
        let [mut members, mut unlocked_members, mut firsts, mut waiters, mut unlocked_waiters] =
            [const { Vec::new() }; 5];
        for (index, grouping) in plan.woken.iter().enumerate() {
            let probe = |class, most| Probe { index, grouping, class, most };
            let skips_locked = self.request.with_locked_rows.contains(grouping);
            let (in_slot, held) = (MemberClass::InSlot, MemberClass::Held(Priority::Normal));
            if grouping.own_group().is_none() {
                waiters.push(probe(in_slot, most_waiters));
                let probes = if skips_locked { &mut unlocked_waiters } else { &mut waiters };
                probes.push(probe(held, most_waiters));
                continue;
            }
            members.push(probe(in_slot, usize::MAX));
            if plan.terms.limit == GroupLimit::InOrder {
                members.push(probe(MemberClass::Failed, 1));
                firsts.push(probe(held, 1));
            } else {
                let probes = if skips_locked { &mut unlocked_members } else { &mut members };
                for &priority in &plan.priorities {
                    probes.push(probe(MemberClass::Held(priority), plan.terms.most_to_admit()));
                }
            }
        }
        [
            (READ_MEMBERS, members),
            (READ_UNLOCKED_MEMBERS, unlocked_members),
            (READ_FIRST_MEMBERS, firsts),
            (READ_WAITERS, waiters),
            (READ_UNLOCKED_WAITERS, unlocked_waiters),
        ]
    }

    fn probe(&self, text: &'static str, probes: &[Probe<'_>], plan: &Plan) -> Statement {
        let input = with_grouping(Input::of(probes), |it| it.grouping)
            .column("class", |it| it.class.number())
            .column("is_admitted", |it| it.class == MemberClass::InSlot)
            .column("most", |it| it.most);
        self.statement(text)
            .bind("is_limited", plan.terms.limit != GroupLimit::Unlimited)
            .input(input)
    }
}

fn add_probed(
    found: &mut [Found],
    probes: &[(&str, Vec<Probe<'_>>)],
    results: &[Rows],
    now: Moment,
) {
    for ((text, probes), rows) in probes.iter().zip(results) {
        for row in rows.iter() {
            let (probe, member) = (probes[row.index()], read_member(row));
            let found = &mut found[probe.index];
            // A group's first row may have been read already, and a claim may have moved it since.
            if *text == READ_FIRST_MEMBERS && found.rows.iter().any(|it| it.place == member.place) {
                continue;
            }
            if member.state == MemberState::Admitted {
                let turn_at = row.time("retry_at");
                found.last_turn_at = found.last_turn_at.max(turn_at);
                found.misdated.extend((turn_at > Some(now + LATEST_TURN)).then_some(member.id));
            }
            found.rows.push(member);
        }
    }
}

fn read_member(row: Row<'_>) -> Member<RowVersion> {
    let ready_at = row.time("group_ready_at").unwrap_or_default();
    let (address, place) =
        (row.int("address").unwrap_or_default(), row.int("place").unwrap_or_default());
    Member {
        id: RowVersion { address: RowAddress(address), place, ready_at },
        state: match row.text("state").as_deref() {
            Some("held") => MemberState::Held,
            Some("admitted") => MemberState::Admitted,
            Some("leased") => MemberState::Leased,
            _ => MemberState::Failed,
        },
        priority: read_priority(row),
        ready_at,
        place: row.int("group_place").unwrap_or_default(),
        is_head: row.flag("is_group_head"),
    }
}

impl<'a> Changes<'a> {
    fn set_timer(
        &mut self,
        grouping: &'a Grouping,
        stored_at: Option<Moment>,
        due_at: Option<Moment>,
        recheck_at: Option<Moment>,
    ) {
        match earlier(due_at, recheck_at) {
            at if at == stored_at => {}
            Some(at) => self.timers.push((grouping, Timer { at, has_work: Some(at) == due_at })),
            None => self.without_timer.push(grouping),
        }
    }

    /// A group's rows join the job's queue a microsecond apart. That keeps their order, and
    /// interleaves them with those of the other groups.
    fn add_moves(
        &mut self,
        grouping: &'a Grouping,
        decision: Decision<RowVersion>,
        last_turn_at: Option<Moment>,
        now: Moment,
    ) {
        let mut turn_at = last_turn_at.map_or(now, |last| now.max(last + MICROSECOND));
        for row in decision.admit {
            self.moves.push(Move { grouping, row, turn_at: Some(turn_at) });
            turn_at += MICROSECOND;
        }
        self.moves.extend(decision.hold.into_iter().map(|row| Move {
            grouping,
            row,
            turn_at: None,
        }));
    }
}
