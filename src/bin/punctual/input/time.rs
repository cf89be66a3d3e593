//! Durations and times in options.

use std::time::Duration;

use jiff::Timestamp;

use super::typed_time::without_word;
pub(crate) use super::typed_time::{
    parse_duration, parse_end, parse_time, parse_time_or_age, zone_named,
};

/// A duration forward from now.
pub fn parse_delay(text: &str) -> Result<Duration, String> {
    let delay = parse_duration(without_word(text.trim(), "in"))?;
    Timestamp::now().checked_add(delay).map_err(|_| "that is too far ahead")?;
    Ok(delay)
}
