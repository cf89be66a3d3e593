//! Running calls on a few connections, which are opened on demand. `connections` decides who gets
//! the next one.

use std::future::pending;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{Either, select};
use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Error};

use super::back_off::BackOff;
use super::connect::Connector;
use super::connection::{Connection, GRACE};
use super::connections::{Connections, IdleConnection, Ticket, Turn};
use super::errors::{describe, is_conflict, leaves_connection_usable, no_answer};
use super::settings::LOCK_TIMEOUT;
use crate::jobs::store::purpose::{CALL_DEADLINE, Purpose};

const RECONNECT: BackOff = BackOff::between(Duration::from_millis(50), Duration::from_secs(1));
const RETRY: BackOff = BackOff::between(Duration::from_millis(4), Duration::from_millis(250));
/// How long a renewal waits for the only connection before the call that has it must give way.
const RENEWAL_PATIENCE: Duration = Duration::from_millis(500);

pub(super) struct ConnectionPool {
    pub connector: Connector,
    /// The application can make any number of calls at once, and these keep it from taking every
    /// connection. The runner limits its own calls.
    reads: Share,
    writes: Share,
    connections: Mutex<Connections>,
    troubles: Mutex<Troubles>,
    /// A call may have become able to take or open a connection.
    changed: Notify,
    grown: Notify,
    refused: Notify,
    renewal_is_late: Notify,
}

/// What a call is for, and when it gives up.
#[derive(Clone, Copy)]
pub(super) struct Call {
    purpose: Purpose,
    time_limit: Duration,
    deadline: Instant,
}

/// The connections that one kind of call may use at once.
struct Share {
    permits: Arc<Semaphore>,
    /// Calls that have met a lock try again one at a time, which leaves the other permits free.
    retry_turn: Semaphore,
}

#[derive(Default)]
struct Troubles {
    /// When a call last got no answer. Connections that were idle then may be silent too.
    last_timeout: Option<Instant>,
    /// If the last attempt to connect failed: when the next may begin, and the waits after that.
    reconnect: Option<(Instant, BackOff)>,
}

/// A connection that a call has to itself. It is idle again when this is dropped.
struct Loan {
    pool: Arc<ConnectionPool>,
    purpose: Purpose,
    connection: Option<Connection>,
}

/// Counts a listener's connection against the store's limit, until this is dropped.
pub(super) struct ListenerReservation(Arc<ConnectionPool>);

/// A call's place in the queue, which it leaves when this is dropped.
struct Place<'a> {
    pool: &'a ConnectionPool,
    ticket: Ticket,
}

impl Call {
    pub fn new(purpose: Purpose, time_limit: Duration) -> Self {
        Self { purpose, time_limit, deadline: Instant::now() + time_limit }
    }
}

impl Share {
    fn of(connections: usize) -> Self {
        Self { permits: Arc::new(Semaphore::new(connections)), retry_turn: Semaphore::new(1) }
    }
}

// An error here is its cause, as text.
impl ConnectionPool {
    /// docs/databases.md states these numbers.
    pub fn new(connector: Connector) -> Self {
        Self {
            connector,
            reads: Share::of(2),
            writes: Share::of(3),
            connections: Mutex::new(Connections::new()),
            troubles: Mutex::default(),
            changed: Notify::new(),
            grown: Notify::new(),
            refused: Notify::new(),
            renewal_is_late: Notify::new(),
        }
    }

    pub fn set_max_connections(&self, max: usize) {
        self.connections.lock().set_max(max);
    }

    /// `None` if calls need every connection that the store may have.
    pub fn reserve_for_listener(self: &Arc<Self>) -> Option<ListenerReservation> {
        let is_reserved = self.connections.lock().add_listener();
        is_reserved.then(|| ListenerReservation(Arc::clone(self)))
    }

    pub fn has_listener(&self) -> bool {
        self.connections.lock().has_listener()
    }

    /// Gives the server back the connections that a burst of work needed. It never returns.
    pub async fn shrink_when_quiet(self: Arc<Self>) {
        loop {
            let try_again_at = self.connections.lock().shrink_if_quiet();
            match try_again_at {
                Some(time) => sleep_until(time).await,
                None => self.grown.notified().await,
            }
        }
    }

