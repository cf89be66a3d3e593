//! One job's one-shots in memory. Every change takes logarithmic time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::one_shot_indexes::Indexes;
use super::one_shot_row::{Grouped, OneShotRow};
use crate::jobs::model::agenda::{Agenda, AgendaKey};
use crate::jobs::model::claim::{Completion, Verdict};
use crate::jobs::model::group::{GroupLimit, Grouping};
use crate::jobs::model::limits::STRANDED;
use crate::jobs::model::one_shot::{NewOneShot, OneShotState};
use crate::jobs::model::status::Backlog;
use crate::jobs::model::time::{ClockKind, Now, ReadyAt, earlier};
use crate::jobs::model::work::{LeasePhase, WorkId};
use crate::time::later;

const FAILURES_KEPT: usize = 1000;

#[derive(Default)]
pub(super) struct OneShots {
    pub rows: BTreeMap<Arc<str>, Box<OneShotRow>>,
    pub indexes: Indexes,
    pub group_limit: GroupLimit,
    pub paused_groups: BTreeSet<Arc<str>>,
    /// The groupings that have changed since admission last looked at them.
    pub woken: BTreeSet<Grouping>,
}

impl OneShots {
    pub fn get(&self, key: &str) -> Option<&OneShotRow> {
        self.rows.get(key).map(Box::as_ref)
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn edit<T>(
        &mut self,
        key: &Arc<str>,
        edit: impl FnOnce(&mut OneShotRow) -> T,
    ) -> Option<T> {
        let row = self.rows.get_mut(key)?;
        self.indexes.remove(key, row);
        let value = edit(row);
        self.indexes.insert(key, row);
        Some(value)
    }

    pub fn remove(&mut self, key: &str) -> Option<(Arc<str>, Box<OneShotRow>)> {
        let (key, row) = self.rows.remove_entry(key)?;
        self.indexes.remove(&key, &row);
        self.woken.extend(row.grouping().cloned());
        Some((key, row))
    }

    pub fn edit_grouped(&mut self, key: &Arc<str>, edit: impl FnOnce(&mut Grouped)) {
        self.edit(key, |row| row.grouped.as_deref_mut().map(edit));
    }

    /// Like [`Self::edit`], for a change after which its group must be looked at again. The row is
    /// held until then.
    pub fn edit_and_wake<T>(
        &mut self,
        key: &Arc<str>,
        edit: impl FnOnce(&mut OneShotRow) -> T,
    ) -> Option<T> {
        let (limit, mut grouping) = (self.group_limit, None);
        let value = self.edit(key, |row| {
            grouping = row.grouping().cloned();
            let value = edit(row);
            if let Some(grouped) = &mut row.grouped {
                (grouped.turn, grouped.has_timer) = (None, false);
                grouped.holds_group = row.has_failed && limit.orders(&grouped.grouping);
            }
            value
        });
        self.woken.extend(grouping);
        value
    }

    pub fn enqueue(&mut self, new: &NewOneShot, place: i64, now: Now) {
        self.forget_expired_successes(now);
        if new.if_absent && self.get(&new.key).is_some_and(|row| !row.has_failed) {
            return;
        }
        let old = self.remove(&new.key).map(|(_, old)| old);
        let grouped = grouped_after(old.as_deref(), new, place);
        let is_running = |old: &OneShotRow| old.lease.is_some() && !old.is_replaced;
        let waiting_since =
            old.as_deref().filter(|old| !is_running(old)).and_then(|old| old.waiting_since);
        let waiting_since = waiting_since.unwrap_or(now.monotonic);
        // A cap that has passed moves it no earlier than it was, or than now, so that it does not
        // seem to have been overdue.
        let overdue_by = old.as_deref().map_or(0, |old| (now.wall - old.due_at).max(0));
        let earliest_cap = now.monotonic - overdue_by;
        let lease = old.and_then(|old| old.lease);
        let (mut clock, mut at) = new.due.resolve(now);
        if let Some(latest) =
            new.max_wait.map(|limit| later(waiting_since, limit).max(earliest_cap))
            && now.to_wall(ClockKind::Monotonic, latest) < now.to_wall(clock, at)
        {
            (clock, at) = (ClockKind::Monotonic, latest);
        }
        let row = OneShotRow {
            payload: Arc::clone(&new.payload),
            extras: new.extras.clone(),
            due_at: if clock == ClockKind::Wall { at } else { now.wall + (at - now.monotonic) },
            ready: AgendaKey { clock, at, serial: place },
            priority: new.priority,
            attempts: 0,
            error: None,
            is_replaced: lease.is_some(),
            lease,
            has_failed: false,
            has_succeeded: false,
            checkpoint: None,
            output: None,
            retried_by: 0,
            waiting_since: Some(waiting_since),
            grouped,
        };
        self.woken.extend(row.grouping().cloned());
        self.indexes.insert(&new.key, &row);
        self.rows.insert(Arc::clone(&new.key), Box::new(row));
    }

    /// The key of the next to claim, of those that are not `blocked`.
    pub fn first_ready(&self, now: Now, blocked: impl Fn(&Arc<str>) -> bool) -> Option<Arc<str>> {
        self.indexes.waiting.iter().find_map(|agenda| {
            let first_on = |clock| agenda.due_on(clock, now).find(|(_, key)| !blocked(key));
            let firsts = ClockKind::BOTH.into_iter().filter_map(first_on);
            let (_, key) =
                firsts.min_by_key(|(at, _)| (now.to_wall(at.clock, at.at), at.serial))?;
            Some(Arc::clone(key))
        })
    }

    /// Applies a completion to a row that has its token. Gives when that row is next ready.
    pub fn finish(&mut self, completion: &Completion, serial: i64, now: Now) -> ReadyAt {
        let Completion { work: WorkId { key, .. }, verdict, report, keeping, .. } = completion;
        self.forget_expired_successes(now);
        if matches!(verdict, Verdict::Done)
            && keeping.is_none()
            && self.get(key).is_some_and(|row| !row.is_replaced)
        {
            self.remove(key);
            return ReadyAt::default();
        }
        self.edit_and_wake(key, |row| {
            if verdict.keeps_lease() {
                return row.mark(verdict);
            }
            row.lease = None;
            if std::mem::take(&mut row.is_replaced) {
                return;
            }
            if !matches!(verdict, Verdict::Release) {
                row.waiting_since = None;
            }
            row.error = report.as_ref().and_then(|it| it.error.clone()).or(row.error.take());
            if let Some(keeping) = keeping {
                (row.has_succeeded, row.checkpoint, row.output) =
                    (true, None, keeping.output.clone());
                (row.ready.serial, row.grouped) = (serial, None);
                row.wait_until(later(now.monotonic, keeping.age));
            }
            match *verdict {
                Verdict::Retry { attempts, wait, .. } => {
                    row.attempts = attempts;
                    row.wait_until(later(now.monotonic, wait));
                }
                Verdict::Fail { attempts, .. } => {
                    (row.attempts, row.has_failed) = (attempts, true);
                    row.ready =
                        AgendaKey { clock: ClockKind::Monotonic, at: now.monotonic, serial };
                }
                Verdict::Done
                | Verdict::Release
                | Verdict::Interrupted
                | Verdict::Expire { .. }
                | Verdict::Mark(_)
                | Verdict::Attach { .. } => {}
            }
        });
        self.forget_old_failures(now);
        match self.get(key) {
            Some(row) if row.lease.is_none() && !row.state().has_ended() && !row.is_held() => {
                ReadyAt::at(row.ready.clock, Some(row.ready.at))
            }
            _ => ReadyAt::default(),
        }
    }

    /// Makes dead letters of all that wait, because their job recurs.
    pub fn fail_stranded(&mut self, now: Now) {
        let waits = |row: &OneShotRow| row.lease.is_none() && !row.state().has_ended();
        let keys: Vec<_> =
            self.rows.iter().filter(|it| waits(it.1)).map(|it| Arc::clone(it.0)).collect();
        for key in keys {
            self.edit_and_wake(&key, |row| {
                (row.has_failed, row.error, row.waiting_since) =
                    (true, Some(STRANDED.into()), None);
                row.wait_until(now.monotonic);
            });
        }
        self.forget_old_failures(now);
    }

    /// The store has no thread, so this comes before each use of the job's one-shots.
    pub fn forget_expired_successes(&mut self, now: Now) {
        while self.indexes.succeeded.len() > 0
            && let Some(key) = self.indexes.succeeded.pop_due(now)
        {
            self.rows.remove(&key);
        }
    }

    fn forget_old_failures(&mut self, now: Now) {
        while self.indexes.droppable.len() > FAILURES_KEPT
            && let Some(oldest) = self.indexes.droppable.pop_due(now)
        {
            self.remove(&oldest);
        }
    }

    /// False if it neither has failed nor waits for a retry.
    pub fn retry(&mut self, key: &str, place: i64, action: i64, now: Now) -> bool {
        let applies = self.get(key).is_some_and(|row| {
            matches!(row.state(), OneShotState::Failed | OneShotState::Retrying)
                && row.retried_by != action
        });
        if applies {
            self.edit_and_wake(&key.into(), |row| {
                (row.attempts, row.error, row.has_failed) = (0, None, false);
                (row.ready.serial, row.retried_by) = (place, action);
                row.wait_until(now.monotonic);
            });
        }
        applies
    }

    pub fn leased(&self) -> &BTreeSet<Arc<str>> {
        &self.indexes.leased
    }

    /// When the first can be claimed or admitted, of those that are not `blocked`.
    pub fn ready_at(&self, blocked: impl Fn(&Arc<str>) -> bool) -> ReadyAt {
        let firsts =
            self.indexes.waiting.iter().map(|agenda| agenda.first_where(|key| !blocked(key)));
        firsts.fold(self.indexes.groups.timers.ready_at(), ReadyAt::or)
    }

    /// It leaves out when those that are `blocked` are due.
    pub fn backlog(&self, now: Now, blocked: impl Fn(&Arc<str>) -> bool) -> Backlog {
        let mut backlog = Backlog {
            waiting: self
                .indexes
                .waiting
                .iter()
                .chain(&self.indexes.held)
                .map(Agenda::len)
                .sum::<usize>() as u64,
            failed: self.indexes.failed.len() as u64,
            next_free: self.ready_at(blocked).to_wall(now),
            ..Backlog::default()
        };
        for row in self.leased().iter().map(|key| &self.rows[key]) {
            backlog.running += 1;
            backlog.is_stuck |=
                row.lease.as_ref().is_some_and(|it| it.phase == LeasePhase::TimedOut);
            if row.is_replaced {
                backlog.waiting += 1;
                backlog.next_behind_own_run =
                    earlier(backlog.next_behind_own_run, Some(row.ready_at(now)));
            }
        }
        backlog
    }
}

/// The grouping and the place of `new`, which replaces `old` if there is one.
fn grouped_after(old: Option<&OneShotRow>, new: &NewOneShot, place: i64) -> Option<Box<Grouped>> {
    let grouping = match old {
        Some(old) if !old.state().has_ended() => {
            Grouping::after_replacing(old.grouping(), new.grouping.as_ref())
        }
        _ => new.grouping.clone(),
    };
    let mut grouped = Grouped::new(grouping?, place);
    if let Some(OneShotRow { grouped: Some(before), lease, is_replaced, .. }) = old
        && before.grouping == grouped.grouping
        && (lease.is_none() || *is_replaced)
    {
        (grouped.place, grouped.is_head) = (before.place, before.is_head);
    }
    Some(grouped)
}
