//! `on_run` reports what the store took, and pruning keeps the history within its bound.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::ledger::Ledger;
use super::named::Check;
use crate::jobs::RunRecord;
use crate::jobs::model::history::RecordClass;
use crate::jobs::model::work::WorkId;
use crate::jobs::simulation::commit::{Author, RecordRow, work_of_record};
use crate::jobs::simulation::tasks::{ProcessId, now};
use crate::jobs::store::purpose::Purpose;
use crate::time::{Moment, moment_of};

/// How far pruning may be behind the runs.
const PRUNING_LAG: Duration = Duration::from_secs(10);

/// A job keeps the same number of each class of its records.
type Class = (Arc<str>, RecordClass);

/// What tells one record from another: its work, due time, start and outcome.
pub type Identity = (WorkId, Moment, Moment, &'static str);

#[derive(Default)]
pub struct History {
    /// Every record that ever committed.
    pub records: Vec<SeenRecord>,
    /// The indexes of those that have not been deleted, by row id.
    stored: BTreeMap<i64, usize>,
    counts: BTreeMap<Class, usize>,
    /// The indexes of those that `on_run` has not reported, by the process that wrote them.
    unheard: BTreeMap<(ProcessId, Identity), Vec<usize>>,
    most_of_a_class: usize,
}

#[derive(Debug)]
pub struct SeenRecord {
    row: RecordRow,
    by: Author,
    committed: Duration,
}

impl History {
    pub fn keeping(most_of_a_class: usize) -> Self {
        Self { most_of_a_class, ..Self::default() }
    }

    pub fn stored(&self) -> impl Iterator<Item = Identity> {
        self.stored.values().map(|&index| identity_of_row(&self.records[index].row))
    }

    /// Whether a class is so far over its bound that pruning may be falling behind.
    pub fn has_large_excess(&self) -> bool {
        self.counts.values().any(|&count| count > self.most_of_a_class + 100)
    }
}

impl Ledger {
    pub(super) fn record_stored(&mut self, by: Author, row_id: i64, row: &RecordRow) {
        let history = &mut self.history;
        let index = history.records.len();
        history.stored.insert(row_id, index);
        *history.counts.entry(class_of(row)).or_default() += 1;
        history.unheard.entry((by.process, identity_of_row(row))).or_default().push(index);
        history.records.push(SeenRecord { row: row.clone(), by, committed: now() });
        self.causes += 1;
    }

    /// Pruning deletes only what is over the bound. A wrong date also makes records age out.
    pub(super) fn records_deleted(&mut self, by: Author, row_ids: &[i64]) {
        let history = &mut self.history;
        for row_id in row_ids {
            let record = &history.records[history.stored.remove(row_id).expect("it was stored")];
            let count = history.counts.get_mut(&class_of(&record.row)).expect("it was counted");
            let is_removed =
                self.jobs.get(&record.row.work.job).is_some_and(|it| it.removed_at.is_some());
            let has_reason = *count > history.most_of_a_class
                || by.is_application()
                || is_removed
                || self.has_had_wrong_date;
            assert!(has_reason, "{by:?} pruned {record:?}, one of only {count}");
            *count -= 1;
        }
    }

    /// `on_run` reports only what its process has written, and each record once.
    pub fn note_heard(&mut self, by: ProcessId, record: &RunRecord) {
        let key = (by, identity_of(record));
        let unheard = self.history.unheard.get_mut(&key);
        if unheard.and_then(Vec::pop).is_none() {
            let message = format_args!("r{by} reported what the store does not have: {record:?}");
            Check::OnRunAgrees.fail(message);
        }
    }

    /// `on_run` reports each record, unless a fault hid the commit from the process. Even then it
    /// reports the outcomes of its own runs, if it lives to repeat the write.
    pub(super) fn check_every_record_was_heard(&mut self) {
        for record in self.history.unheard.values().flatten().map(|&it| &self.history.records[it]) {
            let Author { process, purpose } = record.by;
            let has_lived_on = self.processes[process].closed_at >= self.ending_at;
            let is_excused = match purpose {
                // When the date leaps, a receipt can seem to be of a process that is long gone.
                Purpose::Finish if has_lived_on && !self.has_had_wrong_date => false,
                // A process may exit while one of the application's calls is in flight.
                Purpose::Request if !has_lived_on => true,
                _ => self.was_disturbed_since(process, record.committed),
            };
            if !is_excused {
                Check::OnRunAgrees.fail(format_args!("{record:?} was not reported"));
            }
        }
    }

    /// The history stays within its bound and ten seconds of runs.
    pub(super) fn check_history_stays_bounded(&mut self) {
        // After the final shutdown no process is left to prune, so that time does not count.
        let Some(since) = self.ending_at.unwrap_or(now()).checked_sub(PRUNING_LAG) else { return };
        // The process that would have pruned may have been cut off, or have exited.
        let is_troubled = |id: ProcessId| {
            self.connected_since(id) >= since || self.processes[id].exited_at >= Some(since)
        };
        if (0..self.processes.len()).any(is_troubled) {
            return;
        }
        let History { records, counts, most_of_a_class, .. } = &self.history;
        for (class, &count) in counts.iter().filter(|(_, count)| *count > most_of_a_class) {
            // A record that one of the application's calls wrote is pruned with the job's next run.
            let may_wait = |record: &&SeenRecord| {
                (record.committed >= since || record.by.is_application())
                    && class_of(&record.row) == *class
            };
            if count > most_of_a_class + records.iter().filter(may_wait).count() {
                let message = format_args!("{class:?} has {count} records");
                Check::HistoryStaysBounded.fail(message);
            }
        }
    }
}

pub fn identity_of(record: &RunRecord) -> Identity {
    let work = work_of_record(&record.job, &record.key, record.is_trigger);
    (work, moment_of(record.due_at), moment_of(record.started_at), record.outcome.label())
}

fn identity_of_row(row: &RecordRow) -> Identity {
    (row.work.clone(), row.due_at, row.started_at, row.outcome.label())
}

fn class_of(row: &RecordRow) -> Class {
    (Arc::clone(&row.work.job), RecordClass::of(row.outcome))
}
