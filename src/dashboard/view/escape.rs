//! The escaper that every value in every template passes through.

use std::fmt;

use askama::filters::{Escaper, Html};

/// Escapes HTML, and spells out the characters that would hide or reorder text.
#[derive(Clone, Copy)]
pub(crate) struct VisibleHtml;

impl Escaper for VisibleHtml {
    fn write_escaped_str<W: fmt::Write>(&self, mut page: W, text: &str) -> fmt::Result {
        let mut written = 0;
        for (at, hidden) in text.match_indices(is_hidden) {
            Html.write_escaped_str(&mut page, &text[written..at])?;
            write!(page, "{}", hidden.escape_default())?;
            written = at + hidden.len();
        }
        Html.write_escaped_str(page, &text[written..])
    }
}

/// Control characters other than line feeds and tabs, and the overrides of text direction.
pub(crate) fn is_hidden(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}
