//! Sentry.

use std::sync::Arc;

use punctual::Jobs;
use sentry::{Hub, SentryFutureExt};

pub fn report_errors(jobs: &Jobs) {
    jobs.wrap(|run, next| {
        // Each attempt has a hub of its own, so its tags and breadcrumbs reach no other run.
        let hub = Arc::new(Hub::new_from_top(Hub::main()));
        hub.configure_scope(|scope| {
            scope.set_tag("job", run.job());
            scope.set_tag("key", run.key());
            scope.set_tag("attempt", run.attempt());
        });
        let attempt = async move {
            let result = next.await;
            if let Err(error) = &result {
                sentry::capture_error(&**error);
            }
            result
        };
        attempt.bind_hub(hub)
    });
}
