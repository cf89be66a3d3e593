//! A database that was opened only to look at.

use std::collections::BTreeSet;
use std::time::Duration;

use super::database::{Answer, Database, OwnStatements};
use super::statement::Statement;
use super::value::Value;
use crate::error::{Error, ErrorKind};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::subscription::{OnNotice, Subscription};

/// Refuses every call that is made for a change, whatever the account or the file would allow.
pub(crate) struct ReadOnly<D>(pub D);

impl<D: Database> Database for ReadOnly<D> {
    const STATEMENTS: OwnStatements = D::STATEMENTS;

    fn try_run(
        &self,
        purpose: Purpose,
        statements: Vec<Statement>,
    ) -> Result<Option<Answer>, Error> {
        refuse_change(purpose)?;
        self.0.try_run(purpose, statements)
    }

    fn run(&self, purpose: Purpose, statements: Vec<Statement>) -> Result<Answer, Error> {
        refuse_change(purpose)?;
        self.0.run(purpose, statements)
    }

    fn application_sql(&self, statement: &Statement) -> String {
        self.0.application_sql(statement)
    }

    fn notice_parameters(
        &self,
        jobs: &BTreeSet<&str>,
        within: Duration,
    ) -> Vec<(&'static str, Value)> {
        self.0.notice_parameters(jobs, within)
    }

    fn limit_connections(&self, max: usize) {
        self.0.limit_connections(max);
    }

    fn subscribe(&self, on_notice: OnNotice) -> Subscription {
        self.0.subscribe(on_notice)
    }
}

fn refuse_change(purpose: Purpose) -> Result<(), Error> {
    if matches!(purpose, Purpose::Report | Purpose::Poll) {
        return Ok(());
    }
    let message = "the store was opened read-only; to change it, use `Store::open_existing`";
    Err(Error::new(ErrorKind::Store, message))
}
