//! Which one-shots matched a query, so that a later bulk action takes no others.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::cursor::fingerprint;
use super::limits::invalid;
use crate::error::Error;

/// A snapshot notes the keys only while there are fewer than this, which keeps its text short.
pub(crate) const MOST_NOTED: usize = 1000;

/// Ends the text of a snapshot that has noted no keys because too many matched.
const MANY: &str = "many";

/// A point in the order in which a store's one-shots are enqueued, retried and failed for good. A
/// database uses its time in microseconds, and the memory store a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ChangeMark(pub i64);

/// The one-shots that matched a query at one moment, from [`Jobs::snapshot`](crate::Jobs::snapshot).
///
/// Under [`Query::within`](crate::Query::within), a bulk action leaves out every one-shot that has
/// since been enqueued, replaced, retried by request or failed for good. If fewer than 1,000
/// matched, it also leaves out those that have come to match in another way, such as by starting.
///
/// It prints as up to 17 KB of text that is safe in a form, and parses back in any process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    mark: ChangeMark,
    /// The keys' fingerprints. `None` if too many matched.
    keys: Option<Arc<BTreeSet<u64>>>,
}

impl Snapshot {
    pub(crate) fn new(mark: ChangeMark, keys: &BTreeSet<String>) -> Self {
        if keys.len() >= MOST_NOTED {
            return Self { mark, keys: None };
        }
        let fingerprints = keys.iter().map(|key| fingerprint(key.as_bytes())).collect();
        Self { mark, keys: Some(Arc::new(fingerprints)) }
    }

    /// How many one-shots matched. It stops counting at 1,000.
    pub fn count(&self) -> u64 {
        self.keys.as_ref().map_or(MOST_NOTED, |keys| keys.len()) as u64
    }

    pub(crate) fn mark(&self) -> ChangeMark {
        self.mark
    }

    pub(crate) fn may_have(&self, key: &str) -> bool {
        self.keys.as_ref().is_none_or(|keys| keys.contains(&fingerprint(key.as_bytes())))
    }

    fn decode(text: &str) -> Option<Self> {
        let (mark, rest) = text.split_once('.')?;
        let mark = ChangeMark(mark.parse().ok()?);
        if rest == MANY {
            return Some(Self { mark, keys: None });
        }
        let mut parts = rest.split('.');
        let count: usize = parts.next()?.parse().ok()?;
        let mut keys = BTreeSet::new();
        for part in parts.take(MOST_NOTED) {
            keys.insert(u64::from_str_radix(part, 16).ok()?);
        }
        (keys.len() == count).then(|| Self { mark, keys: Some(Arc::new(keys)) })
    }
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(keys) = &self.keys else { return write!(f, "{}.{MANY}", self.mark.0) };
        write!(f, "{}.{}", self.mark.0, keys.len())?;
        keys.iter().try_for_each(|key| write!(f, ".{key:x}"))
    }
}

impl FromStr for Snapshot {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::decode(text.trim())
            .ok_or_else(|| invalid("the snapshot is malformed; use the whole of its text"))
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Snapshot {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}
