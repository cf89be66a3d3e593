//! The store that SQLite and PostgreSQL share.
//!
//! Every call is one transaction of a few statements, all known before the first is sent. So no
//! lock waits on a process that may have stalled, and a call takes one round trip.
//!
//! A statement has no parameters of its own. It reads a table called `input`, which holds the
//! call's batch, and the time from `now()`. PostgreSQL sends the table as arrays; SQLite runs the
//! statement once for each row.

mod calls;
mod job_row;
pub(super) mod statements;
mod subscription;
mod values;

use std::time::Duration;

pub(super) use self::calls::SqlStore;
pub(crate) use self::subscription::{OnNotice, Subscription};
pub(super) use self::values::{Cell, Column, Input, Row};
use super::backend::CALL_DEADLINE;
use crate::Error;
use crate::time::Moment;

/// A connection, and the statements that it cannot share with the other database.
pub(crate) trait Database: Send + Sync {
    /// Locks the rows of the input's jobs, in an order that every caller agrees on.
    const LOCK_JOBS: &str;
    /// Gives what [`statements::claimed`] lists.
    const CLAIM: &str;
    /// Gives a row `(position, applied)` for each lease that is still held.
    const RENEW: &str;
    /// The first statement gives the same rows as `RENEW`.
    const FINISH: &[&str];

    /// Runs the statements in order, in one transaction, within the deadline of a call.
    ///
    /// `None` means that it met a row that another transaction has locked, and changed nothing.
    #[allow(dead_code)]
    fn try_run(
        &self,
        access: Access,
        input: &Input,
        statements: &[&str],
    ) -> Result<Option<Answer>, Error>;

    /// Like `try_run`, but tries again until the deadline, and holds up no other call meanwhile.
    fn run(&self, access: Access, input: &Input, statements: &[&str]) -> Result<Answer, Error>;

    /// Tells other processes that a job has work. Call it after the commit. It never blocks.
    #[allow(dead_code)]
    fn announce(&self, _job: &str) {}

    /// Hears what other processes announce, until the result is dropped.
    #[allow(dead_code)]
    fn subscribe(&self, _on_notice: OnNotice) -> Subscription {
        Subscription::default()
    }

    /// A `Store` error that says which database it is about.
    #[allow(dead_code)]
    fn error(&self, cause: impl std::fmt::Display) -> Error;
}

/// What a transaction is for. Each kind has connections of its own, apart from `Poll` and `Claim`,
/// which come from one thread. So a slow call delays no other kind, and above all no renewal.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(dead_code)]
pub(crate) enum Access {
    /// The application reads, perhaps a whole table.
    Report,
    /// The application writes.
    Request,
    /// The application writes a great many rows. It takes its turn with reports.
    Bulk,
    /// The runner reads, to find what is due.
    Poll,
    /// The runner takes leases.
    Claim,
    /// The runner writes outcomes.
    Finish,
    /// The runner extends its leases.
    Renew,
    /// Heartbeats, pruning and batched deletes.
    Maintain,
}

impl Access {
    /// The longest that such a call takes, the wait for a connection included.
    pub fn time_limit(self) -> Duration {
        if self == Self::Bulk { Duration::from_secs(120) } else { CALL_DEADLINE }
    }
}

/// What a committed transaction gave.
pub(crate) struct Answer {
    /// The value of `now()`.
    pub now: Moment,
    /// The rows of each statement.
    pub rows: Vec<Vec<Row>>,
}

/// `statement`, with `input` defined by a `SELECT` of the position and then each column.
pub(super) fn with_input(input: &Input, select: &str, statement: &str) -> String {
    let names: String = input.columns.iter().flat_map(|(name, _)| [", ", name]).collect();
    let (comma, rest) = statement.strip_prefix("WITH").map_or(("", statement), |rest| (",", rest));
    format!("WITH input (position{names}) AS ({select}){comma} {rest}")
}
