//! Migrating a database that running replicas and the application are using.
//!
//! Each turn is a short transaction, under an advisory lock, that reads what is recorded and takes
//! the next step. It gives way rather than wait for a lock, since every later statement on the
//! table would queue behind it. So any number of processes can migrate at once, any of them can
//! carry on after another is killed, and nothing depends on a session that a pooler would not keep.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Error, Row};

use super::api_roles::{self, Grant};
use super::back_off::BackOff;
use super::connect::Connector;
use super::connection::Connection;
use super::errors::{describe, is_conflict, no_answer};
use super::index_build::{self, IndexBuild};
use super::migrations::{STEPS, all_tables, written_tables};
use super::pooler::has_own_session;
use super::rights;
use super::row_security;
use super::settings::quote_name;
use crate::jobs::store::migration::Migrate;
use crate::jobs::store::migration::steps::{
    Recorded, RecordedStep, Step, deadline_for, out_of_time,
};
use crate::jobs::store::open::Access;
use crate::jobs::store::purpose::CALL_DEADLINE;
use crate::jobs::telemetry::warn_or_print;

const RETRY: BackOff = BackOff::between(Duration::from_millis(10), Duration::from_millis(500));

/// The key is "punctual" in ASCII.
const TAKE_TURN: &str = "SELECT pg_try_advisory_xact_lock(8103504477957742956)";

/// This lock holds up no reader or writer, so it can be waited for until autovacuum gives way,
/// which takes a second.
const DISPLACE_AUTOVACUUM: &str = "SET LOCAL lock_timeout = '2s';
    LOCK punctual_one_shots, punctual_jobs IN SHARE UPDATE EXCLUSIVE MODE";

/// The longest that a step makes other statements queue while it waits for a table.
const GIVE_WAY: &str = "SET LOCAL lock_timeout = '50ms'";

const TABLES: &str =
    "SELECT relname::text FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname = $1 AND relname IN ('punctual_schema', 'punctual_migrations')";

const RECORD: &str = "INSERT INTO punctual_migrations (name, oldest_release, applied_at)
    VALUES ($1, $2, now()) ON CONFLICT (name) DO UPDATE SET applied_at = now()";

pub(super) struct Migration<'a> {
    connector: &'a Connector,
    connection: &'a Connection,
    schema: &'a str,
    account: &'a str,
    access: Access,
    migrate: Migrate,
    deadline: Option<Instant>,
}

/// Why a turn ended without taking a step.
enum Setback {
    /// Something is in the way for now.
    Blocked(&'static str),
    /// The account lacks a right.
    Denied(String),
    Failed(String),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        if is_conflict(&error) {
            Self::Blocked("an open transaction was using them")
        } else if error.code() == Some(&SqlState::INSUFFICIENT_PRIVILEGE) {
            Self::Denied(describe(&error))
        } else {
            Self::Failed(describe(&error))
        }
    }
}

impl<'a> Migration<'a> {
    pub fn new(
        connector: &'a Connector,
        connection: &'a Connection,
        schema: &'a str,
        account: &'a str,
        access: Access,
    ) -> Self {
        let migrate = match access {
            Access::ReadOnly => Migrate::Never,
            Access::ReadWrite(migrate) => migrate,
        };
        let deadline = deadline_for(migrate).map(Instant::from_std);
        Self { connector, connection, schema, account, access, migrate, deadline }
    }

