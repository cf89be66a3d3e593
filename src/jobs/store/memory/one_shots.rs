//! One job's one-shots in memory. Every change takes logarithmic time.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;

use crate::jobs::model::agenda::{Agenda, AgendaKey};
use crate::jobs::model::checkpoint::CheckpointId;
use crate::jobs::model::claim::{Claim, Completion, Verdict};
use crate::jobs::model::cursor::Position;
use crate::jobs::model::extras::Extras;
use crate::jobs::model::limits::STRANDED;
use crate::jobs::model::one_shot::{NewOneShot, OneShotState, OneShotStatus, Priority};
use crate::jobs::model::query::Filter;
use crate::jobs::model::status::Backlog;
use crate::jobs::model::time::{ClockKind, Now, ReadyAt, between, earlier};
use crate::jobs::model::work::{Lease, LeasePhase, Token, WorkId};
use crate::jobs::store::admin::{Listed, Scan, ScanIndex};
use crate::time::{Moment, later, system_time_of};

const FAILURES_KEPT: usize = 1000;

#[derive(Default)]
pub(super) struct OneShots {
    rows: BTreeMap<Arc<str>, Box<OneShotRow>>,
    indexes: Indexes,
}

/// The keys of the rows, by what each is doing.
#[derive(Default)]
struct Indexes {
    /// Indexed by priority.
    waiting: [Agenda<Arc<str>>; 3],
    /// Those of `waiting` that have used up an attempt.
    retrying: Agenda<Arc<str>>,
    leased: BTreeSet<Arc<str>>,
    failed: Agenda<Arc<str>>,
    succeeded: Agenda<Arc<str>>,
}

pub(super) struct OneShotRow {
    payload: Arc<[u8]>,
    extras: Extras,
    /// A wall time.
    due_at: Moment,
    /// When it can next be claimed, when it failed, or until when its success is kept.
    pub ready: AgendaKey,
    pub priority: Priority,
    attempts: u32,
    error: Option<Arc<str>>,
    pub lease: Option<Box<Lease>>,
    pub is_replaced: bool,
    has_failed: bool,
    has_succeeded: bool,
    checkpoint: Option<Box<NamedCheckpoint>>,
    output: Option<Arc<[u8]>>,
    /// The bulk action that last retried it.
    retried_by: i64,
}

struct NamedCheckpoint {
    id: CheckpointId,
    state: Option<Arc<[u8]>>,
}

impl Indexes {
    fn insert(&mut self, key: &Arc<str>, row: &OneShotRow) {
        match &row.lease {
            Some(_) => _ = self.leased.insert(Arc::clone(key)),
            None => self.agendas(row).for_each(|it| it.insert(row.ready, Arc::clone(key))),
        }
    }

    fn remove(&mut self, key: &Arc<str>, row: &OneShotRow) {
        match &row.lease {
            Some(_) => _ = self.leased.remove(key),
            None => self.agendas(row).for_each(|agenda| agenda.remove(row.ready)),
        }
    }

    fn agendas(&mut self, row: &OneShotRow) -> impl Iterator<Item = &mut Agenda<Arc<str>>> {
        let (main, retrying) = match row.state() {
            OneShotState::Failed => (&mut self.failed, None),
            OneShotState::Succeeded => (&mut self.succeeded, None),
            state => {
                let is_retrying = state == OneShotState::Retrying;
                (
                    &mut self.waiting[row.priority as usize],
                    is_retrying.then_some(&mut self.retrying),
                )
            }
        };
        [main].into_iter().chain(retrying)
    }
}

impl OneShotRow {
    pub fn state(&self) -> OneShotState {
        if self.has_succeeded {
            return OneShotState::Succeeded;
        }
        OneShotState::of(self.has_failed, self.lease.is_some(), self.attempts)
    }

    pub fn passes(&self, filter: &Filter) -> bool {
        filter.state.is_none_or(|state| state == self.state())
            && !(filter.skips_succeeded && self.has_succeeded)
            && filter.has_time(Some(self.due_at))
            && filter.unchanged_since.is_none_or(|mark| self.ready.serial <= mark.0)
    }

    pub fn ready_at(&self, now: Now) -> Moment {
        now.to_wall(self.ready.clock, self.ready.at)
    }

    /// The wall time at which it can next be claimed, unless it has ended.
    pub fn next_run(&self, now: Now) -> Option<Moment> {
        (!self.state().has_ended()).then(|| self.ready_at(now))
    }

    pub fn claim(&self, work: WorkId, token: Token, now: Now) -> Claim {
        Claim {
            payload: Arc::clone(&self.payload),
            extras: self.extras.clone(),
            attempt: self.attempts.saturating_add(1),
            lateness: between(self.due_at, now.wall),
            checkpoint_id: self.checkpoint.as_ref().map(|it| it.id),
            ..Claim::new(work, token, self.due_at)
        }
    }

    pub fn checkpoint(&self) -> Option<Arc<[u8]>> {
        self.checkpoint.as_ref()?.state.clone()
    }

