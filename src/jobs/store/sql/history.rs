//! Writing, reading and pruning the history.

use super::columns::{read_record, with_key_range, with_record, with_work};
use super::counts::{ReceiptId, by_writer};
use super::database::Database;
use super::statement::{Input, Statement};
use super::store::SqlStore;
use crate::error::Error;
use crate::jobs::model::cursor::Position;
use crate::jobs::model::history::{HistoryExtent, Record, Retention};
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
const HISTORY_EXTENT: &str = include_str!("statements/history_extent.sql");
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

    pub(super) fn measure_history(&self, job: &str) -> Result<[HistoryExtent; 2], Error> {
        let measure = |succeeded: bool| {
            Statement::new(HISTORY_EXTENT).bind("job", job).bind("succeeded", succeeded)
        };
        let answer = self.database.run(Purpose::Report, [true, false].map(measure).into())?;
        Ok([0, 1].map(|class| match answer.results[class].first() {
            Some(row) => HistoryExtent {
                records: row.count("records"),
                failures: row.count("failures"),
                oldest: row.time("oldest"),
            },
            None => HistoryExtent::default(),
        }))
    }

    pub(super) fn delete_oldest_records(&self, job: &str, most: usize) -> Result<u64, Error> {
        let delete = |succeeded| delete_records(job, succeeded, Moment::MIN, AFTER_ALL, most);
        let answer = self.database.run(Purpose::Request, [false, true].map(delete).into())?;
        Ok(answer.results.iter().map(|rows| rows.changed).sum())
    }

    pub(super) fn delete_records_between(
        &self,
        job: &str,
        start: PruningStart,
        end: PruningEnd,
        most: usize,
    ) -> Result<Option<u64>, Error> {
        let delete =
            |class: usize| Some(delete_records(job, class == 1, start[class], end[class]?, most));
        let answer = self.try_run(Purpose::Maintain, (0..2).filter_map(delete).collect())?;
        Ok(answer.map(|answer| answer.results.iter().map(|rows| rows.changed).sum()))
    }

    pub(super) fn first_to_keep(
        &self,
        job: &str,
        retention: Retention,
    ) -> Result<PruningEnd, Error> {
        let positions = |succeeded: bool, skip: usize, most: usize| {
            let statement =
                Statement::new(HISTORY_POSITIONS).bind("job", job).bind("succeeded", succeeded);
            statement.bind("skip", skip).bind("most", most)
        };
        let excess = [false, true].map(|succeeded| positions(succeeded, retention.runs, 1));
        let newest = [false, true].map(|succeeded| positions(succeeded, 0, Retention::AGELESS));
        let answer = self.database.run(Purpose::Maintain, [excess, newest].concat())?;
        let order_in = |index: usize| {
            answer.results[index].iter().filter_map(|row| row.time("started_at").zip(row.int("id")))
        };
        let aged_before =
            retention.aged_before(order_in(2).chain(order_in(3)).collect(), answer.now.wall);
        Ok([0, 1].map(|class| {
            order_in(class).next().map(|(at, id)| (at, id.saturating_add(1))).max(aged_before)
        }))
    }
}

fn delete_records(
    job: &str,
    succeeded: bool,
    start: Moment,
    end: RecordOrder,
    most: usize,
) -> Statement {
    Statement::new(DELETE_HISTORY)
        .bind("job", job)
        .bind("succeeded", succeeded)
        .bind("start", start)
        .bind("at", end.0)
        .bind("serial", end.1)
        .bind("most", most)
}
