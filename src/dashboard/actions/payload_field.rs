//! A form's payload.

use super::edit::Edit;
use crate::dashboard::view::escape::is_hidden;
use crate::dashboard::view::format::{Excerpt, counted, quoted};
use crate::dashboard::web::digest::version_of;
use crate::dashboard::web::problem::Problem;
use crate::dashboard::web::visit::Visit;

const LARGEST_EDITED: usize = 32 << 10;

pub(super) struct PayloadField {
    pub content: PayloadContent,
    /// The version of the stored payload that saving may replace.
    pub version: Option<String>,
}

pub(super) enum PayloadContent {
    Text(String),
    /// The size of one that a text area would damage, and that saving leaves alone.
    Kept(String),
}

impl PayloadField {
    pub fn showing(payload: &[u8]) -> Self {
        let content = match str::from_utf8(payload) {
            Ok(text) if text.len() <= LARGEST_EDITED && !text.contains(is_hidden) => {
                PayloadContent::Text(text.to_owned())
            }
            _ => PayloadContent::Kept(counted(payload.len() as u64, "byte")),
        };
        Self { content, version: Some(version_of(payload)) }
    }

    pub fn submitted(visit: &Visit) -> Self {
        let content = match (visit.form.get("kept"), visit.form.get("payload")) {
            (Some(size), _) => PayloadContent::Kept(size.to_owned()),
            // Browsers send every line break as CR LF.
            (None, text) => PayloadContent::Text(text.unwrap_or_default().replace("\r\n", "\n")),
        };
        Self { content, version: visit.form.get("payload_version").map(str::to_owned) }
    }

    /// The payload to save in place of `stored`. After a conflict, saving again replaces it.
    pub fn resolve(&mut self, stored: &[u8]) -> Result<Vec<u8>, Problem> {
        let PayloadContent::Text(typed) = &self.content else { return Ok(stored.to_vec()) };
        match Edit::of(self.version.as_deref(), typed.as_bytes(), stored) {
            Edit::Keep => Ok(stored.to_vec()),
            Edit::Replace => Ok(typed.clone().into_bytes()),
            Edit::Conflict => {
                self.version = Some(version_of(stored));
                let start = Excerpt::of_payload(stored).map(|it| it.start).unwrap_or_default();
                Err(Problem::conflict(format!(
                    "Nothing was saved: the payload has been changed to {} since you opened this \
                     form. Save again to replace it.",
                    quoted(&start),
                )))
            }
        }
    }
}
