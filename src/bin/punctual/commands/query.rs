//! From options to queries.

use punctual::{Jobs, Query, TriggerStatus};

use crate::args::Filters;
use crate::error::CliResult;

pub fn filtered(mut query: Query, filters: &Filters) -> Query {
    let Filters { key, prefix, failed, since } = filters;
    if let Some(key) = key {
        query = query.key(key);
    }
    if let Some(prefix) = prefix {
        query = query.key_prefix(prefix);
    }
    if let Some(since) = since {
        query = query.since(*since);
    }
    if *failed { query.failed() } else { query }
}

pub fn is_filtered(Filters { key, prefix, failed, since }: &Filters) -> bool {
    key.is_some() || prefix.is_some() || *failed || since.is_some()
}

pub fn trigger(jobs: &Jobs, job: &str, key: &str) -> CliResult<Option<TriggerStatus>> {
    Ok(jobs.triggers(&Query::job(job).key(key))?.items.pop())
}
