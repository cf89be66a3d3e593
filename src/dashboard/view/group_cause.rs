//! Finds out what a group waits for, and says it in words.
//!
//! The command line compiles this file too, so it reaches the library only through `super::library`.

use std::time::SystemTime;

use super::library::{
    Error, GroupStatus, Health, JobHealth, Jobs, OneShotState, OneShotStatus, Query,
};

/// One reason why a group's one-shots are not all running.
pub(crate) enum GroupCause {
    Paused,
    JobPaused,
    AllPaused,
    NoRunner,
    DeadLetter { key: String, error: Option<String> },
    Retry { key: String, error: Option<String>, at: SystemTime },
    Running { runs: u64 },
    NotDue { key: String, at: SystemTime },
    Turn,
}

/// `None` if the group has no one-shots and is not paused.
pub(crate) fn find_group(jobs: &Jobs, job: &str, name: &str) -> Result<Option<GroupStatus>, Error> {
    Ok(jobs.groups(&Query::job(job).group(name))?.items.pop())
}

impl GroupCause {
    /// The pauses come first. It reads at most one one-shot, however large the group is.
    pub fn all(
        jobs: &Jobs,
        job: &JobHealth,
        group: &GroupStatus,
        now: SystemTime,
    ) -> Result<Vec<Self>, Error> {
        let mut causes = Vec::new();
        if group.paused {
            causes.push(Self::Paused);
        }
        if job.has_own_pause() {
            causes.push(Self::JobPaused);
        } else if job.state == Health::Paused {
            causes.push(Self::AllPaused);
        }
        if job.runners == 0 {
            causes.push(Self::NoRunner);
        }

        if let Some(key) = &group.held_by {
            let holder = jobs.one_shots(&Query::job(&group.job).key(key))?.items.pop();
            causes.extend(holder.and_then(Self::of_holder));
        }
        if group.running > 0 {
            causes.push(Self::Running { runs: group.running });
        } else if group.held_by.is_none() && group.waiting > 0 {
            // With a state, the query would walk the group until it met a match.
            let query = Query::job(&group.job).group(&group.name).limit(1);
            match jobs.one_shots(&query)?.items.pop() {
                Some(OneShotStatus { key, next_run: Some(at), .. }) if at > now => {
                    causes.push(Self::NotDue { key, at });
                }
                Some(OneShotStatus { next_run: Some(_), .. }) if causes.is_empty() => {
                    causes.push(Self::Turn);
                }
                _ => {}
            }
        }
        Ok(causes)
    }

    /// `None` if it has moved on since the group was read.
    fn of_holder(OneShotStatus { key, state, error, next_run, .. }: OneShotStatus) -> Option<Self> {
        match (state, next_run) {
            (OneShotState::Failed, _) => Some(Self::DeadLetter { key, error }),
            (OneShotState::Retrying, Some(at)) => Some(Self::Retry { key, error, at }),
            _ => None,
        }
    }

    /// A clause with no capital and no full stop. `relative` gives "in 5m" or "2m ago".
    pub fn in_words(
        &self,
        quoted: fn(&str) -> String,
        relative: impl Fn(SystemTime) -> String,
    ) -> String {
        match self {
            Self::Paused => "the group is paused".to_owned(),
            Self::JobPaused => "its job is paused".to_owned(),
            Self::AllPaused => "all jobs are paused".to_owned(),
            Self::NoRunner => "no live process has added its job".to_owned(),
            Self::DeadLetter { key, .. } => {
                format!("held until the dead letter {} is retried or cancelled", quoted(key))
            }
            Self::Retry { key, at, .. } => {
                format!("held by the retry of {}, due {}", quoted(key), relative(*at))
            }
            Self::Running { runs: 1 } => "1 run is in progress".to_owned(),
            Self::Running { runs: runs @ ..1000 } => format!("{runs} runs are in progress"),
            Self::Running { .. } => "1,000 or more runs are in progress".to_owned(),
            Self::NotDue { key, at } => {
                format!("its first one-shot, {}, is due {}", quoted(key), relative(*at))
            }
            Self::Turn => "it waits for its turn or a worker".to_owned(),
        }
    }

    pub fn error(&self) -> Option<&str> {
        match self {
            Self::DeadLetter { error, .. } | Self::Retry { error, .. } => error.as_deref(),
            _ => None,
        }
    }
}
