//! One attempt, from the call of the body to its verdict.

use std::sync::Arc;
use std::time::Duration;

use tracing::Span;

use super::body::{described, guarded};
use super::core::event::{ClaimId, Start};
use super::middleware::{Chain, Middleware};
use crate::jobs::model::claim::{Completion, Verdict};
use crate::jobs::model::failure::NextStep;
use crate::jobs::model::history::Outcome;
use crate::jobs::model::hooks::Hooks;
use crate::jobs::model::job::{BodyFn, JobBody, Spec};
use crate::jobs::model::run::Run;
use crate::jobs::model::verdict::{BodyError, Started};
use crate::jobs::telemetry::{self, MakeSpan};
use crate::pool::ExecutorService;
use crate::scheduler::SchedulerHandle;

/// The runner, as an attempt sees it.
pub(super) trait AttemptOwner: Send + Sync {
    fn executor(&self) -> &SchedulerHandle;
    fn instance_name(&self) -> &Arc<str>;
    fn has_database(&self) -> bool;
    fn is_abandoned(&self, id: ClaimId) -> bool;
    fn run_ended(self: Arc<Self>, id: ClaimId, completion: Completion, took: Duration);
    /// Stops claiming a job whose async runtime has gone.
    #[cfg(feature = "tokio")]
    fn retire(self: Arc<Self>, spec: &Arc<Spec>);
}

/// What the application has put around every attempt.
#[derive(Default)]
pub(crate) struct AttemptHooks {
    pub middleware: Hooks<Middleware>,
    /// Only the last of these counts.
    pub spans: Hooks<MakeSpan>,
}

/// A run that has started. It must be concluded, or its claim is held for ever.
pub(super) struct Attempt {
    pub owner: Arc<dyn AttemptOwner>,
    start: Start,
    pub run: Run,
    pub span: Span,
}

impl Attempt {
    /// Calls a synchronous body on this worker, or spawns an async one.
    pub fn make(
        owner: Arc<dyn AttemptOwner>,
        start: Start,
        run: Run,
        body: &Arc<JobBody>,
        hooks: &AttemptHooks,
    ) {
        let spans = hooks.spans.snapshot();
        let make_span = spans.as_deref().and_then(<[_]>::last).map(Arc::as_ref);
        let span = telemetry::started(&run, start.lateness, make_span);
        run.set_span(&span);
        let chain = (hooks.middleware.snapshot())
            .map(|middleware| Chain::new(run.clone(), middleware, Arc::clone(body)));
        let attempt = Self { owner, start, run, span };
        let result = match (body.call(), chain) {
            (BodyFn::Sync(body), None) => {
                attempt.run.bind_to_this_task(|| {});
                guarded(&attempt.span, || described(body(&attempt.run)))
            }
            (BodyFn::Sync(_), Some(chain)) => {
                let result = guarded(&attempt.span, || described(chain.block_on()));
                // The body runs only on this thread, so the attempt need not wait for any other.
                chain.close(|| {});
                result
            }
            #[cfg(feature = "tokio")]
            (BodyFn::Async(runtime, body), chain) => {
                return super::async_attempt::spawn(attempt, runtime, body, chain);
            }
        };
        attempt.conclude(result.and_then(|result| result));
    }

    pub fn spec(&self) -> &Arc<Spec> {
        &self.start.spec
    }

    /// Records how the body ended.
    pub fn conclude(self, mut result: Result<(), BodyError>) {
        let spec = Arc::clone(self.spec());
        let Self { owner, start, run, span } = self;
        let (results, stop, executor) = (run.end(), run.stopped(), owner.executor());
        let duration = start.at.until(executor.clock().now());
        if let Err(error) = &mut result
            && (error.met_shutdown || results.has_met_shutdown)
            && executor.is_shutdown()
        {
            error.outcome = Outcome::Interrupted;
            // If `checkpoint` told the run to stop for the shutdown, another replica should resume
            // it at once. So a `Failure` that asks for a later time, such as a snooze, is ignored.
            error.next_step.take_if(|_| results.has_met_shutdown);
        }
        // Work in the memory store ends with this process, so no later version of the program could
        // decode it. It fails at once, and does not wait for one.
        if let Err(BodyError { next_step: Some(step @ NextStep::AwaitDecoder), .. }) = &mut result
            && !owner.has_database()
        {
            *step = NextStep::GiveUp;
        }
        let (claim, instance) = (run.claim(), owner.instance_name());
        let started = Started { claim, at: start.started_at, duration, instance };
        let mut completion = started.ended(&spec, stop, result);
        if let Verdict::Done = completion.verdict {
            completion.follow_ups = results.follow_ups;
        }
        if let Some(keeping) = &mut completion.keeping {
            keeping.output = results.output;
        }
        let is_ignored = stop.is_some() && owner.is_abandoned(start.id);
        telemetry::ended(span, if is_ignored { None } else { Some(&completion) }, executor);
        owner.run_ended(start.id, completion, duration);
    }
}
