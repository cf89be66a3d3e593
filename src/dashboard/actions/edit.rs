//! Keeps a form from undoing a change that was made while it was open.

use crate::dashboard::web::digest::version_of;

/// What to do with one field of a form that is being saved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Edit {
    /// The visitor left it alone, so whatever is stored now stays.
    Keep,
    Replace,
    /// Both the visitor and someone else have changed it.
    Conflict,
}

impl Edit {
    /// `opened` is the version of what was stored when the form was opened. A script sends none.
    pub fn of(opened: Option<&str>, typed: &[u8], stored: &[u8]) -> Self {
        match opened {
            Some(opened) if version_of(typed) == opened => Self::Keep,
            Some(opened) if version_of(stored) != opened && typed != stored => Self::Conflict,
            _ => Self::Replace,
        }
    }
}
