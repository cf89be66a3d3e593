//! A migration step that builds an index without holding up writers.
//!
//! Such a build cannot run in a transaction, so no lock of ours keeps two from starting, and two at
//! once would deadlock. A process marks the step as started, which keeps the others away for the
//! moment until its build shows in `pg_locks`.

use super::settings::quote_name;
use crate::jobs::store::migration::steps::Step;

/// Of the index `$1` on the table `$2` in the step `$3`: whether it exists, whether it is valid,
/// and whether to wait for someone else. Autovacuum, which has no user, gives way by itself.
pub(super) const STATE: &str = "SELECT
    to_regclass($1) IS NOT NULL,
    EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass($1) AND indisvalid),
    EXISTS (
        SELECT FROM pg_locks JOIN pg_stat_activity USING (pid)
        WHERE datname = current_database() AND relation = to_regclass($2)
            AND mode = 'ShareUpdateExclusiveLock' AND usesysid IS NOT NULL
    ) OR EXISTS (
        SELECT FROM punctual_migrations
        WHERE name = $3 AND started_at BETWEEN now() - interval '2s' AND clock_timestamp()
    )";

pub(super) const MARK_STARTED: &str = "INSERT INTO punctual_migrations (name, oldest_release)
    VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET started_at = now()";

/// The parts of `CREATE INDEX CONCURRENTLY name ON table definition`.
pub(super) struct IndexBuild {
    create: &'static str,
    pub name: &'static str,
    pub table: &'static str,
    definition: &'static str,
}

impl IndexBuild {
    pub fn of(step: &Step) -> Option<Self> {
        let (create, rest) = step.sql.split_once(" CONCURRENTLY ")?;
        let (name, rest) = rest.split_once(char::is_whitespace)?;
        let rest = rest.trim_start().strip_prefix("ON ")?;
        let (table, definition) = rest.split_once(char::is_whitespace)?;
        Some(Self { create, name, table, definition })
    }

    /// Outside a transaction, the search path is not ours to set.
    pub fn create_statement(&self, schema: &str) -> String {
        let (Self { create, name, table, definition }, schema) = (self, quote_name(schema));
        format!("{create} CONCURRENTLY IF NOT EXISTS {name} ON {schema}.{table} {definition}")
    }

    pub fn drop_statement(&self, schema: &str) -> String {
        format!("DROP INDEX CONCURRENTLY IF EXISTS {}.{}", quote_name(schema), self.name)
    }
}
