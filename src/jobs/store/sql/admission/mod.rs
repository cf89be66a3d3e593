//! A round of admission in a database. `docs/admission.md` explains why it is safe.
//!
//! It is three transactions: [`begin`] takes the job's lock and finds what to look at, [`read`] reads
//! those groups, and [`write`] writes what the rules have decided, unless the lock has been lost.

mod begin;
mod probes;
mod read;
mod write;

use std::borrow::Borrow;
use std::sync::Arc;

use super::columns::read_group_limit;
use super::database::Database;
use super::rows::{Row, Rows};
use super::statement::{Input, InputBuilder, Statement};
use super::store::SqlStore;
use crate::error::Error;
use crate::jobs::model::group::{GroupId, Grouping};
use crate::jobs::model::time::Now;
use crate::jobs::model::work::{RowAddress, Token, fresh_token};
use crate::jobs::store::groups::{Admission, AdmissionRequest};
use crate::time::Moment;

const NEXT_ADMISSION: &str = include_str!("../statements/next_admission.sql");

struct Round<'a, D> {
    store: &'a SqlStore<D>,
    request: &'a AdmissionRequest,
    /// Names this round in the job's lock.
    token: Token,
}

/// A row as it was read. A write to it is refused if it has changed since.
#[derive(Clone, Copy, Debug)]
struct RowVersion {
    address: RowAddress,
    place: i64,
    ready_at: Moment,
    /// It was read by a probe that passes over locked rows.
    is_unlocked: bool,
}

impl<D: Database> SqlStore<D> {
    pub(super) fn make_admission_round(
        &self,
        request: &AdmissionRequest,
    ) -> Result<Admission, Error> {
        let round = Round { store: self, request, token: fresh_token() };
        let plan = match round.begin()? {
            Ok(plan) => plan,
            Err(without_lock) => return Ok(without_lock),
        };
        match round.read(&plan)? {
            Some(changes) => round.write(&plan, &changes),
            None => Ok(Admission::default()),
        }
    }
}

impl<D: Database> Round<'_, D> {
    fn statement(&self, text: &'static str) -> Statement {
        Statement::frequent(text)
            .bind("job", Arc::clone(&self.request.job))
            .bind("token", self.token)
    }

    /// For a statement that shares fragments with those that take many jobs.
    fn statement_on_job(&self, text: &'static str) -> Statement {
        let input = Input::of(std::slice::from_ref(self.request))
            .column("job", |it| Arc::clone(&it.job))
            .column("first_wake", |it| it.first_wake);
        self.statement(text).input(input)
    }

    /// A statement whose input is these groupings.
    fn for_each(&self, text: &'static str, groupings: &[impl Borrow<Grouping>]) -> Statement {
        self.statement(text).input(with_grouping(Input::of(groupings), Borrow::borrow))
    }

    /// Its result is for [`without_changes`].
    fn next_admission(&self) -> Statement {
        self.statement_on_job(NEXT_ADMISSION)
    }
}

/// The result of a round that has changed nothing.
fn without_changes(now: Now, next_admission: &Rows) -> Admission {
    let row = next_admission.first();
    Admission {
        now: Some(now),
        next_at: row.and_then(|row| row.time("admission_at")),
        limit: row.and_then(read_group_limit),
        ..Admission::default()
    }
}

/// Adds `after_job`, which is empty for members, and `name`.
fn with_grouping<'a, T>(
    input: InputBuilder<'a, T>,
    grouping: fn(&T) -> &Grouping,
) -> InputBuilder<'a, T> {
    let after_job = move |item: &T| match grouping(item) {
        Grouping::Member(_) => Arc::<str>::default(),
        Grouping::Waiter(awaited) => Arc::clone(&awaited.job),
    };
    input.column("after_job", after_job).column("name", |it| Arc::clone(grouping(it).name()))
}

fn read_grouping(row: Row<'_>) -> Option<Grouping> {
    let (job, name) = (row.text("after_job")?, row.text("group_name")?);
    Some(if job.is_empty() {
        Grouping::Member(name)
    } else {
        Grouping::Waiter(GroupId { job, name })
    })
}
