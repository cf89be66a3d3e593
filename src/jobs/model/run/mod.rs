//! What a job's body knows of its run, and how the run is asked to stop.

mod checkpoints;
mod reports;

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tracing::Span;

pub(crate) use self::checkpoints::{CheckpointSink, UnsavedCheckpoint, not_saved};
use super::checkpoint::CheckpointSeries;
use super::claim::{Claim, RetryWindow};
use super::hooks::{EnqueueHook, Hooks};
use super::job::Spec;
use super::limits::invalid;
use super::one_shot::{NewOneShot, OneShot};
use super::progress::ProgressReports;
use super::sleep::{Sleep, Sleeps};
use super::work::WorkKind;
use crate::current;
use crate::error::Error;
use crate::scheduler::SchedulerHandle;
use crate::task::Cancelled;
use crate::time::{later, moment_of, system_time_of};

/// What one run may give to [`Run::then`]. It all commits within the deadline of one call.
const MOST_FOLLOW_UPS: usize = 10_000;
const MOST_FOLLOW_UP_BYTES: usize = 16 << 20;

/// One attempt at one occurrence of a job.
///
/// With a database a body may repeat after a crash, so make it idempotent on
/// `(job, key, due_at)`.
///
/// ```
/// use punctual::{Job, Jobs, OneShot, ScheduledThreadPoolExecutor};
///
/// let executor = ScheduledThreadPoolExecutor::new(1)?;
/// let jobs = Jobs::new(&executor);
/// let (started, runs) = std::sync::mpsc::channel();
/// jobs.add(Job::on_demand("mail", move |run| Ok(started.send(run.clone())?)))?;
/// jobs.enqueue(OneShot::new("mail").key("ada").payload("hello"))?;
///
/// let run = runs.recv().unwrap();
/// assert_eq!((run.key(), run.payload(), run.attempt()), ("ada", &b"hello"[..], 1));
/// # Ok::<(), punctual::Error>(())
/// ```
#[derive(Clone)]
pub struct Run(Arc<RunState>);

struct RunState {
    claim: Arc<Claim>,
    spec: Arc<Spec>,
    context: Arc<RunContext>,
    stopped: OnceLock<Stop>,
    /// Its lease has lapsed or been revoked, even if it was first asked to stop for another reason.
    may_have_lost_lease: AtomicBool,
    /// `None` once the body has ended.
    in_progress: Mutex<Option<InProgress>>,
    /// Where a synchronous body runs.
    worker: OnceLock<ThreadId>,
    /// Made when it is first needed.
    sleeps: OnceLock<Arc<Sleeps>>,
}

#[derive(Default)]
struct InProgress {
    interrupt: Option<Interrupt>,
    /// The attempt's span, for the events that other threads log about it.
    span: Option<Arc<Span>>,
    results: RunResults,
    follow_up_bytes: usize,
    checkpoints: Option<CheckpointSeries>,
    progress: Option<Box<ProgressReports>>,
}

/// What a body leaves beside its result.
#[derive(Default)]
pub(crate) struct RunResults {
    pub follow_ups: Vec<NewOneShot>,
    pub output: Option<Arc<[u8]>>,
    /// `checkpoint` has told it to stop for a graceful shutdown.
    pub has_met_shutdown: bool,
}

/// What all the runs of one runner share.
pub(crate) struct RunContext {
    /// Keeps time even when every worker is busy.
    pub watchdog: SchedulerHandle,
    pub enqueue_hooks: Arc<Hooks<EnqueueHook>>,
    pub check_follow_up: Box<CheckFollowUp>,
    pub checkpoints: Arc<dyn CheckpointSink>,
    /// It goes up whenever any run reports its progress.
    pub progress_version: AtomicU64,
}

/// Refuses a one-shot that cannot commit with a run's success.
pub(crate) type CheckFollowUp = dyn Fn(&NewOneShot) -> Result<(), Error> + Send + Sync;

/// Why a run was asked to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    Timeout,
    /// Its one-shot was cancelled, it was abandoned, or another process has taken it over.
    Revoked,
    /// Its lease could not be renewed.
    Lapsed,
    Shutdown,
}

/// Wakes a sleeping body, or drops an async one.
type Interrupt = Arc<dyn Fn(Stop) + Send + Sync>;

