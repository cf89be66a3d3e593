//! What names, keys and payloads may be. Every store can hold whatever passes here.

use std::sync::Arc;

use crate::error::{Error, ErrorKind};

const LONGEST_NAME: usize = 255;
const LARGEST_PAYLOAD: usize = 1 << 20;
const LARGEST_STATE: usize = 64 << 10;
/// The most of an error's text that is kept, in bytes.
pub(crate) const LONGEST_ERROR: usize = 4096;

pub(crate) fn check_name(name: &str) -> Result<(), Error> {
    check_text("a job's name", name)
}

pub(crate) fn check_key(key: &str) -> Result<(), Error> {
    check_text("a key", key)
}

pub(crate) fn check_group(name: &str) -> Result<(), Error> {
    check_text("a group's name", name)
}

pub(crate) fn check_payload(payload: &[u8]) -> Result<(), Error> {
    if payload.len() <= LARGEST_PAYLOAD {
        return Ok(());
    }
    Err(invalid(format!(
        "the payload is {} bytes, over the limit of 1 MiB; keep the data elsewhere and enqueue its id",
        payload.len()
    )))
}

/// For a checkpoint or an output.
pub(crate) fn check_state(what: &str, state: &[u8]) -> Result<(), Error> {
    if state.len() <= LARGEST_STATE {
        return Ok(());
    }
    Err(invalid(format!(
        "{what} is {} bytes, over the limit of 64 KiB; keep the data elsewhere and save its id",
        state.len()
    )))
}

pub(crate) fn check_text(what: &str, text: &str) -> Result<(), Error> {
    if !(1..=LONGEST_NAME).contains(&text.len()) {
        return Err(invalid(format!(
            "{what} must be 1 to {LONGEST_NAME} bytes, not {}",
            text.len()
        )));
    }
    if text.contains('\0') {
        return Err(invalid(format!("{what} must not hold a NUL, as {text:?} does")));
    }
    Ok(())
}

/// Text that sorts after every name and key that starts with `prefix`, and before all later ones.
pub(crate) fn after_all_with_prefix(prefix: &str) -> String {
    prefix.chars().chain([char::MAX; LONGEST_NAME / 4 + 1]).collect()
}

/// The least name or key that sorts after `text`. None holds a NUL.
pub(crate) fn successor(text: &str) -> String {
    format!("{text}\u{1}")
}

/// An error's text, cut to its limit and without NUL.
pub(crate) fn storable_error(text: &str) -> Arc<str> {
    let fits = text.char_indices().take_while(|(at, c)| at + c.len_utf8() <= LONGEST_ERROR);
    fits.map(|(_, c)| if c == '\0' { ' ' } else { c }).collect::<String>().into()
}

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

pub(crate) fn unknown_job(job: &str) -> Error {
    Error::new(ErrorKind::UnknownJob, format!("no job is named {job:?}; add it first"))
}

/// The error of a one-shot that was left waiting when its job became recurring.
pub(crate) const STRANDED: &str =
    "its job now recurs, and no live process declares it on demand, so nothing can run it";

/// For a one-shot or a trigger that names a recurring job.
pub(crate) fn job_recurs(job: &str) -> Error {
    invalid(format!("job {job:?} recurs, so it takes no one-shots or triggers; use run_now"))
}

pub(crate) fn awaits_other_store(job: &str, awaited: &str) -> Error {
    invalid(format!(
        "job {job:?} cannot wait for a group of job {awaited:?}, since one of them is per_process \
         and the other is in the database"
    ))
}

pub(crate) fn needs_database(job: &str) -> Error {
    invalid(format!(
        "job {job:?} is kept in memory, as a per_process job or by the `memory:` store, so no \
         transaction can include it"
    ))
}

pub(crate) fn shut_down() -> Error {
    Error::new(ErrorKind::Shutdown, "the executor has shut down, and its jobs with it")
}
