//! Counts the one-shots in each state, and leaves out the states that would be slow to count.

use super::filter::Scope;
use crate::dashboard::view::format::MOST_COUNTED;
use crate::error::Error;
use crate::jobs::{GroupStatus, Jobs, OneShotState};

/// Counting one state under a prefix reads every key with that prefix, so it stops at this many.
const MOST_KEYS_READ: u64 = 5000;

type Counts = Vec<(OneShotState, u64)>;

/// `group` is the status of the scope's group, if that has one.
pub(super) fn count_states(
    jobs: &Jobs,
    scope: Scope<'_>,
    group: Option<&GroupStatus>,
) -> Result<Counts, Error> {
    let has_prefix = !scope.prefix.is_empty();
    if !has_prefix && !scope.group.is_empty() {
        return count_in_group(jobs, scope, group);
    }
    let every_group = Scope { group: "", ..scope }.query();
    if has_prefix && jobs.count_one_shots(&every_group, MOST_KEYS_READ)? == MOST_KEYS_READ {
        return Ok(Vec::new());
    }
    let count = |state| jobs.count_one_shots(&scope.query().state(state), MOST_COUNTED);
    let retrying = count(OneShotState::Retrying)?;
    let mut counts = vec![
        (OneShotState::Failed, count(OneShotState::Failed)?),
        (OneShotState::Retrying, retrying),
        (OneShotState::Running, count(OneShotState::Running)?),
        (OneShotState::Succeeded, count(OneShotState::Succeeded)?),
    ];
    // The waiting share an index with the retrying, so counting them may read all the retrying.
    if has_prefix || retrying < MOST_COUNTED {
        counts.push((OneShotState::Waiting, count(OneShotState::Waiting)?));
    }
    Ok(counts)
}

/// A query for a group's failed or retrying one-shots reads those of the whole job, so their counts
/// come from its status.
fn count_in_group(
    jobs: &Jobs,
    scope: Scope<'_>,
    group: Option<&GroupStatus>,
) -> Result<Counts, Error> {
    let count = |state| jobs.count_one_shots(&scope.query().state(state), MOST_COUNTED);
    let (waiting_or_retrying, failed) = group.map_or((0, 0), |it| (it.waiting, it.failed));
    let mut counts = vec![
        (OneShotState::Failed, failed),
        (OneShotState::Running, count(OneShotState::Running)?),
    ];
    // Counting the waiting may read the whole group.
    if waiting_or_retrying < MOST_COUNTED && failed < MOST_COUNTED {
        let waiting = count(OneShotState::Waiting)?;
        counts.push((OneShotState::Waiting, waiting));
        counts.push((OneShotState::Retrying, waiting_or_retrying.saturating_sub(waiting)));
    }
    Ok(counts)
}
