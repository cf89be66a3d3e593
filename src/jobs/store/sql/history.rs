//! Writing, reading and pruning the history.

use super::columns::{read_record, with_key_range, with_record, with_work};
use super::counts::{ReceiptId, by_writer};
use super::database::Database;
use super::rows::{Row, Rows};
use super::statement::{Input, Statement};
use super::store::SqlStore;
use crate::error::Error;
use crate::jobs::model::cursor::Position;
use crate::jobs::model::history::{Record, RecordClass, Retention};
use crate::jobs::model::query::{Filter, KeyRange};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::Writer;
use crate::jobs::store::scan_start::{PruningEnd, PruningStart};
use crate::time::Moment;

const RECORD_HISTORY: &str = include_str!("statements/record_history.sql");
const DELETE_HISTORY: &str = include_str!("statements/delete_history.sql");
const HISTORY_OF_JOB: &str = include_str!("statements/history_of_job.sql");
const HISTORY_OF_ALL: &str = include_str!("statements/history_of_all.sql");
const HISTORY_OF_KEYS: &str = include_str!("statements/history_of_keys.sql");
const COUNT_HISTORY_KEYS: &str = include_str!("statements/count_history_keys.sql");
const HISTORY_START: &str = include_str!("statements/history_start.sql");
const MOVE_HISTORY_START: &str = include_str!("statements/move_history_start.sql");
const HISTORY_POSITIONS: &str = include_str!("statements/history_positions.sql");

/// Keys with this many records are common enough to be found by walking the history in order.
const MANY_RECORDS: u64 = 2000;

/// A record's start time and id.
type RecordOrder = (Moment, i64);

const AFTER_ALL: RecordOrder = (Moment::MAX, i64::MAX);

impl<D: Database> SqlStore<D> {
    /// Each record comes with the receipt of its write, and is kept only if that was accepted.
    pub(super) fn record_history<'a>(
        &self,
        writer: &Writer<'_>,
        records: impl Iterator<Item = (&'a Record, ReceiptId)>,
    ) -> Statement {
        let records: Vec<_> = if writer.keeps_history { records.collect() } else { Vec::new() };
        let input = with_record(with_work(Input::of(&records), |it| &it.0.work), |it| it.0);
        let statement =
            by_writer(RECORD_HISTORY, writer).bind("first_id", self.record_ids(records.len()));
        statement.input(input.column("receipt", |it| it.1))
    }

    pub(super) fn read_history(
        &self,
        job: Option<&str>,
        filter: &Filter,
        before: Option<&Position>,
        limit: usize,
    ) -> Result<Vec<(Record, i64)>, Error> {
        let (at, serial) = before.map_or(AFTER_ALL, |position| (position.at, position.serial));
        let page = |text| {
            with_key_range(Statement::new(text), &filter.keys)
                .bind("job", job)
                .bind("at", at)
                .bind("serial", serial)
                .bind("earliest", filter.since.unwrap_or(Moment::MIN))
                .bind("failed", filter.failed)
                .bind("of_any_kind", filter.is_trigger.is_none())
                .bind("is_trigger", filter.is_trigger == Some(true))
                .bind("most", limit)
        };
        let statements = if self.has_few_records(&filter.keys)? {
            vec![page(HISTORY_OF_KEYS).bind("unlimited", i64::MAX)]
        } else {
            let text = if job.is_some() { HISTORY_OF_JOB } else { HISTORY_OF_ALL };
            let classes: &[bool] = if filter.failed { &[false] } else { &[false, true] };
            classes.iter().map(|&succeeded| page(text).bind("succeeded", succeeded)).collect()
        };
        let answer = self.database.run(Purpose::Report, statements)?;
        let rows = answer.results.iter().flat_map(|rows| rows.iter());
        Ok(rows.map(|row| (read_record(row), row.int("id").unwrap_or_default())).collect())
    }

    /// False if the range has the empty key of recurring jobs, which the index by key leaves out.
    fn has_few_records(&self, keys: &KeyRange) -> Result<bool, Error> {
        if keys.first.is_empty() {
            return Ok(false);
        }
        let count = with_key_range(Statement::new(COUNT_HISTORY_KEYS), keys);
        let (_, rows) = self.query(Purpose::Report, count.bind("most", MANY_RECORDS))?;
        Ok(rows.first().is_some_and(|row| row.count("records") < MANY_RECORDS))
    }

