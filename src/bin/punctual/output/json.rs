//! What `--json` adds to the library's own forms.

use punctual::OneShotStatus;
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

/// A one-shot, with its payload, checkpoint and output also as text if they are UTF-8.
#[derive(Serialize)]
pub struct OneShotWithText<'a> {
    #[serde(flatten)]
    one_shot: WithPayloadText<'a, OneShotStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    checkpoint_text: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_text: Option<&'a str>,
}

impl<'a> OneShotWithText<'a> {
    pub fn new(one_shot: &'a OneShotStatus) -> Self {
        let text = |bytes: &'a Option<Vec<u8>>| str::from_utf8(bytes.as_ref()?).ok();
        Self {
            one_shot: WithPayloadText::new(one_shot, &one_shot.payload),
            checkpoint_text: text(&one_shot.checkpoint),
            output_text: text(&one_shot.output),
        }
    }
}
