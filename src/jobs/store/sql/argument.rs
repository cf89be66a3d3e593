//! All the values of a statement as one string of bytes, for the application's own driver to bind.
//!
//! Any driver can bind bytes, and plain SQL can take this format apart, even on a SQLite that has no
//! JSON. The argument has three parts:
//!
//! | Part | What it holds |
//! |---|---|
//! | Header | A wide cell with the position of the records, and then one for each parameter |
//! | Data | The text and bytes of the input, end to end |
//! | Records | For each row of the input, `{cell,cell,...}`, with a semicolon between two records |
//!
//! A *cell* is a decimal number or `NULL`. Text and bytes take two: their position and their length.
//! Positions count from 1, as in SQL. A parameter cannot be text or bytes.

use std::fmt::Write;

use super::statement::Statement;
use super::value::Value;

/// A cell of this width holds any number. Spaces pad it.
pub(crate) const WIDE_CELL: usize = 20;

/// A column of the input, as the records hold it.
pub(crate) struct Field<'a> {
    pub name: &'static str,
    /// It shows the column's type.
    pub sample: &'a Value,
    /// The index of its first cell, from 0.
    pub cell: usize,
}

/// The fields of a statement whose input has a row, and the number of cells in a record.
pub(crate) fn fields(statement: &Statement) -> (Vec<Field<'_>>, usize) {
    let (mut fields, mut cell) = (Vec::new(), 0);
    for (name, values) in columns(statement) {
        let sample = &values[0];
        fields.push(Field { name, sample, cell });
        cell += if matches!(sample, Value::Text(_) | Value::Bytes(_)) { 2 } else { 1 };
    }
    (fields, cell)
}

/// The records are in order, so they leave out the column `position`.
fn columns(statement: &Statement) -> impl Iterator<Item = &(&'static str, Vec<Value>)> {
    let columns = statement.input.iter().flat_map(|input| &input.columns);
    columns.filter(|(name, _)| *name != "position")
}

/// Each cell of a record is padded to `cell_width`.
pub(crate) fn pack(statement: &Statement, cell_width: usize) -> Vec<u8> {
    let header_length = WIDE_CELL * (1 + statement.parameters.len());
    let (mut bytes, mut records) = (vec![0; header_length], String::new());
    for row in 0..statement.input.as_ref().map_or(0, |input| input.len) {
        records.push_str(if row == 0 { "{" } else { ";{" });
        for (_, values) in columns(statement) {
            let position = bytes.len() as i64 + 1;
            let mut add_cell = |number| {
                write_cell(&mut records, number, cell_width);
                records.push(',');
            };
            let data = match &values[row] {
                Value::Text(text) => text.as_deref().map(str::as_bytes),
                Value::Bytes(data) => data.as_deref(),
                other => {
                    add_cell(number_of(other));
                    continue;
                }
            };
            add_cell(data.map(|_| position));
            add_cell(data.map(|data| data.len() as i64));
            bytes.extend(data.unwrap_or_default());
        }
        records.pop();
        records.push('}');
    }
    let mut header = String::new();
    write_cell(&mut header, Some(bytes.len() as i64 + 1), WIDE_CELL);
    for (_, value) in &statement.parameters {
        write_cell(&mut header, number_of(value), WIDE_CELL);
    }
    bytes[..header_length].copy_from_slice(header.as_bytes());
    bytes.extend(records.as_bytes());
    bytes
}

fn number_of(value: &Value) -> Option<i64> {
    match *value {
        Value::Bool(flag) => Some(flag.into()),
        Value::Int(number) | Value::Time(number) | Value::Span(number) | Value::Address(number) => {
            number
        }
        Value::Text(_) | Value::Bytes(_) => unreachable!("text and bytes are data"),
    }
}

fn write_cell(text: &mut String, number: Option<i64>, width: usize) {
    _ = match number {
        Some(number) => write!(text, "{number:width$}"),
        None => write!(text, "{:width$}", "NULL"),
    };
}
