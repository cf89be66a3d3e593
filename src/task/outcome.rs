//! The ways in which a task ends without a value, and what cancelling it achieved.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{fmt, mem};

use crate::sync::{PanicPayload, contain, message_of};

/// Why a task gave no value.
#[derive(Debug)]
#[non_exhaustive]
pub enum JoinError {
    /// It was cancelled, by its handle or by a shutdown.
    Cancelled,
    /// A rejection policy dropped it.
    Discarded,
    /// Its body panicked.
    Panicked(Panic),
    /// It joined its own handle, which would never have returned.
    Deadlock,
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cancelled => Cancelled.fmt(f),
            Self::Discarded => f.write_str("the pool was full and its policy discarded the task"),
            Self::Panicked(panic) => write!(f, "the task panicked: {panic}"),
            Self::Deadlock => f.write_str("a task cannot wait for its own handle"),
        }
    }
}

impl std::error::Error for JoinError {}

/// The error of a [`current::sleep`](crate::current::sleep) that was interrupted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cancelled;

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the task was cancelled")
    }
}

impl std::error::Error for Cancelled {}

/// A panic that was caught in a task.
///
/// ```
/// use punctual::{JoinError, ThreadPoolExecutor, prelude::*};
///
/// let pool = ThreadPoolExecutor::new(1)?;
/// let Err(JoinError::Panicked(panic)) = pool.submit(|| panic!("no disk"))?.join() else {
///     unreachable!()
/// };
/// assert_eq!(panic.message(), "no disk");
/// # Ok::<(), punctual::Error>(())
/// ```
// Boxed, so that the room for a result costs a waiting task one word.
pub struct Panic(Box<Caught>);

struct Caught {
    message: String,
    /// Never locked: the mutex only makes a `Send` payload `Sync`.
    payload: parking_lot::Mutex<PanicPayload>,
}

impl Panic {
    #[cold]
    pub(crate) fn new(payload: PanicPayload) -> Self {
        let message = message_of(&payload).to_owned();
        Self(Box::new(Caught { message, payload: payload.into() }))
    }

    #[inline]
    pub(crate) fn catch<T>(body: impl FnOnce() -> T) -> Result<T, Self> {
        catch_unwind(AssertUnwindSafe(body)).map_err(Self::new)
    }

    /// The panic's text, or a note that its payload is not text.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The payload, as [`std::panic::resume_unwind`] takes it.
    pub fn into_payload(mut self) -> Box<dyn Any + Send> {
        self.take_payload()
    }

    fn take_payload(&mut self) -> PanicPayload {
        mem::replace(self.0.payload.get_mut(), Box::new(()))
    }
}

impl Drop for Panic {
    fn drop(&mut self) {
        let payload = self.take_payload();
        contain("the destructor of a panic's payload", || drop(payload));
    }
}

impl fmt::Debug for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Panic").field(&self.message()).finish()
    }
}

impl fmt::Display for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Panic {}

/// What a call to `cancel` achieved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cancellation {
    /// The task was waiting and will not start. Only one call ever gets this answer.
    Prevented,
    /// The task is running. It has been asked to stop and will not run again.
    Requested,
    /// The task had already ended or been cancelled.
    Finished,
}
