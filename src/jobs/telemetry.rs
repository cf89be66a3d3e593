//! Spans, events and metrics. Subscribers and recorders are user code: call this under no lock.

use std::fmt;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracing::Span;
use tracing::subscriber::NoSubscriber;

#[cfg(feature = "metrics")]
use super::metrics;
use super::model::claim::{Completion, Verdict};
use super::model::history::{Outcome, Record};
use super::model::run::Run;
use super::model::work::WorkId;
use super::runner::core::event::Incident;
use crate::error::Error;
use crate::scheduler::SchedulerHandle;
use crate::sync::contain;

/// Failed calls to a store that are closer together than this belong to one outage.
const GAP_BETWEEN_OUTAGES: Duration = Duration::from_secs(60);

/// A `tracing` event whose subscriber cannot unwind into the runner.
macro_rules! log {
    ($level:ident, $($event:tt)+) => {
        $crate::sync::contain("a tracing subscriber", || {
            tracing::$level!(target: "punctual::jobs", $($event)+);
        })
    };
}
pub(super) use log;

pub(crate) type MakeSpan = dyn Fn(&Run) -> Span + Send + Sync;

/// Returns the run's span. It is ours if the application makes none, or panics while it does.
pub(super) fn started(run: &Run, lateness: Duration, make_span: Option<&MakeSpan>) -> Span {
    let mut span = None;
    if let Some(make_span) = make_span {
        contain("the function that makes a run's span", || span = Some(make_span(run)));
    }
    contain("a tracing subscriber", || {
        span.get_or_insert_with(|| {
            let (job, key, attempt) = (run.job(), run.key(), run.attempt());
            tracing::info_span!(target: "punctual::jobs", "job", job, key, attempt)
        });
    });
    let span = span.unwrap_or_else(Span::none);
    log!(debug, parent: &span, ?lateness, "the run started");
    #[cfg(feature = "metrics")]
    metrics::started(run.claim(), lateness);
    span
}

/// `completion` is `None` for a run that had been abandoned.
pub(super) fn ended(
    span: Span,
    completion: Option<&Completion>,
    #[cfg_attr(not(feature = "metrics"), expect(unused_variables))] executor: &SchedulerHandle,
) {
    if let Some(Completion { verdict, record: Some(record), .. }) = completion {
        // The events repeat the name, since a filter that passes only warnings drops the span.
        let (job, outcome) = (&*record.work.job, record.outcome.label());
        let (duration, error) = (record.duration, record.error.as_deref());
        match (verdict, record.outcome) {
            (Verdict::Done, _) => log!(debug, parent: &span, ?duration, "the run succeeded"),
            (Verdict::Retry { wait, .. }, Outcome::Snoozed) => {
                log!(debug, parent: &span, ?wait, "the run snoozed");
            }
            (Verdict::Retry { wait, .. }, _) => {
                log!(warn, parent: &span, job, outcome, error, retry_in = ?wait, "the attempt failed");
            }
            (Verdict::Fail { error: text, .. }, _) => {
                log!(error, parent: &span, job, outcome, error, "the run failed");
                print_if_unheard(&record.work, text);
            }
            _ => log!(info, parent: &span, job, error, "the run was interrupted"),
        }
        #[cfg(feature = "metrics")]
        metrics::set_executor_gauges(executor);
    } else {
        log!(info, parent: &span, "the abandoned run has ended");
    }
    contain("a tracing subscriber", || drop(span));
}

/// The store has taken these records. Counting them any earlier could count what never happened there.
pub(super) fn recorded(records: &[Record]) {
    for record in records.iter().filter(|record| record.outcome == Outcome::Lost) {
        let (job, key, instance) = (&*record.work.job, &*record.work.key, &*record.instance);
        log!(warn, job, key, instance, "a lease expired, so the run is due again");
    }
    #[cfg(feature = "metrics")]
    metrics::recorded(records);
}

/// For one that is about no run.
pub(super) fn incident(incident: Incident) {
    incident_of(None, incident);
}

/// Logs it inside the span of the run that it is about.
pub(super) fn incident_of(run: Option<&Run>, incident: Incident) {
    contain("a tracing subscriber", || {
        log_incident(run.and_then(Run::span).as_deref().unwrap_or(&Span::none()), incident);
    });
}

fn log_incident(span: &Span, incident: Incident) {
    match incident {
        Incident::StoreFailed(error, wait) => {
            log!(warn, %error, retry_in = ?wait, "a call to the job store failed");
            store_failed(&error);
        }
        Incident::StoreRecovered => log!(info, "the job store is back"),
        Incident::SlowClaim(took) => {
            log!(warn, ?took, "a claim took most of its lease and goes back; raise the lease");
        }
        Incident::GaveUp(_, work, error, true) => {
            log!(warn, parent: span, job = &*work.job, key = &*work.key, error = &*error, "the attempt failed");
        }
        Incident::GaveUp(_, work, error, false) => {
            log!(error, parent: span, job = &*work.job, key = &*work.key, error = &*error, "gave up the run");
            print_if_unheard(&work, &error);
        }
        Incident::Unreadable(work, error) => {
            let (job, key, error) = (&*work.job, &*work.key, &*error);
            log!(error, job, key, error, "this process cannot use the stored schedule");
        }
        Incident::Overran(_, WorkId { job, key, .. }, timeout) => {
            log!(warn, parent: span, job = &*job, key = &*key, ?timeout, "the run has overrun its timeout");
        }
        Incident::LeaseLapsed(_, WorkId { job, key, .. }) => {
            log!(warn, parent: span, job = &*job, key = &*key, "stopping a run whose lease could not be renewed");
        }
        Incident::Skipped(gaps, job) => {
            let latest_job = &*job;
            log!(
                warn,
                gaps,
                latest_job,
                "missed occurrences were skipped, after a stall or in an overload"
            );
        }
        Incident::Unwritten(unwritten) => {
            log!(error, unwritten, "shutting down without the store: these claims will run again");
        }
    }
}

/// Reports a failed call of the runner or its upkeep, whose error reaches no caller. Several threads
/// meet the same outage and keep trying, so only the first failure of one is printed.
pub(super) fn store_failed(error: &Error) {
    static LAST_FAILURE: Mutex<Option<Instant>> = Mutex::new(None);

    #[cfg(feature = "metrics")]
    metrics::store_failed();
    let previous = LAST_FAILURE.lock().replace(Instant::now());
    if previous.is_none_or(|at| at.elapsed() > GAP_BETWEEN_OUTAGES) {
        print_line_if_unheard(format_args!("the job store is failing, so jobs may wait: {error}"));
    }
}

/// For a warning that an operator must see even if the program has no subscriber.
#[cfg(feature = "postgres")]
pub(super) fn warn_or_print(message: &str) {
    log!(warn, "{message}");
    print_line_if_unheard(format_args!("{message}"));
}

fn print_if_unheard(WorkId { job, key, .. }: &WorkId, error: &str) {
    let key = if key.is_empty() { String::new() } else { format!(" (key {key:?})") };
    print_line_if_unheard(format_args!("job {job:?}{key} failed: {error}"));
}

/// With no subscriber an event would leave no trace, so it is printed as a panic would be.
fn print_line_if_unheard(line: fmt::Arguments<'_>) {
    contain("printing to stderr", || {
        if tracing::dispatcher::get_default(|dispatch| dispatch.is::<NoSubscriber>()) {
            eprintln!("punctual: {}", line.to_string().replace(char::is_control, " "));
        }
    });
}
