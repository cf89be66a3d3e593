//! An attempt whose body is a future on the application's runtime.
//!
//! The future lives beside the spawned task and not in it, so that any thread can drop it.
//! Aborting the task would not do: a current-thread runtime gets round to that only when its thread
//! is free, and that thread may be waiting in the executor's `Drop`.
//!
//! Polling or dropping the future runs user code, which may drop the executor and so shut it down.
//! If that shutdown waited for the thread that has the future, it would wait for itself. So a
//! shutdown concludes the attempt without waiting.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tracing::Span;

use super::attempt::Attempt;
use super::body::{described, guarded};
use super::middleware::Chain;
use crate::jobs::model::history::Outcome;
use crate::jobs::model::job::JobFuture;
use crate::jobs::model::run::{Run, Stop};
use crate::jobs::model::sleep::AsyncBody;
use crate::jobs::model::verdict::BodyError;
use crate::sync::contain;

struct AsyncAttempt {
    runtime: Handle,
    /// If there is middleware, the future is the outermost layer of this.
    chain: Option<Arc<Chain>>,
    /// Whoever takes it concludes the attempt.
    unfinished: Mutex<Option<Unfinished>>,
}

struct Unfinished {
    attempt: Attempt,
    /// `None` while it is being polled or dropped.
    future: Option<JobFuture>,
    /// What to record if the attempt ends now.
    result: Result<(), BodyError>,
    waker: Option<Waker>,
}

/// The spawned task.
struct AttemptFuture {
    attempt: Arc<AsyncAttempt>,
    run: Run,
    span: Span,
    /// Only a manual clock needs to know what the body is doing.
    is_on_manual_clock: bool,
}

pub(super) fn spawn(
    attempt: Attempt,
    runtime: &Handle,
    body: &dyn Fn(Run) -> JobFuture,
    chain: Option<Arc<Chain>>,
) {
    let (run, span) = (attempt.run.clone(), attempt.span.clone());
    let made = guarded(&span, || {
        let _context = runtime.enter();
        match &chain {
            Some(chain) => Box::pin(chain.outermost()),
            None => body(run.clone()),
        }
    });
    let future = match made {
        Ok(future) => Some(future),
        Err(error) => return conclude(attempt, Err(error), runtime),
    };
    let is_on_manual_clock = attempt.owner.executor().clock().manual().is_some();
    if is_on_manual_clock {
        run.sleeps().set_body(AsyncBody::Polling);
    }
    let result = Err(BodyError::new(Outcome::Error, "the run was dropped"));
    let unfinished = Mutex::new(Some(Unfinished { attempt, future, result, waker: None }));
    let attempt = Arc::new(AsyncAttempt { runtime: runtime.clone(), chain, unfinished });
    let stopped = Arc::clone(&attempt);
    run.on_stop(move |why| stopped.stop(why));
    // A runtime that has shut down drops the task at once.
    runtime.spawn(AttemptFuture { attempt, run, span, is_on_manual_clock });
}

/// A runtime that is shutting down drops its tasks, and makes their timers and sockets fail. None
/// of that is the body's fault, and no later run could do better.
fn conclude(attempt: Attempt, mut result: Result<(), BodyError>, runtime: &Handle) {
    if let Err(error) = &mut result
        && has_shut_down(runtime)
    {
        *error = BodyError::new(Outcome::Interrupted, "the job's tokio runtime has shut down");
        Arc::clone(&attempt.owner).retire(attempt.spec());
    }
    attempt.conclude(result);
}

/// tokio has no way to ask this, but a runtime that has shut down drops a new task at once.
fn has_shut_down(runtime: &Handle) -> bool {
    let probe = runtime.spawn(std::future::pending::<()>());
    let was_dropped = probe.is_finished();
    probe.abort();
    was_dropped
}

impl AsyncAttempt {
    fn stop(self: &Arc<Self>, why: Stop) {
        if why == Stop::Shutdown {
            self.cut_short();
            return self.conclude();
        }
        // The future is not dropped here, since its destructor may block and this thread may be
        // keeping time or leases for every run. Both the task and a blocking thread are asked to
        // drop it, in case the runtime's workers or its blocking threads are stuck.
        let attempt = Arc::clone(self);
        let waker = self.unfinished.lock().as_mut().and_then(|it| it.waker.take());
        contain("a job's runtime", || {
            waker.into_iter().for_each(Waker::wake);
            self.runtime.spawn_blocking(move || attempt.cut_short());
        });
    }

    /// Ends the attempt, unless another thread has the future: the next run must not overlap it.
    fn cut_short(self: &Arc<Self>) {
        let future = self.unfinished.lock().as_mut().and_then(|it| it.future.take());
        if let Some(future) = future {
            self.finish(future, None);
        }
    }

    /// Drops the future and concludes the attempt, by default as one that was cut short.
    fn finish(self: &Arc<Self>, future: JobFuture, result: Option<Result<(), BodyError>>) {
        if let (Some(unfinished), Some(result)) = (&mut *self.unfinished.lock(), result) {
            unfinished.result = result;
        }
        // A future's destructor may need the runtime, as that of a pooled connection does.
        let enter = || Handle::try_current().is_err().then(|| self.runtime.enter());
        contain("the destructor of a job's future", || {
            let _context = enter();
            drop(future);
        });
        let Some(chain) = &self.chain else { return self.conclude() };
        let (_context, attempt) = (enter(), Arc::clone(self));
        chain.close(move || attempt.conclude());
    }

    fn conclude(&self) {
        let unfinished = self.unfinished.lock().take();
        let Some(Unfinished { attempt, result, waker, .. }) = unfinished else { return };
        let manual_run = attempt.owner.executor().clock().manual().map(|_| attempt.run.clone());
        conclude(attempt, result, &self.runtime);
        if let Some(run) = manual_run {
            run.sleeps().set_body(AsyncBody::Ended);
        }
        waker.into_iter().for_each(Waker::wake);
    }
}

impl AttemptFuture {
    fn set_body(&self, body: AsyncBody) {
        if self.is_on_manual_clock {
            self.run.sleeps().set_body(body);
        }
    }
}

impl Future for AttemptFuture {
    type Output = ();

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        let attempt = &self.attempt;
        let taken = attempt.unfinished.lock().as_mut().and_then(|unfinished| {
            unfinished.waker = Some(context.waker().clone());
            unfinished.future.take()
        });
        let Some(mut future) = taken else { return Poll::Ready(()) };
        self.set_body(AsyncBody::Polling);
        let polled = if self.run.is_cancelled() {
            Ok(Poll::Pending)
        } else {
            guarded(&self.span, || future.as_mut().poll(context).map(described))
        };
        let result = match polled {
            Ok(Poll::Ready(result)) => Some(result),
            Err(panic) => Some(Err(panic)),
            // Cancellation is checked under the lock, so either a stop finds the future put back,
            // or this poll sees the stop.
            Ok(Poll::Pending) => match &mut *attempt.unfinished.lock() {
                Some(unfinished) if !self.run.is_cancelled() => {
                    unfinished.future = Some(future);
                    self.set_body(AsyncBody::Parked);
                    return Poll::Pending;
                }
                _ => None,
            },
        };
        attempt.finish(future, result);
        Poll::Ready(())
    }
}

impl Drop for AttemptFuture {
    fn drop(&mut self) {
        self.attempt.cut_short();
    }
}
