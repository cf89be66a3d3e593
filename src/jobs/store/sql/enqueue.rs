//! Inserting one-shots, for the application and as follow-ups.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use super::columns::with_new_one_shot;
use super::counts::{ReceiptId, by_writer};
use super::database::{Answer, Database};
use super::fragments::REPLACE_ON_CONFLICT;
use super::groups::HELD_AT;
use super::statement::{Input, Statement};
use super::store::SqlStore;
use super::value::Value;
use crate::error::Error;
use crate::jobs::model::group::Grouping;
use crate::jobs::model::limits::job_recurs;
use crate::jobs::model::one_shot::{DueTime, NewOneShot};
use crate::jobs::model::work::{WorkId, WorkKind};
use crate::jobs::store::admin::{Enqueued, OnLock, Written};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::Writer;

const ENQUEUE_FOLLOW_UPS: &str = include_str!("statements/enqueue_follow_ups.sql");

impl<D: Database> SqlStore<D> {
    pub(super) fn insert_one_shots(
        &self,
        one_shots: &[NewOneShot],
        on_lock: OnLock,
    ) -> Result<Enqueued, Error> {
        let run = |statements| match on_lock {
            OnLock::GiveUp => self.database.try_run(Purpose::Request, statements),
            OnLock::Wait(purpose) => self.database.run(purpose, statements).map(Some),
        };
        // A generated key replaces nothing, and an upsert costs more than an insert even then.
        let has_fresh_keys = one_shots.iter().all(|new| new.has_fresh_key);
        let left_out = has_fresh_keys.then_some(REPLACE_ON_CONFLICT);
        let insert = |text| Statement { left_out, ..Statement::frequent(text) };
        if let ([only], Some(text)) = (one_shots, D::STATEMENTS.enqueue_one) {
            let statement = insert(text).bind("ordinal", 0_usize);
            let statements =
                vec![with_new_one_shot(Input::of(one_shots), |new| new).bind_row(statement)];
            // A replacement under `max_wait` may have been due for some time.
            let is_due_now =
                matches!((only.due, only.max_wait), (DueTime::After(Duration::ZERO), None));
            let (answer, is_announced) = match on_lock {
                OnLock::GiveUp if is_due_now => {
                    self.database.try_run_and_announce(statements, &only.job)?
                }
                _ => (run(statements)?, false),
            };
            if answer.as_ref().is_none_or(|answer| answer.results[0].first().is_some()) {
                return Ok(read_enqueued(one_shots, answer, is_announced));
            }
        }
        let jobs = Vec::from_iter(BTreeSet::from_iter(one_shots.iter().map(|new| &new.job)));
        let find_recurring = D::STATEMENTS.find_recurring.map(|text| {
            let input = Input::of(&jobs).column("job", |job| Arc::clone(job));
            Statement { is_guard: true, ..Statement::new(text).input(input) }
        });
        let mut statements = Vec::from_iter(find_recurring);
        let has_members = one_shots.iter().any(|new| new.group().is_some());
        let mut statement = match D::STATEMENTS.enqueue_members {
            Some(text) if has_fresh_keys && has_members => with_members(insert(text), one_shots),
            _ => insert(D::STATEMENTS.enqueue).input(numbered_input(deciding(one_shots))),
        };
        statement.arrays.push(("jobs", jobs.iter().map(|&job| Arc::clone(job).into()).collect()));
        statements.push(statement);
        Ok(read_enqueued(one_shots, run(statements)?, false))
    }
}

/// Binds each group that the one-shots name once, and gives each member its group's number from 1.
fn with_members(statement: Statement, one_shots: &[NewOneShot]) -> Statement {
    let (mut numbers, mut jobs, mut names) = (HashMap::new(), Vec::new(), Vec::new());
    let mut rows = Vec::with_capacity(one_shots.len());
    for (ordinal, new) in one_shots.iter().enumerate() {
        let number = new.group().map(|name| {
            *numbers.entry((&new.job, name)).or_insert_with(|| {
                jobs.push(Value::from(Arc::clone(&new.job)));
                names.push(Value::from(Arc::clone(name)));
                names.len()
            })
        });
        rows.push((ordinal, new, number));
    }
    let input = with_new_one_shot(Input::of(&rows), |row| row.1)
        .column("ordinal", |row| row.0)
        .column("group_number", |row| row.2);
    let arrays = vec![("jobs_of_groups", jobs), ("groups", names)];
    Statement { arrays, ..statement.bind("held_at", HELD_AT).input(input) }
}

