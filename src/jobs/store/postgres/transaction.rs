//! Running statements on PostgreSQL: the whole transaction in one round trip.
//!
//! No setting outlives the transaction, so it works through a pooler that gives each transaction
//! another server connection.

use std::fmt::Write;
use std::future::poll_fn;
use std::iter;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use futures_util::TryStreamExt;
use futures_util::future::{try_join4, try_maybe_done};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Error, RowStream};

use super::notices::EarlyNotice;
use super::plan_cache::PlanCache;
use super::pool::ConnectionPool;
use super::row_security::RowSecurity;
use super::settings::now_and_overrides;
use super::types::{array_type_of, type_of};
use crate::jobs::model::time::Now;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::sql::database::Answer;
use crate::jobs::store::sql::rows::Rows;
use crate::jobs::store::sql::statement::Statement;
use crate::jobs::store::sql::value::Value;

type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

pub(super) struct Transaction {
    pub purpose: Purpose,
    pub begin: String,
    pub statements: Vec<Statement>,
    pub notice: Option<EarlyNotice>,
    pub pool: Arc<ConnectionPool>,
    pub plans: Arc<PlanCache>,
    pub row_security: Arc<RowSecurity>,
}

impl Transaction {
    pub async fn run(self: Arc<Self>, client: Arc<Client>) -> Result<Answer, Error> {
        self.row_security
            .guard(|guard| self.run_after(format!("{}; {guard}", self.begin), &client))
            .await
    }

    async fn run_after(&self, begin: String, client: &Arc<Client>) -> Result<Answer, Error> {
        let to_run = || self.statements.iter().filter(|it| !it.has_nothing_to_do());
        let is_prepared = to_run().all(|it| it.is_frequent) && self.plans.is_on(&self.pool);
        let texts = [(now_and_overrides(self.purpose, is_prepared), Vec::new())]
            .into_iter()
            .chain(to_run().map(|it| numbered(it, self.purpose)));
        let mut queries = Vec::new();
        for (text, parameters) in texts {
            let types = parameters.iter().map(|(_, kind)| kind.clone());
            let prepared = match is_prepared {
                true => Some(self.plans.statement(client, &begin, &text, types).await?),
                false => None,
            };
            queries.push(async move {
                let stream = match prepared {
                    Some(it) => client.query_raw(&it, parameters.into_iter().map(|it| it.0)).await,
                    None => client.query_typed_raw(&text, parameters).await,
                };
                read(stream?).await
            });
        }
        let mut notice = None;
        if let Some(early) = &self.notice {
            let prepared = self.plans.statement(client, &begin, EarlyNotice::TEXT, iter::empty());
            notice = Some((early, prepared.await?));
        }
        // Each is sent when it is first polled, which is in this order. After an error, the
        // server ignores the rest and takes `COMMIT` for `ROLLBACK`.
        let sent = try_join4(
            client.batch_execute(&begin),
            in_order(queries),
            client.batch_execute("COMMIT"),
            async {
                notice.iter().for_each(|(early, prepared)| early.send(client, prepared));
                Ok(())
            },
        );
        let ((), results, (), ()) = sent.await.inspect_err(|error| self.plans.note_error(error))?;

        let mut results = results.into_iter();
        let now = results.next().and_then(|rows| rows.first()?.time("now")).unwrap_or_default();
        let rows_of = |it: &Statement| (!it.has_nothing_to_do()).then(|| results.next()).flatten();
        let results = self.statements.iter().map(rows_of).map(Option::unwrap_or_default).collect();
        Ok(Answer { now: Now::single(now), results })
    }
}

