//! An application's own connection to PostgreSQL, which commits its rows together with one-shots.

use std::collections::HashMap;
use std::time::SystemTime;

use punctual::{Jobs, OneShot};
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, NoTls};

use crate::queue::{Fallible, INSERT_ORDER};
use crate::subject::NOTHING;

/// From "Enqueue with plain SQL" in `docs/durability.md`.
const DOCUMENTED_INSERT: &str = "
    INSERT INTO punctual_one_shots (job, key, payload, due_at)
    VALUES ($1, $2, $3, $4)
    ON CONFLICT (job, key) DO UPDATE SET
        payload = excluded.payload, due_at = excluded.due_at,
        retry_at = NULL, attempts = 0, lost = 0, failed_at = NULL, error = NULL,
        replaced = punctual_one_shots.lease_token IS NOT NULL";

pub struct Application {
    client: Client,
    /// Each text is prepared once, as sqlx does for River's application.
    prepared: HashMap<String, tokio_postgres::Statement>,
}

impl Application {
    pub async fn connect(url: &str) -> Fallible<Self> {
        let (client, driver) = tokio_postgres::connect(url, NoTls).await?;
        tokio::spawn(driver);
        Ok(Self { client, prepared: HashMap::new() })
    }

    /// Opens a transaction, and inserts a row of the application's own.
    pub async fn begin_order(&mut self) -> Fallible {
        self.client.batch_execute("BEGIN").await?;
        self.execute(INSERT_ORDER, &[]).await
    }

    pub async fn enqueue_by_statement(&mut self, jobs: &Jobs, one_shot: OneShot) -> Fallible {
        let statement = jobs.enqueue_statement([one_shot])?;
        self.execute(statement.sql(), &[&statement.argument()]).await
    }

    /// Adds an empty one-shot that is due now.
    pub async fn enqueue_by_insert(&mut self, key: &str) -> Fallible {
        let payload: &[u8] = &[];
        self.execute(DOCUMENTED_INSERT, &[&NOTHING, &key, &payload, &SystemTime::now()]).await
    }

    pub async fn commit(&mut self) -> Fallible {
        Ok(self.client.batch_execute("COMMIT").await?)
    }

    async fn execute(&mut self, sql: &str, arguments: &[&(dyn ToSql + Sync)]) -> Fallible {
        if !self.prepared.contains_key(sql) {
            self.prepared.insert(sql.to_owned(), self.client.prepare(sql).await?);
        }
        self.client.execute(&self.prepared[sql], arguments).await?;
        Ok(())
    }
}
