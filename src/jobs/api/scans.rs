//! Which indexes answer a query, and walking one in batches.

use super::route::Route;
use crate::error::Error;
use crate::jobs::model::one_shot::{OneShotState, Priority};
use crate::jobs::model::query::{CheckedQuery, Filter};
use crate::jobs::store::admin::{Scan, ScanIndex};
use crate::jobs::store::batch_size::BatchSize;
use crate::jobs::store::batches::in_batches;

pub(super) const WAITING: [ScanIndex; 3] = [
    ScanIndex::Waiting(Priority::High),
    ScanIndex::Waiting(Priority::Normal),
    ScanIndex::Waiting(Priority::Low),
];

/// The indexes that between them hold each one-shot that the query matches, once. All ascend.
pub(super) fn one_shot_indexes(query: &CheckedQuery) -> Vec<ScanIndex> {
    use ScanIndex::{FailedOldestFirst, Leased, OneShotsByKey, Retrying};
    // A one-shot whose lease has expired waits again, but is still among the leased.
    match query.filter.state {
        _ if query.is_by_key => vec![OneShotsByKey],
        None | Some(OneShotState::Waiting) if query.filter.group.is_some() => {
            vec![ScanIndex::Group]
        }
        None => [&WAITING[..], &[Leased, FailedOldestFirst]].concat(),
        Some(OneShotState::Waiting) => [&WAITING[..], &[Leased]].concat(),
        Some(OneShotState::Retrying) => vec![Retrying, Leased],
        Some(OneShotState::Running) => vec![Leased],
        Some(OneShotState::Failed) => vec![FailedOldestFirst],
        Some(OneShotState::Succeeded) => vec![ScanIndex::Succeeded],
    }
}

/// The job that the query names, or else every job in the store that has work.
pub(super) fn jobs_of(route: &Route, query: &CheckedQuery) -> Result<Vec<String>, Error> {
    query.job.clone().map_or_else(|| route.store().jobs_with_work(), |job| Ok(vec![job]))
}

/// Gives `act` the keys along an ascending index, a batch at a time. It applies only the part of the
/// filter that the index is sorted by. The rest is for `act` to apply, since a scan for rare matches could be a long one.
pub(super) fn for_each_batch(
    route: &Route,
    job: &str,
    index: ScanIndex,
    Filter { keys, group, .. }: &Filter,
    mut act: impl FnMut(&[String]) -> Result<(), Error>,
) -> Result<(), Error> {
    let group = if index == ScanIndex::Group { group.clone() } else { None };
    let (filter, mut from) = (&Filter { keys: keys.clone(), group, ..Filter::default() }, None);
    in_batches(&mut BatchSize::for_bulk_changes(), |limit| {
        let scan = Scan { job, index, filter, from: from.take(), skip: 0, limit };
        let listed = route.store().scan(&[scan])?.pop().unwrap_or_default();
        from = listed.last().map(|last| last.position.next());
        let keys: Vec<_> = listed.into_iter().map(|it| it.position.key).collect();
        if !keys.is_empty() {
            act(&keys)?;
        }
        Ok(keys.len())
    })
}
