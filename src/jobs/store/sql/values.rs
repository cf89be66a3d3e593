//! Values on their way to and from a database. Times and durations travel as microseconds.

use std::time::Duration;
use std::vec;

use crate::time::{Moment, nanos_of};
use crate::{Error, ErrorKind};

/// The years 1 to 9999, which both databases and most tools can show.
const EARLIEST: i64 = -62_135_596_800_000_000;
const LATEST: i64 = 253_402_300_799_999_999;
/// 5,000 years: never, in effect, and still in range when added to the present.
const LONGEST: i64 = 5_000 * 365 * 86_400 * 1_000_000;

/// Rounds up, so that nothing is early.
fn micros_of(nanos: Moment, least: i64, most: i64) -> i64 {
    (nanos.saturating_add(999).div_euclid(1_000)).clamp(least.into(), most.into()) as i64
}

pub(super) fn duration_micros(duration: Duration) -> i64 {
    micros_of(nanos_of(duration), 0, LONGEST)
}

/// The table `input`. Its first column, `position`, numbers the rows from zero.
pub(crate) struct Input {
    pub len: usize,
    pub columns: Vec<(&'static str, Column)>,
}

#[derive(Clone)]
pub(crate) enum Column {
    Bool(Vec<bool>),
    Int(Vec<Option<i64>>),
    Text(Vec<Option<String>>),
    Bytes(Vec<Vec<u8>>),
    /// Since the Unix epoch.
    Time(Vec<Option<i64>>),
    /// Can be added to a time.
    Span(Vec<Option<i64>>),
}

impl Input {
    /// One row for each item.
    pub(super) fn of<T>(items: &[T]) -> InputBuilder<'_, T> {
        InputBuilder { items, columns: Vec::new() }
    }
}

pub(super) struct InputBuilder<'a, T> {
    items: &'a [T],
    columns: Vec<(&'static str, Column)>,
}

impl<'a, T> InputBuilder<'a, T> {
    pub fn bool(self, name: &'static str, value: impl Fn(&'a T) -> bool) -> Self {
        self.column(name, Column::Bool, value)
    }

    pub fn int(self, name: &'static str, value: impl Fn(&'a T) -> Option<i64>) -> Self {
        self.column(name, Column::Int, value)
    }

    pub fn text<S: Into<String>>(
        self,
        name: &'static str,
        value: impl Fn(&'a T) -> Option<S>,
    ) -> Self {
        self.column(name, Column::Text, |item| value(item).map(S::into))
    }

    pub fn bytes(self, name: &'static str, value: impl Fn(&'a T) -> &'a [u8]) -> Self {
        self.column(name, Column::Bytes, |item| value(item).to_vec())
    }

    pub fn time(self, name: &'static str, value: impl Fn(&'a T) -> Option<Moment>) -> Self {
        self.column(name, Column::Time, |item| Some(micros_of(value(item)?, EARLIEST, LATEST)))
    }

    pub fn span(self, name: &'static str, value: impl Fn(&'a T) -> Option<Duration>) -> Self {
        self.column(name, Column::Span, |item| value(item).map(duration_micros))
    }

    pub fn build(self) -> Input {
        Input { len: self.items.len(), columns: self.columns }
    }

    fn column<V>(
        mut self,
        name: &'static str,
        kind: fn(Vec<V>) -> Column,
        value: impl Fn(&'a T) -> V,
    ) -> Self {
        self.columns.push((name, kind(self.items.iter().map(value).collect())));
        self
    }
}

/// A value of a result. Booleans and times are integers.
pub(crate) enum Cell {
    Null,
    Int(i64),
    Text(String),
    Bytes(Vec<u8>),
}

/// A row of a result, read from left to right.
pub(crate) struct Row(vec::IntoIter<Cell>);

impl FromIterator<Cell> for Row {
    fn from_iter<I: IntoIterator<Item = Cell>>(cells: I) -> Self {
        Self(Vec::from_iter(cells).into_iter())
    }
}

impl Row {
    pub(super) fn take<T: FromCell>(&mut self) -> Result<T, Error> {
        self.0.next().and_then(T::from_cell).ok_or_else(|| {
            let message = "a `punctual_` table holds a value that its schema does not allow";
            Error::new(ErrorKind::Store, message)
        })
    }
}

pub(super) trait FromCell: Sized {
    fn from_cell(cell: Cell) -> Option<Self>;
}

impl<T: FromCell> FromCell for Option<T> {
    fn from_cell(cell: Cell) -> Option<Self> {
        match cell {
            Cell::Null => Some(None),
            cell => T::from_cell(cell).map(Some),
        }
    }
}

macro_rules! from_cell {
    ($($type:ty: $pattern:pat => $value:expr,)*) => {$(
        impl FromCell for $type {
            fn from_cell(cell: Cell) -> Option<Self> {
                let $pattern = cell else { return None };
                $value
            }
        }
    )*};
}

from_cell! {
    bool: Cell::Int(int) => Some(int != 0),
    i64: Cell::Int(int) => Some(int),
    u32: Cell::Int(int) => int.try_into().ok(),
    u64: Cell::Int(int) => int.try_into().ok(),
    usize: Cell::Int(int) => int.try_into().ok(),
    Moment: Cell::Int(micros) => Some(Moment::from(micros) * 1_000),
    Duration: Cell::Int(micros) => micros.try_into().ok().map(Duration::from_micros),
    String: Cell::Text(text) => Some(text),
    Vec<u8>: Cell::Bytes(bytes) => Some(bytes),
}
