//! One job's triggers in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;

use super::checkpoints::States;
use crate::jobs::model::agenda::{Agenda, AgendaKey};
use crate::jobs::model::claim::Counters;
use crate::jobs::model::query::Filter;
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::time::{ClockKind, Now, ReadyAt};
use crate::jobs::model::work::Token;

#[derive(Default)]
pub(super) struct Triggers {
    rows: BTreeMap<Arc<str>, Box<TriggerRow>>,
    /// The keys of those without a lease, on each clock that can make them ready.
    ready: Agenda<Arc<str>>,
    leased: BTreeSet<Arc<str>>,
    /// How many failed the last time that they ran.
    pub failing: usize,
}

#[derive(Default)]
pub(super) struct TriggerRow {
    pub recurrence: Recurrence,
    pub payload: Arc<[u8]>,
    pub counters: Counters,
    pub states: States,
    /// Breaks ties in the agenda.
    serial: i64,
}

impl TriggerRow {
    fn agenda_keys(&self) -> impl Iterator<Item = AgendaKey> + use<> {
        let is_free = self.recurrence.lease.is_none();
        let (ready_at, serial) = (self.recurrence.ready_at(), self.serial);
        let key = move |clock| Some(AgendaKey { clock, at: ready_at.on(clock)?, serial });
        ClockKind::BOTH.into_iter().filter(move |_| is_free).filter_map(key)
    }
}

impl Triggers {
    pub fn get(&self, key: &str) -> Option<&TriggerRow> {
        self.rows.get(key).map(Box::as_ref)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Creates or changes a row. A new one gets `serial`.
    pub fn edit(&mut self, key: &Arc<str>, serial: i64, edit: impl FnOnce(&mut TriggerRow)) {
        let mut row = self
            .remove(key)
            .unwrap_or_else(|| Box::new(TriggerRow { serial, ..Default::default() }));
        edit(&mut row);
        self.failing += usize::from(row.counters.consecutive_failures > 0);
        row.agenda_keys().for_each(|at| self.ready.insert(at, Arc::clone(key)));
        if row.recurrence.lease.is_some() {
            self.leased.insert(Arc::clone(key));
        }
        self.rows.insert(Arc::clone(key), row);
    }

    pub fn remove(&mut self, key: &str) -> Option<Box<TriggerRow>> {
        let (key, row) = self.rows.remove_entry(key)?;
        self.failing -= usize::from(row.counters.consecutive_failures > 0);
        row.agenda_keys().for_each(|at| self.ready.remove(at));
        self.leased.remove(&key);
        Some(row)
    }

    pub fn leased(&self) -> &BTreeSet<Arc<str>> {
        &self.leased
    }

    /// When the first can be claimed, of those that are not `blocked`.
    pub fn ready_at(&self, blocked: impl Fn(&Arc<str>) -> bool) -> ReadyAt {
        self.ready.first_where(|key| !blocked(key))
    }

    /// Up to `most` that are ready and not `blocked`, earliest first.
    pub fn ready(
        &self,
        most: usize,
        now: Now,
        blocked: impl Fn(&Arc<str>) -> bool,
    ) -> Vec<(&Arc<str>, &TriggerRow)> {
        let mut ready = Vec::new();
        for clock in ClockKind::BOTH {
            let keys =
                self.ready.due_on(clock, now).map(|(_, key)| key).filter(|key| !blocked(key));
            ready.extend(keys.take(most).map(|key| (key, &*self.rows[key])));
        }
        ready.sort_by_key(|(_, row)| (row.recurrence.ready_at().to_wall(now), row.serial));
        ready.dedup_by_key(|(_, row)| row.serial);
        ready.truncate(most);
        ready
    }

    /// Those that pass the filter, by key, starting at `from`.
    pub fn scan<'a>(
        &'a self,
        filter: &'a Filter,
        from: &str,
        now: Now,
    ) -> impl Iterator<Item = (&'a Arc<str>, &'a TriggerRow)> + use<'a> {
        let rows = self.rows.range::<str, _>((Bound::Included(from), Bound::Unbounded));
        let passes = move |row: &TriggerRow| {
            (!filter.failed || row.counters.consecutive_failures > 0)
                && filter.has_time(row.recurrence.next_run(now))
        };
        let in_range = rows.take_while(|(key, _)| filter.keys.contains(key));
        in_range.map(|(key, row)| (key, &**row)).filter(move |(_, row)| passes(row))
    }

    pub fn follow_corrected_clock(&mut self, now: Now, revision: Token) {
        for key in self.rows.keys().cloned().collect::<Vec<_>>() {
            self.edit(&key, 0, |row| {
                if row.recurrence.follow_corrected_clock(now) {
                    row.recurrence.revision = revision;
                }
            });
        }
    }
}
