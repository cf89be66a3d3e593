//! The crate's one error type.

use std::fmt;

type Source = Box<dyn std::error::Error + Send + Sync>;

/// Something that the crate was asked to do and could not.
///
/// The message names the cause and, where there is one, how to put it right. Match on
/// [`Error::kind`], not on the text.
///
/// ```
/// use punctual::{ErrorKind, ThreadPoolExecutor};
///
/// let error = ThreadPoolExecutor::builder().max_threads(0).build().unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::InvalidConfig);
/// ```
#[derive(Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    source: Option<Source>,
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The settings of an executor or a store cannot work.
    InvalidConfig,
    /// A period, a cron expression or a schedule's text cannot be used.
    InvalidSchedule,
    /// A job's name, key, payload or option is outside its limits.
    InvalidInput,
    /// The executor has shut down.
    Shutdown,
    /// The executor has no room for the task.
    Saturated,
    /// No worker thread could be started.
    ThreadSpawn,
    /// No job has that name.
    UnknownJob,
    /// A job with that name has been added already.
    DuplicateJob,
    /// The store could not be opened, reached or written.
    Store,
    /// The run should stop, and its body should return this error. It comes from
    /// [`Run::checkpoint`](crate::Run::checkpoint).
    Stopped,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), source: None }
    }

    #[cfg(feature = "jobs")]
    pub(crate) fn with_source(mut self, source: impl Into<Source>) -> Self {
        self.source = Some(source.into());
        self
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}