/// The statement's text with numbered parameters, and their values.
fn numbered(statement: &Statement, purpose: Purpose) -> (String, Vec<Parameter<'_>>) {
    let mut parameters: Vec<Parameter<'_>> = Vec::new();
    let mut numbers = Vec::new();
    let text = statement.render(|name, sql| match name {
        "now" => sql.push_str("now()"),
        "now_micros" => sql.push_str("int8(date_part('epoch', now()) * 1000000)"),
        "clock" => sql.push_str("clock_timestamp()"),
        "microsecond" => sql.push_str("interval '1 microsecond'"),
        "least" | "greatest" => sql.push_str(name),
        "row_id" => sql.push_str("ctid"),
        // With `IN`, a join would ask the file system for the table's size at every row.
        "among" => sql.push_str("= ANY"),
        "rows_of" => sql.push_str("ARRAY"),
        "share_or_skip" => sql.push_str("FOR KEY SHARE SKIP LOCKED"),
        "weak_lock_or_skip" if !purpose.waits_for_locks() => {
            sql.push_str("FOR NO KEY UPDATE SKIP LOCKED")
        }
        "weak_lock_or_skip" => sql.push_str("FOR NO KEY UPDATE"),
        "lock_or_skip" if !purpose.waits_for_locks() => sql.push_str("FOR UPDATE SKIP LOCKED"),
        "lock" | "lock_or_skip" => sql.push_str("FOR UPDATE"),
        "input" | "lateral" => {
            let columns = statement.input.iter().flat_map(|input| &input.columns);
            // In `FROM`, each `unnest` would first copy its array to a temporary table.
            let mut list = String::new();
            for (name, values) in columns {
                parameters.push((values, array_type_of(values)));
                _ = write!(list, ", unnest(${}) AS {name}", parameters.len());
            }
            _ = write!(sql, "(SELECT {}) AS input", &list[1..]);
            if name == "lateral" {
                sql.push_str(", LATERAL");
            }
        }
        name if is_column_of_input(statement, name) => sql.extend(["input.", name]),
        name => {
            let known =
                numbers.iter().find(|&&(other, _)| other == name).map(|&(_, number)| number);
            let number = known.unwrap_or_else(|| {
                let array = statement.arrays.iter().find(|(other, _)| *other == name);
                parameters.push(match (statement.parameter(name), array) {
                    (Some(value), _) => (value, type_of(value)),
                    (_, Some((_, values))) => (values, array_type_of(values)),
                    (None, None) => unreachable!("the parameter {name} is not bound"),
                });
                numbers.push((name, parameters.len()));
                parameters.len()
            });
            _ = write!(sql, "${number}");
        }
    });
    (text, parameters)
}

fn is_column_of_input(statement: &Statement, name: &str) -> bool {
    let mut columns = statement.input.iter().flat_map(|input| &input.columns);
    statement.parameter(name).is_none()
        && statement.arrays.iter().all(|(other, _)| *other != name)
        && columns.any(|(other, _)| *other == name)
}

async fn read(stream: RowStream) -> Result<Rows, Error> {
    let (mut stream, mut rows) = (pin!(stream), Rows::default());
    while let Some(row) = stream.try_next().await? {
        if rows.names.is_empty() {
            rows.names.extend(row.columns().iter().map(|column| column.name().to_owned()));
        }
        for index in 0..row.len() {
            rows.values.push(row.try_get::<_, Value>(index)?);
        }
    }
    Ok(Rows { changed: stream.rows_affected().unwrap_or(0), ..rows })
}

/// Polls every query, in order, each time. `try_join_all` may leave some of many unpolled at first,
/// and `COMMIT` would overtake them.
async fn in_order<F>(queries: Vec<F>) -> Result<Vec<Rows>, Error>
where
    F: Future<Output = Result<Rows, Error>>,
{
    let mut queries: Vec<_> = queries.into_iter().map(|it| Box::pin(try_maybe_done(it))).collect();
    poll_fn(|context| {
        let mut is_done = true;
        for query in &mut queries {
            is_done &= query.as_mut().poll(context)?.is_ready();
        }
        if is_done { Poll::Ready(Ok(())) } else { Poll::Pending }
    })
    .await?;
    Ok(queries.iter_mut().filter_map(|query| query.as_mut().take_output()).collect())
}
