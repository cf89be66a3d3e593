//! An open PostgreSQL store: its thread, its connections and its notices.

use std::fmt::Display;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::task::{AbortHandle, JoinHandle};
use tokio::time::{Instant, timeout};
use tokio_postgres::Client;

use super::connect::Connector;
use super::connection::GRACE;
use super::destination::Destination;
use super::notices::Notices;
use super::plan_cache::PlanCache;
use super::pool::ConnectionPool;
use super::prepare::prepare;
use super::runtime::DriverThread;
use super::settings::Begin;
use super::transaction::Transaction;
use crate::error::{Error, ErrorKind};
use crate::jobs::store::migration::Migrate;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::sql::statement::Statement;
use crate::jobs::store::subscription::{OnNotice, Subscription};

pub(super) struct Server {
    address: String,
    begin: Begin,
    pool: Arc<ConnectionPool>,
    plans: Arc<PlanCache>,
    notices: Arc<Notices>,
    sending_notices: Option<JoinHandle<()>>,
    listeners: Mutex<Vec<AbortHandle>>,
    thread: DriverThread,
}

impl Server {
    pub fn open(url_after_scheme: &str, migrate: Migrate) -> Result<Self, Error> {
        let destination = Destination::parse(url_after_scheme).map_err(invalid_url)?;
        // Each connection reads the files again, but a mistake in them is one of configuration.
        destination.tls.load().map_err(invalid_url)?;
        let address = destination.address();
        let begin = Begin::new(destination.schema.named());
        let pool = Arc::new(ConnectionPool::new(Connector::new(destination)));
        let thread = DriverThread::start().map_err(|cause| {
            store_error(&address, format_args!("no thread could start: {cause}"))
        })?;

        let preparing = Arc::clone(&pool);
        let prepared = thread.wait_for(async move {
            let outcome = prepare(&preparing, migrate).await;
            if outcome.is_err() {
                let _ = timeout(GRACE, preparing.close()).await;
            }
            Ok(outcome)
        });
        let schema = match prepared {
            Ok(Ok(schema)) => schema,
            Ok(Err((ErrorKind::InvalidConfig, cause))) => return Err(invalid_url(cause)),
            Ok(Err((_, cause))) | Err(cause) => return Err(store_error(&address, cause)),
        };
        let notices = Arc::new(Notices::new(Arc::clone(&pool), &schema));
        let sending_notices = Some(thread.spawn(Arc::clone(&notices).send_until_closed()));
        let (listeners, plans) = Default::default();
        Ok(Self { address, begin, pool, plans, notices, sending_notices, listeners, thread })
    }

    pub fn transaction(&self, purpose: Purpose, statements: Vec<Statement>) -> Arc<Transaction> {
        let (pool, plans) = (Arc::clone(&self.pool), Arc::clone(&self.plans));
        Arc::new(Transaction { begin: self.begin.text(purpose), statements, pool, plans })
    }

    /// Runs `work` once, within the deadline of a call. `None` if it met a lock.
    pub fn try_call<T, F>(
        &self,
        purpose: Purpose,
        work: impl FnOnce(Arc<Client>) -> F + Send + 'static,
    ) -> Result<Option<T>, Error>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, tokio_postgres::Error>> + Send + 'static,
    {
        let (pool, deadline) = (Arc::clone(&self.pool), Instant::now() + purpose.time_limit());
        let call = async move { pool.try_run(purpose, deadline, work).await };
        self.thread.wait_for(call).map_err(|cause| self.store_error(cause))
    }

    /// Runs `work` until it meets no lock, within the deadline of a call.
    pub fn call<T, F>(
        &self,
        purpose: Purpose,
        work: impl Fn(Arc<Client>) -> F + Send + Sync + 'static,
    ) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, tokio_postgres::Error>> + Send + 'static,
    {
        let (pool, deadline) = (Arc::clone(&self.pool), Instant::now() + purpose.time_limit());
        let call = async move { pool.run(purpose, deadline, work).await };
        self.thread.wait_for(call).map_err(|cause| self.store_error(cause))
    }

    pub fn notify(&self, job: &str) {
        self.notices.announce(job);
    }

    pub fn listen(&self, on_notice: OnNotice) -> Subscription {
        let listener = self.thread.spawn(Arc::clone(&self.notices).listen(on_notice));
        self.listeners.lock().push(listener.abort_handle());
        Subscription::until_dropped(move || listener.abort())
    }

    pub fn store_error(&self, cause: impl Display) -> Error {
        store_error(&self.address, cause)
    }
}

fn store_error(address: &str, cause: impl Display) -> Error {
    Error::new(ErrorKind::Store, format!("PostgreSQL at {address}: {cause}"))
}

fn invalid_url(cause: String) -> Error {
    Error::new(ErrorKind::InvalidConfig, format!("the PostgreSQL URL cannot be used: {cause}"))
}

impl Drop for Server {
    /// The process may be about to exit, so its last notices and cancel requests go out first.
    fn drop(&mut self) {
        self.listeners.get_mut().iter().for_each(AbortHandle::abort);
        self.notices.close();
        let (pool, sending_notices) = (Arc::clone(&self.pool), self.sending_notices.take());
        let close = async move {
            if let Some(sending) = sending_notices {
                let _ = sending.await;
            }
            pool.close().await;
        };
        let _ = self.thread.wait_for(async move { Ok(timeout(GRACE, close).await) });
    }
}
