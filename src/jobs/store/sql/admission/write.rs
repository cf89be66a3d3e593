//! Writing what a round has decided. Each statement does nothing if the lock has been lost.

use std::sync::Arc;

use super::begin::Plan;
use super::read::Changes;
use super::{Round, with_grouping, without_changes};
use crate::error::Error;
use crate::jobs::model::group::Grouping;
use crate::jobs::store::groups::Admission;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::sql::columns::limit_number;
use crate::jobs::store::sql::database::{Answer, Database};
use crate::jobs::store::sql::groups::HELD_AT;
use crate::jobs::store::sql::statement::{Input, Statement};

const CONFIRM_ADMISSION_LOCK: &str = include_str!("../statements/confirm_admission_lock.sql");
const DELETE_WAKES: &str = include_str!("../statements/delete_wakes.sql");
const WAKE_GROUPS: &str = include_str!("../statements/wake_groups.sql");
const SET_GROUP_TIMERS: &str = include_str!("../statements/set_group_timers.sql");
const DELETE_GROUP_TIMERS: &str = include_str!("../statements/delete_group_timers.sql");
const WAKE_WAITERS: &str = include_str!("../statements/wake_waiters.sql");
const UNLOCK_ADMISSION: &str = include_str!("../statements/unlock_admission.sql");

impl<D: Database> Round<'_, D> {
    pub(super) fn write(&self, plan: &Plan, changes: &Changes<'_>) -> Result<Admission, Error> {
        let Changes { moves, to_wake, timers, without_timer } = changes;
        let confirm = (self.statement(CONFIRM_ADMISSION_LOCK))
            .bind("group_limit", limit_number(plan.terms.limit))
            .bind("sweep_after", plan.sweep_after.clone());
        let timers = with_grouping(Input::of(timers), |it| it.0)
            .column("wake_at", |it| it.1.at)
            .column("has_work", |it| it.1.has_work);

        let mut statements = vec![confirm];
        statements.extend(self.move_members(plan, changes));
        statements.extend([
            self.statement(DELETE_WAKES).input(Input::of(&plan.wakes).column("id", |&id| id)),
            self.for_each(WAKE_GROUPS, to_wake),
            self.statement(SET_GROUP_TIMERS).input(timers),
            self.for_each(DELETE_GROUP_TIMERS, without_timer),
            self.wake_waiters(plan),
            self.statement(UNLOCK_ADMISSION),
            self.next_admission(),
        ]);
        let Some(Answer { now, results }) = self.store.try_run(Purpose::Admit, statements)? else {
            return Ok(Admission::default());
        };
        let [confirmed, left_alone, .., woken_jobs, _, next] = &results[..] else {
            unreachable!("each statement has a result")
        };
        if confirmed.changed == 0 {
            return Ok(without_changes(now, next));
        }
        let left_alone = || left_alone.iter().map(|row| &moves[row.index()]);
        let turns = || moves.iter().filter_map(|it| it.turn_at);
        Ok(Admission {
            is_done: true,
            groups: plan.woken.len(),
            admitted: turns().count() - left_alone().filter(|it| it.turn_at.is_some()).count(),
            first_turn_at: turns().min(),
            last_wake: plan.last_wake,
            with_locked_rows: left_alone().map(|it| it.grouping.clone()).collect(),
            woken_jobs: woken_jobs.iter().filter_map(|row| row.text("job")).collect(),
            ..without_changes(now, next)
        })
    }

    fn move_members(&self, plan: &Plan, Changes { moves, .. }: &Changes<'_>) -> Vec<Statement> {
        let input: Arc<Input> = with_grouping(Input::of(moves), |it| it.grouping)
            .column("address", |it| it.row.address)
            .column("place", |it| it.row.place)
            .column("ready_at", |it| it.row.ready_at)
            .column("turn_at", |it| it.turn_at)
            .column("is_head", |it| plan.terms.limit.orders(it.grouping))
            .into();
        let statement = |&text: &&'static str| {
            self.statement(text)
                .bind("held_at", HELD_AT)
                .bind("count", moves.len())
                .input(Arc::clone(&input))
        };
        D::STATEMENTS.move_members.iter().map(statement).collect()
    }

    fn wake_waiters(&self, plan: &Plan) -> Statement {
        let groups = Vec::from_iter(plan.woken.iter().filter_map(Grouping::own_group));
        let input = Input::of(&groups)
            .column("after_job", |_| Arc::clone(&self.request.job))
            .column("name", |&name| Arc::clone(name));
        self.statement(WAKE_WAITERS).input(input).only_if(plan.has_waiters)
    }
}
