//! A process's link to the database, beneath the real store. A call may be slow, or fail before or
//! after it commits.

use std::sync::Arc;
use std::time::Duration;

use super::checks::ledger::ledger;
use super::commit::Author;
use super::database;
use super::random::{chance, millis, pick, up_to};
use super::tasks::{self, ProcessId, now};
use super::trace::trace;
use super::world::world;
use crate::error::{Error, ErrorKind};
use crate::jobs::store::purpose::{CALL_DEADLINE, Purpose};
use crate::jobs::store::sql::database::{Answer, Database, OwnStatements};
use crate::jobs::store::sql::statement::{Statement, time_limit};
use crate::jobs::store::sql::value::Value;
use crate::jobs::store::sqlite;
use crate::jobs::store::subscription::Notice;

/// How long PostgreSQL waits for a locked row before it gives the transaction up.
const LOCK_TIMEOUT: Duration = millis(25);

pub struct Link {
    pub process: ProcessId,
}

impl Database for Link {
    const STATEMENTS: OwnStatements = sqlite::STATEMENTS;

    fn application_sql(&self, statement: &Statement) -> String {
        sqlite::application::render(statement)
    }

    fn try_run(
        &self,
        purpose: Purpose,
        statements: Vec<Statement>,
    ) -> Result<Option<Answer>, Error> {
        self.transact(purpose, &statements, now() + time_limit(&statements))
    }

    fn run(&self, purpose: Purpose, statements: Vec<Statement>) -> Result<Answer, Error> {
        let deadline = now() + time_limit(&statements);
        loop {
            if let Some(answer) = self.transact(purpose, &statements, deadline)? {
                return Ok(answer);
            }
            tasks::sleep(up_to(4 * LOCK_TIMEOUT));
        }
    }

    fn announce(&self, notice: Notice) {
        let world = world();
        if !world.mix.has_notices {
            return;
        }
        for replica in world.replicas.values().filter(|replica| replica.id != self.process) {
            let link = Self { process: replica.id };
            let (runner, notice) = (Arc::clone(&replica.runner), notice.clone());
            tasks::spawn_in(replica.id, up_to(2 * world.mix.latency), move || {
                if link.down_until() <= now() {
                    runner.hear_notice(notice);
                }
            });
        }
    }
}

impl Link {
    fn transact(
        &self,
        purpose: Purpose,
        statements: &[Statement],
        deadline: Duration,
    ) -> Result<Option<Answer>, Error> {
        let (process, sent_at) = (self.process, now());
        // PostgreSQL runs each statement as it arrives. So the compare-and-swap of a recurrence locks
        // its row before any follow-ups have been sent, and no renewal can make it fail meanwhile.
        let swap = statements.iter().rposition(|it| it.text.contains("input.expected"));
        let (first, rest) = statements.split_at(swap.map_or(statements.len(), |index| index + 1));
        self.send_request(request_bytes(first), deadline)?;
        let answer = database::transact(Author { process, purpose }, statements);
        if answer.is_none() {
            trace!("r{process} {purpose:?} meets a lock");
            tasks::sleep(LOCK_TIMEOUT);
        }
        self.await_reply(
            request_bytes(rest) + answer.as_ref().map_or(0, reply_bytes),
            sent_at,
            deadline,
        )?;
        trace!("r{process} {purpose:?} returns after {:?}", now() - sent_at);
        Ok(answer)
    }

    /// Returns once the request has reached the database.
    pub fn send_request(&self, bytes: usize, deadline: Duration) -> Result<(), Error> {
        let (usual, extra) = self.travel_time(bytes);
        if now() + usual + extra >= deadline {
            return Err(self.time_out(deadline));
        }
        ledger().note_call(self.process, now(), now() + usual);
        tasks::sleep_in_transit(usual + extra);
        self.check_connection("request", deadline)
    }

    /// Returns once the reply has reached the caller.
    pub fn await_reply(
        &self,
        bytes: usize,
        sent_at: Duration,
        deadline: Duration,
    ) -> Result<(), Error> {
        self.check_connection("reply", deadline)?;
        let (usual, extra) = self.travel_time(bytes);
        ledger().note_call(self.process, sent_at, deadline.min(now() + usual));
        if now() + usual + extra >= deadline {
            return Err(self.time_out(deadline));
        }
        tasks::sleep(usual + extra);
        Ok(())
    }

    /// The time that the link needs for a message, and the time that a fault adds to that.
    fn travel_time(&self, bytes: usize) -> (Duration, Duration) {
        let world = world();
        let latency = world.mix.latency / 2 + up_to(world.mix.latency / 2);
        let usual = latency + transfer_time(bytes, world.mix.bytes_per_second);
        if world.is_calm || !chance(world.mix.slow_calls / 2.0) {
            return (usual, Duration::ZERO);
        }
        let extra = up_to(pick(&[CALL_DEADLINE / 20, CALL_DEADLINE]));
        trace!("r{} fault: a message takes {extra:?}", self.process);
        ledger().note_fault(self.process, usual + extra);
        (usual, extra)
    }

    fn check_connection(&self, message: &str, deadline: Duration) -> Result<(), Error> {
        let (down_until, latency) = (self.down_until(), world().mix.latency);
        let chance_of_loss = if world().is_calm { 0.0 } else { world().mix.failed_calls / 2.0 };
        let mut wait = up_to(latency);
        if down_until > now() {
            // A server that is down refuses at once, and one that is cut off does not answer.
            if chance(0.3) {
                wait = down_until.min(deadline).saturating_sub(now());
            }
        } else if chance(chance_of_loss) {
            ledger().note_fault(self.process, wait);
        } else {
            return Ok(());
        }
        trace!("r{} loses a {message}", self.process);
        tasks::sleep(wait);
        Err(Error::new(ErrorKind::Store, "the connection failed"))
    }

    fn down_until(&self) -> Duration {
        let world = world();
        let cut_off_until = world.cut_off_until.get(&self.process).copied().unwrap_or_default();
        cut_off_until.max(world.store_is_down_until)
    }

    fn time_out(&self, deadline: Duration) -> Error {
        trace!("r{} call will miss its deadline, {deadline:?}", self.process);
        ledger().note_hindrance(self.process, deadline);
        tasks::sleep(deadline.saturating_sub(now()));
        Error::new(ErrorKind::Store, "the database did not answer in time")
    }
}

pub fn transfer_time(bytes: usize, bytes_per_second: u64) -> Duration {
    Duration::from_micros(bytes as u64 * 1_000_000 / bytes_per_second)
}

fn request_bytes(statements: &[Statement]) -> usize {
    let mut bytes = 0;
    for statement in statements.iter().filter(|statement| !statement.has_nothing_to_do()) {
        let parameters = statement.parameters.iter().map(|(_, value)| value);
        let columns = statement.input.iter().flat_map(|input| &input.columns);
        let values = parameters.chain(columns.flat_map(|(_, values)| values));
        bytes += statement.text.len() + values.map(value_bytes).sum::<usize>();
    }
    bytes
}

fn reply_bytes(answer: &Answer) -> usize {
    answer.results.iter().flat_map(|rows| &rows.values).map(value_bytes).sum()
}

fn value_bytes(value: &Value) -> usize {
    match value {
        Value::Text(Some(text)) => 4 + text.len(),
        Value::Bytes(Some(bytes)) => 4 + bytes.len(),
        _ => 8,
    }
}
