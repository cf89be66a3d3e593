//! Counting the rows of an index of any size, in calls of bounded size.

use super::admin::{Admin, Scan, ScanIndex};
use crate::error::Error;
use crate::jobs::model::query::Filter;

const LONGEST_STRIDE: u64 = 100_000;
/// So few rows are fetched, and not skipped over.
const FETCHED: u64 = 1000;

/// How many rows pass the filter, counting no further than `most`. The index must be ascending.
pub(crate) fn count(
    store: &dyn Admin,
    job: &str,
    index: ScanIndex,
    filter: &Filter,
    most: u64,
) -> Result<u64, Error> {
    let (mut total, mut stride, mut from) = (0, LONGEST_STRIDE, None);
    while total < most {
        let rows = stride.min(most - total);
        let (skip, limit) = if rows > FETCHED { (rows - 1, 1) } else { (0, rows as usize) };
        let scan = Scan { job, index, filter, from: from.clone(), skip, limit };
        let found = store.scan(&[scan])?.concat();
        match found.last() {
            Some(last) if found.len() == limit => {
                (total, from) = (total + rows, Some(last.position.next()))
            }
            _ if rows > FETCHED => stride = (rows / 10).max(FETCHED),
            _ => return Ok(total + found.len() as u64),
        }
    }
    Ok(total)
}
