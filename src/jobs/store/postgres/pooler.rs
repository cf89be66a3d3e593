//! Finding out whether a pooler shares a connection's session with other clients.

use tokio_postgres::{Client, Error};

/// On a busy pooler, one round could look like a session by chance.
const ROUNDS: usize = 5;

/// The server process that runs this client's next statement.
pub(super) async fn backend_id(client: &Client) -> Result<i32, Error> {
    client.query_typed_one("SELECT pg_backend_pid()", &[]).await?.try_get(0)
}

/// Whether `client` has a server process to itself. `other` is a second connection to the same URL.
///
/// A transaction pooler that goes round its server connections gives `client` another one next
/// time, and one that reuses the latest gives `other` the same. Looking leaves nothing behind.
pub(super) async fn has_own_session(client: &Client, other: &Client) -> Result<bool, Error> {
    let own = backend_id(client).await?;
    for _ in 0..ROUNDS {
        if backend_id(client).await? != own
            || backend_id(other).await? == own
            || backend_id(client).await? != own
        {
            return Ok(false);
        }
    }
    Ok(true)
}