    pub(super) fn read_history_start(&self, job: &str) -> Result<Option<Moment>, Error> {
        let (_, rows) =
            self.query(Purpose::Report, Statement::new(HISTORY_START).bind("job", job))?;
        Ok(rows.first().and_then(|row| row.time("starts_at")))
    }

    pub(super) fn delete_oldest_records(&self, job: &str, most: usize) -> Result<u64, Error> {
        let delete =
            |class| of_span(DELETE_HISTORY, job, class, Moment::MIN, AFTER_ALL).bind("most", most);
        let answer = self.database.run(Purpose::Request, RecordClass::ALL.map(delete).into())?;
        Ok(answer.results.iter().map(|rows| rows.changed).sum())
    }

    pub(super) fn delete_records_between(
        &self,
        job: &str,
        start: PruningStart,
        end: PruningEnd,
        most: usize,
    ) -> Result<Option<u64>, Error> {
        let (mut statements, mut deletions) = (Vec::new(), Vec::new());
        for class in RecordClass::ALL {
            let Some(end) = end[class as usize] else { continue };
            let statement = |text| of_span(text, job, class, start[class as usize], end);
            if class.is_counted() {
                statements.push(statement(MOVE_HISTORY_START));
            }
            deletions.push(statement(DELETE_HISTORY).bind("most", most));
        }
        let first_deletion = statements.len();
        statements.append(&mut deletions);
        let answer = self.try_run(Purpose::Maintain, statements)?;
        Ok(answer.map(|it| it.results[first_deletion..].iter().map(|rows| rows.changed).sum()))
    }

    pub(super) fn first_to_keep(
        &self,
        job: &str,
        retention: Retention,
    ) -> Result<PruningEnd, Error> {
        // It gives the oldest that is within the bound, and then another if there is an excess.
        let at_the_bound = |class| {
            let statement = of_class(HISTORY_POSITIONS, job, class);
            statement.bind("skip", retention.runs.saturating_sub(1)).bind("most", 2_u32)
        };
        // Looking for the newest of a rare class would walk over all of a common one.
        let newest = |succeeded| {
            let statement = of_records(HISTORY_POSITIONS, job, succeeded, None);
            statement.bind("skip", 0_u32).bind("most", Retention::AGELESS)
        };
        let mut statements = Vec::from(RecordClass::ALL.map(at_the_bound));
        statements.extend([true, false].map(newest));
        let answer = self.database.run(Purpose::Maintain, statements)?;
        let (at_bounds, newest) = answer.results.split_at(RecordClass::ALL.len());
        let order_of = |row: Row<'_>| row.time("started_at").zip(row.int("id"));
        let newest = newest.iter().flat_map(Rows::iter).filter_map(order_of);
        let aged_before = retention.aged_before(newest.collect(), answer.now.wall);
        Ok(std::array::from_fn(|class| match Vec::from_iter(at_bounds[class].iter())[..] {
            [oldest_within, _excess] => order_of(oldest_within).max(aged_before),
            _ => aged_before,
        }))
    }
}

/// A statement with `:is_of_class`.
fn of_class(text: &'static str, job: &str, class: RecordClass) -> Statement {
    match class {
        RecordClass::Success => of_records(text, job, true, None),
        RecordClass::Failure => of_records(text, job, false, Some(true)),
        RecordClass::Other => of_records(text, job, false, Some(false)),
    }
}

fn of_records(text: &'static str, job: &str, succeeded: bool, failures: Option<bool>) -> Statement {
    let statement = Statement::new(text).bind("job", job).bind("succeeded", succeeded);
    statement.bind("failures", failures.map(i64::from))
}

/// A statement on the records of one class from `start` until just before `end`.
fn of_span(
    text: &'static str,
    job: &str,
    class: RecordClass,
    start: Moment,
    end: RecordOrder,
) -> Statement {
    of_class(text, job, class).bind("start", start).bind("at", end.0).bind("serial", end.1)
}
