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

/// The markup for a form field's value. Nothing is spelt out, since the browser sends it back.
pub(crate) fn field_value(text: &str) -> String {
    let mut markup = String::with_capacity(text.len());
    for c in text.chars() {
        // HTML reads a reference to one of these as a character of Windows-1252.
        let has_no_reference = matches!(c, '\u{80}'..='\u{9f}');
        if matches!(c, '<' | '>' | '&' | '"' | '\'') || (is_hidden(c) && !has_no_reference) {
            markup += &format!("&#{};", u32::from(c));
        } else {
            markup.push(c);
        }
    }
    markup
}

/// Control characters other than line feeds and tabs, and the overrides of text direction.
pub(crate) fn is_hidden(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}
