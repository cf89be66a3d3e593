//! Reads the durations and times that people type.
//!
//! The command line compiles this file too, so it must use nothing else from the library.

use std::time::{Duration, SystemTime};

use jiff::fmt::temporal::{DateTimeParser, Pieces};
use jiff::tz::{Disambiguation, TimeZone};
use jiff::{Span, SpanRelativeTo, Timestamp};

const NOT_A_DURATION: &str = "write a number and a unit, such as 90s, 10m, 1h30m or 2d";
const NOT_A_TIME: &str = "write a time like 2027-03-01T09:00Z or '2027-03-01 09:00 Europe/Berlin'";

/// A time, or a duration back from now.
pub(crate) fn parse_time_or_age(text: &str) -> Result<SystemTime, String> {
    let text = text.trim();
    if text.starts_with(|c: char| c.is_ascii_digit()) && text.contains(['-', '/']) {
        return parse_time(text);
    }
    let age = parse_duration(without_word(text, "ago"))?;
    let time = Timestamp::now().checked_sub(age).and_then(SystemTime::try_from);
    time.map_err(|_| "that is too long ago".into())
}

/// The end of a range that may not reach into the future. `None` stands for the word "now".
pub(crate) fn parse_end(text: &str) -> Result<Option<SystemTime>, String> {
    if text.trim().eq_ignore_ascii_case("now") {
        return Ok(None);
    }
    parse_time_or_age(text).map(Some)
}

/// Takes `word` off whichever end of `text` has it.
pub(crate) fn without_word<'a>(text: &'a str, word: &str) -> &'a str {
    let is_word = |part: &str| part.eq_ignore_ascii_case(word);
    match (text.split_once(char::is_whitespace), text.rsplit_once(char::is_whitespace)) {
        (Some((first, rest)), _) if is_word(first) => rest,
        (_, Some((rest, last))) if is_word(last) => rest,
        _ => text,
    }
}

pub(crate) fn parse_duration(text: &str) -> Result<Duration, String> {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let is_iso = text.starts_with(['P', 'p']);
    if !is_iso && text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
        return Err("M could mean minutes or months; write m for minutes, or count days".into());
    }
    // The parser would take `1,500s` for a second and a half.
    if text.split(',').skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) {
        return Err("a comma in a number is ambiguous; write it like 1500s or 1.5h".into());
    }
    let span: Span = text.to_lowercase().parse().map_err(|_| NOT_A_DURATION)?;
    let duration = span
        .to_duration(SpanRelativeTo::days_are_24_hours())
        .map_err(|_| "months and years vary in length; count days, such as 30d")?;
    duration.try_into().map_err(|_| format!("it points the wrong way in time; {NOT_A_DURATION}"))
}

/// A time needs its zone, since the user's, this machine's and the application's often differ.
pub(crate) fn parse_time(text: &str) -> Result<SystemTime, String> {
    let mut words: Vec<&str> = text.split_whitespace().collect();
    let zone = words.pop_if(|word| word.starts_with(char::is_alphabetic));
    let clock = words.join(" ").replace(" +", "+").replace(" -", "-");
    let pieces = Pieces::parse(&clock).map_err(|_| NOT_A_TIME)?;
    let local = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let time = match (zone, pieces.time_zone_annotation(), pieces.to_numeric_offset()) {
        (None, None, Some(offset)) => offset.to_timestamp(local),
        (None, None, None) => {
            return Err(format!(
                "it has no time zone; write {local}Z for UTC, or add a zone, as in \
                 '{local} Europe/Berlin' or '{local} local'"
            ));
        }
        (Some(zone), None, None) => {
            let time = zone_named(zone)?.to_ambiguous_timestamp(local);
            if time.is_ambiguous() {
                return Err(format!(
                    "the clocks change then in {zone}, so that time comes twice or never; give \
                     an offset in place of the zone, such as +01:00"
                ));
            }
            time.unambiguous()
        }
        (None, Some(_), _) => DateTimeParser::new()
            .disambiguation(Disambiguation::Reject)
            .parse_zoned_datetime(&clock)
            .map(|time| time.timestamp()),
        (Some(_), ..) => return Err("it has both an offset and a zone; keep one".into()),
    };
    time.and_then(SystemTime::try_from).map_err(|error| error.to_string())
}

/// An IANA name, or `local` for this machine's zone.
pub(crate) fn zone_named(name: &str) -> Result<TimeZone, String> {
    match name.to_lowercase().as_str() {
        "local" => TimeZone::try_system().map_err(|error| error.to_string()),
        "utc" | "z" => Ok(TimeZone::UTC),
        _ => TimeZone::get(name).map_err(|_| {
            format!("{name:?} is not a time zone; write UTC, local or a name like Europe/Berlin")
        }),
    }
}
