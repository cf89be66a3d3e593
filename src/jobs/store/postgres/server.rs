//! An open PostgreSQL store: its thread, its connections and its notices.

use std::fmt::Display;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::task::{AbortHandle, JoinHandle};
use tokio::time::{Instant, timeout};
use tokio_postgres::Client;

use super::connect::Connector;
use super::connection::GRACE;
use super::notices::Notices;
use super::pool::Pool;
use super::runtime::DriverThread;
use super::settings::Begin;
use super::url;
use crate::error::{Error, ErrorKind};
use crate::jobs::store::backend::CALL_DEADLINE;
use crate::jobs::store::sql::{Access, OnNotice, Subscription};

pub(super) struct Server {
    address: String,
    begin: Begin,
    pool: Arc<Pool>,
    notices: Arc<Notices>,
    sending_notices: Option<JoinHandle<()>>,
    listeners: Mutex<Vec<AbortHandle>>,
    thread: DriverThread,
}

impl Server {
    /// Checks the URL, and connects only when first called.
    pub fn start(url_after_scheme: &str) -> Result<Self, Error> {
        let (config, tls) = url::parse(url_after_scheme)?;
        let address = url::address(&config);
        let pool = Arc::new(Pool::new(Connector::new(config, tls.load()?)));
        let thread = DriverThread::start().map_err(|cause| {
            let message = format!("the PostgreSQL store cannot start its thread: {cause}");
            Error::new(ErrorKind::Store, message)
        })?;
        let notices = Arc::new(Notices::new(Arc::clone(&pool), "public"));
        let sending_notices = Some(thread.spawn(Arc::clone(&notices).send_until_closed()));
        let (begin, listeners) = (Begin::new(None), Mutex::default());
        Ok(Self { address, begin, pool, notices, sending_notices, listeners, thread })
    }

    /// The statements that start a transaction.
    pub fn begin(&self, access: Access) -> Arc<str> {
        self.begin.text(access)
    }

    /// Runs `work` once, within the deadline of a call. `None` if it met a lock.
    pub fn try_call<T, F>(
        &self,
        access: Access,
        work: impl FnOnce(Arc<Client>) -> F + Send + 'static,
    ) -> Result<Option<T>, Error>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, tokio_postgres::Error>> + Send + 'static,
    {
        let (pool, deadline) = (Arc::clone(&self.pool), Instant::now() + CALL_DEADLINE);
        let call = async move { pool.try_run(access, deadline, work).await };
        self.thread.wait_for(call).map_err(|cause| self.store_error(cause))
    }

    /// Runs `work` until it meets no lock, within the deadline of a call.
    pub fn call<T, F>(
        &self,
        access: Access,
        work: impl Fn(Arc<Client>) -> F + Send + Sync + 'static,
    ) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, tokio_postgres::Error>> + Send + 'static,
    {
        let (pool, deadline) = (Arc::clone(&self.pool), Instant::now() + CALL_DEADLINE);
        let call = async move { pool.run(access, deadline, work).await };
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
        Error::new(ErrorKind::Store, format!("PostgreSQL at {}: {cause}", self.address))
    }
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
