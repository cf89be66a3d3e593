//! Lists, numbers and dates in English.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::bits::Bits;
use super::field::{MONTHS, WEEKDAYS};

/// The most items of a list that has no small bound of its own.
const MAX_ITEMS: usize = 12;

/// "a, b and c", with any `conjunction`.
pub(super) fn list(items: &[String], conjunction: &str) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [start @ .., last] => format!("{} {conjunction} {last}", start.join(", ")),
    }
}

/// A [`list`] that counts what is too much to read. A checksum of that part keeps two different
/// lists from reading alike.
pub(crate) fn short_list(items: &[String], conjunction: &str) -> String {
    if items.len() <= MAX_ITEMS + 1 {
        return list(items, conjunction);
    }
    let (shown, rest) = items.split_at(MAX_ITEMS);
    let mut hasher = DefaultHasher::new();
    rest.hash(&mut hasher);
    let checksum = hasher.finish() >> 16;
    format!("{} {conjunction} {} more (list {checksum:012x})", shown.join(", "), rest.len())
}

/// Each member by `name`, but three or more in a row as "first to last".
pub(super) fn ranges(set: Bits, name: impl Fn(u32) -> String) -> Vec<String> {
    let mut items = Vec::new();
    for (first, last) in set.runs() {
        match last - first {
            0 | 1 => items.extend((first..=last).map(&name)),
            _ => items.push(format!("{} to {}", name(first), name(last))),
        }
    }
    items
}

pub(super) fn ordinal(number: u32) -> String {
    let suffix = match (number % 10, number % 100) {
        (_, 11..=13) => "th",
        (1, _) => "st",
        (2, _) => "nd",
        (3, _) => "rd",
        _ => "th",
    };
    format!("{number}{suffix}")
}

/// January is zero.
pub(crate) fn month_name(index: u32) -> String {
    capitalized(MONTHS[index as usize])
}

/// Sunday is zero, and seven.
pub(super) fn weekday_name(index: u32) -> String {
    capitalized(WEEKDAYS[index as usize % 7])
}

fn capitalized(name: &str) -> String {
    format!("{}{}", &name[..1], name[1..].to_ascii_lowercase())
}
