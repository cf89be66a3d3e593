//! Why a command did not do its work.

use std::process::ExitCode;

pub type CliResult<T = ()> = Result<T, CliError>;

/// A cause, and perhaps what to do about it.
#[derive(Debug)]
pub struct CliError {
    pub message: String,
    pub hint: Option<String>,
    status: Status,
}

#[derive(Clone, Copy, Debug)]
enum Status {
    Failure = 1,
    Usage = 2,
    /// A monitor must be able to tell this from a verdict on the jobs.
    StoreUnavailable = 3,
    TimedOut = 4,
    Gone = 5,
}

impl CliError {
    pub fn failure(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None, status: Status::Failure }
    }

    /// The command was written wrongly, and would fail on any store.
    pub fn usage(message: impl Into<String>) -> Self {
        Self { status: Status::Usage, ..Self::failure(message) }
    }

    /// Whatever the cause, the store cannot be used, so nothing is known about the jobs.
    pub fn store_unavailable(message: impl Into<String>) -> Self {
        // The library's advice is for a programmer, and this is the same step here.
        let message = message.into().replace("Store::migrate", "punctual migrate");
        Self { status: Status::StoreUnavailable, ..Self::failure(message) }
    }

    /// A wait ended before its one-shot did.
    pub fn timed_out(message: impl Into<String>) -> Self {
        Self { status: Status::TimedOut, ..Self::failure(message) }
    }

    /// A wait found no one-shot, and so cannot say whether it succeeded.
    pub fn gone(message: impl Into<String>) -> Self {
        Self { status: Status::Gone, ..Self::failure(message) }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(self.status as u8)
    }
}

impl From<punctual::Error> for CliError {
    fn from(error: punctual::Error) -> Self {
        match error.kind() {
            punctual::ErrorKind::Store => Self::store_unavailable(error.to_string()),
            _ => Self::failure(error.to_string()),
        }
    }
}

/// Hides the password of a store's URL that was typed where something else belongs.
pub fn mask_passwords(text: &str) -> String {
    let mut text = text.to_owned();
    if let Some((start, _)) = text.to_ascii_lowercase().split_once("password=") {
        let secret = start.len() + "password=".len();
        let end = text[secret..].find('&').map_or(text.len(), |length| secret + length);
        text.replace_range(secret..end, "***");
    }
    // The last `@`, since people leave one in a password unescaped.
    let masked = || {
        let (scheme, rest) = text.split_once("://")?;
        let (account, host) = rest.rsplit_once('@')?;
        let (user, _) = account.split_once(':')?;
        Some(format!("{scheme}://{user}:***@{host}"))
    };
    masked().unwrap_or(text)
}
