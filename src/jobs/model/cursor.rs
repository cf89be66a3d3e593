//! A place in a list, as text that is safe in a URL.

use std::fmt;
use std::str::FromStr;

use super::limits::{invalid, successor};
use crate::error::Error;
use crate::time::Moment;

/// More than any cursor needs: two names of 255 bytes and the numbers, in hexadecimal.
const LONGEST_TEXT: usize = 1400;

/// Where a [`Page`](crate::Page) ended, for [`Query::after`](crate::Query::after).
///
/// It prints as text that is safe in a URL, and parses back. A deep page costs what the first does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cursor {
    /// Of the query that it belongs to.
    fingerprint: u64,
    position: Position,
}

/// What a list is sorted by. Each list uses the fields that it needs, and leaves the rest default.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    /// Among the failed one-shots, which come last.
    pub is_failed: bool,
    /// A wall time.
    pub at: Moment,
    /// Breaks ties of time.
    pub serial: i64,
    pub key: String,
    pub job: String,
}

impl Position {
    /// The first position after this one in the same job's ascending index.
    pub fn next(&self) -> Self {
        Self { key: successor(&self.key), ..self.clone() }
    }
}

impl Cursor {
    pub(crate) fn new(fingerprint: u64, position: Position) -> Self {
        Self { fingerprint, position }
    }

    pub(crate) fn position_in(&self, query_fingerprint: u64) -> Result<Position, Error> {
        if self.fingerprint != query_fingerprint {
            return Err(invalid("the cursor belongs to another query; give it the same filters"));
        }
        Ok(self.position.clone())
    }

    fn decode(text: &str) -> Option<Self> {
        let pairs = (text.len() <= LONGEST_TEXT).then(|| text.as_bytes().chunks(2))?;
        let byte = |pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
        let bytes: Vec<u8> = pairs.map(byte).collect::<Option<_>>()?;
        let (checksum, body) = bytes.split_first_chunk()?;
        if u32::from_be_bytes(*checksum) != fingerprint(body) as u32 {
            return None;
        }
        let (query, rest) = body.split_first_chunk()?;
        let (&is_failed, rest) = rest.split_first()?;
        let (at, rest) = rest.split_first_chunk()?;
        let (serial, rest) = rest.split_first_chunk()?;
        let (job, key) = str::from_utf8(rest).ok()?.split_once('\0')?;
        let position = Position {
            is_failed: is_failed != 0,
            // Far enough inside the type's range for any arithmetic on it.
            at: Moment::from_be_bytes(*at).clamp(Moment::MIN / 4, Moment::MAX / 4),
            serial: i64::from_be_bytes(*serial),
            key: key.to_owned(),
            job: job.to_owned(),
        };
        Some(Self { fingerprint: u64::from_be_bytes(*query), position })
    }
}

/// FNV-1a. It must be the same in every process, which std's hashers do not promise.
pub(crate) fn fingerprint(bytes: &[u8]) -> u64 {
    let step = |hash: u64, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, step)
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Position { is_failed, at, serial, key, job } = &self.position;
        let parts: [&[u8]; 7] = [
            &self.fingerprint.to_be_bytes(),
            &[u8::from(*is_failed)],
            &at.to_be_bytes(),
            &serial.to_be_bytes(),
            job.as_bytes(),
            &[0],
            key.as_bytes(),
        ];
        let body = parts.concat();
        write!(f, "{:08x}", fingerprint(&body) as u32)?;
        body.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::decode(text.trim()).ok_or_else(|| {
            invalid("the cursor is malformed; use the text of a page's `next` whole")
        })
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Cursor {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}
