//! Telling other processes that a job has work, with `NOTIFY`, and hearing them with `LISTEN`.
//!
//! A notice only saves the wait for the next poll, so one that is lost is not sent again.

mod bursts;
mod payload;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Statement};

use self::bursts::{BURST, HeardBursts, NoticeKind, RecentStatements};
use super::back_off::BackOff;
use super::connection::{Connection, GRACE};
use super::errors::{describe, no_answer};
use super::plan_cache::PlanCache;
use super::pool::{Call, ConnectionPool};
use super::pooler::{backend_id, has_own_session};
use super::settings::quote_name;
use crate::jobs::store::purpose::CALL_DEADLINE;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::sql::value::Value;
use crate::jobs::store::subscription::{News, Notice, OnNotice};
use crate::time::{Moment, later};

/// The least time between two sends. `NOTIFY` takes a lock on the whole server.
const DEBOUNCE: Duration = Duration::from_millis(4);
/// How often the listener checks that its connection still answers.
const PING_INTERVAL: Duration = Duration::from_secs(10);
const RECONNECT: BackOff = BackOff::between(Duration::from_millis(50), Duration::from_secs(5));
/// The longest name that PostgreSQL takes, in bytes.
const LONGEST_CHANNEL: usize = 63;

pub(super) struct Notices {
    pool: Arc<ConnectionPool>,
    plans: Arc<PlanCache>,
    channel: String,
    /// It is in each payload, so that a store knows its own notices.
    sender: String,
    outbox: Mutex<Outbox>,
    outbox_changed: Notify,
    statements: Mutex<RecentStatements>,
}

#[derive(Default)]
struct Outbox {
    /// For each job, the `due_at` for [`Notice::of_work`].
    work: HashMap<Arc<str>, Option<Moment>>,
    ended: HashSet<Arc<str>>,
    closed: bool,
    /// When there was last something to announce.
    last_news_at: Option<Instant>,
    /// A time on the server's clock, and an instant by which it had passed.
    server_time: Option<(Moment, Instant)>,
}

/// A notice that follows an enqueue's commit in the same round trip, which starts the work sooner. It
/// is a transaction of its own, so that the server's lock is not held while the enqueue goes to disk.
pub(super) struct EarlyNotice {
    channel: String,
    payload: String,
}

impl EarlyNotice {
    pub const TEXT: &str = "SELECT pg_notify($1, $2)";

    /// The first poll sends a query. The enqueue neither waits for that query's reply nor fails with it.
    pub fn send(&self, client: &Client, prepared: &Statement) {
        client.execute(prepared, &[&self.channel, &self.payload]).now_or_never();
    }
}

impl Outbox {
    /// False if it was merged with one that was waiting already.
    fn add(&mut self, Notice { job, news }: Notice) -> bool {
        self.last_news_at = Some(Instant::now());
        let due_at = match news {
            News::Ended => return self.ended.insert(job),
            News::Enqueued(due_at) => Some(due_at),
            News::Changed => None,
        };
        let Some(waiting) = self.work.get_mut(&job) else {
            return self.work.insert(job, due_at).is_none();
        };
        // `None` is the least, and a notice without a time covers every other.
        *waiting = due_at.min(*waiting);
        false
    }

    fn take(&mut self) -> Vec<Notice> {
        let work = self.work.drain().map(|(job, due_at)| Notice::of_work(job, due_at));
        work.chain(self.ended.drain().map(Notice::of_end)).collect()
    }
}

impl Notices {
    pub fn new(pool: Arc<ConnectionPool>, plans: Arc<PlanCache>, schema: &str) -> Self {
        let mut channel = format!("punctual.{schema}");
        while channel.len() > LONGEST_CHANNEL {
            channel.pop();
        }
        // A forked process repeats its parent's random numbers, but not its id.
        let sender = format!("{:x}.{:x}", std::process::id(), fastrand::u64(..));
        Self {
            pool,
            plans,
            channel,
            sender,
            outbox: Mutex::default(),
            outbox_changed: Notify::new(),
            statements: Mutex::default(),
        }
    }

    pub fn channel(&self) -> &str {
        &self.channel
    }

    /// The parameters with which the application's own statement announces these jobs' one-shots.
    pub fn statement_parameters(
        &self,
        jobs: &BTreeSet<&str>,
        within: Duration,
    ) -> Vec<(&'static str, Value)> {
        // Every process of one build gets the same number.
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        let lock = hasher.hash_one((&self.channel, jobs)) as i64;
        let kind = self.statements.lock().add(lock, Instant::now());
        vec![
            ("notice_within", within.into()),
            ("lock", lock.into()),
            ("is_burst", (kind != NoticeKind::Single).into()),
            ("may_leave_out", (kind == NoticeKind::OptionalInBurst).into()),
        ]
    }

    pub fn announce(&self, notice: Notice) {
        let is_new = self.outbox.lock().add(notice);
        if is_new {
            self.outbox_changed.notify_one();
        }
    }

    /// For a one-shot that is about to be enqueued, and is due at once. `None` if it should share a
    /// send with other news, or the server's time is not yet known.
    pub fn early_notice(&self, job: &Arc<str>) -> Option<EarlyNotice> {
        let (mut outbox, now) = (self.outbox.lock(), Instant::now());
        let (server_time, known_at) = outbox.server_time?;
        if outbox.last_news_at.replace(now).is_some_and(|at| now < at + DEBOUNCE) {
            return None;
        }
        // Scans go back only to the time in the notice, so it must not be late if the clocks drift apart.
        let due_at = later(server_time, (now - known_at).mul_f64(0.999));
        let payload = payload::write(&self.sender, &Notice::of_work(Arc::clone(job), Some(due_at)));
        Some(EarlyNotice { channel: self.channel.clone(), payload })
    }

