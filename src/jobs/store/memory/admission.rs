//! Admission in memory. It follows each change at once, under the store's lock.

use std::sync::Arc;

use super::contents::Contents;
use super::one_shot_row::OneShotRow;
use super::one_shots::OneShots;
use crate::jobs::model::admission::{
    Decision, GroupView, Member, MemberClass, MemberState, Terms, decide_for_waiters,
};
use crate::jobs::model::agenda::AgendaKey;
use crate::jobs::model::group::{GroupId, GroupLimit, Grouping};
use crate::jobs::model::time::{ClockKind, Now};

/// A worker claims one run at a time here, so one for each group keeps the queue full.
const TURN: usize = 1;

impl Contents {
    /// Looks at every grouping that has changed. Each call that changes one-shots ends with this.
    pub fn admit(&mut self, now: Now) {
        while let Some(job) = self.woken_jobs.pop() {
            while let Some(grouping) =
                self.work_mut(&job).and_then(|work| work.one_shots.woken.pop_first())
            {
                self.look_at(&job, &grouping, now);
                if !self.admitted_jobs.contains(&job) {
                    self.admitted_jobs.push(Arc::clone(&job));
                }
            }
        }
    }

    /// Makes the next [`Self::admit`] look at what has changed among the job's groupings.
    pub fn note_changed(&mut self, job: &Arc<str>) {
        if self.work(job).is_some_and(|work| !work.one_shots.woken.is_empty())
            && !self.woken_jobs.contains(job)
        {
            self.woken_jobs.push(Arc::clone(job));
        }
    }

    pub fn wake(&mut self, job: &Arc<str>, grouping: Grouping) {
        if let Some(work) = self.work_mut(job) {
            work.one_shots.woken.insert(grouping);
        }
        self.note_changed(job);
    }

    /// Admits what has fallen due, so that a claim can take it.
    pub fn admit_due(&mut self, job: &Arc<str>, now: Now) {
        let Some(work) =
            self.work_mut(job).filter(|work| !work.one_shots.indexes.groups.is_empty())
        else {
            return;
        };
        while let Some(key) = work.one_shots.indexes.groups.timers.pop_due(now) {
            work.one_shots.edit_and_wake(&key, |_| {});
        }
        self.note_changed(job);
        self.admit(now);
    }

    /// Wakes every one-shot that waits for one of the job's groups, or for just this one.
    pub fn wake_waiters(&mut self, job: &str, group: Option<&Arc<str>>) {
        let first =
            Grouping::Waiter(GroupId { job: job.into(), name: group.cloned().unwrap_or_default() });
        let is_wanted = |it: &&Grouping| {
            it.awaited_group()
                .is_some_and(|it| *it.job == *job && group.is_none_or(|name| *name == it.name))
        };
        for other in Vec::from_iter(self.jobs_with_waiters.iter().cloned()) {
            let Some(work) = self.work_mut(&other) else {
                self.jobs_with_waiters.remove(&other);
                continue;
            };
            let OneShots { indexes, woken, .. } = &mut work.one_shots;
            for class in MemberClass::UNENDED {
                woken.extend(
                    indexes
                        .groups
                        .groupings_from(class, first.clone())
                        .take_while(is_wanted)
                        .cloned(),
                );
            }
            self.note_changed(&other);
        }
    }

    /// How many of the group's runs go on though their one-shots have been deleted.
    pub fn cancelled_runs(&self, job: &str, group: &str) -> usize {
        self.detached.of_job(job).filter(|it| it.claim.group.as_deref() == Some(group)).count()
    }

    fn has_work(&self, GroupId { job, name }: &GroupId) -> bool {
        let grouping = Grouping::Member(Arc::clone(name));
        let has_any = |one_shots: &OneShots, class| {
            one_shots.indexes.groups.of_class(&grouping, class).next().is_some()
        };
        self.cancelled_runs(job, name) > 0
            || self.work(job).is_some_and(|work| {
                MemberClass::UNENDED.into_iter().any(|class| has_any(&work.one_shots, class))
            })
    }

