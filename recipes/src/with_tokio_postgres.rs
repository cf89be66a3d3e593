//! tokio-postgres.

use punctual::Jobs;
use tokio_postgres::Transaction;

use crate::mail::{Error, WELCOME, Welcome};

pub async fn sign_up(tx: &Transaction<'_>, jobs: &Jobs, email: &str) -> Result<(), Error> {
    tx.execute("INSERT INTO users (email) VALUES ($1)", &[&email]).await?;

    let mail = WELCOME.one_shot(&Welcome { email: email.into() })?;
    let statement = jobs.enqueue_statement([mail])?;
    tx.execute(statement.sql(), &[&statement.argument()]).await?;
    Ok(())
}
