//! Values on their way to and from a database. Times and durations travel as microseconds.

use std::sync::Arc;
use std::time::Duration;

use crate::jobs::model::work::RowAddress;
use crate::time::{Moment, nanos_of};

/// The years 1 to 9999, which both databases and most tools can show.
const EARLIEST: i64 = -62_135_596_800_000_000;
const LATEST: i64 = 253_402_300_799_999_999;
/// 5,000 years: never, in effect, and still in range when added to the present.
const LONGEST: i64 = 5_000 * 365 * 86_400 * 1_000_000;

/// In a result, booleans, times and addresses are `Int`, and so is null.
#[derive(Clone, Debug)]
pub(crate) enum Value {
    Bool(bool),
    Int(Option<i64>),
    Text(Option<Arc<str>>),
    Bytes(Option<Arc<[u8]>>),
    /// Since the Unix epoch.
    Time(Option<i64>),
    /// Can be added to a time.
    Span(Option<i64>),
    Address(Option<i64>),
}

impl Value {
    /// The length of text or bytes, and zero for a value of a fixed size.
    pub fn variable_bytes(&self) -> usize {
        match self {
            Self::Text(Some(text)) => text.len(),
            Self::Bytes(Some(bytes)) => bytes.len(),
            _ => 0,
        }
    }
}

/// Rounds up, so that nothing is early.
fn micros_of(nanos: Moment, least: i64, most: i64) -> i64 {
    (nanos.saturating_add(999).div_euclid(1_000)).clamp(least.into(), most.into()) as i64
}

/// A time as a database keeps it.
pub(super) fn stored_micros(time: Moment) -> i64 {
    micros_of(time, EARLIEST, LATEST)
}

/// For a column that holds a duration as a number.
pub(super) fn micros(duration: Duration) -> i64 {
    micros_of(nanos_of(duration), 0, LONGEST)
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

/// Converts each type, and an option of it, whose `None` is null.
macro_rules! nullable {
    ($($type:ty => $variant:ident($convert:expr),)*) => {$(
        impl From<Option<$type>> for Value {
            fn from(value: Option<$type>) -> Self {
                Self::$variant(value.map($convert))
            }
        }

        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Some(value).into()
            }
        }
    )*};
}

nullable! {
    i64 => Int(i64::from),
    u32 => Int(i64::from),
    u64 => Int(|int| int.try_into().unwrap_or(i64::MAX)),
    usize => Int(|int| int.try_into().unwrap_or(i64::MAX)),
    &str => Text(Arc::from),
    Arc<str> => Text(Arc::from),
    Arc<[u8]> => Bytes(Arc::from),
    Moment => Time(stored_micros),
    Duration => Span(micros),
    RowAddress => Address(|address| address.0),
}
