//! What `--json` adds to the library's own forms.

use serde::Serialize;

/// A one-shot or trigger, with its payload also as text if it is UTF-8.
#[derive(Serialize)]
pub struct WithPayloadText<'a, T> {
    #[serde(flatten)]
    item: &'a T,
    #[serde(skip_serializing_if = "Option::is_none")]
    payload_text: Option<&'a str>,
}

impl<'a, T> WithPayloadText<'a, T> {
    pub fn new(item: &'a T, payload: &'a [u8]) -> Self {
        Self { item, payload_text: str::from_utf8(payload).ok() }
    }
}
