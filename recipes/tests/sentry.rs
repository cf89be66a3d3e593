//! It sets the process's Sentry client, so it is a program of its own.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use punctual::{
    Failure, Job, JobResult, Jobs, OneShot, Outcome, ScheduledThreadPoolExecutor, Store,
};
use punctual_recipes::with_sentry::report_errors;
use sentry::test::TestTransport;
use sentry::{Breadcrumb, ClientOptions};

fn body(key: &str) -> JobResult {
    sentry::add_breadcrumb(Breadcrumb { message: Some(key.into()), ..Default::default() });
    match key {
        "fails" => Err(Failure::permanent("no such mailbox").into()),
        "panics" => panic!("the template is missing"),
        _ => Ok(()),
    }
}

#[test]
fn errors_and_panics_are_reported_with_the_tags_and_breadcrumbs_of_their_own_run() {
    // This transport keeps the events in memory, so nothing is sent to the address.
    let transport = TestTransport::new();
    let options = ClientOptions::new().dsn("http://key@127.0.0.1/1");
    let _client = sentry::init(options.transport(Arc::clone(&transport)));

    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&format!("sqlite:{}/app.db", folder.path().display())).unwrap();
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).build().unwrap();
    let executor = ScheduledThreadPoolExecutor::new(1).unwrap();
    let jobs = Jobs::with_store(&executor, store).unwrap();
    report_errors(&jobs);
    let (end, ended) = mpsc::channel();
    jobs.on_run(move |record| _ = end.send(record.outcome));
    jobs.add(Job::on_demand("sync", |run| body(run.key()))).unwrap();
    let handle = runtime.handle().clone();
    jobs.add(Job::on_demand_async("async", handle, |run| async move { body(run.key()) })).unwrap();

    for job in ["sync", "async"] {
        for (key, outcome, message) in [
            ("succeeds", Outcome::Success, None),
            ("fails", Outcome::Error, Some("no such mailbox")),
            ("panics", Outcome::Panic, Some("the template is missing")),
        ] {
            jobs.enqueue(OneShot::new(job).key(key)).unwrap();
            assert_eq!(ended.recv_timeout(Duration::from_secs(60)), Ok(outcome));

            let events = transport.fetch_and_clear_events();
            // Sentry lists an error after its causes.
            let errors = events.iter().map(|event| event.exception.last().unwrap());
            let messages = errors.map(|error| error.value.as_deref().unwrap());
            assert_eq!(Vec::from_iter(messages), Vec::from_iter(message), "{job} {key}");
            for event in events {
                let tags = ["job", "key", "attempt"].map(|name| event.tags[name].as_str());
                assert_eq!(tags, [job, key, "1"]);
                let breadcrumbs = event.breadcrumbs.iter().map(|it| it.message.as_deref());
                assert_eq!(Vec::from_iter(breadcrumbs), [Some(key)]);
            }
        }
    }
}
