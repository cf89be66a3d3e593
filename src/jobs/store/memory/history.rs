//! One job's history in memory.

use std::collections::VecDeque;

use crate::jobs::model::history::{HistoryExtent, Record, RecordClass, Retention};
use crate::jobs::model::query::Filter;
use crate::jobs::model::work::WorkKind;
use crate::time::Moment;

/// The records of each class. Each is in order of start time and serial.
#[derive(Default)]
pub(super) struct JobHistory([VecDeque<(Record, i64)>; RecordClass::ALL.len()]);

fn order_of((record, serial): &(Record, i64)) -> (Moment, i64) {
    (record.started_at, *serial)
}

impl JobHistory {
    pub fn add(&mut self, record: Record, serial: i64) {
        let records = &mut self.0[RecordClass::of(record.outcome) as usize];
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
        let has_old = self.0.iter().any(|records| records.front().is_some_and(is_old));
        let newest = self.0.iter().flat_map(|all| all.iter().rev().take(Retention::AGELESS));
        let aged_before =
            has_old.then(|| retention.aged_before(newest.map(order_of).collect(), now));
        let mut deleted = 0;
        for records in &mut self.0 {
            let has_aged = |it| aged_before.flatten().is_some_and(|before| it < before);
            while records.len() > retention.runs
                || records.front().map(order_of).is_some_and(has_aged)
            {
                records.pop_front();
                deleted += 1;
            }
        }
        deleted
    }

    pub fn clear(&mut self) -> u64 {
        std::mem::take(&mut self.0).iter().map(|records| records.len() as u64).sum()
    }

    pub fn extent(&self) -> [HistoryExtent; 2] {
        [RecordClass::Success, RecordClass::Failure].map(|class| {
            let records = &self.0[class as usize];
            let oldest = records.front().map(|it| it.0.started_at);
            HistoryExtent { records: records.len() as u64, oldest }
        })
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
        self.0.iter().flat_map(move |records| {
            let end = records.partition_point(|it| order_of(it) < before);
            records.range(..end).rev().filter(passes).take(limit)
        })
    }
}
