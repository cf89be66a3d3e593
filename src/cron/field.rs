//! One field's values, ranges and steps: their limits, their names and what is wrong with them.

use super::dialect::Dialect;
use crate::text_cleanup::{Cause, quote};

/// A name may be given in full or by its first three letters.
pub(super) const MONTHS: [&str; 12] = [
    "JANUARY",
    "FEBRUARY",
    "MARCH",
    "APRIL",
    "MAY",
    "JUNE",
    "JULY",
    "AUGUST",
    "SEPTEMBER",
    "OCTOBER",
    "NOVEMBER",
    "DECEMBER",
];
pub(super) const WEEKDAYS: [&str; 7] =
    ["SUNDAY", "MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY"];
const LONGER_ABBREVIATIONS: [&str; 4] = ["SEPT", "TUES", "THUR", "THURS"];

/// The rules of one position in an expression.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    name: &'static str,
    min: u32,
    max: u32,
    /// Where `*/step` starts counting.
    star: u32,
    /// Where `n/step` stops counting.
    step_end: u32,
    /// How many distinct values there are: one fewer than the limits say if 0 and 7 are both Sunday.
    count: u32,
    names: &'static [&'static str],
    /// The duration unit of one step, if it has a fixed length.
    unit: Option<char>,
    wraps: bool,
}

/// Every `step`th value from `first` to `last`. A range that wraps has `last` past the field's end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Span {
    pub(super) first: u32,
    pub(super) last: u32,
    pub(super) step: u32,
}

impl Span {
    /// The least member that is at least `value`.
    pub(super) fn first_from(self, value: u32) -> Option<u32> {
        let found = self.first + value.saturating_sub(self.first).next_multiple_of(self.step);
        (found <= self.last).then_some(found)
    }
}

impl Field {
    pub(super) const SECOND: Self = Self { unit: Some('s'), ..Self::new("second", 0, 59) };
    pub(super) const MINUTE: Self = Self { unit: Some('m'), ..Self::new("minute", 0, 59) };
    pub(super) const HOUR: Self = Self { unit: Some('h'), ..Self::new("hour", 0, 23) };
    pub(super) const DAY_OF_MONTH: Self =
        Self { unit: Some('d'), ..Self::new("day of month", 1, 31) };
    pub(crate) const MONTH: Self = Self { names: &MONTHS, ..Self::new("month", 1, 12) };
    pub(super) const YEAR: Self = Self { wraps: false, ..Self::new("year", 1970, 9999) };
    /// The day of week, with Sunday as zero.
    pub(super) const WEEKDAY: Self = Self::day_of_week(Dialect::Unix);

    pub(super) const fn day_of_week(dialect: Dialect) -> Self {
        let (min, star) = match dialect {
            Dialect::Unix | Dialect::Kubernetes => (0, 0),
            // Spring's `*` is Java's week, Monday to Sunday.
            Dialect::Spring => (0, 1),
            Dialect::Quartz => (1, 1),
        };
        Self {
            star,
            step_end: if matches!(dialect, Dialect::Kubernetes) { 6 } else { 7 },
            count: 7,
            names: &WEEKDAYS,
            unit: Some('d'),
            ..Self::new("day of week", min, 7)
        }
    }

    const fn new(name: &'static str, min: u32, max: u32) -> Self {
        Self {
            name,
            min,
            max,
            star: min,
            step_end: max,
            count: max - min + 1,
            names: &[],
            unit: None,
            wraps: true,
        }
    }

    /// Gives each item of the list `text` to `read`, and names this field in any complaint.
    pub(super) fn each_item(
        &self,
        text: &str,
        mut read: impl FnMut(&str) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        let read_item = |item| match item {
            "" => {
                Err("a list item is empty; remove the stray comma, or the space beside it".into())
            }
            item => read(item),
        };
        let named = |cause| format!("in the {} field {}, {cause}", self.name, quote(text));
        text.split(',').try_for_each(read_item).map_err(named)
    }

    /// Reads a list of plain items.
    pub(super) fn spans(&self, text: &str) -> Result<Vec<Span>, Cause> {
        let mut spans = Vec::new();
        self.each_item(text, |item| self.span(item).map(|span| spans.push(span)))?;
        Ok(spans)
    }

    /// Reads `*`, `n` or `n-m`, with or without `/step`.
    pub(super) fn span(&self, item: &str) -> Result<Span, Cause> {
        let (range, step) = match item.split_once('/') {
            Some(("", _)) => {
                return Err(format!("the step has no start; write {}", quote(&format!("*{item}"))));
            }
            Some((range, step)) => (range, Some(step)),
            None => (item, None),
        };
        let (first, last) = match range.split_once('-') {
            Some((first, last)) => self.range(first, last)?,
            None if range == "*" => (self.star, self.star + self.count - 1),
            None => {
                let first = self.value(range)?;
                (first, if step.is_some() { self.step_end.max(first) } else { first })
            }
        };
        Ok(Span { first, last, step: step.map_or(Ok(1), |step| self.step(step))? })
    }

