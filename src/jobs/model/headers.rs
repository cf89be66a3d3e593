//! Text that travels beside a one-shot's payload. Each header is one field of its extras: the name,
//! a NUL and the value.

use super::extras::{Extras, Tag};
use super::limits::{check_text, invalid};
use crate::error::Error;

const HEADER: Tag = 1;
const MOST_HEADERS: usize = 32;
const MOST_HEADER_BYTES: usize = 8 << 10;

/// The headers of a one-shot that is being built, in the order in which they were first set.
#[derive(Clone, Default)]
pub(super) struct Headers(Vec<(String, String)>);

impl Headers {
    pub fn set(&mut self, name: String, value: String) {
        if let Some(header) = self.0.iter_mut().find(|(other, _)| *other == name) {
            header.1 = value;
        } else if self.0.len() <= MOST_HEADERS {
            // One too many is enough to refuse them, and keeping the rest would slow each search.
            self.0.push((name, value));
        }
    }

    pub fn names(&self) -> Vec<&str> {
        self.0.iter().map(|(name, _)| name.as_str()).collect()
    }

    /// Checks the limits.
    pub fn to_extras(&self) -> Result<Extras, Error> {
        if self.0.len() > MOST_HEADERS {
            return Err(invalid("a one-shot has at most 32 headers"));
        }
        let bytes: usize = self.0.iter().map(|(name, value)| name.len() + value.len()).sum();
        if bytes > MOST_HEADER_BYTES {
            return Err(invalid(format!(
                "the headers are {bytes} bytes, over the limit of 8 KiB; put the data in the payload"
            )));
        }
        let mut fields = Vec::with_capacity(self.0.len());
        for (name, value) in &self.0 {
            check_text("a header's name", name)?;
            fields.push(format!("{name}\0{value}"));
        }
        Ok(Extras::of(fields.iter().map(|field| (HEADER, field.as_bytes()))))
    }
}

impl Extras {
    /// For the extras of a one-shot.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values(HEADER).filter_map(|field| str::from_utf8(field).ok()?.split_once('\0'))
    }

    pub fn owned_headers(&self) -> Vec<(String, String)> {
        self.headers().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }
}
