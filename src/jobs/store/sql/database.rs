//! What the shared SQL needs of a driver.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::rows::Rows;
use super::statement::Statement;
use super::value::Value;
use crate::error::Error;
use crate::jobs::model::time::Now;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::subscription::{Notice, OnNotice, Subscription};

pub(crate) trait Database: Send + Sync {
    const STATEMENTS: OwnStatements;

    /// Runs the statements in order, in one transaction, within the deadline of a call.
    ///
    /// `None` means that it met a row that another transaction has locked, and changed nothing.
    fn try_run(
        &self,
        purpose: Purpose,
        statements: Vec<Statement>,
    ) -> Result<Option<Answer>, Error>;

    /// Like `try_run`, but tries again until the deadline, and holds up no other call meanwhile.
    fn run(&self, purpose: Purpose, statements: Vec<Statement>) -> Result<Answer, Error>;

    /// `try_run` for a request that enqueues work of `job` which is due at once. If the driver can, it
    /// announces that work in the same round trip, and then gives true.
    fn try_run_and_announce(
        &self,
        statements: Vec<Statement>,
        _job: &Arc<str>,
    ) -> Result<(Option<Answer>, bool), Error> {
        Ok((self.try_run(Purpose::Request, statements)?, false))
    }

    /// The statement's text for the application's own driver, which binds all its values as one
    /// [`argument`](super::argument). Its input has at least one row.
    fn application_sql(&self, statement: &Statement) -> String;

    /// The parameters with which `enqueue_in_transaction` announces these jobs' one-shots.
    fn notice_parameters(
        &self,
        _jobs: &BTreeSet<&str>,
        _within: Duration,
    ) -> Vec<(&'static str, Value)> {
        Vec::new()
    }

    /// Called before any transaction.
    fn limit_connections(&self, _max: usize) {}

    /// Called before each job is added. It is what tells a service from a tool.
    fn prepare_to_run_jobs(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Tells other processes that a job has work. Call it after the commit. It never blocks.
    fn announce(&self, _notice: Notice) {}

    /// Hears what other processes announce, until the result is dropped.
    fn subscribe(&self, _on_notice: OnNotice) -> Subscription {
        Subscription::default()
    }
}

/// The statements that the two databases cannot share. `None` is one that a database does not need.
pub(crate) struct OwnStatements {
    /// With `find_recurring`, gives a row with no `key` for each `job` that recurs, and one that is
    /// `replaced` for each one-shot that had a lease.
    pub enqueue: &'static str,
    /// A short cut for one one-shot. If it gives no row, `enqueue` finds out why.
    pub enqueue_one: Option<&'static str>,
    /// A short cut for a batch of generated keys, of which some are in groups.
    pub enqueue_members: Option<&'static str>,
    /// `enqueue` for the application to run. It fails if a job recurs.
    pub enqueue_in_transaction: &'static str,
    /// How far `:now` may be behind in a statement that the application runs.
    pub clock_step: Duration,
    /// The width to which such a statement needs the cells of its records padded.
    pub cell_width: usize,
    pub find_recurring: Option<&'static str>,
    pub claim_one_shots: &'static str,
    /// The first gives the `position` of each that they leave alone.
    pub finish_successes: &'static [&'static str],
    /// What follows `finish_successes`, where those neither record nor count. Their first is then a
    /// guard: if it gives any position, the transaction writes nothing.
    pub after_successes: Option<AfterSuccesses>,
    pub lock_limited_job: Option<&'static str>,
    pub rename_key: Option<&'static str>,
    pub take_wakes: &'static str,
    /// The first gives the `position` of each that they leave alone.
    pub move_members: &'static [&'static str],
}

pub(crate) struct AfterSuccesses {
    /// It writes their history.
    pub record: &'static str,
    /// It writes one row of counts for many of them.
    pub count: &'static str,
}

/// What a committed transaction gave.
pub(crate) struct Answer {
    /// The value of `:now`.
    pub now: Now,
    /// Of each statement.
    pub results: Vec<Rows>,
}
