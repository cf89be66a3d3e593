//! It sets the process's subscriber, so it is a program of its own.

use std::sync::mpsc;
use std::time::Duration;

use opentelemetry::trace::{SpanId, SpanKind, Status, TracerProvider};
use opentelemetry_sdk::trace::{InMemorySpanExporter, SdkTracerProvider};
use punctual::prelude::*;
use punctual::{Failure, Job, Jobs, OneShot, ScheduledThreadPoolExecutor, Store};
use punctual_recipes::mail::WELCOME;
use punctual_recipes::with_opentelemetry::link_runs_to_requests;
use punctual_recipes::with_rusqlite::sign_up;
use tracing_subscriber::prelude::*;

const PATIENCE: Duration = Duration::from_secs(60);

#[test]
fn the_span_of_a_run_links_to_its_request_and_holds_its_failure() {
    let exporter = InMemorySpanExporter::default();
    let provider = SdkTracerProvider::builder().with_simple_exporter(exporter.clone()).build();
    let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("shop"));
    tracing_subscriber::registry().with(layer).init();

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("app.db");
    let store = Store::open(&format!("sqlite:{}", file.display())).unwrap();
    let executor = ScheduledThreadPoolExecutor::new(2).unwrap();
    let jobs = Jobs::with_store(&executor, store).unwrap();
    link_runs_to_requests(&jobs);
    let (end, ended) = mpsc::channel();
    jobs.on_run(move |_| _ = end.send(()));
    jobs.add(WELCOME.job(|_, _| Err(Failure::permanent("no such mailbox").into()))).unwrap();
    jobs.add(Job::on_demand("untraced", |_| Ok(()))).unwrap();

    let mut connection = rusqlite::Connection::open(file).unwrap();
    connection.execute("CREATE TABLE users (email text)", []).unwrap();
    tracing::info_span!("request").in_scope(|| {
        let tx = connection.transaction().unwrap();
        sign_up(&tx, &jobs, "new@example.com").unwrap();
        tx.commit().unwrap();
    });
    jobs.enqueue(OneShot::new("untraced")).unwrap();
    for _ in 0..2 {
        ended.recv_timeout(PATIENCE).unwrap();
    }
    executor.shutdown();
    assert!(executor.await_termination(PATIENCE));

    let spans = exporter.get_finished_spans().unwrap();
    let named = |name: &str| {
        let span = spans.iter().find(|span| span.name == name);
        span.unwrap_or_else(|| panic!("no span {name:?} in {spans:#?}"))
    };
    let (request, run) = (&named("request").span_context, named("welcome"));
    let links = run.links.iter().map(|link| &link.span_context);
    let links = Vec::from_iter(links.map(|linked| (linked.trace_id(), linked.span_id())));
    assert_eq!(links, [(request.trace_id(), request.span_id())]);
    assert_ne!(run.span_context.trace_id(), request.trace_id());
    assert_eq!((run.parent_span_id, &run.span_kind), (SpanId::INVALID, &SpanKind::Consumer));

    let failure = run.events.iter().find(|event| event.name == "the run failed");
    let failure = failure.unwrap_or_else(|| panic!("no failure in {run:#?}"));
    let field = |name: &str| {
        let field = failure.attributes.iter().find(|field| field.key.as_str() == name);
        field.unwrap_or_else(|| panic!("no {name:?} in {failure:#?}")).value.to_string()
    };
    assert_eq!(field("target"), "punctual::jobs");
    assert!(field("error").contains("no such mailbox"), "{failure:#?}");
    assert!(matches!(run.status, Status::Error { .. }), "{run:#?}");

    assert!(named("untraced").links.is_empty());
}
