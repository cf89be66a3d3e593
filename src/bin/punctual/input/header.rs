//! The value of `--header`.

/// Splits `NAME=VALUE` at the first `=`, since values such as a `tracestate` have more of them.
/// The library checks the limits.
pub fn parse_header(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        None => Err("write a header as NAME=VALUE, such as tenant=acme"),
        Some(("", _)) => Err("the header needs a name before the ="),
        Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
    }
}
