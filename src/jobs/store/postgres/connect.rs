//! Making a connection.

use std::error::Error as _;
use std::io;

use tokio::sync::watch;
use tokio::time::timeout;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Config, Error};

use super::connection::Connection;
use super::errors::{describe, no_answer};
use super::tls::Tls;
use crate::jobs::store::backend::CALL_DEADLINE;

pub(super) struct Connector {
    config: Config,
    tls: Tls,
    /// Each open socket holds a receiver.
    open: watch::Sender<()>,
}

impl Connector {
    pub fn new(config: Config, tls: Tls) -> Self {
        Self { config, tls, open: watch::channel(()).0 }
    }

    /// An error is its cause, as text.
    pub async fn connect(&self) -> Result<Connection, String> {
        let attempt = async {
            match (self.connect_as(self.tls.mode).await, self.tls.second_mode) {
                (Err(first), Some(mode)) if depends_on_tls(&first) => {
                    let both =
                        |second| format!("{}; and then: {}", describe(&first), describe(&second));
                    self.connect_as(mode).await.map_err(both)
                }
                (outcome, _) => outcome.map_err(|error| describe(&error)),
            }
        };
        timeout(CALL_DEADLINE, attempt).await.map_err(|_| no_answer(CALL_DEADLINE))?
    }

    pub async fn all_closed(&self) {
        self.open.closed().await;
    }

    async fn connect_as(&self, mode: SslMode) -> Result<Connection, Error> {
        let tls = self.tls.connector.clone();
        let halves = self.config.clone().ssl_mode(mode).connect(tls.clone()).await?;
        Ok(Connection::start(halves, tls, self.open.subscribe()))
    }
}

/// Whether the handshake failed, or `pg_hba.conf` has no line for this kind of connection.
fn depends_on_tls(error: &Error) -> bool {
    let inner = error.source().and_then(|source| source.downcast_ref::<io::Error>()?.get_ref());
    inner.is_some_and(|inner| inner.is::<rustls::Error>())
        || error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
}
