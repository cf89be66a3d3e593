//! What the shared SQL needs of a driver.

use super::rows::Rows;
use super::statement::Statement;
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
    pub find_recurring: Option<&'static str>,
    pub claim_one_shots: &'static str,
    /// The first gives the `position` of each that they leave alone.
    pub finish_successes: &'static [&'static str],
    /// It writes one row of counts for many successes, where `finish_successes` do not count. Their
    /// first is then a guard: if it gives any position, the transaction writes nothing.
    pub count_successes: Option<&'static str>,
    pub lock_limited_job: Option<&'static str>,
    pub rename_key: Option<&'static str>,
    pub take_wakes: &'static str,
    /// The first gives the `position` of each that they leave alone.
    pub move_members: &'static [&'static str],
}

/// What a committed transaction gave.
pub(crate) struct Answer {
    /// The value of `:now`.
    pub now: Now,
    /// Of each statement.
    pub results: Vec<Rows>,
}
