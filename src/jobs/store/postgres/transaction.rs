//! Running the shared statements on PostgreSQL: the whole transaction in one round trip.
//!
//! Nothing here outlives the transaction, neither a setting nor a named statement, so it works
//! through a pooler that gives each transaction another server connection.

use std::sync::Arc;

use futures_util::future::{try_join_all, try_join4};
use tokio_postgres::types::{FromSql, ToSql, Type};
use tokio_postgres::{Client, Error};

use super::settings::NOW;
use crate::jobs::store::sql::{Answer, Cell, Column, Input, Row, with_input};
use crate::time::{Moment, moment_of, system_time_of};

/// From the Unix epoch to PostgreSQL's, the start of 2000.
const EPOCH_MICROS: i64 = 946_684_800_000_000;

type Parameter = (Box<dyn ToSql + Send + Sync>, Type);

pub(super) struct Transaction {
    begin: Arc<str>,
    statements: Vec<String>,
    parameters: Vec<Parameter>,
}

impl Transaction {
    pub fn new(begin: Arc<str>, input: &Input, statements: &[&str]) -> Self {
        let select = select_input(input);
        let statements = statements.iter().map(|text| with_input(input, &select, text)).collect();
        let positions: Parameter =
            (Box::new(Vec::from_iter(0..input.len as i64)), Type::INT8_ARRAY);
        let columns = input.columns.iter().map(|(_, column)| parameter(column.clone()));
        Self { begin, statements, parameters: [positions].into_iter().chain(columns).collect() }
    }

    pub async fn run(self: Arc<Self>, client: Arc<Client>) -> Result<Answer, Error> {
        let parameters: Vec<_> =
            self.parameters.iter().map(|(value, kind)| (&**value as _, kind.clone())).collect();
        // Each is sent when it is first polled, which is in this order. After an error, the
        // server ignores the rest and takes `COMMIT` for `ROLLBACK`.
        let ((), now, results, ()) = try_join4(
            client.batch_execute(&self.begin),
            client.query_typed_one(NOW, &[]),
            try_join_all(self.statements.iter().map(|text| client.query_typed(text, &parameters))),
            client.batch_execute("COMMIT"),
        )
        .await?;

        let read = |row: &tokio_postgres::Row| -> Result<Row, Error> {
            (0..row.len()).map(|index| row.try_get::<_, Cell>(index)).collect()
        };
        let rows = results.iter().map(|rows| rows.iter().map(read).collect());
        Ok(Answer { now: moment_of(now.try_get(0)?), rows: rows.collect::<Result<_, _>>()? })
    }
}

/// `$1` holds the positions, and each later parameter one column.
fn select_input(input: &Input) -> String {
    let column = |(number, (_, column)): (usize, &(_, Column))| match column {
        Column::Span(_) => format!(", unnest(${number}) * interval '1 microsecond'"),
        _ => format!(", unnest(${number})"),
    };
    format!("SELECT unnest($1){}", (2..).zip(&input.columns).map(column).collect::<String>())
}

fn parameter(column: Column) -> Parameter {
    match column {
        Column::Bool(values) => (Box::new(values), Type::BOOL_ARRAY),
        Column::Int(values) | Column::Span(values) => (Box::new(values), Type::INT8_ARRAY),
        Column::Text(values) => (Box::new(values), Type::TEXT_ARRAY),
        Column::Bytes(values) => (Box::new(values), Type::BYTEA_ARRAY),
        Column::Time(values) => {
            let time = |micros: Option<i64>| Some(system_time_of(Moment::from(micros?) * 1_000));
            (Box::new(Vec::from_iter(values.into_iter().map(time))), Type::TIMESTAMPTZ_ARRAY)
        }
    }
}

type DecodeError = Box<dyn std::error::Error + Send + Sync>;

impl FromSql<'_> for Cell {
    fn from_sql(kind: &Type, raw: &[u8]) -> Result<Self, DecodeError> {
        Ok(match *kind {
            Type::BOOL => Self::Int(bool::from_sql(kind, raw)?.into()),
            Type::INT4 => Self::Int(i32::from_sql(kind, raw)?.into()),
            Type::INT8 => Self::Int(i64::from_sql(kind, raw)?),
            Type::TIMESTAMPTZ => Self::Int(i64::from_sql(kind, raw)?.saturating_add(EPOCH_MICROS)),
            Type::TEXT => Self::Text(String::from_sql(kind, raw)?),
            Type::BYTEA => Self::Bytes(raw.to_vec()),
            _ => return Err(format!("no `punctual_` table has a column of type {kind}").into()),
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self, DecodeError> {
        Ok(Self::Null)
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}
