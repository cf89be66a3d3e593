//! Running statements on SQLite: once for each row of their input.

use std::fmt::Write;
use std::sync::Arc;

use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Error, Result};

use crate::jobs::model::time::Now;
use crate::jobs::store::sql::database::Answer;
use crate::jobs::store::sql::rows::Rows;
use crate::jobs::store::sql::statement::Statement;
use crate::jobs::store::sql::value::Value;
use crate::jobs::system;
use crate::time::{Moment, moment_of};

/// Makes a connection prepare each statement only once.
pub(crate) fn reuse_statements(connection: &Connection) -> Result<()> {
    connection.set_prepared_statement_cache_capacity(256);
    // Otherwise SQLite prepares a statement again whenever a parameter might change its plan.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true).map(drop)
}

pub(crate) fn only_reads(statement: &Statement) -> bool {
    let first_line = statement.text.lines().find(|line| !line.starts_with("--"));
    statement.has_nothing_to_do() || first_line.is_some_and(|line| line.starts_with("SELECT"))
}

/// `connection` is in a transaction.
pub(crate) fn run(connection: &Connection, statements: &[Statement]) -> Result<Answer> {
    // Every process that shares the file is on this host, so its clock is the database's.
    let now = moment_of(system::wall_time()).div_euclid(1_000) as i64;
    let (mut results, mut is_stopped) = (Vec::new(), false);
    for statement in statements {
        let is_skipped = is_stopped || statement.has_nothing_to_do();
        let rows = if is_skipped { Rows::default() } else { run_one(connection, statement, now)? };
        is_stopped |= statement.is_guard && !rows.values.is_empty();
        results.push(rows);
    }
    Ok(Answer { now: Now::single(Moment::from(now) * 1_000), results })
}

fn run_one(connection: &Connection, statement: &Statement, now: i64) -> Result<Rows> {
    let columns = statement.input.as_ref().map_or(&[][..], |input| &input.columns);
    let text = statement.render(|name, sql| match name {
        "row_id" => sql.push_str("rowid"),
        "among" => sql.push_str("IN"),
        "rows_of" => sql.push_str("SELECT * FROM"),
        "lock" | "lock_or_skip" | "weak_lock_or_skip" | "share_or_skip" | "lateral" => {}
        "least" => sql.push_str("min"),
        "greatest" => sql.push_str("max"),
        "microsecond" => sql.push('1'),
        "now" | "now_micros" | "clock" => sql.push_str(":now"),
        "input" => {
            let list = Vec::from_iter(columns.iter().map(|(name, _)| format!(":{name} AS {name}")));
            _ = write!(sql, "(SELECT {}) AS input", list.join(", "));
        }
        name => sql.extend([":", name]),
    });
    let mut prepared = connection.prepare_cached(&text)?;

    let mut of_each_row = Vec::new();
    for number in 1..=prepared.parameter_count() {
        let name = prepared.parameter_name(number).unwrap_or_default().trim_start_matches(':');
        match (name, statement.parameter(name), columns.iter().find(|(other, _)| *other == name)) {
            ("now", ..) => prepared.raw_bind_parameter(number, now)?,
            (_, Some(value), _) => bind(&mut prepared, number, value)?,
            (_, _, Some((_, values))) => of_each_row.push((number, values)),
            (name, ..) => return Err(Error::InvalidParameterName(name.to_owned())),
        }
    }

    let (mut values, mut changed) = (Vec::new(), 0);
    for index in 0..statement.input.as_ref().map_or(1, |input| input.len) {
        for (number, column) in &of_each_row {
            bind(&mut prepared, *number, &column[index])?;
        }
        let mut rows = prepared.raw_query();
        while let Some(row) = rows.next()? {
            for column in 0..row.as_ref().column_count() {
                values.push(read(row.get_ref(column)?));
            }
        }
        changed += connection.changes();
    }
    // Read last, since running a statement prepares it again if the schema has changed.
    let names =
        (0..prepared.column_count()).map(|column| prepared.column_name(column).map(str::to_owned));
    Ok(Rows { names: names.collect::<Result<_>>()?, values, changed })
}

fn bind(prepared: &mut rusqlite::Statement<'_>, number: usize, value: &Value) -> Result<()> {
    match value {
        Value::Bool(value) => prepared.raw_bind_parameter(number, *value),
        Value::Int(int) | Value::Time(int) | Value::Span(int) | Value::Address(int) => {
            prepared.raw_bind_parameter(number, *int)
        }
        Value::Text(text) => prepared.raw_bind_parameter(number, text.as_deref()),
        Value::Bytes(bytes) => prepared.raw_bind_parameter(number, bytes.as_deref()),
    }
}

fn read(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Null => Value::Int(None),
        ValueRef::Integer(int) => Value::Int(Some(int)),
        ValueRef::Real(real) => Value::Int(Some(real as i64)),
        ValueRef::Text(text) => match str::from_utf8(text) {
            Ok(text) => Value::Text(Some(text.into())),
            Err(_) => Value::Bytes(Some(text.into())),
        },
        ValueRef::Blob([]) => Value::Bytes(Some(Arc::default())),
        ValueRef::Blob(bytes) => Value::Bytes(Some(bytes.into())),
    }
}