    /// Returns once the tables are up to date and the account may use them. An error is its cause.
    pub async fn run(&self) -> Result<(), String> {
        let mut back_off = RETRY;
        let mut warn_at = Some(Instant::now() + CALL_DEADLINE);
        loop {
            let obstacle = match self.take_turn().await {
                Ok(true) => return Ok(()),
                Ok(false) => continue,
                Err(Setback::Blocked(obstacle)) => obstacle,
                Err(Setback::Denied(cause)) => {
                    return Err(rights::advice(&cause, self.schema, self.account, self.access));
                }
                Err(Setback::Failed(cause)) => return Err(cause),
            };
            if self.execute("ROLLBACK").await.is_err() {
                return Err(format!("the connection was lost while {obstacle}"));
            }
            sleep(back_off.next_wait()).await;
            if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                return Err(out_of_time(obstacle));
            }
            if warn_at.take_if(|at| *at <= Instant::now()).is_some() {
                tracing::warn!(obstacle, "still waiting to migrate the tables");
            }
        }
    }

    /// True once nothing is left to do. An error leaves the transaction open.
    async fn take_turn(&self) -> Result<bool, Setback> {
        self.execute(&format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL search_path = {}; {GIVE_WAY};
             SET LOCAL statement_timeout = 0;
             SET LOCAL idle_in_transaction_session_timeout = '5s'",
            quote_name(self.schema)
        ))
        .await?;
        let has_turn: bool = self.query(TAKE_TURN, &[]).await?[0].try_get(0)?;
        self.check_row_security().await?;
        let recorded = self.read_recorded().await?;
        let pending = recorded.pending(STEPS, self.migrate).map_err(Setback::Failed)?;
        let Some(next) = pending.first() else {
            self.check_rights().await?;
            return self.execute("COMMIT").await.map(|()| true);
        };
        if !has_turn {
            return Err(Setback::Blocked("another process was migrating them"));
        }
        let revoked = if recorded.formats.is_none() {
            self.create_tables().await?
        } else if !self.query(rights::OWNS_TABLES, &[]).await?[0].try_get::<_, bool>(0)? {
            // It might manage some of the steps, and leave tables that the owner cannot use.
            return Err(Setback::Denied(
                "the tables need migrating, which only their owner may do".into(),
            ));
        } else if let Some(index) = IndexBuild::of(next) {
            return self.build_index(next, &index).await.map(|()| false);
        } else {
            self.apply(next).await?
        };
        // Sent only now, so that a step whose caller has given up never commits.
        self.execute("COMMIT").await?;
        if !revoked.is_empty() {
            warn_or_print(&api_roles::notice(&revoked));
        }
        Ok(false)
    }

    /// Takes a step that is one transaction, and returns the grants that it revoked.
    async fn apply(&self, step: &Step) -> Result<Vec<Grant>, Setback> {
        let mut kept = self.api_role_grants().await?;
        if step.name == api_roles::STEP_FOR_EXISTING_TABLES {
            kept.retain(|grant| !all_tables().any(|table| table == grant.name));
        }
        self.execute_long(&format!("{DISPLACE_AUTOVACUUM}; {GIVE_WAY}; {}", step.sql)).await?;
        let revoked = self.revoke_from_api_roles(&kept).await?;
        self.copy_rights(step).await?;
        self.record(step).await?;
        Ok(revoked)
    }

    async fn read_recorded(&self) -> Result<Recorded, Setback> {
        let tables = self.query(TABLES, &[self.schema]).await?;
        let exists = |name: &str| tables.iter().any(|row| row.try_get(0).ok() == Some(name));
        let mut recorded = Recorded::default();
        if exists("punctual_schema") {
            let rows = self.query("SELECT version::bigint FROM punctual_schema", &[]).await?;
            recorded.formats =
                Some(rows.iter().map(|row| row.try_get(0)).collect::<Result<_, _>>()?);
        }
        if exists("punctual_migrations") {
            let steps =
                "SELECT name, oldest_release, applied_at IS NOT NULL FROM punctual_migrations";
            for row in self.query(steps, &[]).await? {
                let (name, oldest_release) = (row.try_get(0)?, row.try_get(1)?);
                recorded.steps.push(RecordedStep {
                    name,
                    oldest_release,
                    is_applied: row.try_get(2)?,
                });
            }
        }
        Ok(recorded)
    }

    /// Nobody can be using new tables, so every step goes in one transaction. Returns the grants
    /// that it revoked.
    async fn create_tables(&self) -> Result<Vec<Grant>, Setback> {
        // `IF NOT EXISTS` would need the right to create a schema even where it exists.
        if self
            .query("SELECT FROM pg_namespace WHERE nspname = $1", &[self.schema])
            .await?
            .is_empty()
        {
            self.execute(&format!("CREATE SCHEMA {}", quote_name(self.schema))).await?;
        }
        let kept = self.api_role_grants().await?;
        let scripts =
            Vec::from_iter(STEPS.iter().map(|step| step.sql.replace(" CONCURRENTLY", "")));
        self.execute_long(&scripts.join(";\n")).await?;
        for step in &STEPS[1..] {
            self.record(step).await?;
        }
        self.revoke_from_api_roles(&kept).await
    }

    /// Takes the index one move towards being valid and recorded, and ends the transaction.
    async fn build_index(&self, step: &Step, index: &IndexBuild) -> Result<(), Setback> {
        let state = self.query(index_build::STATE, &[index.name, index.table, step.name]).await?;
        let (exists, is_valid, is_busy): (bool, bool, bool) =
            (state[0].try_get(0)?, state[0].try_get(1)?, state[0].try_get(2)?);
        if is_valid {
            self.record(step).await?;
            return self.execute("COMMIT").await;
        }
        if is_busy {
            return Err(Setback::Blocked("another process was building an index or vacuuming"));
        }
        self.query(index_build::MARK_STARTED, &[step.name, step.oldest_release]).await?;
        self.execute("COMMIT").await?;
        self.lift_timeouts().await?;
        if exists {
            // A build that was stopped leaves an index that writes maintain and no query can use.
            self.execute_long(&index.drop_statement(self.schema)).await?;
        }
        self.execute_long(&index.create_statement(self.schema)).await
    }

    /// A concurrent build runs outside any transaction, so only a session setting can lift the
    /// account's timeouts. Behind a transaction pooler that setting would reach other clients.
    async fn lift_timeouts(&self) -> Result<(), Setback> {
        let Ok(other) = self.connector.connect().await else { return Ok(()) };
        if self.promptly(has_own_session(&self.connection.client, &other.client)).await? {
            self.execute("SET statement_timeout = 0; SET lock_timeout = 0").await?;
        }
        Ok(())
    }

    async fn record(&self, step: &Step) -> Result<(), Setback> {
        self.query(RECORD, &[step.name, step.oldest_release]).await.map(drop)
    }

    async fn api_role_grants(&self) -> Result<Vec<Grant>, Setback> {
        let rows = self.query(api_roles::GRANTS, &[self.schema]).await?;
        Ok(rows.iter().map(Grant::read).collect::<Result<_, _>>()?)
    }

    /// Revokes and returns every grant of theirs that is not among those to be `kept`.
    async fn revoke_from_api_roles(&self, kept: &[Grant]) -> Result<Vec<Grant>, Setback> {
        let mut grants = self.api_role_grants().await?;
        grants.retain(|grant| !kept.contains(grant));
        for grant in &grants {
            if !grant.may_revoke {
                return Err(Setback::Denied(format!("must be owner of {}", grant.name)));
            }
            self.execute(&grant.revoke_statement()).await?;
        }
        Ok(grants)
    }

    /// Whoever could use the store before a migration can use it afterwards.
    async fn copy_rights(&self, step: &Step) -> Result<(), Setback> {
        for table in step.new_tables() {
            for row in self.query(rights::COPY, &[table, rights::model_for(table)]).await? {
                self.execute(row.try_get(0)?).await?;
            }
        }
        Ok(())
    }

    /// An account that lacks a right should fail now, and not when the first job is due.
    async fn check_rights(&self) -> Result<(), Setback> {
        let written = Vec::from_iter(written_tables()).join(",");
        match self
            .query(rights::MISSING, &[&written, rights::needed_for(self.access)])
            .await?
            .first()
        {
            Some(row) => {
                let table: &str = row.try_get(0)?;
                Err(Setback::Denied(format!("permission denied for table {table}")))
            }
            None => Ok(()),
        }
    }

    /// It comes before reading the recorded steps, which a policy could hide too.
    async fn check_row_security(&self) -> Result<(), Setback> {
        let rows = self.query(&row_security::hidden_tables(self.access), &[]).await?;
        let mut tables = rows.iter().map(|row| row.try_get(0)).collect::<Result<Vec<_>, _>>()?;
        if tables.is_empty() {
            return Ok(());
        }
        tables.sort_unstable();
        tables.dedup();
        Err(Setback::Failed(row_security::advice(&tables, self.schema, self.account)))
    }

    async fn query(&self, sql: &str, texts: &[&str]) -> Result<Vec<Row>, Setback> {
        let parameters: Vec<(&(dyn ToSql + Sync), _)> =
            texts.iter().map(|text| (text as _, Type::TEXT)).collect();
        self.promptly(self.connection.client.query_typed(sql, &parameters)).await
    }

    async fn execute(&self, sql: &str) -> Result<(), Setback> {
        self.promptly(self.connection.client.batch_execute(sql)).await
    }

    /// For a statement whose time grows with the tables.
    async fn execute_long(&self, sql: &str) -> Result<(), Setback> {
        let work = self.connection.client.batch_execute(sql);
        let Some(deadline) = self.deadline else { return Ok(work.await?) };
        let late = || out_of_time("a step was slow, or waited for an older transaction to end");
        Ok(self.until(deadline, work).await.ok_or_else(|| Setback::Failed(late()))??)
    }

    async fn promptly<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Setback> {
        let outcome = self.until(Instant::now() + CALL_DEADLINE, work).await;
        Ok(outcome.ok_or_else(|| Setback::Failed(no_answer(CALL_DEADLINE)))??)
    }

    /// Work that runs out of time is stopped on the server before anyone hears that it failed.
    async fn until<F: Future>(&self, deadline: Instant, work: F) -> Option<F::Output> {
        let mut work = pin!(work);
        let outcome = timeout_at(deadline, &mut work).await;
        if outcome.is_err() {
            self.connection.cancel(work).await;
        }
        outcome.ok()
    }
}
