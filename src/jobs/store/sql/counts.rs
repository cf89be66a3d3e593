//! The table of counts: outcomes append to it, readers add it to a job's row, and upkeep folds it
//! into that row. Each of its rows is also the *receipt* for the writes that it counts.

use super::columns::{with_key_range, with_work};
use super::database::Database;
use super::statement::{Input, Statement};
use super::store::SqlStore;
use super::value::micros;
use crate::error::Error;
use crate::jobs::model::claim::{ClaimId, Report};
use crate::jobs::model::query::KeyRange;
use crate::jobs::model::work::{Detachment, Token, WorkId, fresh_token};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::{CallNumber, Writer};

const ACCEPT_WRITES: &str = include_str!("statements/accept_writes.sql");
const RECEIPTS: &str = include_str!("statements/receipts.sql");
const CHOOSE_COUNTS_TO_FOLD: &str = include_str!("statements/choose_counts_to_fold.sql");
const FOLD_COUNTS: &str = include_str!("statements/fold_counts.sql");
const DELETE_RECEIPTS: &str = include_str!("statements/delete_receipts.sql");

/// The `folded_by` of the counts that are not yet in their jobs' rows.
pub(super) const UNFOLDED: Token = 0;

/// The `id` of a row of counts.
pub(super) type ReceiptId = i64;

/// A write as `accept_writes.sql` judges and counts it.
pub(super) struct FencedWrite<'a> {
    pub receipt: ReceiptId,
    pub work: &'a WorkId,
    /// The token of a lease, or the revision of a job or trigger that was saved.
    pub fence: Token,
    pub detachment: Option<Detachment>,
    pub must_have_expired: bool,
    pub claim_id: Option<ClaimId>,
    pub report: Option<&'a Report>,
    /// The report's failure is known to have been counted when its timeout passed.
    pub was_counted: bool,
}

/// A statement that adds receipts, or looks for them with `:is_accepted`.
pub(super) fn by_writer(text: &'static str, writer: &Writer<'_>) -> Statement {
    Statement::frequent(text).bind("instance_id", writer.instance).bind("call_number", writer.call)
}

/// It gives the `id` of each write that goes ahead.
pub(super) fn accept_writes(writer: &Writer<'_>, writes: &[FencedWrite<'_>]) -> Statement {
    let error = |write: &FencedWrite<'_>| write.report?.error.clone();
    let input = with_work(Input::of(writes), |it| it.work)
        .column("receipt", |it| it.receipt)
        .column("fence", |it| it.fence)
        .column("is_detached", |it| it.detachment.is_some())
        .column("is_job_removed", |it| it.detachment.is_some_and(|it| it.is_job_removed))
        .column("must_have_expired", |it| it.must_have_expired)
        .column("claim_id", |it| it.claim_id)
        .column("successes", |it| i64::from(it.report.is_some() && error(it).is_none()))
        .column("failures", |it| i64::from(error(it).is_some() && !it.was_counted))
        .column("is_backfill", |it| it.report.is_some_and(|report| report.is_backfill))
        .column("error", error)
        .column("duration_us", |it| it.report.map(|report| micros(report.duration)));
    by_writer(ACCEPT_WRITES, writer).input(input)
}

impl<D: Database> SqlStore<D> {
    pub(super) fn read_receipts(
        &self,
        instance: Token,
        first_call: CallNumber,
    ) -> Result<Vec<ClaimId>, Error> {
        let statement = Statement::new(RECEIPTS).bind("instance", instance);
        let (_, rows) = self.query(Purpose::Finish, statement.bind("first_call", first_call))?;
        let mut claims = Vec::new();
        for list in rows.iter().filter_map(|row| row.text("claim_ids")) {
            claims.extend(list.split(' ').filter_map(|id| id.parse::<ClaimId>().ok()));
        }
        Ok(claims)
    }

    pub(super) fn fold(&self, most: usize) -> Result<usize, Error> {
        // Marking the rows first means that those which commit meanwhile are left for next time.
        let fold = fresh_token();
        let choose = Statement::new(CHOOSE_COUNTS_TO_FOLD).bind("fold", fold).bind("most", most);
        let add = with_key_range(Statement::new(FOLD_COUNTS), &KeyRange::default());
        let answer = self.try_run(Purpose::Maintain, vec![choose, add.bind("fold", fold)])?;
        Ok(answer.map_or(0, |answer| answer.results[0].changed as usize))
    }

    pub(super) fn delete_own_receipts(
        &self,
        instance: Token,
        before: CallNumber,
        most: usize,
    ) -> Result<usize, Error> {
        let statement = Statement::new(DELETE_RECEIPTS).bind("instance", instance);
        let statement = statement.bind("before", before).bind("most", most);
        Ok(self.query(Purpose::Maintain, statement)?.1.changed as usize)
    }
}
