//! An open PostgreSQL store: its thread, its connections and its notices.

use std::fmt::Display;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::task::{AbortHandle, JoinHandle};
use tokio::time::timeout;

use super::connect::Connector;
use super::connection::GRACE;
use super::destination::Destination;
use super::notices::{EarlyNotice, Notices};
use super::plan_cache::PlanCache;
use super::pool::{Call, ConnectionPool};
use super::prepare::prepare;
use super::row_security::RowSecurity;
use super::runtime::DriverThread;
use super::settings::begin;
use super::transaction::Transaction;
use crate::error::{Error, ErrorKind};
use crate::jobs::store::open::Access;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::sql::database::Answer;
use crate::jobs::store::sql::statement::{Statement, time_limit};
use crate::jobs::store::subscription::{Notice, OnNotice, Subscription};

pub(super) struct Server {
    address: String,
    /// The schema that has the tables.
    pub schema: String,
    /// The schema that the URL names, if it names one.
    named_schema: Option<String>,
    pool: Arc<ConnectionPool>,
    plans: Arc<PlanCache>,
    row_security: Arc<RowSecurity>,
    pub notices: Arc<Notices>,
    sending_notices: Option<JoinHandle<()>>,
    listeners: Mutex<Vec<AbortHandle>>,
    thread: DriverThread,
}

impl Server {
    pub fn open(url_after_scheme: &str, access: Access) -> Result<Self, Error> {
        let destination = Destination::parse(url_after_scheme, access).map_err(invalid_url)?;
        // Each connection reads the files again, but a mistake in them is one of configuration.
        destination.tls.load().map_err(invalid_url)?;
        let address = destination.address();
        let named_schema = destination.schema.named().map(str::to_owned);
        let pool = Arc::new(ConnectionPool::new(Connector::new(destination)));
        let thread = DriverThread::start().map_err(|cause| {
            store_error(&address, format_args!("no thread could start: {cause}"))
        })?;

        let preparing = Arc::clone(&pool);
        let prepared = thread.wait_for(async move {
            let outcome = prepare(&preparing, access).await;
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
        thread.spawn(Arc::clone(&pool).shrink_when_quiet());
        let plans = Arc::default();
        let notices = Arc::new(Notices::new(Arc::clone(&pool), Arc::clone(&plans), &schema));
        let sending_notices = Some(thread.spawn(Arc::clone(&notices).send_until_closed()));
        let listeners = Mutex::default();
        let row_security = Arc::new(RowSecurity::new(access));
        Ok(Self {
            address,
            schema,
            named_schema,
            pool,
            plans,
            row_security,
            notices,
            sending_notices,
            listeners,
            thread,
        })
    }

    /// Runs the statements once. `None` if they met a lock.
    pub fn try_transact(
        &self,
        purpose: Purpose,
        statements: Vec<Statement>,
    ) -> Result<Option<Answer>, Error> {
        self.try_once(self.begin(purpose, statements, None))
    }

    /// The same for an enqueue that is due at once. True if its notice has followed its commit.
    pub fn try_enqueue(
        &self,
        statements: Vec<Statement>,
        job: &Arc<str>,
    ) -> Result<(Option<Answer>, bool), Error> {
        // Nothing waits for the notice's reply, and a pooler may not expect that.
        let notice = if self.plans.is_direct() { self.notices.early_notice(job) } else { None };
        let is_announced = notice.is_some();
        let answer = self.try_once(self.begin(Purpose::Request, statements, notice))?;
        if let Some(Answer { now, .. }) = &answer {
            self.notices.note_server_time(now.wall);
        }
        Ok((answer, is_announced))
    }

    fn try_once(
        &self,
        (call, transaction): (Call, Arc<Transaction>),
    ) -> Result<Option<Answer>, Error> {
        let pool = Arc::clone(&self.pool);
        let run = async move { pool.try_run(call, |client| transaction.run(client)).await };
        self.thread.wait_for(run).map_err(|cause| self.store_error(cause))
    }

    /// Runs the statements until they meet no lock, or their time is up.
    pub fn transact(&self, purpose: Purpose, statements: Vec<Statement>) -> Result<Answer, Error> {
        let (pool, (call, transaction)) =
            (Arc::clone(&self.pool), self.begin(purpose, statements, None));
        let run =
            async move { pool.run(call, |client| Arc::clone(&transaction).run(client)).await };
        self.thread.wait_for(run).map_err(|cause| self.store_error(cause))
    }

    fn begin(
        &self,
        purpose: Purpose,
        statements: Vec<Statement>,
        notice: Option<EarlyNotice>,
    ) -> (Call, Arc<Transaction>) {
        let time_limit = time_limit(&statements);
        let begin = begin(time_limit, self.named_schema.as_deref());
        let (pool, plans) = (Arc::clone(&self.pool), Arc::clone(&self.plans));
        let row_security = Arc::clone(&self.row_security);
        (
            Call::new(purpose, time_limit),
            Arc::new(Transaction { purpose, begin, statements, notice, pool, plans, row_security }),
        )
    }

    pub fn notify(&self, notice: Notice) {
        self.notices.announce(notice);
    }

    pub fn set_max_connections(&self, max: usize) {
        self.pool.set_max_connections(max);
    }

    /// Hears nothing if the store may have only one connection. Polling then stands in for it.
    pub fn listen(&self, on_notice: OnNotice) -> Subscription {
        let Some(reservation) = self.pool.reserve_for_listener() else {
            return Subscription::default();
        };
        let notices = Arc::clone(&self.notices);
        let listener = self.thread.spawn(async move {
            notices.listen(on_notice).await;
            drop(reservation);
        });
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