    fn look_at(&mut self, job: &Arc<str>, grouping: &Grouping, now: Now) {
        let Some(one_shots) = self.work(job).map(|work| &work.one_shots) else { return };
        let limit = one_shots.group_limit;
        let has_awaited_group_work = grouping.awaited_group().is_some_and(|it| self.has_work(it));
        let members = one_shots.view_of(grouping, has_awaited_group_work, now);
        let is_future =
            |it: &&Member<Arc<str>>| it.state == MemberState::Held && it.ready_at > now.wall;
        let future = Vec::from_iter(members.iter().filter(is_future).map(|it| Arc::clone(&it.id)));
        let Decision { admit, hold, next_at } = match grouping {
            Grouping::Member(name) => {
                let (cancelled_runs, is_paused) =
                    (self.cancelled_runs(job, name), one_shots.paused_groups.contains(name));
                let terms = Terms { limit, turn: TURN, most_waiting: 2 * TURN };
                GroupView { members, cancelled_runs, is_paused }.decide(terms, now.wall)
            }
            Grouping::Waiter(_) => decide_for_waiters(members, has_awaited_group_work, now.wall),
        };

        let is_head = limit.orders(grouping);
        let may_have_more_waiters = grouping.own_group().is_none() && !admit.is_empty();
        let turns = Vec::from_iter(admit.into_iter().map(|key| (key, self.next_serial())));
        let Some(one_shots) = self.work_mut(job).map(|work| &mut work.one_shots) else { return };
        for (key, serial) in turns {
            one_shots.edit_grouped(&key, |grouped| {
                grouped.turn =
                    Some(AgendaKey { clock: ClockKind::Monotonic, at: now.monotonic, serial });
                (grouped.is_head, grouped.has_timer) = (is_head, false);
            });
        }
        for key in hold {
            one_shots.edit_and_wake(&key, |_| {});
        }
        // Each of them gets a timer, since a step of the wall clock can change which is first.
        for key in future {
            one_shots.edit_grouped(&key, |grouped| grouped.has_timer = next_at.is_some());
        }
        if may_have_more_waiters {
            one_shots.woken.insert(grouping.clone());
        }
        if let (Grouping::Member(name), false) = (grouping, self.jobs_with_waiters.is_empty()) {
            self.wake_waiters(job, Some(name));
        }
    }
}

impl OneShots {
    /// Those of a grouping's one-shots that the rules need to see.
    fn view_of(
        &self,
        grouping: &Grouping,
        has_awaited_group_work: bool,
        now: Now,
    ) -> Vec<Member<Arc<str>>> {
        let (groups, [in_slot, held @ ..]) = (&self.indexes.groups, MemberClass::UNENDED);
        let mut keys = Vec::new();
        // Any number of waiters may be admitted, and they matter only if they must be held again.
        if grouping.own_group().is_some() || has_awaited_group_work {
            keys.extend(groups.of_class(grouping, in_slot));
        }
        match grouping {
            Grouping::Member(name) if self.group_limit == GroupLimit::InOrder => {
                let first = groups.members_from(name, i64::MIN).next();
                for key in
                    first.into_iter().chain(groups.of_class(grouping, MemberClass::Failed).next())
                {
                    if !keys.contains(&key) {
                        keys.push(key);
                    }
                }
            }
            _ => keys
                .extend(held.into_iter().flat_map(|class| groups.firsts_of_class(grouping, class))),
        }
        keys.into_iter().filter_map(|key| member(key, self.get(key)?, now)).collect()
    }
}

fn member(key: &Arc<str>, row: &OneShotRow, now: Now) -> Option<Member<Arc<str>>> {
    let grouped = row.grouped.as_ref()?;
    let state = match (&row.lease, grouped.turn) {
        _ if row.has_failed => MemberState::Failed,
        (Some(_), _) => MemberState::Leased,
        (None, Some(_)) => MemberState::Admitted,
        (None, None) => MemberState::Held,
    };
    // The two clocks are read in turn, so converting a time that has come could put it after now.
    let has_come = row.ready.at <= now.on(row.ready.clock);
    let ready_at = if has_come {
        row.ready_at(now).min(now.wall)
    } else {
        row.ready_at(now).max(now.wall + 1)
    };
    Some(Member {
        id: Arc::clone(key),
        state,
        priority: row.priority,
        ready_at,
        place: grouped.place,
        is_head: grouped.is_head,
    })
}
