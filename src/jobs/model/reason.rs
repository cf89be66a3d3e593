//! Why a job needs attention.

use std::time::Duration;

use super::history::ActiveRun;
#[cfg(feature = "serde")]
use super::serialize;

/// One thing that is wrong with a job, from [`Jobs::reasons`](crate::Jobs::reasons).
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[cfg_attr(feature = "serde", serde(tag = "reason", rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Reason {
    /// It has a schedule or work, and no live process has added it.
    NoRunner,
    /// Abandoned runs that have not returned keep every process from running it.
    Blocked {
        /// The processes. Restarting any of them lets the job go on.
        instances: Vec<String>,
    },
    /// A run is past its timeout, and still going.
    TimedOut {
        /// The oldest such run. `None` until its process has published it.
        run: Option<ActiveRun>,
    },
    /// Work has been due for over a minute.
    Overdue {
        /// How long the oldest has waited.
        #[cfg_attr(feature = "serde", serde(serialize_with = "serialize::seconds"))]
        wait: Duration,
    },
    /// This build cannot read the job's stored schedule or state, or a trigger's schedule.
    Unreadable {
        /// The trigger's key. `None` for the job itself.
        trigger: Option<String>,
        /// What is wrong with it.
        error: String,
    },
    /// One-shots have failed for good.
    DeadLetters {
        /// The key of the one that failed last.
        key: String,
        /// Its error.
        error: String,
    },
    /// A one-shot's payload does not decode, and it waits for a release that can decode it.
    Undecoded {
        /// What is wrong with the payload.
        error: String,
    },
    /// A trigger's last run failed.
    FailingTrigger {
        /// The first such key.
        key: String,
        /// Its error.
        error: String,
        /// Whether other triggers are failing too.
        has_others: bool,
    },
    /// The job's last attempt failed, with an error that no other reason has.
    LastAttemptFailed {
        /// That error.
        error: String,
    },
}

impl Reason {
    /// The stored error that goes with it, if it has one.
    pub fn error(&self) -> Option<&str> {
        match self {
            Self::Unreadable { error, .. }
            | Self::DeadLetters { error, .. }
            | Self::Undecoded { error }
            | Self::FailingTrigger { error, .. }
            | Self::LastAttemptFailed { error } => Some(error),
            _ => None,
        }
    }
}