    /// Does nothing if the row does not name it, as after a replacement.
    pub fn set_checkpoint(&mut self, id: CheckpointId, state: &Arc<[u8]>) {
        if let Some(named) = self.checkpoint.as_mut().filter(|it| it.id == id) {
            named.state = Some(Arc::clone(state));
        }
    }

    pub fn status(&self, work: &WorkId, now: Now) -> OneShotStatus {
        let state = self.state();
        let waits = matches!(state, OneShotState::Waiting | OneShotState::Retrying);
        OneShotStatus {
            job: work.job.to_string(),
            key: work.key.to_string(),
            payload: self.payload.to_vec(),
            state,
            priority: self.priority,
            due_at: system_time_of(self.due_at),
            next_run: (waits || self.is_replaced).then(|| system_time_of(self.ready_at(now))),
            attempts: self.attempts,
            error: self.error.as_deref().map(str::to_owned),
            checkpoint: self.checkpoint().map(|state| state.to_vec()),
            output: self.output.as_deref().map(<[u8]>::to_vec),
        }
    }

    /// Applies a verdict that keeps the lease.
    fn mark(&mut self, verdict: &Verdict) {
        match (verdict, &mut self.lease) {
            (&Verdict::Mark(phase), Some(lease)) => lease.phase = phase,
            (&Verdict::Attach { checkpoint: id, .. }, _) if !self.is_replaced => {
                self.checkpoint
                    .get_or_insert_with(|| Box::new(NamedCheckpoint { id, state: None }));
            }
            _ => {}
        }
    }

    /// What it adds to the size of a page.
    fn listed_bytes(&self) -> usize {
        let error = self.error.as_ref().map_or(0, |error| error.len());
        let states = [self.checkpoint(), self.output.clone()];
        self.payload.len() + error + states.iter().flatten().map(|it| it.len()).sum::<usize>()
    }

    fn wait_until(&mut self, at: Moment) {
        self.ready = AgendaKey { clock: ClockKind::Monotonic, at, ..self.ready };
    }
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

    pub fn scan(&self, scan: &Scan<'_>, now: Now) -> Vec<Listed> {
        let Scan { job, index, filter, from, skip, limit } = scan;
        let is_by_key = *index == ScanIndex::OneShotsByKey;
        let list = |key: &Arc<str>| {
            let row = self.get(key).filter(|row| row.passes(filter))?;
            let mut position =
                Position { key: key.to_string(), job: (*job).to_owned(), ..Position::default() };
            if !is_by_key {
                position.is_failed = row.has_failed;
                (position.at, position.serial) = (row.ready_at(now), row.ready.serial);
            }
            Some(Listed { position, bytes: row.listed_bytes() })
        };
        let order = |it: &Position| (it.at, it.serial, it.key.clone());
        let is_reached =
            |it: &Listed| from.as_ref().is_none_or(|from| order(&it.position) >= order(from));
        let most = usize::try_from(*skip).unwrap_or(usize::MAX).saturating_add(*limit);
        let along = |agenda: &Agenda<Arc<str>>| -> Vec<_> {
            let on = |clock| {
                let start = |from: &Position| (now.to_clock(clock, from.at), from.serial);
                let keys = agenda.starting_at(clock, from.as_ref().map_or((Moment::MIN, 0), start));
                keys.filter_map(list).filter(is_reached).take(most)
            };
            ClockKind::BOTH.into_iter().flat_map(on).collect()
        };
        let mut found = match index {
            ScanIndex::Waiting(priority) => along(&self.indexes.waiting[*priority as usize]),
            ScanIndex::Retrying => along(&self.indexes.retrying),
            ScanIndex::FailedOldestFirst => along(&self.indexes.failed),
            ScanIndex::Succeeded => along(&self.indexes.succeeded),
            ScanIndex::Leased => self.leased().iter().filter_map(list).filter(is_reached).collect(),
            ScanIndex::FailedNewestFirst => {
                let end = |from: &Position| (from.at - now.skew, from.serial);
                let end = from.as_ref().map_or((Moment::MAX, 0), end);
                let keys = self.indexes.failed.back_from(ClockKind::Monotonic, end);
                keys.filter_map(list)
                    .filter(|it| from.is_none() || !is_reached(it))
                    .take(most)
                    .collect()
            }
            ScanIndex::OneShotsByKey | ScanIndex::TriggersByKey => {
                let range = (Bound::Included(scan.first_key()), Bound::Unbounded);
                let keys = self.rows.range::<str, _>(range).map(|(key, _)| key);
                keys.take_while(|key| filter.keys.contains(key))
                    .filter_map(list)
                    .take(most)
                    .collect()
            }
        };
        found.sort_by(|one, other| one.position.cmp(&other.position));
        if *index == ScanIndex::FailedNewestFirst {
            found.reverse();
        }
        found.into_iter().take(most).skip(most - limit).collect()
    }
}