    /// Reads a number or a name.
    pub(crate) fn value(&self, text: &str) -> Result<u32, Cause> {
        let Self { min, max, .. } = *self;
        let abbreviates = text.len() == 3 || LONGER_ABBREVIATIONS.contains(&text);
        let is_named = |name: &&str| *name == text || abbreviates && name.starts_with(text);
        if let Some(index) = self.names.iter().position(is_named) {
            return Ok(min + index as u32);
        }
        match number(text) {
            Some(value) if (min..=max).contains(&value) => Ok(value),
            Some(_) => Err(format!("{} is out of range; use {}", quote(text), self.choices())),
            None => Err(format!("{}; use {}", self.not_a_value(text), self.choices())),
        }
    }

    /// For upper-case `text`.
    pub(crate) fn is_weekday_name(text: &str) -> bool {
        number(text).is_none() && Self::WEEKDAY.value(text).is_ok()
    }

    /// A value's place in the field, from zero: for a day of week, the days since Sunday.
    pub(super) fn index_of(&self, value: u32) -> u32 {
        (value - self.min) % self.count
    }

    /// The list in the `cron` crate's notation, where no range wraps, no step is as long as its
    /// field, and the first value is `origin`.
    pub(super) fn plain_notation(&self, spans: &[Span], origin: u32) -> String {
        let mut items = Vec::new();
        for span in spans {
            for start in [self.min, self.min + self.count] {
                let last = span.last.min(start + self.count - 1);
                let Some(first) = span.first_from(start).filter(|&first| first <= last) else {
                    continue;
                };
                let (first, last) = (first - start + origin, last - start + origin);
                items.push(match span.step {
                    step if first + step > last => first.to_string(),
                    step => format!("{first}-{last}/{step}"),
                });
            }
        }
        items.join(",")
    }

    fn range(&self, first: &str, last: &str) -> Result<(u32, u32), Cause> {
        if first.is_empty() {
            return Err(format!(
                "a number is negative, or a range has no start; use {}",
                self.choices()
            ));
        } else if last.is_empty() {
            return Err("the range's end is missing; write a range as first-last".into());
        } else if last.contains('-') {
            return Err("the range has three parts or more; write a range as first-last".into());
        }
        match (self.value(first)?, self.value(last)?) {
            (first, last) if first <= last => Ok((first, last)),
            (first, last) if self.wraps => Ok((first, last + self.count)),
            (first, last) => Err(format!("the range is reversed; write {last}-{first}")),
        }
    }

    fn step(&self, text: &str) -> Result<u32, Cause> {
        let count = self.count;
        let problem = match (number(text), self.unit) {
            (Some(0), _) => "the step is zero",
            (Some(step), _) if step <= count => return Ok(step),
            (Some(step), Some(unit)) if step < u32::MAX => {
                return Err(format!(
                    "the step is longer than the field, which starts again after {count} values; \
                     use the schedule \"every {step}{unit}\""
                ));
            }
            (Some(_), _) => "the step is longer than the field",
            (None, _) if text.is_empty() => "the step is missing",
            (None, _) if text.contains('/') => "there are two steps",
            (None, _) => "the step is negative, a fraction or not a number",
        };
        Err(format!("{problem}; put one number from 1 to {count} after the \"/\""))
    }

    fn not_a_value(&self, text: &str) -> Cause {
        let starts = |name: &&str| text.starts_with(&name[..3]);
        let without_digits = text.trim_matches(|c: char| c.is_ascii_digit());
        let problem = match without_digits {
            "" => return "a value is missing".into(),
            "?" => "may only stand alone in a day field",
            "**" => "has a doubled star",
            "*" => "cannot be part of a range or a number",
            "." => "is a fraction",
            "L" => "is misplaced: L goes in a day field, as L, L-3, LW or FRIL",
            "W" | "LW" => "is misplaced: W goes in the day of month, after one day, as 15W or LW",
            "#" => "is misplaced: # goes in the day of week, after one day, as FRI#2",
            "H" => "is Jenkins's hashed value, for which a Schedule has jitter",
            _ if self.names != WEEKDAYS && WEEKDAYS.iter().any(starts) => "is a weekday name",
            _ if self.names != MONTHS && MONTHS.iter().any(starts) => "is a month name",
            _ if text.chars().all(char::is_alphabetic) => "is an unknown name",
            _ => "is not a number",
        };
        format!("{} {problem}", quote(text))
    }

    fn choices(&self) -> String {
        let Self { min, max, .. } = *self;
        match self.names {
            [first, .., last] => format!("{min}-{max} or {}-{}", &first[..3], &last[..3]),
            _ => format!("{min}-{max}"),
        }
    }
}

/// Digits alone, with no sign. Saturates, so that a huge number is out of range like any other.
pub(crate) fn number(text: &str) -> Option<u32> {
    let is_digits = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    is_digits.then(|| text.parse().unwrap_or(u32::MAX))
}
