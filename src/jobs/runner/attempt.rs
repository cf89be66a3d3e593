//! One attempt, from the call of the body to its verdict.

use std::sync::Arc;
use std::time::Duration;

use tracing::Span;

use super::body::{described, guarded};
use super::core::event::{ClaimId, Start};
use crate::jobs::model::claim::{Completion, Verdict};
use crate::jobs::model::failure::NextStep;
use crate::jobs::model::history::Outcome;
use crate::jobs::model::job::{JobResult, Spec};
use crate::jobs::model::run::Run;
use crate::jobs::model::verdict::{BodyError, Started};
use crate::jobs::telemetry;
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

/// A run that has started. It must be concluded, or its claim is held for ever.
pub(super) struct Attempt {
    pub owner: Arc<dyn AttemptOwner>,
    start: Start,
    pub run: Run,
    pub span: Span,
}

impl Attempt {
    pub fn begin(owner: Arc<dyn AttemptOwner>, start: Start, run: Run) -> Self {
        let span = telemetry::started(&start.claim, start.lateness);
        Self { owner, start, run, span }
    }

    pub fn spec(&self) -> &Arc<Spec> {
        &self.start.spec
    }

    /// Calls a synchronous body on this worker.
    pub fn call(self, body: &dyn Fn(&Run) -> JobResult) {
        self.run.bind_to_this_task();
        let result = guarded(&self.span, || described(body(&self.run))).and_then(|result| result);
        self.conclude(result);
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
