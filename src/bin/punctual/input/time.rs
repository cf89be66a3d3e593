//! Durations and times in options.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;

pub(crate) use super::typed_time::{parse_duration, parse_time, parse_time_or_age, zone_named};
use super::typed_time::{parse_end, without_word};

/// The end of a past range, which may be the word "now".
pub fn parse_end_or_now(text: &str) -> Result<SystemTime, String> {
    Ok(parse_end(text)?.unwrap_or_else(SystemTime::now))
}

/// A duration forward from now.
pub fn parse_delay(text: &str) -> Result<Duration, String> {
    let delay = parse_duration(without_word(text.trim(), "in"))?;
    Timestamp::now().checked_add(delay).map_err(|_| "that is too far ahead")?;
    Ok(delay)
}
