//! A statement as SQL for the application's own connection, with its values in one argument.

use std::fmt::Write;

use super::settings::quote_name;
use crate::jobs::store::sql::argument::{Field, WIDE_CELL, fields};
use crate::jobs::store::sql::statement::Statement;
use crate::jobs::store::sql::value::Value;

pub(super) fn render(statement: &Statement, schema: &str, channel: &str) -> String {
    statement.render(|name, sql| match name {
        "schema" => sql.push_str(&quote_name(schema)),
        // Only this form of string means the same under every setting of the server.
        "channel" => _ = write!(sql, "E'{}'", channel.replace('\\', "\\\\").replace('\'', "''")),
        "now" => sql.push_str("statement_timestamp()"),
        "now_micros" => sql.push_str("int8(date_part('epoch', statement_timestamp()) * 1000000)"),
        "microsecond" => sql.push_str("interval '1 microsecond'"),
        "least" | "greatest" => sql.push_str(name),
        "input" => write_input(statement, sql),
        name => {
            let index = statement.parameters.iter().position(|(other, _)| *other == name);
            let index = index.unwrap_or_else(|| unreachable!("the parameter {name} is not bound"));
            let number = header_cell("$1", index + 1);
            sql.push_str(&from_number(&statement.parameters[index].1, &number));
        }
    })
}

/// `OFFSET 0` hides the argument from the planner, which would copy it for each use, and would make a
/// new plan for each call.
fn write_input(statement: &Statement, sql: &mut String) {
    let columns = Vec::from_iter(fields(statement).0.iter().map(column)).join(", ");
    let records = format!("encode(substr(bytes, {}::int), 'escape')", header_cell("bytes", 0));
    _ = write!(
        sql,
        "(SELECT {columns} FROM (SELECT bytes, unnest(string_to_array({records}, ';'))::bigint[] AS cell \
         FROM (SELECT $1::bytea AS bytes OFFSET 0) AS argument) AS records) AS input"
    );
}

fn header_cell(bytes: &str, index: usize) -> String {
    format!("encode(substr({bytes}, {}, {WIDE_CELL}), 'escape')::bigint", 1 + index * WIDE_CELL)
}

fn column(&Field { name, sample, cell }: &Field<'_>) -> String {
    let (first, second) = (cell + 1, cell + 2);
    let data = format!("substr(bytes, cell[{first}]::int, cell[{second}]::int)");
    match sample {
        Value::Text(_) => format!("convert_from({data}, 'UTF8') AS {name}"),
        Value::Bytes(_) => format!("{data} AS {name}"),
        _ => format!("{} AS {name}", from_number(sample, &format!("cell[{first}]"))),
    }
}

/// Gives a `bigint` the type of `sample`.
fn from_number(sample: &Value, number: &str) -> String {
    // An interval is multiplied in floating point, which is exact only for whole seconds or few microseconds.
    let span = format!(
        "({number} / 1000000 * interval '1 second' + {number} % 1000000 * interval '1 microsecond')"
    );
    match sample {
        Value::Bool(_) => format!("({number} = 1)"),
        Value::Span(_) => span,
        Value::Time(_) => format!("(timestamptz 'epoch' + {span})"),
        _ => number.to_owned(),
    }
}
