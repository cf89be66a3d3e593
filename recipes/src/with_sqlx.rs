//! sqlx on PostgreSQL.

use punctual::{JobResult, Jobs, Run};
use sqlx::{AssertSqlSafe, PgPool, PgTransaction};

use crate::mail::{Error, WELCOME, Welcome};

pub async fn sign_up(tx: &mut PgTransaction<'_>, jobs: &Jobs, email: &str) -> Result<(), Error> {
    sqlx::query("INSERT INTO users (email) VALUES ($1)").bind(email).execute(&mut **tx).await?;

    let mail = WELCOME.one_shot(&Welcome { email: email.into() })?;
    let statement = jobs.enqueue_statement([mail])?;
    let query = sqlx::query(AssertSqlSafe(statement.sql()));
    query.bind(statement.argument()).execute(&mut **tx).await?;
    Ok(())
}

pub async fn grant_credit(pool: PgPool, run: Run) -> JobResult {
    const NEXT_BATCH: &str = "UPDATE users SET credit = credit + 5
        WHERE id IN (SELECT id FROM users WHERE id > $1 ORDER BY id LIMIT 100) RETURNING id";

    let mut last_id: i64 = str::from_utf8(run.last_checkpoint().unwrap_or(b"0"))?.parse()?;
    while !run.should_stop() {
        let mut tx = pool.begin().await?;
        let ids = sqlx::query_scalar(NEXT_BATCH).bind(last_id).fetch_all(&mut *tx).await?;
        let Some(highest) = ids.into_iter().max() else { return Ok(()) };
        last_id = highest;

        let statement = run.checkpoint_statement(last_id.to_string())?;
        let query = sqlx::query(AssertSqlSafe(statement.sql()));
        query.bind(statement.argument()).execute(&mut *tx).await?;
        tx.commit().await?;
    }
    Err("stopped before the last user".into())
}
