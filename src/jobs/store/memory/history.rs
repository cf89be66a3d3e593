//! One job's history in memory.

use std::collections::VecDeque;

use crate::jobs::model::history::{Record, RecordClass, Retention};
use crate::jobs::model::query::Filter;
use crate::jobs::model::work::WorkKind;
use crate::time::Moment;

#[derive(Default)]
pub(super) struct JobHistory {
    /// The records of each class. Each is in order of start time and serial.
    records: [VecDeque<(Record, i64)>; RecordClass::ALL.len()],
    /// For each class, the time before which pruning has last deleted any.
    starts: [Option<Moment>; RecordClass::ALL.len()],
}

fn order_of((record, serial): &(Record, i64)) -> (Moment, i64) {
    (record.started_at, *serial)
}

impl JobHistory {
    pub fn add(&mut self, record: Record, serial: i64) {
        let records = &mut self.records[RecordClass::of(record.outcome) as usize];
        // From the back, since nearly every record is the newest.
        let previous = records.iter().rposition(|other| other.0.started_at <= record.started_at);
        let index = previous.map_or(0, |index| index + 1);
        records.insert(index, (record, serial));
    }

    /// Gives how many it deleted.
    pub fn prune(&mut self, retention: Retention, now: Moment) -> u64 {
        if !retention.is_on() {
            return 0;
        }
        let is_old = |it: &(Record, i64)| crate::time::later(it.0.started_at, retention.age) < now;
        let has_old = self.records.iter().any(|records| records.front().is_some_and(is_old));
        let newest = self.records.iter().flat_map(|all| all.iter().rev().take(Retention::AGELESS));
        let aged_before =
            if has_old { retention.aged_before(newest.map(order_of).collect(), now) } else { None };
        let mut deleted = 0;
        for (records, start) in self.records.iter_mut().zip(&mut self.starts) {
            let excess = records.len().saturating_sub(retention.runs);
            let oldest_within = if excess > 0 { Some(order_of(&records[excess])) } else { None };
            let Some(end) = oldest_within.max(aged_before) else { continue };
            while records.front().is_some_and(|oldest| order_of(oldest) < end) {
                records.pop_front();
                *start = Some(end.0);
                deleted += 1;
            }
        }
        deleted
    }

    pub fn clear(&mut self) -> u64 {
        std::mem::take(self).records.iter().map(|records| records.len() as u64).sum()
    }

    pub fn start(&self) -> Option<Moment> {
        let counted = RecordClass::ALL.into_iter().filter(|class| class.is_counted());
        counted.filter_map(|class| self.starts[class as usize]).max()
    }

    /// Of each class, the newest `limit` that pass the filter and come before `before`.
    pub fn newest<'a>(
        &'a self,
        filter: &'a Filter,
        before: (Moment, i64),
        limit: usize,
    ) -> impl Iterator<Item = &'a (Record, i64)> {
        let passes = |(record, _): &&(Record, i64)| {
            filter.keys.contains(&record.work.key)
                && (!filter.failed || record.outcome.is_failure())
                && filter.has_time(Some(record.started_at))
                && filter.is_trigger.is_none_or(|it| it == (record.work.kind == WorkKind::Trigger))
        };
        self.records.iter().flat_map(move |records| {
            let end = records.partition_point(|it| order_of(it) < before);
            records.range(..end).rev().filter(passes).take(limit)
        })
    }
}
