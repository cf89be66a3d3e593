//! What the driver's errors mean.

use std::fmt::Write;
use std::time::Duration;

use tokio_postgres::Error;
use tokio_postgres::error::{DbError, Severity, SqlState};

/// The driver's errors show only their kind, such as "db error". The cause is in their sources.
pub(super) fn describe(error: &Error) -> String {
    if let Some(refusal) = error.as_db_error() {
        return describe_refusal(refusal);
    }
    let mut text = error.to_string();
    for cause in std::iter::successors(std::error::Error::source(error), |cause| cause.source()) {
        let _ = write!(text, ": {cause}");
    }
    text
}

/// The server's message, detail and hint, on one line.
fn describe_refusal(refusal: &DbError) -> String {
    let mut text = refusal.message().to_owned();
    // The detail of these two is the whole row, and a payload must not reach a log.
    let shows_row =
        [SqlState::CHECK_VIOLATION, SqlState::NOT_NULL_VIOLATION].contains(refusal.code());
    if !shows_row && let Some(detail) = refusal.detail() {
        let _ = write!(text, " (detail: {detail})");
    }
    if let Some(hint) = refusal.hint() {
        let _ = write!(text, " (hint: {hint})");
    }
    text.replace(char::is_control, " ")
}

pub(super) fn no_answer(waited: Duration) -> String {
    format!("no answer within {waited:?}")
}

/// Whether the transaction met another and was rolled back, so that it is safe to repeat.
pub(super) fn is_conflict(error: &Error) -> bool {
    [
        SqlState::LOCK_NOT_AVAILABLE,
        SqlState::T_R_DEADLOCK_DETECTED,
        SqlState::T_R_SERIALIZATION_FAILURE,
    ]
    .iter()
    .any(|code| error.code() == Some(code))
}

/// Whether the server refused a statement and is ready for the next.
pub(super) fn leaves_connection_usable(error: &Error) -> bool {
    error.as_db_error().is_some_and(|refusal| {
        // After a failover, a new connection finds the server that takes writes.
        refusal.parsed_severity() == Some(Severity::Error)
            && *refusal.code() != SqlState::READ_ONLY_SQL_TRANSACTION
    })
}
