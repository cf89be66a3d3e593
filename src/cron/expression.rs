//! A whole line: its zone, its prefix, its macro, and the choice of a dialect.

use super::days::DayRule;
use super::dialect::Dialect;
use super::fields::{self, ParsedFields};
use super::pattern::Pattern;
use super::zone::Zone;
use super::{english, hints};
use crate::text_cleanup::{self, Cause, quote, strip_keyword};

const MACROS: [(&str, &str); 7] = [
    ("@yearly", "0 0 1 1 *"),
    ("@annually", "0 0 1 1 *"),
    ("@monthly", "0 0 1 * *"),
    ("@weekly", "0 0 * * SUN"),
    ("@daily", "0 0 * * *"),
    ("@midnight", "0 0 * * *"),
    ("@hourly", "0 * * * *"),
];

/// A pattern, and text that names it without further context. Spelling plays no part in equality.
#[derive(Clone)]
pub(super) struct Expression {
    pattern: Pattern,
    /// What the pattern's days were made from.
    days: DayRule,
    text: String,
}

impl Expression {
    fn new(fields: ParsedFields, text: String) -> Result<Self, Cause> {
        let (pattern, days) = fields.into_pattern()?;
        Ok(Self { pattern, days, text })
    }

    pub(super) fn days(&self) -> &DayRule {
        &self.days
    }

    pub(super) fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.pattern == other.pattern
    }
}

impl Eq for Expression {}

pub(super) fn parse(dialect: Option<Dialect>, text: &str) -> Result<(Expression, Zone), Cause> {
    let line = text_cleanup::tidy(text_cleanup::unwrap(text));
    let mut heading = Heading { dialect, zone: None };
    let body = heading.take_from(&line)?;
    // `Display` may add a heading, and what it prints must parse, so the heading does not count.
    text_cleanup::check_length(text.len() - (line.len() - body.len()))?;

    let body = text_cleanup::unquote(body);
    let words: Vec<&str> = body.split_whitespace().collect();
    let (words, trailing_zone) = Zone::take_trailing(&words)?;
    let zone = match (heading.zone, trailing_zone) {
        (Some(first), Some(second)) if first != second => {
            let (first, second) = (first.name(), second.name());
            return Err(format!("it gives two zones, {first} and {second}; keep one"));
        }
        (first, second) => first.or(second).unwrap_or_else(Zone::utc),
    };
    Ok((read_body(heading.dialect, words)?, zone))
}

fn read_body(dialect: Option<Dialect>, words: &[&str]) -> Result<Expression, Cause> {
    let text = words.join(" ");
    if let Some(fields) = text_cleanup::inside_call(&text, "cron") {
        return read_aws(dialect, fields);
    } else if let Some(cause) = hints::other_format(words) {
        return Err(cause);
    } else if english::is_english(words) {
        let cron = english::translate(&text)?;
        return read_cron(None, &Vec::from_iter(cron.split(' ')));
    }
    read_cron(dialect, words).map_err(|cause| hints::likely_mistake(words).unwrap_or(cause))
}

fn read_cron(dialect: Option<Dialect>, words: &[&str]) -> Result<Expression, Cause> {
    match words {
        [name] if name.starts_with('@') => read_macro(name),
        _ => read_fields(dialect, words),
    }
}

/// AWS EventBridge's fields are Quartz's without the second.
fn read_aws(dialect: Option<Dialect>, fields: &str) -> Result<Expression, Cause> {
    let words: Vec<&str> = ["0"].into_iter().chain(fields.split_whitespace()).collect();
    if let Some(dialect) = dialect.filter(|&dialect| dialect != Dialect::Quartz) {
        return Err(format!("\"cron(...)\" is AWS EventBridge's form, which is not {dialect:?}"));
    } else if words.len() != 7 {
        return Err(format!(
            "AWS has six fields in \"cron(...)\" (minute, hour, day of month, month, day of week, \
             year), and this has {}",
            words.len() - 1
        ));
    }
    read_fields(Some(Dialect::Quartz), &words)
}

/// The zone and the prefix, which may come before the fields in either order.
struct Heading {
    dialect: Option<Dialect>,
    zone: Option<Zone>,
}

