//! Decides what the end of an attempt means: success, a retry, or failure for good.

use std::sync::Arc;
use std::time::Duration;

use super::claim::{Claim, Completion, Keeping, Verdict};
use super::failure::NextStep;
use super::history::{Outcome, Record};
use super::job::Spec;
use super::limits::storable_error;
use super::retry::Retry;
use super::run::Stop;
use super::work::{LeasePhase, MOST_LOST_LEASES, WorkKind};
use crate::time::Moment;

/// How long a payload that does not decode waits for a release that can decode it.
const TIME_TO_DEPLOY: Duration = Duration::from_secs(3600);

/// Why a body did not succeed.
#[derive(Clone, Debug)]
pub(crate) struct BodyError {
    /// `Error`, `Panic`, or `Interrupted` if the fault was not the body's own.
    pub outcome: Outcome,
    pub text: String,
    /// What a [`Failure`](crate::Failure) asked for.
    pub next_step: Option<NextStep>,
    /// It was caused by a call that an executor refused because it had shut down.
    pub met_shutdown: bool,
}

impl BodyError {
    pub fn new(outcome: Outcome, text: impl Into<String>) -> Self {
        Self { outcome, text: text.into(), next_step: None, met_shutdown: false }
    }
}

/// An attempt that has started.
pub(crate) struct Started<'a> {
    pub claim: &'a Claim,
    /// A wall time.
    pub at: Moment,
    /// How long it has run.
    pub duration: Duration,
    pub instance: &'a Arc<str>,
}

impl Started<'_> {
    /// The body has ended with `result`, perhaps after it was asked to stop.
    pub fn ended(
        &self,
        spec: &Spec,
        stop: Option<Stop>,
        result: Result<(), BodyError>,
    ) -> Completion {
        // The clock decides, so that the verdict does not depend on a race with the watchdog.
        let overrun = spec.timeout.filter(|&timeout| self.duration >= timeout);
        let is_undisturbed = matches!(stop, None | Some(Stop::Timeout));
        if let (true, Some(timeout)) = (is_undisturbed, overrun) {
            let cause = result.err().map(|error| format!(": {}", error.text)).unwrap_or_default();
            let text = timed_out_after(timeout) + &cause;
            return self.failed(Outcome::Timeout, &text, spec.retry.wait_after(self.claim.attempt));
        }
        let Err(BodyError { outcome, text, next_step, .. }) = result else {
            let report = Some(self.claim.report(self.duration, None));
            let keeping = match (self.claim.work.kind, spec.keep_successes) {
                (WorkKind::OneShot, Some(age)) => Some(Box::new(Keeping { age, output: None })),
                _ => None,
            };
            let success = self.recorded(Outcome::Success, None, Verdict::Done);
            return Completion { report, keeping, ..success };
        };
        let policy = spec.retry.wait_after(self.claim.attempt);
        match next_step {
            Some(NextStep::Snooze(wait)) => {
                self.recorded(Outcome::Snoozed, None, self.same_attempt_after(wait, false))
            }
            // It stopped through no fault of its own, so the attempt is not used up.
            _ if !is_undisturbed || outcome == Outcome::Interrupted => self.recorded(
                Outcome::Interrupted,
                Some(storable_error(&text)),
                Verdict::Interrupted,
            ),
            Some(NextStep::GiveUp) => self.failed(outcome, &text, None),
            Some(NextStep::RetryAfter(wait)) => self.failed(outcome, &text, policy.and(Some(wait))),
            Some(NextStep::AwaitDecoder) => self.undecoded(&text),
            None => self.failed(outcome, &text, policy),
        }
    }

    /// The run is given up while its body may still be going.
    pub fn abandoned(&self, retry: &Retry) -> Completion {
        let seconds = Duration::from_secs(self.duration.as_secs());
        let millis = Duration::from_millis(self.duration.subsec_millis().into());
        let shown = if seconds.is_zero() { millis } else { seconds };
        let text = format!("abandoned after {}", humantime::format_duration(shown));
        self.failed(Outcome::Abandoned, &text, retry.wait_after(self.claim.attempt))
    }

    /// Each wait is as long as all those before it, up to a limit.
    fn undecoded(&self, text: &str) -> Completion {
        let (failure, waited) = (self.failed(Outcome::Error, text, None), self.claim.undecoded_for);
        if waited >= Some(TIME_TO_DEPLOY) {
            return failure;
        }
        let wait = waited.unwrap_or_default().clamp(Duration::from_secs(1), TIME_TO_DEPLOY / 12);
        let verdict = self.same_attempt_after(wait, true);
        let retry = self.recorded(Outcome::Error, Some(storable_error(text)), verdict);
        Completion { report: failure.report, ..retry }
    }

    fn same_attempt_after(&self, wait: Duration, is_undecoded: bool) -> Verdict {
        Verdict::Retry { attempts: self.claim.attempt - 1, wait, is_undecoded }
    }

    fn failed(&self, outcome: Outcome, text: &str, wait: Option<Duration>) -> Completion {
        let (attempts, error) = (self.claim.attempt, storable_error(text));
        let verdict = match wait {
            Some(wait) => Verdict::Retry { attempts, wait, is_undecoded: false },
            None => Verdict::Fail { attempts, error: Arc::clone(&error) },
        };
        let report = Some(self.claim.report(self.duration, Some(Arc::clone(&error))));
        Completion { report, ..self.recorded(outcome, Some(error), verdict) }
    }

    fn recorded(&self, outcome: Outcome, error: Option<Arc<str>>, verdict: Verdict) -> Completion {
        let will_retry = matches!(verdict, Verdict::Retry { .. } | Verdict::Interrupted);
        let record = self.claim.record(outcome, self.at, self.duration, self.instance);
        let record = Some(Record { error, will_retry, ..record });
        Completion { record, ..self.claim.completion(verdict) }
    }
}

/// Counts the failure as soon as the timeout passes. The run keeps its lease until it ends.
pub(crate) fn timed_out(claim: &Claim, timeout: Duration) -> Completion {
    let report = claim.report(timeout, Some(timed_out_after(timeout).into()));
    Completion { report: Some(report), ..claim.completion(Verdict::Mark(LeasePhase::TimedOut)) }
}

/// The failure of a claim that must not start, if it is one.
pub(crate) fn unfit_to_run(claim: &Claim) -> Option<Completion> {
    let error: Arc<str> = match (&claim.defect, claim.lost) {
        (Some(defect), _) => defect.as_str().into(),
        (None, lost @ MOST_LOST_LEASES..) => {
            format!("its lease was lost {lost} times in a row; its run may be killing the process")
                .into()
        }
        (None, _) => return None,
    };
    let report = Some(claim.report(Duration::ZERO, Some(Arc::clone(&error))));
    let verdict = Verdict::Fail { attempts: claim.attempt - 1, error };
    Some(Completion { report, ..claim.completion(verdict) })
}

fn timed_out_after(timeout: Duration) -> String {
    format!("timed out after {}", humantime::format_duration(timeout))
}
