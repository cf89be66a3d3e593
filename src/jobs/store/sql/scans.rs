//! Walking the indexes of one-shots and triggers.

use super::columns::{priority_level, state_label};
use super::kept::KEPT_AT;
use super::rows::Row;
use super::statement::Statement;
use crate::jobs::model::cursor::Position;
use crate::jobs::model::query::Filter;
use crate::jobs::store::admin::{Listed, Scan, ScanIndex};
use crate::time::Moment;

const WAITING: &str = include_str!("statements/scan_waiting.sql");
const RETRYING: &str = include_str!("statements/scan_retrying.sql");
const LEASED: &str = include_str!("statements/scan_leased.sql");
const FAILED_NEWEST_FIRST: &str = include_str!("statements/scan_failed_newest_first.sql");
const FAILED_OLDEST_FIRST: &str = include_str!("statements/scan_failed_oldest_first.sql");
const SUCCEEDED: &str = include_str!("statements/scan_succeeded.sql");
const ONE_SHOTS_BY_KEY: &str = include_str!("statements/scan_one_shots_by_key.sql");
const GROUP: &str = include_str!("statements/scan_group.sql");
const TRIGGERS: &str = include_str!("statements/scan_triggers.sql");
const FAILING_TRIGGERS: &str = include_str!("statements/scan_failing_triggers.sql");

/// Binds what a one-shot is tested against.
pub(super) fn filtered(statement: Statement, filter: &Filter) -> Statement {
    let mark = filter.unchanged_since.map(|mark| mark.0);
    statement
        .bind("group", filter.group.as_deref())
        .bind("since", filter.since)
        .bind("until", filter.until)
        .bind("state", filter.state.map(state_label))
        .bind("skips_succeeded", filter.skips_succeeded)
        .bind("last_place", mark)
        .bind("last_failed_at", mark.map(|micros| Moment::from(micros) * 1000))
}

pub(super) fn statement_of(scan: &Scan<'_>) -> Statement {
    let Scan { job, index, filter, from, skip, limit } = scan;
    let statement = match *index {
        ScanIndex::Waiting(priority) => {
            Statement::new(WAITING).bind("priority", priority_level(priority))
        }
        ScanIndex::Retrying => Statement::new(RETRYING),
        ScanIndex::Leased => Statement::new(LEASED).bind("unlimited", i64::MAX),
        ScanIndex::FailedNewestFirst => Statement::new(FAILED_NEWEST_FIRST),
        ScanIndex::FailedOldestFirst => Statement::new(FAILED_OLDEST_FIRST),
        ScanIndex::Succeeded => Statement::new(SUCCEEDED),
        ScanIndex::OneShotsByKey => Statement::new(ONE_SHOTS_BY_KEY),
        ScanIndex::Group => Statement::new(GROUP),
        ScanIndex::TriggersByKey => {
            Statement::new(if filter.failed { FAILING_TRIGGERS } else { TRIGGERS })
        }
    };
    // A one-shot is not ready, and does not end, before it is due, so `since` also bounds the walk.
    let earliest = filter.since.unwrap_or(Moment::MIN);
    let start = if *index == ScanIndex::FailedNewestFirst { Moment::MAX } else { earliest };
    let (at, serial) = from.as_ref().map_or((start, i64::MIN), |from| (from.at, from.serial));
    let past_kept = (at, serial).max((KEPT_AT + 1, i64::MIN));
    filtered(statement, filter)
        .bind("kept_at", KEPT_AT)
        .bind("at_past_kept", past_kept.0)
        .bind("serial_past_kept", past_kept.1)
        .bind("job", *job)
        .bind("at", at)
        .bind("serial", serial)
        .bind("key", scan.first_key())
        .bind("last_key", &*filter.keys.last)
        .bind("earliest", earliest)
        .bind("skip", *skip)
        .bind("most", *limit)
}

pub(super) fn read_listed(scan: &Scan<'_>, row: Row<'_>) -> Listed {
    let key = row.text("key").unwrap_or_default().to_string();
    let mut position = Position { key, job: scan.job.to_owned(), ..Position::default() };
    if !matches!(scan.index, ScanIndex::OneShotsByKey | ScanIndex::TriggersByKey) {
        position.is_failed =
            matches!(scan.index, ScanIndex::FailedNewestFirst | ScanIndex::FailedOldestFirst);
        (position.at, position.serial) =
            (row.time("at").unwrap_or_default(), row.int("place").unwrap_or_default());
    }
    Listed { position, bytes: row.count("bytes") as usize }
}
