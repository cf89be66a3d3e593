//! The statements that the application runs in its own transactions.
//!
//! They are built like the library's own. The driver then writes SQL that reads their values from
//! one [`argument`](super::argument), and there `:now` is the time at which the statement runs.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::argument::pack;
use super::checkpoints::checkpoint_input;
use super::database::Database;
use super::enqueue::{deciding, numbered_input};
use super::recurrence_extras::attachment;
use super::statement::Statement;
use super::store::SqlStore;
use crate::jobs::model::checkpoint::Checkpoint;
use crate::jobs::model::claim::Claim;
use crate::jobs::model::one_shot::{DueTime, NewOneShot, OneShot};
use crate::jobs::model::statement::Statement as PublicStatement;
use crate::jobs::store::statements::Statements;

const CHECKPOINT: &str = include_str!("checkpoint.sql");

/// The text of each statement, once it has been needed.
#[derive(Default)]
pub(super) struct ApplicationSql {
    enqueue: OnceLock<Arc<str>>,
    checkpoint: OnceLock<Arc<str>>,
}

impl<D: Database> Statements for SqlStore<D> {
    fn enqueue_statement(
        &self,
        one_shots: &[NewOneShot],
        notice_within: Duration,
    ) -> Option<PublicStatement> {
        let mut statement = enqueue::<D>(one_shots);
        let jobs = BTreeSet::from_iter(one_shots.iter().map(|new| &*new.job));
        statement.parameters = self.database.notice_parameters(&jobs, notice_within);
        let sql = self.application_sql.enqueue.get_or_init(|| {
            // The types of the columns come from a row, and this batch may have none.
            let sample = OneShot::new("sample").checked().expect("it is within every limit");
            let parameters = statement.parameters.clone();
            self.database
                .application_sql(&Statement { parameters, ..enqueue::<D>(&[sample]) })
                .into()
        });
        Some(to_public::<D>(sql, &statement))
    }

    fn checkpoint_statement(
        &self,
        claim: &Claim,
        checkpoint: &Checkpoint,
        lease: Duration,
    ) -> Option<PublicStatement> {
        let checkpoints = [checkpoint];
        let input = checkpoint_input(&checkpoints)
            .column("is_progress", |it| claim.is_progress(&it.state))
            .column("attachment", |it| attachment(it.id, claim.due_at).0)
            .column("lease", |_| lease);
        let statement = Statement::new(CHECKPOINT).input(input);
        let render = || self.database.application_sql(&statement).into();
        Some(to_public::<D>(self.application_sql.checkpoint.get_or_init(render), &statement))
    }
}

fn enqueue<D: Database>(one_shots: &[NewOneShot]) -> Statement {
    let mut rows = deciding(one_shots);
    for new in &mut rows {
        // A clock that runs behind must not make a delay end early.
        if let DueTime::After(delay) = new.due
            && !delay.is_zero()
        {
            new.to_mut().due = DueTime::After(delay.saturating_add(D::STATEMENTS.clock_step));
        }
    }
    Statement::new(D::STATEMENTS.enqueue_in_transaction).input(numbered_input(rows))
}

fn to_public<D: Database>(sql: &Arc<str>, statement: &Statement) -> PublicStatement {
    let argument = pack(statement, D::STATEMENTS.cell_width);
    PublicStatement { sql: Arc::clone(sql), argument, keys: Vec::new() }
}
