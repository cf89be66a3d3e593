//! sqlx on SQLite, which differs from PostgreSQL only in the transaction's type.

use punctual::Jobs;
use sqlx::{AssertSqlSafe, SqliteTransaction};

use crate::mail::{Error, WELCOME, Welcome};

pub async fn sign_up(
    tx: &mut SqliteTransaction<'_>,
    jobs: &Jobs,
    email: &str,
) -> Result<(), Error> {
    sqlx::query("INSERT INTO users (email) VALUES ($1)").bind(email).execute(&mut **tx).await?;

    let mail = WELCOME.one_shot(&Welcome { email: email.into() })?;
    let statement = jobs.enqueue_statement([mail])?;
    let query = sqlx::query(AssertSqlSafe(statement.sql()));
    query.bind(statement.argument()).execute(&mut **tx).await?;
    Ok(())
}
