//! Reading the groups that a round looks at, and deciding what to change.

use super::begin::Plan;
use super::probes::{ProbeKind, Probes};
use super::{Round, RowVersion};
use crate::error::Error;
use crate::jobs::model::admission::{
    Decision, GroupView, Member, MemberState, Terms, decide_for_waiters,
};
use crate::jobs::model::group::{GroupLimit, Grouping};
use crate::jobs::model::time::earlier;
use crate::jobs::model::work::RowAddress;
use crate::jobs::store::groups::RETRY_LOCKED_GROUP;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::sql::columns::read_priority;
use crate::jobs::store::sql::database::{Answer, Database};
use crate::jobs::store::sql::rows::{Row, Rows};
use crate::time::{Moment, SECOND, later};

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
    cancelled_runs: usize,
    has_awaited_group_work: bool,
}

impl<D: Database> Round<'_, D> {
    /// `None` if it met a lock.
    pub(super) fn read<'a>(&self, plan: &'a Plan) -> Result<Option<Changes<'a>>, Error> {
        let woken = &plan.woken[..];
        let first_waiter = woken.partition_point(|it| it.own_group().is_some());
        let most_waiters = (self.request.most / (woken.len() - first_waiter).max(1)).max(1);
        let probes = self.plan_probes(plan, most_waiters);
        // The order matters, since each statement may see later commits. A cancel turns a row into a
        // detached lease, so reading the rows first sees its run at least once. A waiter commits with
        // its group, so reading the waiters first never sees one without the other.
        let mut statements = Vec::from_iter(probes.iter().map(|it| self.probe(it, plan)));
        statements.extend([
            self.statement(READ_CANCELLED_MEMBERS)
                .only_if(plan.terms.limit != GroupLimit::Unlimited),
            self.for_each(READ_AWAITED_GROUPS, &woken[first_waiter..]),
            self.for_each(READ_GROUP_SETTINGS, woken),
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
        for name in cancelled.iter().filter_map(|row| row.text("group_name")) {
            if let Ok(index) = woken.binary_search(&Grouping::Member(name)) {
                found[index].cancelled_runs += 1;
            }
        }

        let mut changes = Changes::default();
        for (grouping, found) in woken.iter().zip(found) {
            let (stored_timer_at, last_turn_at) = (found.timer_at, found.last_turn_at);
            let (decision, recheck_at) = self.decide(grouping, found, plan.terms, now.wall);
            let may_have_more_waiters =
                grouping.own_group().is_none() && decision.admit.len() == most_waiters;
            if may_have_more_waiters || !decision.hold.is_empty() {
                changes.to_wake.push(grouping);
            }
            changes.set_timer(grouping, stored_timer_at, decision.next_at, recheck_at);
            changes.add_moves(grouping, decision, last_turn_at, now.wall);
        }
        Ok(Some(changes))
    }

    /// Applies the rules, and then allows for what only a database has: turns with dates, and locked
    /// rows. Also gives when to check again though nothing falls due.
    fn decide(
        &self,
        grouping: &Grouping,
        found: Found,
        terms: Terms,
        now: Moment,
    ) -> (Decision<RowVersion>, Option<Moment>) {
        let Found { rows, misdated, is_paused, cancelled_runs, .. } = found;
        let mut recheck_at = None;
        let mut decision = if let Grouping::Member(_) = grouping {
            GroupView { members: rows, cancelled_runs, is_paused }.decide(terms, now)
        } else {
            // The awaited group may end, or gain work, with no process to tell of it.
            if rows.iter().any(|it| it.ready_at <= now) {
                recheck_at = Some(later(now, self.request.recheck_after));
            }
            decide_for_waiters(rows, found.has_awaited_group_work, now)
        };
        if !misdated.is_empty() {
            (decision.admit, decision.hold) = (Vec::new(), misdated);
        }
        if self.request.with_locked_rows.contains(grouping) {
            // Writing a locked row would fail again and wake the group at once, without end.
            decision.hold.clear();
            decision.admit.retain(|row| row.is_unlocked);
            recheck_at = Some(later(now, RETRY_LOCKED_GROUP));
        }
        (decision, recheck_at)
    }
}

fn add_probed(found: &mut [Found], probes: &[Probes<'_>], results: &[Rows], now: Moment) {
    for (Probes { kind, probes }, rows) in probes.iter().zip(results) {
        for row in rows.iter() {
            let (found, member) = (&mut found[probes[row.index()].index], read_member(row, *kind));
            // A group's first row may have been read already, and a claim may have moved it since.
            if *kind == ProbeKind::FirstMember
                && found.rows.iter().any(|it| it.place == member.place)
            {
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

fn read_member(row: Row<'_>, kind: ProbeKind) -> Member<RowVersion> {
    let ready_at = row.time("group_ready_at").unwrap_or_default();
    let (address, place) =
        (row.int("address").unwrap_or_default(), row.int("place").unwrap_or_default());
    let is_unlocked = matches!(kind, ProbeKind::UnlockedMembers | ProbeKind::UnlockedWaiters);
    Member {
        id: RowVersion { address: RowAddress(address), place, ready_at, is_unlocked },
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
