//! Numbers and stored text, as people read them.

use std::fmt::Write;

use super::escape::is_hidden;

/// Where `Jobs::health` stops counting, and so where the lists do.
pub(crate) const MOST_COUNTED: u64 = 1000;
const LONGEST_EXCERPT: usize = 140;
const LONGEST_PAYLOAD: usize = 4096;

/// "12,345"
pub(crate) fn number(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1000), count % 1000),
    }
}

/// "999", or "1,000+" for a count that stopped there.
pub(crate) fn capped(count: u64) -> String {
    if count < MOST_COUNTED { number(count) } else { format!("{}+", number(MOST_COUNTED)) }
}

/// "1 job", "2 jobs"
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// "2 triggers", or "1,000 or more triggers" for a count that stopped at `limit`.
pub(crate) fn counted_up_to(count: u64, limit: u64, noun: &str) -> String {
    if count < limit { counted(count, noun) } else { format!("{} or more {noun}s", number(limit)) }
}

/// An error's message with a capital and a full stop.
pub(crate) fn sentence(message: &str) -> String {
    let mut chars = message.trim_end_matches('.').chars();
    let first = chars.next().map(|first| first.to_ascii_uppercase());
    first.into_iter().chain(chars).chain(['.']).collect()
}

/// A name or key on one line, with any control characters spelt out.
pub(crate) fn name(text: &str) -> String {
    let mut line = String::new();
    for c in text.chars() {
        if c.is_control() || is_hidden(c) { line.extend(c.escape_default()) } else { line.push(c) }
    }
    line
}

/// A name or key inside a sentence.
pub(crate) fn quoted(text: &str) -> String {
    format!("“{}”", name(text))
}

/// Text that may be long: its start, and the whole of it to unfold.
pub(crate) struct Excerpt {
    pub start: String,
    /// `None` if the start is all of it.
    pub whole: Option<String>,
}

impl Excerpt {
    pub fn of(text: &str) -> Self {
        let line = text.trim_start().lines().next().unwrap_or_default();
        let start: String = line.chars().take(LONGEST_EXCERPT).collect();
        if start == text.trim() {
            return Self { start, whole: None };
        }
        Self { start: start + "…", whole: Some(text.to_owned()) }
    }

    /// `NAME=VALUE` on one line, since what follows a line break would look like another header.
    pub fn of_header((header, value): &(String, String)) -> Self {
        Self::of(&name(&format!("{header}={value}")))
    }

    /// A payload's first few thousand bytes, in hexadecimal unless it is UTF-8.
    pub fn of_payload(payload: &[u8]) -> Option<Self> {
        let size = counted(payload.len() as u64, "byte");
        let (mut text, shown) = match str::from_utf8(payload) {
            Ok("") => return None,
            Ok(text) => {
                let start: String = text.chars().take(LONGEST_PAYLOAD).collect();
                let shown = start.len();
                (start, shown)
            }
            Err(_) => {
                let start = &payload[..payload.len().min(LONGEST_PAYLOAD / 4)];
                let hex: String = start.iter().map(|byte| format!(" {byte:02x}")).collect();
                (format!("Binary, {size}:{hex}"), start.len())
            }
        };
        if shown < payload.len() {
            let _ = write!(text, "\n… the first {} of {size}", number(shown as u64));
        }
        Some(Self::of(&text))
    }
}
