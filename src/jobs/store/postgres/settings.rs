//! How each transaction starts. Every setting is local to it, so none is left on a pooler's connection.

use std::time::Duration;

use crate::jobs::store::purpose::Purpose;

/// Long enough to wait for another call's commit, and too short to keep a connection from others.
pub(super) const LOCK_TIMEOUT: Duration = Duration::from_millis(25);

/// Statistics that were taken of a drained queue make a scan or a sort look free. With an incremental
/// sort the planner takes format 1's index, and sorts every row that is due at one time. PostgreSQL 12
/// has no setting for those.
const GUIDE_THE_PLANNER: &str = "set_config('jit', 'off', true),
    set_config('enable_seqscan', 'off', true), set_config('enable_sort', 'off', true),
    CASE WHEN current_setting('enable_incremental_sort', true) = 'on'
    THEN set_config('enable_incremental_sort', 'off', true) END";

/// Without this the server would go on planning each call for its own values.
const REUSE_PLANS: &str = ", set_config('plan_cache_mode', 'force_generic_plan', true)";

/// The transaction's first query. It gives the time, and makes the settings that can wait until then,
/// since a prepared query does that more cheaply than `SET`.
///
/// It overrides a server that would report a commit before it is on disk. `on` would also wait for
/// standbys, which whoever chose `off` did not ask for.
pub(super) fn now_and_overrides(purpose: Purpose, is_prepared: bool) -> String {
    let commit = if purpose == Purpose::Admit {
        // If a crash undoes an admission, its wakes come back with it. The log is written in order,
        // so the commit of a later claim puts the admission on disk too.
        "set_config('synchronous_commit', 'off', true)"
    } else {
        "CASE WHEN current_setting('synchronous_commit') = 'off'
        THEN set_config('synchronous_commit', 'local', true) END"
    };
    let plans = if is_prepared { REUSE_PLANS } else { "" };
    format!("SELECT now(), {commit}, {GUIDE_THE_PLANNER}{plans}")
}

/// Without a schema, the account's search path finds the tables.
pub(super) fn begin(time_limit: Duration, schema: Option<&str>) -> String {
    // The server gives up just before the caller does, so that its reason is the one reported,
    // and no lock outlives a process that stalls or is cut off while it sends. Only
    // `tcp_user_timeout` ends a transaction whose process has stopped reading the reply.
    let millis = time_limit.as_millis() * 9 / 10;
    let lock_millis = LOCK_TIMEOUT.as_millis();
    let path = schema.map(|schema| format!("; SET LOCAL search_path = {}", quote_name(schema)));
    format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = {millis}; \
         SET LOCAL idle_in_transaction_session_timeout = {millis}; \
         SET LOCAL tcp_user_timeout = {millis}; \
         SET LOCAL lock_timeout = {lock_millis}{}",
        path.unwrap_or_default()
    )
}

/// `name` as an SQL identifier.
pub(super) fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
