//! A statement as SQL for the application's own connection, with its values in one argument.

use std::fmt::Write;

use crate::jobs::store::sql::argument::{Field, WIDE_CELL, fields};
use crate::jobs::store::sql::statement::Statement;
use crate::jobs::store::sql::value::Value;

pub(crate) fn render(statement: &Statement) -> String {
    statement.render(|name, sql| match name {
        "schema" => sql.push_str("main"),
        "least" => sql.push_str("min"),
        "greatest" => sql.push_str("max"),
        "microsecond" => sql.push('1'),
        "now" | "now_micros" => sql.push_str("(SELECT now FROM clock)"),
        "input" => write_input(statement, sql),
        name => unreachable!("the application's statements have no parameter {name}"),
    })
}

/// The cells are padded, so every record has the same length and each cell has a fixed place in it.
fn write_input(statement: &Statement, sql: &mut String) {
    let (fields, cells) = fields(statement);
    // A record has two braces, commas between its cells, and a semicolon.
    let step = cells * (WIDE_CELL + 1) + 2;
    let columns = Vec::from_iter(fields.iter().map(column)).join(", ");
    _ = write!(
        sql,
        "(WITH RECURSIVE records (start) AS (SELECT CAST(substr(?1, 1, {WIDE_CELL}) AS INTEGER) \
         UNION ALL SELECT start + {step} FROM records WHERE start <= length(?1)) \
         SELECT {columns} FROM records WHERE start <= length(?1)) AS input"
    );
}

fn column(&Field { name, sample, cell }: &Field<'_>) -> String {
    let data = || format!("substr(?1, {}, {})", number(cell), number(cell + 1));
    match sample {
        Value::Text(_) => format!("CAST({} AS TEXT) AS {name}", data()),
        Value::Bytes(_) => format!("{} AS {name}", data()),
        _ => format!("{} AS {name}", number(cell)),
    }
}

fn number(cell: usize) -> String {
    let offset = 1 + cell * (WIDE_CELL + 1);
    format!("CAST(nullif(trim(substr(?1, start + {offset}, {WIDE_CELL})), 'NULL') AS INTEGER)")
}
