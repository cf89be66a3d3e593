//! A store's first connection: checking the database, finding the schema and migrating it.

use tokio::time::timeout;
use tokio_postgres::Client;

use super::errors::{describe, no_answer};
use super::migrate::Migration;
use super::pool::ConnectionPool;
use crate::error::ErrorKind;
use crate::jobs::store::open::Access;
use crate::jobs::store::purpose::CALL_DEADLINE;

const DESCRIBE: &str = "SELECT current_user::text, getdatabaseencoding()::text,
    current_setting('transaction_read_only') = 'on', current_schema()::text,
    (SELECT nspname::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
     WHERE c.oid = to_regclass('punctual_schema'))";

struct Description {
    account: String,
    encoding: String,
    is_read_only: bool,
    /// Where the search path would create tables.
    current_schema: Option<String>,
    /// Where the search path finds them.
    found_schema: Option<String>,
}

/// Returns the schema, or an error's kind and cause. It waits as long as `connect_timeout` says.
pub(super) async fn prepare(
    pool: &ConnectionPool,
    access: Access,
) -> Result<String, (ErrorKind, String)> {
    let failed = |cause| (ErrorKind::Store, cause);
    let connection = pool.connector.connect().await.map_err(failed)?;
    let answer = timeout(CALL_DEADLINE, read_description(&connection.client)).await;
    let answer = answer.map_err(|_| failed(no_answer(CALL_DEADLINE)))?;
    let database = answer.map_err(|error| failed(describe(&error)))?;
    // In another encoding, one error text that it cannot hold would block a batch of outcomes.
    if !["UTF8", "SQL_ASCII"].contains(&&*database.encoding) {
        return Err(failed("the database's encoding must be UTF8".into()));
    }
    if database.is_read_only && pool.connector.destination.needs_primary {
        return Err(failed("the database is read-only; connect to the primary".into()));
    }
    let schema =
        pool.connector.destination.schema.resolve(database.found_schema, database.current_schema);
    let schema = schema.map_err(|cause| (ErrorKind::InvalidConfig, cause))?;
    let migration =
        Migration::new(&pool.connector, &connection, &schema, &database.account, access);
    migration.run().await.map_err(failed)?;
    pool.adopt(connection);
    Ok(schema)
}

async fn read_description(client: &Client) -> Result<Description, tokio_postgres::Error> {
    let row = client.query_typed_one(DESCRIBE, &[]).await?;
    Ok(Description {
        account: row.try_get(0)?,
        encoding: row.try_get(1)?,
        is_read_only: row.try_get(2)?,
        current_schema: row.try_get(3)?,
        found_schema: row.try_get(4)?,
    })
}
