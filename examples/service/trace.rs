//! A W3C `traceparent` goes from each request to the runs that it causes, so that one search of the
//! log finds them all. `docs/recipes.md` does the same with OpenTelemetry.

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use punctual::Jobs;
use tracing::{Instrument, info_span};

const HEADER: &str = "traceparent";

tokio::task_local! {
    /// The `traceparent` of the request or the run that is being served.
    static CURRENT: Option<String>;
}

/// Serves a request in its caller's trace, or in a new one.
pub async fn trace_request(request: Request, next: Next) -> Response {
    let given = request.headers().get(HEADER).and_then(|value| value.to_str().ok());
    let traceparent = match given {
        Some(text) if trace_id(text).is_some() => text.to_owned(),
        _ => format!("00-{:032x}-{:016x}-00", fastrand::u128(1..), fastrand::u64(1..)),
    };
    let span = info_span!("request", trace_id = trace_id(&traceparent));
    CURRENT.scope(Some(traceparent), next.run(request)).instrument(span).await
}

pub fn trace_jobs(jobs: &Jobs) {
    jobs.on_enqueue(|one_shot| match CURRENT.try_with(Clone::clone) {
        Ok(Some(traceparent)) => one_shot.header(HEADER, traceparent),
        _ => one_shot,
    });
    jobs.span_with(|run| {
        let trace_id = run.header(HEADER).and_then(trace_id);
        info_span!("job", job = run.job(), key = run.key(), attempt = run.attempt(), trace_id)
    });
    // This middleware makes the trace current in every body, so what a run enqueues carries it on.
    jobs.wrap(|run, next| CURRENT.scope(run.header(HEADER).map(str::to_owned), next));
}

/// Returns `None` unless the text is a valid `traceparent` of version 00.
fn trace_id(traceparent: &str) -> Option<&str> {
    let is_hex = |text: &str, digits| {
        text.len() == digits && text.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
    };
    let is_id = |text: &str, digits| is_hex(text, digits) && text.bytes().any(|it| it != b'0');
    match Vec::from_iter(traceparent.split('-'))[..] {
        ["00", trace, span, flags] if is_id(trace, 32) && is_id(span, 16) && is_hex(flags, 2) => {
            Some(trace)
        }
        _ => None,
    }
}
