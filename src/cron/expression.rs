//! A whole line: its zone, its prefix, its macro, and the choice of a dialect.

use super::fields::{self, Reading};
use super::pattern::Pattern;
use super::zone::Zone;
use super::{Dialect, hints};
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
    text: String,
}

impl Expression {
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
    let expression = match words[..] {
        [name] if name.starts_with('@') => read_macro(name),
        _ => read_fields(heading.dialect, &words),
    };
    let expression = expression.map_err(|cause| hints::likely_mistake(&words).unwrap_or(cause))?;
    Ok((expression, heading.zone.unwrap_or_else(Zone::utc)))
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
    let pattern = fields::read(Dialect::Unix, &words)?.into_pattern()?;
    Ok(Expression { pattern, text: (*name).into() })
}

fn read_fields(dialect: Option<Dialect>, words: &[&str]) -> Result<Expression, Cause> {
    let text = words.join(" ").to_ascii_uppercase();
    let words: Vec<&str> = text.split_whitespace().collect();
    let Some(dialect) = dialect else {
        return Ok(Expression { pattern: read_in_any_dialect(&words)?.into_pattern()?, text });
    };
    let pattern = fields::read(dialect, &words)?.into_pattern()?;
    let needs_prefix = read_in_any_dialect(&words).is_err();
    let text = if needs_prefix { format!("{} {text}", dialect.prefix()) } else { text };
    Ok(Expression { pattern, text })
}

fn read_in_any_dialect(words: &[&str]) -> Result<Reading, Cause> {
    match words.len() {
        5 => fields::read(Dialect::Unix, words),
        6 => read_six_fields(words),
        7 => fields::read(Dialect::Quartz, words),
        found => Err(hints::wrong_count(None, found)),
    }
}

/// Every dialect has a six-field form, so those that can read the fields must agree.
fn read_six_fields(words: &[&str]) -> Result<Reading, Cause> {
    let read = |dialect| Some((dialect, fields::read(dialect, words).ok()?));
    let mut readings: Vec<(Dialect, Reading)> = Dialect::ALL.into_iter().filter_map(read).collect();

    if readings.windows(2).any(|pair| !pair[0].1.agrees_with(&pair[1].1)) {
        let show = |(dialect, reading): &(Dialect, Reading)| {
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
