//! Finding a server that answers and, if the store writes, takes writes.
//!
//! An error here is its cause, as text.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use tokio::net::lookup_host;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout};
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Config, Error};

use super::cancel::CancelRoute;
use super::connection::Connection;
use super::destination::{Destination, ServerAddress};
use super::errors::{describe, no_answer};
use super::tls::Tls;
use crate::jobs::store::purpose::CALL_DEADLINE;

pub(super) struct Connector {
    pub destination: Destination,
    /// The endpoint that last worked, so that a dead one ahead of it is waited for only once.
    first_choice: AtomicUsize,
    /// Whether the last look-up gave more than one address.
    has_several_addresses: AtomicBool,
    /// Each open socket holds a receiver.
    open: watch::Sender<()>,
}

impl Connector {
    pub fn new(destination: Destination) -> Self {
        Self {
            destination,
            first_choice: AtomicUsize::new(0),
            has_several_addresses: AtomicBool::new(false),
            open: watch::channel(()).0,
        }
    }

    pub async fn connect(&self) -> Result<Connection, String> {
        let endpoints = &self.destination.endpoints;
        let mut order = Vec::from_iter(0..endpoints.len());
        order.rotate_left(self.first_choice.load(Ordering::Relaxed));
        if self.destination.in_random_order {
            fastrand::shuffle(&mut order);
        }
        let mut causes = Vec::new();
        for index in order {
            match self.connect_to(&endpoints[index]).await {
                Ok(connection) => {
                    self.first_choice.store(index, Ordering::Relaxed);
                    return Ok(connection);
                }
                Err(cause) if endpoints.len() == 1 => causes.push(cause),
                Err(cause) => causes.push(format!("{}: {cause}", endpoints[index])),
            }
        }
        Err(causes.join("; "))
    }

    /// Whether connecting can rightly take longer than a call has.
    pub fn may_outlast_a_call(&self) -> bool {
        self.destination.endpoints.len() > 1
            || self.has_several_addresses.load(Ordering::Relaxed)
            || self.destination.connect_timeout > CALL_DEADLINE
    }

    pub async fn all_closed(&self) {
        self.open.closed().await;
    }

    /// Reads the password file each time, since a password may be rotated or be a short-lived token.
    async fn connect_to(&self, endpoint: &ServerAddress) -> Result<Connection, String> {
        let mut config = self.destination.driver.clone();
        config.host(&endpoint.host).port(endpoint.port);
        let Some(passfile) = self.destination.passfile.clone() else {
            return self.try_addresses(endpoint, &config).await;
        };
        let server = endpoint.clone();
        let read = spawn_blocking(move || passfile.password_for(&server));
        // As in libpq, a flaw in the file matters only if connecting then fails.
        let flaw = match read.await.map_err(|panic| panic.to_string())? {
            Ok(password) => {
                config.password(&password);
                let ends_in_space = password.last().is_some_and(u8::is_ascii_whitespace);
                ends_in_space.then(|| "the password in `passfile` ends with a space".to_owned())
            }
            Err(flaw) => Some(flaw),
        };
        match (self.try_addresses(endpoint, &config).await, flaw) {
            (Err(cause), Some(flaw)) => Err(format!("{cause}; {flaw}")),
            (outcome, _) => outcome,
        }
    }

    /// Tries each address of the host, as libpq does.
    async fn try_addresses(
        &self,
        endpoint: &ServerAddress,
        config: &Config,
    ) -> Result<Connection, String> {
        let (host, port) = (&endpoint.host, endpoint.port);
        if endpoint.is_unix_socket() {
            let route = CancelRoute::Unix(format!("{host}/.s.PGSQL.{port}"));
            return self.in_time(self.connect_by(config.clone(), route, 1)).await;
        }
        let options = self.destination.tls.clone();
        let tls = spawn_blocking(move || options.load()).await.map_err(|e| e.to_string())??;
        let addresses = self.in_time(addresses_of(endpoint)).await?;
        self.has_several_addresses.store(addresses.len() > 1, Ordering::Relaxed);
        let mut causes = Vec::new();
        for &address in &addresses {
            let route = CancelRoute::Tcp { address, host: host.clone(), tls: tls.clone() };
            match self.in_time(self.connect_by(config.clone(), route, addresses.len())).await {
                Ok(connection) => return Ok(connection),
                Err(cause) => causes.push(cause),
            }
        }
        causes.dedup();
        Err(causes.join("; "))
    }

    async fn in_time<T>(&self, step: impl Future<Output = Result<T, String>>) -> Result<T, String> {
        let limit = self.destination.connect_timeout;
        timeout(limit, step).await.map_err(|_| no_answer(limit))?
    }

    /// Passes over a standby if the store needs the primary, unless there is nowhere else to go.
    async fn connect_by(
        &self,
        mut config: Config,
        route: CancelRoute,
        addresses: usize,
    ) -> Result<Connection, String> {
        let (tls, (mode, second_mode)) = match &route {
            CancelRoute::Tcp { address, tls, .. } => {
                config.hostaddr(address.ip());
                (tls.clone(), self.destination.tls.modes())
            }
            CancelRoute::Unix(_) => (Tls::default(), (SslMode::Disable, None)),
        };
        let explain = |error| self.destination.tls.explain(&error);
        let began = Instant::now();
        let halves = match (config.ssl_mode(mode).connect(tls.clone()).await, second_mode) {
            (Err(first), Some(mode)) if is_refused_by_rule(&first) => {
                let both = |second| format!("{}; and then: {}", explain(first), explain(second));
                config.ssl_mode(mode).connect(tls).await.map_err(both)?
            }
            (outcome, _) => outcome.map_err(explain)?,
        };
        let connection = Connection::start(halves, began.elapsed(), route, self.open.subscribe());
        if self.destination.needs_primary && (self.destination.endpoints.len() > 1 || addresses > 1)
        {
            let read_only = "SELECT WHERE current_setting('transaction_read_only') = 'on'";
            let rows = connection.client.query_typed(read_only, &[]).await;
            if !rows.map_err(|error| describe(&error))?.is_empty() {
                return Err("the server is read-only".into());
            }
        }
        Ok(connection)
    }
}

async fn addresses_of(endpoint: &ServerAddress) -> Result<Vec<SocketAddr>, String> {
    if let Some(address) = endpoint.address {
        return Ok(vec![(address, endpoint.port).into()]);
    }
    let found = lookup_host((endpoint.host.as_str(), endpoint.port)).await;
    Ok(found.map_err(|cause| cause.to_string())?.collect())
}

/// Whether `pg_hba.conf` may have a line for the other kind of connection.
///
/// libpq also goes on in plain text after a failed handshake. Ours can fail where its would succeed,
/// so that would send in the clear what `psql` encrypts.
fn is_refused_by_rule(error: &Error) -> bool {
    error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
}
