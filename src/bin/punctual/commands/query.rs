//! From options to queries.

use punctual::{Jobs, OneShotState, OneShotStatus, Query, TriggerStatus};

use crate::args::{Filters, OneShotFilters, State};
use crate::error::CliResult;

pub fn filtered(mut query: Query, filters: &Filters) -> Query {
    let Filters { key, prefix, failed, since, until } = filters;
    if let Some(key) = key {
        query = query.key(key);
    }
    if let Some(prefix) = prefix {
        query = query.key_prefix(prefix);
    }
    if let Some(since) = since {
        query = query.since(*since);
    }
    if let Some(until) = until {
        query = query.until(*until);
    }
    if *failed { query.failed() } else { query }
}

pub fn is_filtered(Filters { key, prefix, failed, since, until }: &Filters) -> bool {
    key.is_some() || prefix.is_some() || *failed || since.is_some() || until.is_some()
}

pub fn one_shots_of(job: &str, OneShotFilters { state, group }: &OneShotFilters) -> Query {
    let query = match group {
        Some(name) => Query::job(job).group(name),
        None => Query::job(job),
    };
    match state {
        None => query,
        Some(State::Waiting) => query.state(OneShotState::Waiting),
        Some(State::Running) => query.state(OneShotState::Running),
        Some(State::Retrying) => query.state(OneShotState::Retrying),
        Some(State::Failed) => query.state(OneShotState::Failed),
        Some(State::Succeeded) => query.state(OneShotState::Succeeded),
    }
}

pub fn one_shot(jobs: &Jobs, job: &str, key: &str) -> CliResult<Option<OneShotStatus>> {
    Ok(jobs.one_shots(&Query::job(job).key(key))?.items.pop())
}

pub fn trigger(jobs: &Jobs, job: &str, key: &str) -> CliResult<Option<TriggerStatus>> {
    Ok(jobs.triggers(&Query::job(job).key(key))?.items.pop())
}

/// Counts a job's kept successes, which a query with no state leaves out.
pub fn count_successes(jobs: &Jobs, job: &str, limit: u64) -> CliResult<u64> {
    Ok(jobs.count_one_shots(&Query::job(job).state(OneShotState::Succeeded), limit)?)
}