pub(super) fn numbered_input(one_shots: Vec<Cow<'_, NewOneShot>>) -> Arc<Input> {
    let rows = Vec::from_iter(one_shots.into_iter().enumerate());
    with_new_one_shot(Input::of(&rows), |row| &row.1).column("ordinal", |row| row.0).into()
}

fn read_enqueued(one_shots: &[NewOneShot], answer: Option<Answer>, is_announced: bool) -> Enqueued {
    let Some(answer) = answer else { return Enqueued::Locked };
    let rows = || answer.results.iter().flat_map(|rows| rows.iter());
    let recurring = rows().filter(|row| row.text("key").is_none());
    let recurring: BTreeSet<_> = recurring.filter_map(|row| row.text("job")).collect();
    let replaced = rows()
        .filter(|row| row.flag("replaced"))
        .filter_map(|row| Some(WorkId::new(WorkKind::OneShot, row.text("job")?, row.text("key")?)));
    match one_shots.iter().find(|new| recurring.contains(&new.job)) {
        Some(first) => Enqueued::Refused(Arc::clone(&first.job), job_recurs(&first.job)),
        None => Enqueued::Written(Written {
            now: answer.now,
            replaced: replaced.collect(),
            is_announced,
        }),
    }
}

/// For each key, one one-shot that leaves what enqueueing them all in order would. PostgreSQL cannot
/// write a row twice in one statement.
pub(super) fn deciding(one_shots: &[NewOneShot]) -> Vec<Cow<'_, NewOneShot>> {
    // Generated keys are all different.
    if one_shots.iter().all(|new| new.has_fresh_key) {
        return one_shots.iter().map(Cow::Borrowed).collect();
    }
    let mut by_key = HashMap::with_capacity(one_shots.len());
    let mut deciding: Vec<_> = one_shots.iter().map(|new| Some(Cow::Borrowed(new))).collect();
    for (index, new) in one_shots.iter().enumerate() {
        let earlier = by_key.entry((&*new.job, &*new.key)).or_insert(index);
        if *earlier == index {
            continue;
        }
        deciding[index] = None;
        if !new.if_absent
            && let Some(replaced) = deciding[*earlier].take()
        {
            let grouping =
                Grouping::after_replacing(replaced.grouping.as_ref(), new.grouping.as_ref());
            // A replacement keeps its place in a group, and otherwise goes last.
            if replaced.group().is_none() {
                *earlier = index;
            }
            deciding[*earlier] = Some(Cow::Owned(NewOneShot { grouping, ..new.clone() }));
        }
    }
    deciding.into_iter().flatten().collect()
}

struct FollowUp<'a> {
    new: Cow<'a, NewOneShot>,
    /// Its place among all the follow-ups of the transaction.
    ordinal: usize,
    run: &'a WorkId,
    receipt: ReceiptId,
}

/// Enqueues the follow-ups of each run whose write is accepted.
pub(super) fn follow_up_statements<'a>(
    writer: &Writer<'_>,
    runs: impl Iterator<Item = (&'a WorkId, ReceiptId, &'a [NewOneShot])>,
) -> Vec<Statement> {
    // A statement cannot write a row twice, and of two runs that name one key either may be refused.
    // So a run's follow-ups go in a later statement than those of any earlier run that share a key
    // with them. They all go in the same one, which keeps their order.
    let mut next_statement_of: HashMap<_, usize> = HashMap::new();
    let mut by_statement: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let mut ordinal = 0;
    for (run, receipt, follow_ups) in runs {
        let keys = || follow_ups.iter().map(|new| (&*new.job, &*new.key));
        let index =
            keys().filter_map(|key| next_statement_of.get(&key).copied()).max().unwrap_or(0);
        next_statement_of.extend(keys().map(|key| (key, index + 1)));
        for new in deciding(follow_ups) {
            by_statement.entry(index).or_default().push(FollowUp { new, ordinal, run, receipt });
            ordinal += 1;
        }
    }
    let statement = |rows: Vec<FollowUp<'_>>| {
        let input = with_new_one_shot(Input::of(&rows), |row| &row.new)
            .column("ordinal", |row| row.ordinal)
            .column("is_own_key", |row| row.new.is_same_as(row.run))
            .column("receipt", |row| row.receipt);
        by_writer(ENQUEUE_FOLLOW_UPS, writer).input(input)
    };
    by_statement.into_values().map(statement).collect()
}
