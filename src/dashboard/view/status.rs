//! The words and colours for each state.

use std::fmt;

use super::job_state::shown_state;
use crate::jobs::{ActiveRun, Health, JobHealth, OneShotState, Outcome};

/// Prints as a CSS class.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tone {
    Good,
    Warning,
    Bad,
    Active,
    Quiet,
}

impl fmt::Display for Tone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Good => "good",
            Self::Warning => "warning",
            Self::Bad => "bad",
            Self::Active => "active",
            Self::Quiet => "quiet",
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Badge {
    pub label: &'static str,
    pub tone: Tone,
}

impl Badge {
    pub fn of_health(health: Health) -> Self {
        let (label, tone) = match health {
            Health::Paused => ("Paused", Tone::Quiet),
            Health::NoRunner => ("No runner", Tone::Bad),
            Health::Stuck => ("Stuck", Tone::Bad),
            Health::Overdue => ("Overdue", Tone::Warning),
            Health::Failing => ("Failing", Tone::Bad),
            Health::Healthy => ("Healthy", Tone::Good),
        };
        Self { label, tone }
    }

    pub fn of_job(job: &JobHealth) -> Self {
        match shown_state(job) {
            Health::Paused => Self::of_pause(job),
            state => Self::of_health(state),
        }
    }

    /// Says which pause holds a paused job, since each is ended in its own way.
    pub fn of_pause(job: &JobHealth) -> Self {
        let label = if job.has_own_pause() { "Paused" } else { "All paused" };
        Self { label, tone: Tone::Quiet }
    }

    /// The pause that [`Self::of_job`] leaves out in favour of something worse.
    pub fn of_hidden_pause(job: &JobHealth) -> Option<Self> {
        (job.state == Health::Paused && job.stuck).then(|| Self::of_pause(job))
    }

    pub fn of_outcome(outcome: Outcome) -> Self {
        let (label, tone) = match outcome {
            Outcome::Success => ("Succeeded", Tone::Good),
            Outcome::Error => ("Failed", Tone::Bad),
            Outcome::Panic => ("Panicked", Tone::Bad),
            Outcome::Timeout => ("Timed out", Tone::Bad),
            Outcome::Lost => ("Lost", Tone::Bad),
            Outcome::Abandoned => ("Abandoned", Tone::Bad),
            Outcome::Interrupted => ("Interrupted", Tone::Quiet),
            Outcome::Skipped => ("Skipped", Tone::Quiet),
            Outcome::Snoozed => ("Snoozed", Tone::Quiet),
            Outcome::Cancelled => ("Cancelled", Tone::Quiet),
        };
        Self { label, tone }
    }

    pub fn of_one_shot(state: OneShotState) -> Self {
        let (label, tone) = match state {
            OneShotState::Waiting => ("Waiting", Tone::Quiet),
            OneShotState::Running => ("Running", Tone::Active),
            OneShotState::Retrying => ("Retrying", Tone::Warning),
            OneShotState::Failed => ("Failed", Tone::Bad),
            OneShotState::Succeeded => ("Succeeded", Tone::Good),
        };
        Self { label, tone }
    }

    pub fn of_run(run: &ActiveRun) -> Self {
        if run.abandoned {
            Self::of_outcome(Outcome::Abandoned)
        } else if run.cancelled && !run.timed_out {
            Self::of_outcome(Outcome::Cancelled)
        } else if run.timed_out {
            Self::of_health(Health::Stuck)
        } else {
            Self::of_one_shot(OneShotState::Running)
        }
    }
}

/// Sorts the worst first.
pub(crate) fn severity(job: &JobHealth) -> u8 {
    match shown_state(job) {
        Health::NoRunner => 0,
        Health::Stuck => 1,
        Health::Overdue => 2,
        Health::Failing => 3,
        Health::Paused => 4,
        Health::Healthy => 5,
    }
}

pub(crate) fn needs_attention(job: &JobHealth) -> bool {
    !matches!(shown_state(job), Health::Paused | Health::Healthy)
}
