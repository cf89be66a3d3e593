//! Who may have a connection next. This is the pool's bookkeeping, without its waiting and I/O.
//!
//! No kind of call owns a connection, so a store makes progress even if the server gives it only
//! one. Calls take connections in order of arrival, except that renewals go first.
//!
//! A server's connections are scarce, so the pool grows only for *work*: claims, outcomes, renewals
//! and the application's writes. Polls, heartbeats and reads go on even in an idle store, and take
//! turns on one connection unless they are kept waiting.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use super::connection::Connection;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::settings::DEFAULT_MAX_CONNECTIONS;

/// Routers forget a connection that is quiet for long, and tell neither end.
const LONGEST_IDLE: Duration = Duration::from_secs(60);
/// After this long without work, the pool shrinks to one connection.
const SHRINK_AFTER: Duration = Duration::from_secs(5);
/// How long a call that is not work waits for a busy connection before it opens another.
const ROUTINE_PATIENCE: Duration = Duration::from_millis(100);

/// A call that waits for a connection.
#[derive(Clone, Copy)]
pub(super) struct Ticket {
    number: u64,
    purpose: Purpose,
    pub since: Instant,
}

pub(super) struct Connections {
    /// The most that the store may have, those of its listeners included.
    max: usize,
    listeners: usize,
    /// The most recently used is last. It is lent first, so that those which a burst left behind
    /// grow old and are closed.
    idle: Vec<IdleConnection>,
    /// What each connection that is in use was lent for.
    lent: Vec<Purpose>,
    opening: usize,
    waiting: VecDeque<Ticket>,
    last_ticket: u64,
    /// How long the last connection took to open.
    connect_time: Duration,
    /// When a connection was last opened, or given back after work.
    last_needed: Instant,
    /// The store has claimed work, so it may have leases to renew.
    has_claimed: bool,
    /// The last attempt to connect failed, so the connections that are open may be all there are.
    is_refused: bool,
}

pub(super) struct IdleConnection {
    pub connection: Connection,
    pub since: Instant,
}

/// What a waiting call should do now.
pub(super) enum Turn {
    Take(IdleConnection),
    /// Open another connection, unless it is doing so already.
    Connect,
    /// Ask again by this time, when it will have waited long enough to open another.
    WaitUntil(Instant),
    Wait,
}

impl Connections {
    pub fn new() -> Self {
        Self {
            max: DEFAULT_MAX_CONNECTIONS,
            listeners: 0,
            idle: Vec::new(),
            lent: Vec::new(),
            opening: 0,
            waiting: VecDeque::new(),
            last_ticket: 0,
            connect_time: Duration::ZERO,
            last_needed: Instant::now(),
            has_claimed: false,
            is_refused: false,
        }
    }

    pub fn set_max(&mut self, max: usize) {
        self.max = max;
    }

    /// Sets a connection aside for a listener. False if that would leave none for calls.
    pub fn add_listener(&mut self) -> bool {
        if self.limit() < 2 {
            return false;
        }
        self.listeners += 1;
        true
    }

    pub fn remove_listener(&mut self) {
        self.listeners -= 1;
    }

    pub fn has_listener(&self) -> bool {
        self.listeners > 0
    }

    pub fn join_queue(&mut self, purpose: Purpose) -> Ticket {
        self.has_claimed |= purpose == Purpose::Claim;
        self.last_ticket += 1;
        let ticket = Ticket { number: self.last_ticket, purpose, since: Instant::now() };
        let index = if purpose == Purpose::Renew { 0 } else { self.waiting.len() };
        self.waiting.insert(index, ticket);
        ticket
    }

    pub fn leave_queue(&mut self, ticket: Ticket) {
        self.waiting.retain(|other| other.number != ticket.number);
    }