impl Run {
    /// The job's name.
    pub fn job(&self) -> &str {
        &self.0.claim.work.job
    }

    /// The key of the one-shot or trigger. Empty for a recurring job.
    pub fn key(&self) -> &str {
        &self.0.claim.work.key
    }

    /// The payload of the one-shot or trigger. Empty for a recurring job.
    pub fn payload(&self) -> &[u8] {
        &self.0.claim.payload
    }

    /// The value of one of the one-shot's [headers](OneShot::header).
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers().find(|(other, _)| *other == name).map(|(_, value)| value)
    }

    /// The one-shot's headers, in the order in which they were first set. A recurring job or a
    /// trigger has none.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.claim.extras.headers()
    }

    /// The one-shot's [group](OneShot::group), if it has one.
    pub fn group(&self) -> Option<&str> {
        self.0.claim.group.as_deref()
    }

    /// The time that this occurrence was due, before jitter. It is the same on every attempt.
    pub fn due_at(&self) -> SystemTime {
        system_time_of(self.0.claim.due_at)
    }

    /// Whether [`Jobs::backfill`](crate::Jobs::backfill) asked for this occurrence. It may have run
    /// before with the same [`due_at`](Self::due_at), so a body that deduplicates on that must not
    /// pass over it.
    pub fn is_backfill(&self) -> bool {
        self.0.claim.is_backfill
    }

    /// The number of this attempt, from 1.
    pub fn attempt(&self) -> u32 {
        self.0.claim.attempt
    }

    /// Whether an ordinary error now would be the last, because the attempts are used up or the
    /// next occurrence would take the place of the retry. It leaves the retry's jitter aside.
    pub fn is_last_attempt(&self) -> bool {
        let Some(wait) = self.0.spec.retry.usual_wait_after(self.attempt()) else { return true };
        match self.0.claim.retry_window {
            RetryWindow::Unlimited => false,
            RetryWindow::Before(limit) => later(moment_of(self.now()), wait) >= limit,
            RetryWindow::Within(limit) => wait >= limit,
        }
    }

    /// Whether the run has been asked to stop: by its timeout, by
    /// [`Jobs::cancel`](crate::Jobs::cancel), by `shutdown_now`, or because its lease is ending.
    ///
    /// A body that stops early should return an error, since `Ok` says that the work is done.
    pub fn is_cancelled(&self) -> bool {
        self.stopped().is_some()
    }

    /// Whether the key and payload are a [`Trigger`](crate::Trigger)'s, and not a one-shot's.
    pub fn is_trigger(&self) -> bool {
        self.0.claim.work.kind == WorkKind::Trigger
    }

    /// Enqueues a follow-up in the transaction that records this run's success. If the run fails or
    /// is cancelled, nothing is enqueued. A follow-up with the run's own job and key replaces it,
    /// unless that key was enqueued again during the run: then that enqueue stands.
    ///
    /// For a job that this process has not added, it asks the database whether that job recurs.
    ///
    /// # Errors
    ///
    /// Those of [`Jobs::enqueue`](crate::Jobs::enqueue). Also `InvalidInput` once the body has
    /// ended, if just one of the two jobs is `per_process`, or past 10,000 follow-ups or 16 MiB.
    pub fn then(&self, one_shot: OneShot) -> Result<(), Error> {
        let mut new = self.0.context.enqueue_hooks.prepare(one_shot)?;
        (self.0.context.check_follow_up)(&new)?;
        if new.is_same_as(&self.0.claim.work) {
            new.if_absent = false;
        }
        let mut in_progress = self.0.in_progress.lock();
        let Some(InProgress { results: RunResults { follow_ups, .. }, follow_up_bytes, .. }) =
            &mut *in_progress
        else {
            return Err(invalid("the run has ended, so it takes no follow-up; use Jobs::enqueue"));
        };
        if follow_ups.len() == MOST_FOLLOW_UPS
            || *follow_up_bytes + new.size() > MOST_FOLLOW_UP_BYTES
        {
            return Err(invalid("a run takes at most 10,000 follow-ups, of 16 MiB in all"));
        }
        *follow_up_bytes += new.size();
        follow_ups.push(new);
        Ok(())
    }

    /// The wall time on the executor's clock, in an async body too.
    pub fn now(&self) -> SystemTime {
        self.0.context.watchdog.clock().wall()
    }

    /// Waits on the executor's clock, from now. A [`ManualClock`](crate::ManualClock) moves on
    /// while a run waits here, so an async job's waits and timeout can be tested without real time.
    ///
    /// # Errors
    ///
    /// At once, if the run is asked to stop before or during the wait.
    pub fn sleep(
        &self,
        duration: Duration,
    ) -> impl Future<Output = Result<(), Cancelled>> + Send + 'static + use<> {
        let sleeps = self.sleeps();
        if self.is_cancelled() {
            sleeps.stop();
        }
        Sleep::new(Arc::clone(sleeps), duration, self.0.worker.get().copied())
    }

    pub(crate) fn new(claim: Arc<Claim>, spec: Arc<Spec>, context: Arc<RunContext>) -> Self {
        Self(Arc::new(RunState {
            claim,
            spec,
            context,
            stopped: OnceLock::new(),
            may_have_lost_lease: AtomicBool::new(false),
            in_progress: Mutex::new(Some(InProgress::default())),
            worker: OnceLock::new(),
            sleeps: OnceLock::new(),
        }))
    }

    pub(crate) fn claim(&self) -> &Claim {
        &self.0.claim
    }

    pub(crate) fn spec(&self) -> &Spec {
        &self.0.spec
    }

    pub(crate) fn sleeps(&self) -> &Arc<Sleeps> {
        self.0.sleeps.get_or_init(|| Arc::new(Sleeps::new(self.0.context.watchdog.clone())))
    }

    /// The first reason that was given.
    pub(crate) fn stopped(&self) -> Option<Stop> {
        // `shutdown_now` may wake the body's sleep before it tells the runner.
        if current::is_cancelled() && self.is_on_worker() {
            self.0.stopped.get_or_init(|| Stop::Shutdown);
        }
        self.0.stopped.get().copied()
    }

    /// Asks the run to stop. This may drop an async body, so hold no lock.
    pub(crate) fn stop(&self, why: Stop) {
        self.0.stopped.get_or_init(|| why);
        if matches!(why, Stop::Revoked | Stop::Lapsed) {
            self.0.may_have_lost_lease.store(true, Ordering::Relaxed);
        }
        let interrupt = self.0.in_progress.lock().as_ref().and_then(|it| it.interrupt.clone());
        self.sleeps().stop();
        if let Some(interrupt) = interrupt {
            interrupt(why);
        }
    }

    /// Calls `interrupt` for each request to stop until [`Run::end`], and for one already made.
    pub(crate) fn on_stop(&self, interrupt: impl Fn(Stop) + Send + Sync + 'static) {
        if let Some(in_progress) = &mut *self.0.in_progress.lock() {
            in_progress.interrupt = Some(Arc::new(interrupt));
        }
        if let Some(&why) = self.0.stopped.get() {
            self.stop(why);
        }
    }

    /// Ties the run to the executor's task that is calling, so that a stop wakes `current::sleep`.
    /// A stop also calls `unblock`, for a worker that waits in some other way.
    pub(crate) fn bind_to_this_task(&self, unblock: impl Fn() + Send + Sync + 'static) {
        self.0.worker.get_or_init(|| thread::current().id());
        let task = current::cancel_handle();
        self.on_stop(move |_| {
            task.iter().for_each(|task| _ = task.cancel());
            unblock();
        });
    }

    /// Whether this thread is the one on which a synchronous body runs.
    pub(crate) fn is_on_worker(&self) -> bool {
        self.0.worker.get() == Some(&thread::current().id())
    }

    pub(crate) fn set_span(&self, span: &Span) {
        if !span.is_disabled() {
            let span = Arc::new(span.clone());
            if let Some(in_progress) = &mut *self.0.in_progress.lock() {
                in_progress.span = Some(span);
            }
        }
    }

    pub(crate) fn span(&self) -> Option<Arc<Span>> {
        self.0.in_progress.lock().as_ref()?.span.clone()
    }

    /// Notes that the body has ended, and gives what it has left.
    pub(crate) fn end(&self) -> RunResults {
        let in_progress = self.0.in_progress.lock().take();
        in_progress.map(|it| it.results).unwrap_or_default()
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run")
            .field("job", &self.job())
            .field("key", &self.key())
            .field("due_at", &self.due_at())
            .field("attempt", &self.attempt())
            .finish_non_exhaustive()
    }
}
