//! Times as RFC 3339 and durations as seconds, for the `serde` feature.

use std::time::{Duration, SystemTime};

use serde::{Serialize, Serializer};

use super::time::printable;

pub(super) fn time<S: Serializer, T: Copy + Into<Option<SystemTime>>>(
    time: &T,
    to: S,
) -> Result<S::Ok, S::Error> {
    let text = |time| humantime::format_rfc3339_millis(printable(time)).to_string();
    (*time).into().map(text).serialize(to)
}

pub(super) fn seconds<S: Serializer, D: Copy + Into<Option<Duration>>>(
    duration: &D,
    to: S,
) -> Result<S::Ok, S::Error> {
    (*duration).into().map(|duration| duration.as_secs_f64()).serialize(to)
}
