//! One job's one-shots in memory. Every change takes logarithmic time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::one_shot_indexes::Indexes;
use super::one_shot_row::OneShotRow;
use crate::jobs::model::agenda::{Agenda, AgendaKey};
use crate::jobs::model::claim::{Completion, Verdict};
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
        Some((key, row))
    }

    pub fn enqueue(&mut self, new: &NewOneShot, place: i64, now: Now) {
        self.forget_expired_successes(now);
        if new.if_absent && self.get(&new.key).is_some_and(|row| !row.has_failed) {
            return;
        }
        let lease = self.remove(&new.key).and_then(|(_, old)| old.lease);
        let (clock, at) = new.due.resolve(now);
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
        };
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
        self.edit(key, |row| {
            if verdict.keeps_lease() {
                return row.mark(verdict);
            }
            row.lease = None;
            if std::mem::take(&mut row.is_replaced) {
                return;
            }
            row.error = report.as_ref().and_then(|it| it.error.clone()).or(row.error.take());
            if let Some(keeping) = keeping {
                (row.has_succeeded, row.checkpoint, row.output) =
                    (true, None, keeping.output.clone());
                row.ready.serial = serial;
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
            Some(row) if row.lease.is_none() && !row.state().has_ended() => {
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
            self.edit(&key, |row| {
                (row.has_failed, row.error) = (true, Some(STRANDED.into()));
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
        while self.indexes.failed.len() > FAILURES_KEPT
            && let Some(oldest) = self.indexes.failed.pop_due(now)
        {
            self.rows.remove(&oldest);
        }
    }

    /// False if it neither has failed nor waits for a retry.
    pub fn retry(&mut self, key: &str, place: i64, action: i64, now: Now) -> bool {
        let retry = |row: &mut OneShotRow| {
            let is_troubled = matches!(row.state(), OneShotState::Failed | OneShotState::Retrying);
            let applies = is_troubled && std::mem::replace(&mut row.retried_by, action) != action;
            if applies {
                (row.attempts, row.error, row.has_failed) = (0, None, false);
                row.ready.serial = place;
                row.wait_until(now.monotonic);
            }
            applies
        };
        self.edit(&key.into(), retry) == Some(true)
    }

    pub fn leased(&self) -> &BTreeSet<Arc<str>> {
        &self.indexes.leased
    }

    /// When the first can be claimed, of those that are not `blocked`.
    pub fn ready_at(&self, blocked: impl Fn(&Arc<str>) -> bool) -> ReadyAt {
        let firsts =
            self.indexes.waiting.iter().map(|agenda| agenda.first_where(|key| !blocked(key)));
        firsts.fold(ReadyAt::default(), ReadyAt::or)
    }

    /// It leaves out when those that are `blocked` are due.
    pub fn backlog(&self, now: Now, blocked: impl Fn(&Arc<str>) -> bool) -> Backlog {
        let mut backlog = Backlog {
            waiting: self.indexes.waiting.iter().map(Agenda::len).sum::<usize>() as u64,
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