    /// Runs `work` once, on a connection that nothing else uses meanwhile. `None` if it was rolled
    /// back because it met a lock, or had to give way to a renewal.
    pub async fn try_run<T, F>(
        self: &Arc<Self>,
        call: Call,
        work: impl FnOnce(Arc<Client>) -> F,
    ) -> Result<Option<T>, String>
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        let borrow = async {
            let permit = self.permit(call.purpose).await;
            self.borrow(call.purpose).await.map(|loan| (loan, permit))
        };
        let borrowed = timeout_at(call.deadline, borrow).await;
        let (mut loan, permit) = borrowed.map_err(|_| no_answer(call.time_limit))??;
        let connection = loan.connection.take().expect("a new loan has a connection");
        let mut work = Box::pin(work(Arc::clone(&connection.client)));
        let run = self.run_or_give_way(call.purpose, &connection, work.as_mut());
        let Ok((outcome, gave_way)) = timeout_at(call.deadline, run).await else {
            self.troubles.lock().last_timeout = Some(Instant::now());
            // The loan lasts until the server has stopped, so that it never has too many of ours.
            tokio::spawn(async move {
                connection.cancel(work.as_mut()).await;
                drop((work, connection, loan, permit));
            });
            return Err(no_answer(call.time_limit));
        };
        if outcome.as_ref().err().is_none_or(leaves_connection_usable) {
            loan.connection = Some(connection);
        }
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(error) if is_conflict(&error) => Ok(None),
            Err(error) if gave_way && error.code() == Some(&SqlState::QUERY_CANCELED) => Ok(None),
            Err(error) => Err(describe(&error)),
        }
    }

    /// Repeats `work` while it meets locks, and holds no connection between tries.
    pub async fn run<T, F>(
        self: &Arc<Self>,
        call: Call,
        work: impl Fn(Arc<Client>) -> F,
    ) -> Result<T, String>
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        let mut outcome = self.try_run(call, &work).await?;
        let mut back_off = RETRY;
        // A try that the deadline cut short would cost its connection.
        let last_try = call.deadline - 8 * LOCK_TIMEOUT;
        loop {
            if let Some(value) = outcome {
                return Ok(value);
            }
            let turn = async {
                sleep(back_off.next_wait()).await;
                self.share(call.purpose)?.retry_turn.acquire().await.ok()
            };
            let Ok(_turn) = timeout_at(last_try, turn).await else {
                return Err(format!(
                    "another transaction held a lock that this call needs for {:?}",
                    call.time_limit
                ));
            };
            outcome = self.try_run(call, &work).await?;
        }
    }

    /// Takes in a connection that was opened elsewhere.
    pub fn adopt(&self, connection: Connection) {
        self.connections.lock().add(connection);
        self.grown.notify_one();
        self.changed.notify_waiters();
    }

    /// Whether the server refuses more connections, or the store's limit leaves calls only one.
    pub fn is_exhausted(&self) -> bool {
        self.connections.lock().is_exhausted()
    }

    /// Runs `work`, which uses a connection that a store can do without, until the next attempt to
    /// open one fails.
    pub async fn until_refused<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        match select(pin!(work), pin!(self.refused.notified())).await {
            Either::Left((value, _)) => Some(value),
            Either::Right(_) => None,
        }
    }

    pub async fn close(&self) {
        self.connections.lock().close_idle_since(Instant::now());
        self.connector.all_closed().await;
    }

    fn share(&self, purpose: Purpose) -> Option<&Share> {
        match purpose {
            Purpose::Report | Purpose::Bulk => Some(&self.reads),
            Purpose::Request => Some(&self.writes),
            Purpose::Poll
            | Purpose::Admit
            | Purpose::Claim
            | Purpose::Finish
            | Purpose::Renew
            | Purpose::Maintain => None,
        }
    }

    async fn permit(&self, purpose: Purpose) -> Option<OwnedSemaphorePermit> {
        Arc::clone(&self.share(purpose)?.permits).acquire_owned().await.ok()
    }

    /// Also says whether the server was asked to stop the work, for a renewal to have its turn.
    async fn run_or_give_way<F: Future>(
        &self,
        purpose: Purpose,
        connection: &Connection,
        mut work: Pin<&mut F>,
    ) -> (F::Output, bool) {
        if purpose == Purpose::Renew {
            return (work.await, false);
        }
        let is_late = pin!(self.renewal_is_late.notified());
        if let Either::Left((outcome, _)) = select(work.as_mut(), is_late).await {
            return (outcome, false);
        }
        match connection.cancel(work.as_mut()).await {
            Some(outcome) => (outcome, true),
            None => (work.await, true),
        }
    }

    async fn borrow(self: &Arc<Self>, purpose: Purpose) -> Result<Loan, String> {
        let place = Place { pool: self, ticket: self.connections.lock().join_queue(purpose) };
        let mut opening: Option<JoinHandle<Result<(), String>>> = None;
        loop {
            let changed = pin!(self.changed.notified());
            let turn = self.connections.lock().turn_of(place.ticket);
            let mut wake_at = Instant::now() + RENEWAL_PATIENCE;
            match turn {
                Turn::Take(idle) => {
                    let mut loan = Loan { pool: Arc::clone(self), purpose, connection: None };
                    loan.connection = self.if_working(idle).await;
                    if loan.connection.is_some() {
                        return Ok(loan);
                    }
                    continue;
                }
                Turn::Connect if opening.is_none() => {
                    self.connections.lock().begin_opening();
                    opening = Some(tokio::spawn(Arc::clone(self).open_another()));
                }
                Turn::WaitUntil(time) => wake_at = time,
                Turn::Connect | Turn::Wait => {}
            }
            let opened = async {
                match &mut opening {
                    Some(task) => task.await.unwrap_or_else(|panic| Err(panic.to_string())),
                    None => pending().await,
                }
            };
            let news = match timeout_at(wake_at, select(pin!(opened), changed)).await {
                Ok(Either::Left((outcome, _))) => Some(outcome),
                Ok(Either::Right(_)) | Err(_) => None,
            };
            if let Some(outcome) = news {
                opening = None;
                // While some connections are open, the call queues for one of those.
                if self.connections.lock().open() == 0 {
                    outcome?;
                }
            }
            if purpose == Purpose::Renew
                && self.is_exhausted()
                && place.ticket.since.elapsed() >= RENEWAL_PATIENCE
            {
                self.renewal_is_late.notify_waiters();
            }
        }
    }

    /// The connection, unless it has gone silent with the one that last gave no answer.
    async fn if_working(
        &self,
        IdleConnection { connection, since }: IdleConnection,
    ) -> Option<Connection> {
        let last_timeout = self.troubles.lock().last_timeout;
        let Some(last_timeout) = last_timeout.filter(|at| since <= *at) else {
            return Some(connection);
        };
        if let Ok(Ok(())) = timeout(GRACE, connection.client.batch_execute("")).await {
            return Some(connection);
        }
        self.connections.lock().close_idle_since(last_timeout);
        None
    }

    /// It goes on after its caller has given up, so that a later call gains by it.
    async fn open_another(self: Arc<Self>) -> Result<(), String> {
        let reconnect = self.troubles.lock().reconnect;
        if let Some((at, _)) = reconnect {
            sleep_until(at).await;
        }
        // Trying every host may take longer than a call. Any other attempt ends as a call would,
        // or it would still be waiting on a silent network after the outage has ended.
        let outcome = if self.connector.may_outlast_a_call() {
            self.connector.connect().await
        } else {
            let attempt = timeout(CALL_DEADLINE, self.connector.connect()).await;
            attempt.unwrap_or_else(|_| Err(no_answer(CALL_DEADLINE)))
        };
        let (connection, result) = match outcome {
            Ok(connection) => (Some(connection), Ok(())),
            Err(cause) => (None, Err(cause)),
        };
        self.connections.lock().end_opening(connection);
        self.troubles.lock().reconnect = result.is_err().then(|| {
            let mut back_off = reconnect.map_or(RECONNECT, |(_, back_off)| back_off);
            (Instant::now() + back_off.next_wait(), back_off)
        });
        if result.is_err() {
            self.refused.notify_waiters();
        } else {
            self.grown.notify_one();
        }
        self.changed.notify_waiters();
        result
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.pool.connections.lock().take_back(self.purpose, self.connection.take());
        self.pool.changed.notify_waiters();
    }
}

impl Drop for ListenerReservation {
    fn drop(&mut self) {
        self.0.connections.lock().remove_listener();
        self.0.changed.notify_waiters();
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.pool.connections.lock().leave_queue(self.ticket);
        self.pool.changed.notify_waiters();
    }
}