    pub fn note_server_time(&self, time: Moment) {
        self.outbox.lock().server_time = Some((time, Instant::now()));
    }

    /// Makes [`Self::send_until_closed`] return, once it has sent what is left.
    pub fn close(&self) {
        self.outbox.lock().closed = true;
        self.outbox_changed.notify_one();
    }

    pub async fn send_until_closed(self: Arc<Self>) {
        loop {
            let (notices, closed) = {
                let mut outbox = self.outbox.lock();
                (outbox.take(), outbox.closed)
            };
            let is_idle = notices.is_empty();
            if !is_idle {
                self.send(&notices).await;
            }
            match (closed, is_idle) {
                (true, _) => return,
                (false, true) => self.outbox_changed.notified().await,
                (false, false) => sleep(DEBOUNCE).await,
            }
        }
    }

    async fn send(&self, notices: &[Notice]) {
        let channel = self.channel.clone();
        let payloads = Vec::from_iter(notices.iter().map(|it| payload::write(&self.sender, it)));
        let notify = |client: Arc<Client>| async move {
            let statement = "SELECT pg_notify($1, payload) FROM unnest($2) AS payload";
            let parameters = [(&channel as _, Type::TEXT), (&payloads as _, Type::TEXT_ARRAY)];
            client.query_typed(statement, &parameters).await
        };
        let call = Call::new(Purpose::Request, CALL_DEADLINE);
        if let Err(cause) = self.pool.try_run(call, notify).await {
            tracing::debug!(cause, "could not notify other processes, which will poll");
        }
    }

    /// Returns only if a pooler makes listening impossible.
    pub async fn listen(self: Arc<Self>, on_notice: OnNotice) {
        let mut back_off = RECONNECT;
        loop {
            let cause = match self.start_listening().await {
                Ok(Some((mut connection, backend))) => {
                    let started = Instant::now();
                    on_notice(None);
                    let relay = self.relay(&mut connection, backend, &on_notice);
                    let cause = match self.pool.until_refused(relay).await {
                        Some(cause) => cause,
                        None => self.hand_over(connection).await,
                    };
                    if started.elapsed() > PING_INTERVAL {
                        back_off = RECONNECT;
                    }
                    cause
                }
                Ok(None) => {
                    tracing::info!("a transaction pooler cannot LISTEN, so the store only polls");
                    return;
                }
                Err(cause) => cause,
            };
            tracing::debug!(cause, "not listening for other processes; polling meanwhile");
            sleep(back_off.next_wait()).await;
        }
    }

    /// The connection and its server process, or `None` behind a transaction pooler.
    async fn start_listening(&self) -> Result<Option<(Connection, i32)>, String> {
        let connection = self.pool.connector.connect().await?;
        let deadline = Instant::now() + CALL_DEADLINE;
        let check = |other: Arc<Client>| {
            let client = Arc::clone(&connection.client);
            async move { has_own_session(&client, &other).await }
        };
        let is_direct = self.pool.run(Call::new(Purpose::Report, CALL_DEADLINE), check).await?;
        self.plans.note_checked(is_direct);
        if !is_direct {
            return Ok(None);
        }
        let listen = async {
            let statement = format!("LISTEN {}", quote_name(&self.channel));
            connection.client.batch_execute(&statement).await?;
            backend_id(&connection.client).await
        };
        let backend = timeout_at(deadline, listen).await.map_err(|_| no_answer(CALL_DEADLINE))?;
        Ok(Some((connection, backend.map_err(|error| describe(&error))?)))
    }

    /// Gives the listener's connection to the calls, since polling can stand in for it.
    async fn hand_over(&self, connection: Connection) -> String {
        if let Ok(Ok(())) = timeout(GRACE, connection.client.batch_execute("UNLISTEN *")).await {
            self.pool.adopt(connection);
        }
        "the server gives no more connections".into()
    }

    /// Passes notices on until the connection is lost, and returns the cause.
    async fn relay(&self, connection: &mut Connection, backend: i32, notice: &OnNotice) -> String {
        let mut bursts = HeardBursts::default();
        loop {
            bursts.take_looks(Instant::now()).into_iter().for_each(|look| notice(Some(look)));
            let wake_at = bursts.next_look.unwrap_or_else(|| Instant::now() + PING_INTERVAL);
            match timeout_at(wake_at, connection.notifications.recv()).await {
                Ok(Some(notification)) => match payload::read(notification.payload()) {
                    Some((sender, _)) if sender == self.sender => {}
                    Some((BURST, heard)) => {
                        bursts.add(heard.clone(), Instant::now());
                        notice(Some(heard));
                    }
                    other => notice(other.map(|(_, heard)| heard)),
                },
                Ok(None) => return "the connection closed".into(),
                Err(_) if bursts.next_look.is_some() => {}
                Err(_) => match timeout(CALL_DEADLINE, backend_id(&connection.client)).await {
                    Ok(Ok(current)) if current == backend => {}
                    Ok(Ok(_)) => return "a proxy moved the connection to another session".into(),
                    Ok(Err(error)) => return describe(&error),
                    Err(_) => return no_answer(CALL_DEADLINE),
                },
            }
        }
    }
}

#[cfg(all(test, unix))]
mod tests;
