//! The store that replicas on several machines share.

mod api_roles;
mod application;
mod back_off;
mod cancel;
mod connect;
mod connection;
mod connections;
mod destination;
mod errors;
mod index_build;
mod migrate;
mod migrations;
mod notices;
mod passfile;
mod plan_cache;
mod pool;
mod pooler;
mod prepare;
mod rights;
mod row_security;
mod runtime;
mod schema;
mod server;
mod settings;
#[cfg(all(test, unix))]
#[path = "../../../../tests/support/postgres.rs"]
pub(crate) mod test_server;
mod tls;
mod transaction;
mod types;
mod url;
mod verifier;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use self::server::Server;
use super::backend::Backend;
use super::open::Access;
use super::purpose::Purpose;
use super::sql::database::{Answer, Database, OwnStatements};
use super::sql::read_only::ReadOnly;
use super::sql::statement::Statement;
use super::sql::store::SqlStore;
use super::sql::value::Value;
use super::subscription::{Notice, OnNotice, Subscription};
use crate::error::Error;

/// `rest` is what follows `postgres:` in the URL.
pub(super) fn open(rest: &str, access: Access) -> Result<Arc<dyn Backend>, Error> {
    let server = Server::open(rest, access)?;
    Ok(match access {
        Access::ReadOnly => Arc::new(SqlStore::new(ReadOnly(server))),
        Access::ReadWrite(_) => Arc::new(SqlStore::new(server)),
    })
}

/// Opens the driver alone, for a caller that puts something between it and the store.
#[cfg(test)]
#[allow(dead_code, reason = "only the simulation calls it, and that needs SQLite")]
pub(crate) fn open_driver(rest: &str) -> Result<impl Database + use<>, Error> {
    Server::open(rest, Access::ReadWrite(super::migration::Migrate::UntilDone))
}

impl Database for Server {
    const STATEMENTS: OwnStatements = OwnStatements {
        enqueue: include_str!("statements/enqueue.sql"),
        enqueue_one: Some(include_str!("statements/enqueue_one.sql")),
        enqueue_members: Some(include_str!("statements/enqueue_members.sql")),
        enqueue_in_transaction: include_str!("application/enqueue.sql"),
        clock_step: Duration::ZERO,
        cell_width: 0,
        find_recurring: None,
        claim_one_shots: include_str!("statements/claim_one_shots.sql"),
        finish_successes: &[include_str!("statements/finish_successes.sql")],
        after_successes: None,
        lock_limited_job: Some(include_str!("statements/lock_limited_job.sql")),
        rename_key: None,
        take_wakes: include_str!("statements/take_wakes.sql"),
        move_members: &[include_str!("statements/move_members.sql")],
    };

    fn try_run(
        &self,
        purpose: Purpose,
        statements: Vec<Statement>,
    ) -> Result<Option<Answer>, Error> {
        self.try_transact(purpose, statements)
    }

    fn run(&self, purpose: Purpose, statements: Vec<Statement>) -> Result<Answer, Error> {
        self.transact(purpose, statements)
    }

    fn try_run_and_announce(
        &self,
        statements: Vec<Statement>,
        job: &Arc<str>,
    ) -> Result<(Option<Answer>, bool), Error> {
        self.try_enqueue(statements, job)
    }

    fn application_sql(&self, statement: &Statement) -> String {
        application::render(statement, &self.schema, self.notices.channel())
    }

    fn notice_parameters(
        &self,
        jobs: &BTreeSet<&str>,
        within: Duration,
    ) -> Vec<(&'static str, Value)> {
        self.notices.statement_parameters(jobs, within)
    }

    fn limit_connections(&self, max: usize) {
        self.set_max_connections(max);
    }

    fn announce(&self, notice: Notice) {
        self.notify(notice);
    }

    fn subscribe(&self, on_notice: OnNotice) -> Subscription {
        self.listen(on_notice)
    }
}