impl Heading {
    /// Returns the rest of `line`.
    fn take_from<'a>(&mut self, mut line: &'a str) -> Result<&'a str, Cause> {
        let mut prefixed = false;
        loop {
            let prefix = |dialect: Dialect| Some((dialect, strip_keyword(line, dialect.prefix())?));
            let setting = |key| strip_keyword(strip_keyword(line, key)?, "=");

            if let Some((dialect, rest)) = Dialect::ALL.into_iter().find_map(prefix) {
                if let Some(other) = self.dialect.filter(|&other| prefixed || other != dialect) {
                    let prefix = dialect.prefix();
                    return Err(format!("its dialect is {other:?} already; remove \"{prefix}\""));
                }
                (self.dialect, prefixed, line) = (Some(dialect), true, rest);
            } else if let Some(rest) = ["CRON_TZ", "TZ"].into_iter().find_map(setting) {
                let (name, rest) = rest.split_once(' ').unwrap_or((rest, ""));
                if self.zone.replace(Zone::named(name)?).is_some() {
                    return Err("it gives a time zone twice; keep one".into());
                }
                line = rest;
            } else {
                return Ok(line);
            }
        }
    }
}

fn read_macro(name: &str) -> Result<Expression, Cause> {
    let Some((name, fields)) = MACROS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))
    else {
        let known = MACROS.map(|(name, _)| name).join(", ");
        return Err(format!("{} is an unknown macro; use one of {known}", quote(name)));
    };
    let words: Vec<&str> = fields.split(' ').collect();
    Expression::new(fields::read(Dialect::Unix, &words)?, (*name).into())
}

fn read_fields(dialect: Option<Dialect>, words: &[&str]) -> Result<Expression, Cause> {
    let text = words.join(" ").to_ascii_uppercase();
    let words: Vec<&str> = text.split_whitespace().collect();
    let Some(dialect) = dialect else {
        return Expression::new(read_in_any_dialect(&words)?, text);
    };
    let fields = fields::read(dialect, &words)?;
    let needs_prefix = !read_in_any_dialect(&words).is_ok_and(|guess| guess.agrees_with(&fields));
    let text = if needs_prefix { format!("{} {text}", dialect.prefix()) } else { text };
    Expression::new(fields, text)
}

fn read_in_any_dialect(words: &[&str]) -> Result<ParsedFields, Cause> {
    match words.len() {
        5 => fields::read(Dialect::Unix, words),
        6 => read_six_fields(words),
        7 => fields::read(Dialect::Quartz, words),
        found => Err(hints::wrong_count(None, found)),
    }
}

/// Several dialects have a six-field form, so those that can read the fields must agree.
fn read_six_fields(words: &[&str]) -> Result<ParsedFields, Cause> {
    if !words.contains(&"?") && words.iter().any(|word| word.starts_with('/')) {
        // A missing star alone is no proof of Quartz, whose weekdays are numbered differently.
        let starred = words
            .iter()
            .map(|word| format!("{}{word}", if word.starts_with('/') { "*" } else { "" }));
        read_six_fields(&Vec::from_iter(starred.collect::<Vec<_>>().iter().map(String::as_str)))?;
    }
    let read = |dialect| Some((dialect, fields::read(dialect, words).ok()?));
    let mut readings: Vec<(Dialect, ParsedFields)> =
        Dialect::GUESSED.into_iter().filter_map(read).collect();

    if readings.windows(2).any(|pair| !pair[0].1.agrees_with(&pair[1].1)) {
        let show = |(dialect, reading): &(Dialect, ParsedFields)| {
            format!("{dialect:?} reads {}", reading.describe_days())
        };
        let readings = readings.iter().map(show).collect::<Vec<_>>().join("; ");
        return Err(format!(
            "its day fields are ambiguous ({readings}); use weekday names and only one day field, \
             or begin with the prefix \"unix:\", \"spring:\" or \"quartz:\""
        ));
    }
    match readings.pop() {
        Some((_, reading)) => Ok(reading),
        // All refuse it, so report what the likeliest dialect says.
        None if words.contains(&"?") => fields::read(Dialect::Quartz, words),
        None => fields::read(Dialect::Unix, words),
    }
}
