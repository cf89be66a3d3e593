//! Stored text and numbers, made fit for a terminal.

use std::fmt::Write;

/// Writes control characters and invisible ones as escapes, such as `\n` and `\u{1b}`.
pub fn escape(text: &str) -> String {
    // `escape_debug` would also escape these, which are harmless and fill JSON payloads.
    const KEPT: [char; 3] = ['"', '\'', '\\'];
    let mut escaped = String::with_capacity(text.len());
    for piece in text.split_inclusive(KEPT) {
        let body = piece.strip_suffix(KEPT).unwrap_or(piece);
        escaped.extend(body.escape_debug());
        escaped.push_str(&piece[body.len()..]);
    }
    escaped
}

/// JSON allows DEL, the C1 controls and direction marks in its strings, and a terminal obeys them.
pub fn escape_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if c <= '~' || c.escape_debug().len() == 1 {
            escaped.push(c);
            continue;
        }
        for unit in c.encode_utf16(&mut [0; 2]) {
            let _ = write!(escaped, "\\u{unit:04x}");
        }
    }
    escaped
}

/// A payload as text, or with `\xff` escapes if it is not UTF-8.
pub fn payload(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| bytes.escape_ascii().to_string(), str::to_owned)
}

/// The start of a payload, for a table.
pub fn payload_preview(bytes: &[u8]) -> String {
    const LONGEST: usize = 32;
    let text = payload(bytes);
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

/// A line of `NAME=VALUE` for each header. A line break inside one is escaped, since what follows it
/// would look like another header.
pub fn header_lines(headers: &[(String, String)]) -> String {
    let lines = headers.iter().map(|(name, value)| escape(&format!("{name}={value}")));
    Vec::from_iter(lines).join("\n")
}

/// `12,345`
pub fn number(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", self::number(number / 1000), number % 1000),
    }
}

/// `1 trigger`, `2 triggers`
pub fn count(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}
