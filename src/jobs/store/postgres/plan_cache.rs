//! Prepared statements for the few calls that are made all the time.
//!
//! Planning one of them costs more than running it. A prepared statement belongs to a session, so
//! they are used only once the store has seen that no pooler shares its sessions.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Weak};

use futures_util::future::try_join3;
use parking_lot::Mutex;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error, Statement};

use super::pool::{Call, ConnectionPool};
use super::pooler::has_own_session;
use crate::jobs::store::purpose::{CALL_DEADLINE, Purpose};

/// A process that makes only a few calls would gain nothing by the check.
const CALLS_BEFORE_THE_CHECK: u32 = 3;

type ByText = HashMap<String, Statement>;

#[derive(Default)]
pub(super) struct PlanCache {
    calls: AtomicU32,
    is_on: AtomicBool,
    by_connection: Mutex<Vec<(Weak<Client>, ByText)>>,
}

impl PlanCache {
    /// Counts a call that could use it. Call it on the driver's thread.
    pub fn is_on(self: &Arc<Self>, pool: &Arc<ConnectionPool>) -> bool {
        // The check needs two connections. A listener makes it with its own, and reports here.
        if pool.has_listener() || pool.is_exhausted() {
            return self.is_direct();
        }
        let count = |calls| (calls <= CALLS_BEFORE_THE_CHECK).then(|| calls + 1);
        let calls = self.calls.fetch_update(Ordering::Relaxed, Ordering::Relaxed, count);
        if calls == Ok(CALLS_BEFORE_THE_CHECK) {
            tokio::spawn(Arc::clone(self).check_for_a_pooler(Arc::clone(pool)));
        }
        self.is_direct()
    }

    /// Whether the store has seen that no pooler shares its sessions.
    pub fn is_direct(&self) -> bool {
        self.is_on.load(Ordering::Relaxed)
    }

    /// Takes the result of a check for a pooler, so that no other is made.
    pub fn note_checked(&self, is_direct: bool) {
        self.calls.store(CALLS_BEFORE_THE_CHECK + 1, Ordering::Relaxed);
        self.is_on.store(is_direct, Ordering::Relaxed);
    }

    async fn check_for_a_pooler(self: Arc<Self>, pool: Arc<ConnectionPool>) {
        let (call, inner) = (Call::new(Purpose::Report, CALL_DEADLINE), Arc::clone(&pool));
        let with_two = move |one: Arc<Client>| async move {
            let check = |other: Arc<Client>| async move { has_own_session(&one, &other).await };
            // If the server gives only one connection, waiting for a second would hold up every call.
            Ok(inner.until_refused(inner.try_run(call, check)).await)
        };
        match pool.try_run(call, with_two).await {
            Ok(Some(Some(Ok(Some(is_direct))))) => self.note_checked(is_direct),
            _ => self.calls.store(0, Ordering::Relaxed),
        }
    }

    /// Prepares it if this connection has not. `begin` sets the search path that finds its tables.
    pub async fn statement(
        &self,
        client: &Arc<Client>,
        begin: &str,
        text: &str,
        types: impl Iterator<Item = Type>,
    ) -> Result<Statement, Error> {
        if let Some(statement) = self.of_connection(client, |all| all.get(text).cloned()) {
            return Ok(statement);
        }
        let types: Vec<_> = types.collect();
        let prepare = client.prepare_typed(text, &types);
        let sent = try_join3(client.batch_execute(begin), prepare, client.batch_execute("COMMIT"));
        let ((), statement, ()) = sent.await.inspect_err(|error| self.note_error(error))?;
        self.of_connection(client, |all| all.insert(text.to_owned(), statement.clone()));
        Ok(statement)
    }

    /// Turns itself off if the error shows that a pooler has come between since the check.
    pub fn note_error(&self, error: &Error) {
        let codes = [SqlState::INVALID_SQL_STATEMENT_NAME, SqlState::DUPLICATE_PSTATEMENT];
        if error.code().is_some_and(|code| codes.contains(code)) {
            self.is_on.store(false, Ordering::Relaxed);
        }
    }

    fn of_connection<T>(&self, client: &Arc<Client>, read: impl FnOnce(&mut ByText) -> T) -> T {
        let mut all = self.by_connection.lock();
        all.retain(|(client, _)| client.strong_count() > 0);
        let found = all.iter().position(|(other, _)| other.as_ptr() == Arc::as_ptr(client));
        let index = found.unwrap_or_else(|| {
            all.push((Arc::downgrade(client), HashMap::new()));
            all.len() - 1
        });
        read(&mut all[index].1)
    }
}
