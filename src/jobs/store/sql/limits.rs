//! `max_running` and `rate_limit` in SQL.
//!
//! Counting and then claiming is a race, so a limited job's claim takes a lock, writes a *grant* of
//! as many runs as the limits allow, claims within it, and cuts the grant down to what it took.

use std::sync::Arc;

use super::database::{Answer, Database};
use super::statement::Statement;
use crate::jobs::model::time::LARGEST_STEP_BACK;
use crate::jobs::store::purpose::CALL_DEADLINE;
use crate::jobs::store::queue::Grant;
use crate::time::{Moment, duration_of, later};

const FORGET_GRANTS: &str = include_str!("statements/forget_grants.sql");
const OPEN_GRANT: &str = include_str!("statements/open_grant.sql");
const CLOSE_GRANT: &str = include_str!("statements/close_grant.sql");

/// What goes before the claim.
pub(super) fn open_grant<D: Database>(grant: Option<&Grant>) -> Vec<Statement> {
    let Some(grant) = grant else { return Vec::new() };
    let statement = |text| with_rate(text, grant);
    let forget = statement(FORGET_GRANTS)
        .bind("largest_step_back", duration_of(LARGEST_STEP_BACK))
        .bind("never", Moment::MAX);
    let open = statement(OPEN_GRANT)
        .bind("most", grant.most)
        .bind("max_running", grant.limits.max_running);
    D::STATEMENTS.lock_limited_job.map(statement).into_iter().chain([forget, open]).collect()
}

/// What goes last.
pub(super) fn close_grant(grant: Option<&Grant>) -> Option<Statement> {
    let grant = grant?;
    // A trigger's lease is dated by the call that loaded it, which came before this one.
    Some(
        with_rate(CLOSE_GRANT, grant)
            .bind("token", grant.token)
            .bind("longest_claim", 2 * CALL_DEADLINE),
    )
}

fn with_rate(text: &'static str, Grant { job, limits, .. }: &Grant) -> Statement {
    Statement::frequent(text)
        .bind("job", Arc::clone(job))
        .bind("rate", limits.rate.map(|(runs, _)| runs))
        .bind("per", limits.rate.map(|(_, per)| per).unwrap_or_default())
}

/// When the rate limit has room again, if it is used up.
pub(super) fn limited_until(grant: Option<&Grant>, answer: &Answer) -> Option<Moment> {
    let (runs, per) = grant?.limits.rate?;
    let window =
        answer.results.last()?.first().filter(|row| row.count("in_window") >= runs.into())?;
    Some(later(window.time("oldest_at")?, per))
}
