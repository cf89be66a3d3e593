//! What cron expressions and schedule text share: both are pasted from crontabs, configuration
//! files and web pages, and arrive with some of their surroundings.

use crate::error::{Error, ErrorKind};

pub(crate) const MAX_BYTES: usize = 4096;
const MAX_QUOTED_CHARS: usize = 80;
const QUOTES: [(char, char); 5] = [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’')];

/// What is wrong with some text, and how to fix it. [`refuse`] turns it into an [`Error`].
pub(crate) type Cause = String;

pub(crate) fn refuse(what: &str, text: &str, cause: &str) -> Error {
    let message = format!("invalid {what} {}: {cause}", quote(text.trim()));
    Error::new(ErrorKind::InvalidSchedule, message)
}

/// Quotes `text` for a message, cut short and with control characters escaped.
pub(crate) fn quote(text: &str) -> String {
    let start: String = text.chars().take(MAX_QUOTED_CHARS).collect();
    if start.len() < text.len() { format!("{start:?}...") } else { format!("{start:?}") }
}

pub(crate) fn check_length(bytes: usize) -> Result<(), Cause> {
    if bytes > MAX_BYTES {
        return Err(format!("it is too long, at {bytes} bytes; the limit is 4 KiB"));
    }
    Ok(())
}

/// Takes off a trailing `# comment` and a pair of enclosing quotes.
pub(crate) fn unwrap(text: &str) -> &str {
    unquote(&text[..comment_start(text).unwrap_or(text.len())])
}

pub(crate) fn unquote(text: &str) -> &str {
    let trimmed = text.trim_matches(|c: char| c.is_whitespace() || is_invisible(c));
    let inside = |&(open, close)| trimmed.strip_prefix::<char>(open)?.strip_suffix::<char>(close);
    QUOTES.iter().find_map(inside).unwrap_or(text)
}

/// Single spaces between words, plain hyphens and no invisible characters.
pub(crate) fn tidy(text: &str) -> String {
    let hyphen = |c| if matches!(c, '\u{2010}'..='\u{2014}' | '\u{2212}') { '-' } else { c };
    let plain: String = text.chars().filter(|&c| !is_invisible(c)).map(hyphen).collect();
    plain.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `str::strip_prefix` in any letter case, and without the spaces that follow.
pub(crate) fn strip_keyword<'a>(text: &'a str, keyword: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(keyword.len())?;
    start.eq_ignore_ascii_case(keyword).then(|| rest.trim_start())
}

/// The numbers that people spell out in a schedule.
pub(crate) fn number_word(word: &str) -> Option<u32> {
    let to_twelve = "one two three four five six seven eight nine ten eleven twelve".split(' ');
    let mut numbers = to_twelve.zip(1..).chain([("fifteen", 15), ("twenty", 20), ("thirty", 30)]);
    numbers.find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, number)| number)
}

/// The text between the brackets of `name(...)`.
pub(crate) fn inside_call<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    Some(strip_keyword(text, name)?.strip_prefix('(')?.strip_suffix(')')?.trim())
}

/// Only the last line may end in a comment. `MON #2` and `MON # 2` are a mistyped `MON#2`.
fn comment_start(text: &str) -> Option<usize> {
    let text = text.trim_end();
    let last_line = text.rfind('\n').unwrap_or(0);
    text.match_indices('#').map(|(at, _)| at).find(|&at| {
        let (before, comment) = (&text[..at], &text[at + 1..]);
        let may_be_nth = matches!(
            comment.trim_start().as_bytes(),
            [b'1'..=b'5'] | [b'1'..=b'5', b';' | b',', ..]
        ) && before.trim_end().ends_with(char::is_alphanumeric);
        at > last_line
            && before.ends_with(char::is_whitespace)
            && !comment.starts_with(|c: char| c.is_ascii_digit())
            && !may_be_nth
    })
}

/// Zero-width spaces, direction marks and the byte order mark.
fn is_invisible(c: char) -> bool {
    matches!(c, '\u{200B}'..='\u{200F}' | '\u{2060}' | '\u{FEFF}')
}
