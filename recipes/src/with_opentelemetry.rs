//! OpenTelemetry, through `tracing`.

use std::collections::HashMap;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::TraceContextExt;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use punctual::Jobs;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

pub fn link_runs_to_requests(jobs: &Jobs) {
    jobs.on_enqueue(|one_shot| {
        let mut headers = HashMap::new();
        TraceContextPropagator::new().inject_context(&Span::current().context(), &mut headers);
        headers.into_iter().fold(one_shot, |one_shot, (name, value)| one_shot.header(name, value))
    });

    jobs.span_with(|run| {
        let span = tracing::info_span!(
            parent: None,
            "job",
            otel.name = run.job(),
            otel.kind = "consumer",
            key = run.key(),
            attempt = run.attempt(),
        );
        let headers: HashMap<String, String> =
            run.headers().map(|(name, value)| (name.into(), value.into())).collect();
        let request = TraceContextPropagator::new().extract(&headers);
        span.add_link(request.span().span_context().clone());
        span
    });
}