    /// A connection that is taken must be given to [`Self::take_back`].
    pub fn turn_of(&mut self, ticket: Ticket) -> Turn {
        self.idle
            .retain(|it| !it.connection.client.is_closed() && it.since.elapsed() < LONGEST_IDLE);
        let ahead = self.waiting.iter().take_while(|other| other.number != ticket.number).count();
        let is_allowed = ticket.purpose == Purpose::Renew || !self.must_leave_one();
        if ahead == 0
            && is_allowed
            && let Some(idle) = self.idle.pop()
        {
            self.lent.push(ticket.purpose);
            return Turn::Take(idle);
        }
        let will_be_served = is_allowed && ahead < self.idle.len();
        if will_be_served || self.open() + self.opening >= self.limit() {
            return Turn::Wait;
        }
        let connect_at = ticket.since + self.patience_of(ticket.purpose);
        if connect_at > Instant::now() { Turn::WaitUntil(connect_at) } else { Turn::Connect }
    }

    /// Ends a loan. With `None`, its connection has been closed.
    pub fn take_back(&mut self, purpose: Purpose, connection: Option<Connection>) {
        let loan = self.lent.iter().position(|&other| other == purpose);
        self.lent.swap_remove(loan.expect("each loan ends once"));
        if is_work(purpose) {
            self.last_needed = Instant::now();
        }
        if let Some(connection) = connection {
            self.keep(connection);
        }
    }

    /// Takes in a connection that is new to the pool.
    pub fn add(&mut self, connection: Connection) {
        self.last_needed = Instant::now();
        self.connect_time = connection.connect_time;
        self.keep(connection);
    }

    pub fn begin_opening(&mut self) {
        self.opening += 1;
    }

    /// With `None`, the attempt failed.
    pub fn end_opening(&mut self, connection: Option<Connection>) {
        self.opening -= 1;
        self.is_refused = connection.is_none();
        if let Some(connection) = connection {
            self.add(connection);
        }
    }

    /// Closes the connections that have been idle since `time` or before.
    pub fn close_idle_since(&mut self, time: Instant) {
        self.idle.retain(|idle| idle.since > time);
    }

    /// Closes all but one connection if there has been no work for a while. Gives the time at which
    /// to try again, or `None` once there is no more than one.
    pub fn shrink_if_quiet(&mut self) -> Option<Instant> {
        let now = Instant::now();
        if self.last_needed + SHRINK_AFTER <= now {
            while self.open() > 1 && !self.idle.is_empty() {
                self.idle.remove(0);
            }
            self.last_needed = now;
        }
        (self.open() > 1).then_some(self.last_needed + SHRINK_AFTER)
    }

    pub fn open(&self) -> usize {
        self.idle.len() + self.lent.len()
    }

    /// Whether the connections that are open are all that calls can have for now.
    pub fn is_exhausted(&self) -> bool {
        self.is_refused || self.limit() == 1
    }

    /// The most connections that calls may have.
    fn limit(&self) -> usize {
        self.max.saturating_sub(self.listeners).max(1)
    }

    /// Makes the connection idle, or closes it if the pool is full.
    fn keep(&mut self, connection: Connection) {
        if self.open() < self.limit() {
            self.idle.push(IdleConnection { connection, since: Instant::now() });
        }
    }

    /// How long a call waits for a busy connection before it opens another.
    fn patience_of(&self, purpose: Purpose) -> Duration {
        if self.open() == 0 {
            Duration::ZERO
        } else if !is_work(purpose) {
            ROUTINE_PATIENCE.max(self.connect_time)
        } else if self.lent.iter().any(|&other| is_work(other)) {
            Duration::ZERO
        } else {
            // A poll or a heartbeat usually ends before a new connection would be ready.
            self.connect_time.min(ROUTINE_PATIENCE)
        }
    }

    /// Whether the only connection that is left to be had is the one kept free for renewals. With
    /// a single connection nothing can be kept free.
    fn must_leave_one(&self) -> bool {
        let usable = if self.is_refused { self.open() } else { self.limit() };
        let lent_to_others = self.lent.iter().filter(|&&it| it != Purpose::Renew).count();
        self.has_claimed && lent_to_others > 0 && lent_to_others + 1 >= usable
    }
}

fn is_work(purpose: Purpose) -> bool {
    match purpose {
        Purpose::Request
        | Purpose::Bulk
        | Purpose::Admit
        | Purpose::Claim
        | Purpose::Finish
        | Purpose::Renew => true,
        Purpose::Report | Purpose::Poll | Purpose::Maintain => false,
    }
}
