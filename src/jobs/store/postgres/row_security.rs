//! Keeping row-level security from hiding work.
//!
//! A policy filters rows without a word, so a store would seem empty. With the setting
//! `row_security` off, the server instead fails every statement to which a policy applies. That
//! costs nothing, so each transaction starts that way. It would also fail an account whose policies
//! pass every row, so for such an account a transaction first looks at the policies.

use std::sync::atomic::{AtomicBool, Ordering};

use tokio_postgres::Error;
use tokio_postgres::error::SqlState;

use super::migrations::{all_tables, written_tables};
use super::settings::quote_name;
use crate::jobs::store::open::Access;

const HIDDEN_TABLES: &str = include_str!("catalog/hidden_tables.sql");
const REFUSE_ANY_POLICY: &str = "SET LOCAL row_security = off";

pub(super) struct RowSecurity {
    refuse_hiding_policies: String,
    /// A transaction has failed under the first statement and succeeded under the second.
    has_harmless_policies: AtomicBool,
}

impl RowSecurity {
    pub fn new(access: Access) -> Self {
        let hidden = hidden_tables(access);
        Self {
            refuse_hiding_policies: format!(
                "SELECT set_config('row_security', 'off', true) WHERE EXISTS ({hidden})"
            ),
            has_harmless_policies: AtomicBool::new(false),
        }
    }

    /// Runs a transaction, which must start with the statement that it is given.
    pub async fn guard<'a, T, F>(&'a self, transaction: impl Fn(&'a str) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        if !self.has_harmless_policies.load(Ordering::Relaxed) {
            match transaction(REFUSE_ANY_POLICY).await {
                Err(error) if error.code() == Some(&SqlState::INSUFFICIENT_PRIVILEGE) => {}
                outcome => return outcome,
            }
        }
        let value = transaction(&self.refuse_hiding_policies).await?;
        self.has_harmless_policies.store(true, Ordering::Relaxed);
        Ok(value)
    }
}

/// A query for the names of the tables whose rows may be hidden. The search path must find them.
pub(super) fn hidden_tables(access: Access) -> String {
    let array = |tables: Vec<&str>| format!("{{{}}}", tables.join(","));
    let written = if access == Access::ReadOnly { Vec::new() } else { written_tables().collect() };
    HIDDEN_TABLES
        .replace(":read", &array(all_tables().collect()))
        .replace(":written", &array(written))
}

/// What to tell an account from which the rows of these tables may be hidden.
pub(super) fn advice(tables: &[&str], schema: &str, account: &str) -> String {
    let (schema, account) = (quote_name(schema), quote_name(account));
    let allow =
        |table| format!("CREATE POLICY {account} ON {schema}.{table} TO {account} USING (true)");
    format!(
        "row-level security may hide rows of {} from this account; turn it off for them, give the \
         account BYPASSRLS, or drop any restrictive policy and run: {}",
        tables.join(", "),
        Vec::from_iter(tables.iter().map(allow)).join("; ")
    )
}
