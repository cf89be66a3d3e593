//! Results, read by column name.
//!
//! Reading never fails, so that one row which was edited by hand spoils no batch. A value that is
//! out of range is clamped, and [`Row::out_of_range`] finds it.

use std::sync::Arc;
use std::time::Duration;

use super::value::Value;
use crate::time::Moment;

/// What one statement gave.
#[derive(Default)]
pub(crate) struct Rows {
    pub names: Vec<String>,
    /// Row after row.
    pub values: Vec<Value>,
    /// How many rows it changed, if it is an `UPDATE` or a `DELETE`.
    pub changed: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    names: &'a [String],
    values: &'a [Value],
}

impl Rows {
    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        self.values.chunks(self.names.len().max(1)).map(|values| Row { names: &self.names, values })
    }

    pub fn first(&self) -> Option<Row<'_>> {
        self.iter().next()
    }
}

impl<'a> Row<'a> {
    fn get(self, name: &str) -> &'a Value {
        let index = self.names.iter().position(|other| other == name);
        debug_assert!(index.is_some(), "the statement gives no column {name}");
        index.map_or(&Value::Int(None), |index| &self.values[index])
    }

    pub fn int(self, name: &str) -> Option<i64> {
        if let Value::Int(int) = self.get(name) { *int } else { None }
    }

    pub fn flag(self, name: &str) -> bool {
        self.int(name).is_some_and(|int| int != 0)
    }

    /// Zero for null.
    pub fn count(self, name: &str) -> u64 {
        self.int(name).unwrap_or(0).max(0) as u64
    }

    pub fn small_count(self, name: &str) -> u32 {
        self.count(name).try_into().unwrap_or(u32::MAX)
    }

    /// The index of its row in the input.
    pub fn index(self) -> usize {
        self.count("position") as usize - 1
    }

    pub fn time(self, name: &str) -> Option<Moment> {
        self.int(name).map(|micros| Moment::from(micros) * 1_000)
    }

    pub fn duration(self, name: &str) -> Option<Duration> {
        self.int(name).map(|_| Duration::from_micros(self.count(name)))
    }

    pub fn text(self, name: &str) -> Option<Arc<str>> {
        match self.get(name) {
            Value::Text(text) => text.clone(),
            Value::Bytes(bytes) => Some(String::from_utf8_lossy(bytes.as_deref()?).into()),
            _ => None,
        }
    }

    /// For a text column, `Some` only if it is not UTF-8.
    pub fn bytes(self, name: &str) -> Option<Arc<[u8]>> {
        if let Value::Bytes(bytes) = self.get(name) { bytes.clone() } else { None }
    }

    /// Says which of these counts, if any, no release could have written.
    pub fn out_of_range(self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| {
            let int = self.int(name).filter(|&int| u32::try_from(int).is_err())?;
            Some(format!("its row has been edited to the impossible {name} = {int}"))
        })
    }
}
