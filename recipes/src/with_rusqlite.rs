//! rusqlite.

use punctual::{JobResult, Jobs, Run};
use rusqlite::{Connection, Transaction, TransactionBehavior};

use crate::mail::{Error, WELCOME, Welcome};

pub fn sign_up(tx: &Transaction, jobs: &Jobs, email: &str) -> Result<(), Error> {
    tx.execute("INSERT INTO users (email) VALUES (?1)", [email])?;

    let mail = WELCOME.one_shot(&Welcome { email: email.into() })?;
    let statement = jobs.enqueue_statement([mail])?;
    tx.execute(statement.sql(), [statement.argument()])?;
    Ok(())
}

pub fn grant_credit(connection: &mut Connection, run: &Run) -> JobResult {
    const BATCH_END: &str =
        "SELECT max(id) FROM (SELECT id FROM users WHERE id > ?1 ORDER BY id LIMIT 100)";
    const GRANT: &str = "UPDATE users SET credit = credit + 5 WHERE id > ?1 AND id <= ?2";

    let mut last_id: i64 = str::from_utf8(run.last_checkpoint().unwrap_or(b"0"))?.parse()?;
    while !run.should_stop() {
        let tx = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let Some(end) = tx.query_row(BATCH_END, [last_id], |row| row.get(0))? else {
            return Ok(());
        };
        tx.execute(GRANT, [last_id, end])?;
        last_id = end;

        let statement = run.checkpoint_statement(last_id.to_string())?;
        tx.execute(statement.sql(), [statement.argument()])?;
        tx.commit()?;
        // SQLite has one writer at a time, so leave the others a gap.
        punctual::current::sleep(std::time::Duration::from_millis(5))?;
    }
    Err("stopped before the last user".into())
}
