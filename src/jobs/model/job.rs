//! A job as the application declares it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::group::GroupLimit;
use super::limits::{check_name, invalid};
use super::retry::Retry;
use super::run::Run;
use crate::error::Error;
use crate::schedule::Schedule;
use crate::sync::contain;

/// What a job's body returns. `?` converts any error; an `anyhow` body is written
/// `|run| Ok(work(run)?)`.
pub type JobResult = Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// A name, a body and the rules for running it, for [`Jobs::add`](crate::Jobs::add).
///
/// An `Err`, a panic or a timeout fails the attempt, is logged and shows in the job's status. It
/// never ends the schedule.
///
/// ```
/// use punctual::{Job, Jobs, Retry, ScheduledThreadPoolExecutor};
/// use std::time::Duration;
///
/// let executor = ScheduledThreadPoolExecutor::new(2)?;
/// let jobs = Jobs::new(&executor);
/// jobs.add(
///     Job::recurring("vacuum", "every 6h".parse()?, |_| Ok(()))
///         .retry(Retry::fixed(3, Duration::from_secs(60)))
///         .timeout(Duration::from_secs(600)),
/// )?;
/// assert!(jobs.status("vacuum")?.next_run.is_some());
/// # Ok::<(), punctual::Error>(())
/// ```
#[must_use = "a job does nothing until it is added"]
pub struct Job {
    pub(crate) spec: Spec,
    pub(crate) body: JobBody,
}

/// Everything about a job but its body, so it can be dropped under a lock.
#[derive(Debug)]
pub(crate) struct Spec {
    pub name: Arc<str>,
    /// As declared. The store may have another in force.
    pub schedule: Option<Arc<Schedule>>,
    pub retry: Retry,
    pub timeout: Option<Duration>,
    pub abandon_after: Option<Duration>,
    pub concurrency: Option<usize>,
    pub limits: RunLimits,
    pub max_running_per_group: Option<usize>,
    pub is_in_order: bool,
    pub keep_successes: Option<Duration>,
    pub is_async: bool,
    pub per_process: bool,
}

/// The limits that hold across replicas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct RunLimits {
    pub max_running: Option<usize>,
    pub rate: Option<(u32, Duration)>,
}

impl RunLimits {
    pub fn is_set(self) -> bool {
        self != Self::default()
    }
}

/// A body whose destructor cannot unwind into the runner.
pub(crate) struct JobBody(Option<BodyFn>);

pub(crate) enum BodyFn {
    Sync(Box<dyn Fn(&Run) -> JobResult + Send + Sync>),
    #[cfg(feature = "tokio")]
    Async(tokio::runtime::Handle, Box<dyn Fn(Run) -> JobFuture + Send + Sync>),
}

pub(crate) type JobFuture = std::pin::Pin<Box<dyn Future<Output = JobResult> + Send>>;

impl Job {
    /// A job that runs on a schedule. Its runs never overlap.
    pub fn recurring(
        name: impl Into<String>,
        schedule: Schedule,
        body: impl FnMut(&Run) -> JobResult + Send + 'static,
    ) -> Self {
        // The mutex only makes the body `Sync`: a process never runs it twice at once.
        let body = Mutex::new(body);
        Self::new(name, Some(schedule), BodyFn::Sync(Box::new(move |run| body.lock()(run))))
    }

    /// A job that runs once for each [`OneShot`](crate::OneShot) enqueued under its name.
    pub fn on_demand(
        name: impl Into<String>,
        body: impl Fn(&Run) -> JobResult + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, None, BodyFn::Sync(Box::new(body)))
    }

    /// [`recurring`](Self::recurring) with a body that runs on `runtime` and holds no worker.
    ///
    /// The future is dropped when the run is asked to stop, and when the executor is dropped. If
    /// the runtime shuts down, its runs are due again and this process stops claiming the job.
    #[cfg(feature = "tokio")]
    pub fn recurring_async<F: Future<Output = JobResult> + Send + 'static>(
        name: impl Into<String>,
        schedule: Schedule,
        runtime: tokio::runtime::Handle,
        body: impl FnMut(Run) -> F + Send + 'static,
    ) -> Self {
        let body = Mutex::new(body);
        let call = BodyFn::Async(runtime, Box::new(move |run| Box::pin(body.lock()(run))));
        Self::new(name, Some(schedule), call)
    }

    /// [`on_demand`](Self::on_demand) with a body that runs as that of
    /// [`recurring_async`](Self::recurring_async) does.
    #[cfg(feature = "tokio")]
    pub fn on_demand_async<F: Future<Output = JobResult> + Send + 'static>(
        name: impl Into<String>,
        runtime: tokio::runtime::Handle,
        body: impl Fn(Run) -> F + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, None, BodyFn::Async(runtime, Box::new(move |run| Box::pin(body(run)))))
    }

    /// Tries a failed run again. Default: one attempt.
    pub fn retry(mut self, retry: Retry) -> Self {
        self.spec.retry = retry;
        self
    }

    /// Asks an attempt to stop once it has run this long, and counts it as failed whatever it
    /// returns. An async body is dropped; another must notice, through [`Run::is_cancelled`] or
    /// [`current::sleep`](crate::current::sleep).
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.spec.timeout = Some(timeout);
        self
    }

    /// Does [`Jobs::abandon`](crate::Jobs::abandon) when a run is still going this long after its
    /// [`timeout`](Self::timeout), which the job must have.
    pub fn abandon_after(mut self, grace: Duration) -> Self {
        self.spec.abandon_after = Some(grace);
        self
    }

    /// The most runs of this job at once, across all the replicas that declare this limit.
    ///
    /// It is an exact bound on valid leases, and counts retries and triggers. A run that was
    /// cancelled counts until it ends. A body that was abandoned or has lost its lease is outside
    /// the bound. Work that waits for it holds no worker.
    pub fn max_running(mut self, runs: usize) -> Self {
        self.spec.limits.max_running = Some(runs);
        self
    }

    /// The most runs at once of each [group](crate::OneShot::group) of this job's one-shots. It is
    /// exact once every live replica that has the job declares it, and until then the loosest limit
    /// among them holds. A change takes effect on the backlog.
    ///
    /// A one-shot that waits for its time or a retry takes no slot, and nor does a dead letter. A run
    /// that was cancelled keeps its slot until it ends. It is refused for a recurring job.
    pub fn max_running_per_group(mut self, runs: usize) -> Self {
        self.spec.max_running_per_group = Some(runs);
        self
    }

    /// Runs each [group](crate::OneShot::group)'s one-shots one at a time, in the order in which they
    /// were enqueued. It holds across replicas as
    /// [`max_running_per_group`](Self::max_running_per_group) does.
    ///
    /// The rest of a group wait for one that is not yet due, retries or snoozes. They wait for a dead
    /// letter too, until it is retried, replaced or cancelled. Priority counts only between groups.
    ///
    /// ```
    /// use punctual::{Job, Jobs, OneShot, ScheduledThreadPoolExecutor};
    ///
    /// let executor = ScheduledThreadPoolExecutor::new(4)?;
    /// let jobs = Jobs::new(&executor);
    /// let (sent, events) = std::sync::mpsc::channel();
    /// let webhook = Job::on_demand("webhook", move |run| Ok(sent.send(run.payload()[0])?));
    /// jobs.add(webhook.in_order())?;
    ///
    /// jobs.enqueue_all((0..5).map(|event| OneShot::new("webhook").group("acme").payload([event])))?;
    /// assert_eq!(Vec::from_iter(events.iter().take(5)), [0, 1, 2, 3, 4]);
    /// # Ok::<(), punctual::Error>(())
    /// ```
    pub fn in_order(mut self) -> Self {
        self.spec.is_in_order = true;
        self
    }

    /// Lets no window of `per` have more than `runs` claims of this job, by the store's clock and
    /// across all the replicas that declare this limit.
    ///
    /// It counts retries and triggers. A claim is made only once a worker is there to start it, and
    /// work that waits for the limit holds no worker.
    pub fn rate_limit(mut self, runs: u32, per: Duration) -> Self {
        self.spec.limits.rate = Some((runs, per));
        self
    }

    /// The most runs of this job at once in this process. A recurring job runs once at a time,
    /// whatever this says.
    ///
    /// The default is the executor's threads. For a synchronous job in a process that has other
    /// jobs it is one less, and at least one, so that a backlog leaves them a worker.
    pub fn concurrency(mut self, runs: usize) -> Self {
        self.spec.concurrency = Some(runs);
        self
    }

    /// Keeps a one-shot that succeeded, with its [output](Run::set_output), for this long.
    ///
    /// Until then [`if_absent`](crate::OneShot::if_absent) counts it as present, even when that races
    /// with the success, so a key is done once in that time. A plain `enqueue` replaces it, and
    /// `cancel` deletes it. It makes no difference to a recurring job or a trigger.
    pub fn keep_successes(mut self, age: Duration) -> Self {
        self.spec.keep_successes = Some(age);
        self
    }

    /// Keeps the job out of the store, so that every process runs it: a cache refresh, say.
    /// Without this, replicas that share a store run each occurrence once between them.
    pub fn per_process(mut self) -> Self {
        self.spec.per_process = true;
        self
    }

    fn new(name: impl Into<String>, schedule: Option<Schedule>, call: BodyFn) -> Self {
        let spec = Spec {
            name: name.into().into(),
            schedule: schedule.map(Arc::new),
            retry: Retry::once(),
            timeout: None,
            abandon_after: None,
            concurrency: None,
            limits: RunLimits::default(),
            max_running_per_group: None,
            is_in_order: false,
            keep_successes: None,
            is_async: !matches!(call, BodyFn::Sync(_)),
            per_process: false,
        };
        Self { spec, body: JobBody(Some(call)) }
    }
}

impl Spec {
    pub fn check(&self) -> Result<(), Error> {
        check_name(&self.name)?;
        let refuse = |fault| Err(invalid(format!("job {:?} has {fault}", self.name)));
        if self.retry.attempts == 0 {
            return refuse("zero attempts; the count includes the first, so give at least 1");
        }
        if self.concurrency == Some(0) {
            return refuse("a concurrency of zero; give at least 1, and pause the job to stop it");
        }
        if self.timeout == Some(Duration::ZERO) {
            return refuse(
                "a timeout of zero, which every run would exceed; leave it out for none",
            );
        }
        if self.keep_successes == Some(Duration::ZERO) {
            return refuse("keep_successes of zero, which would keep none; leave it out for that");
        }
        if !self.retry.has_valid_jitter() {
            return refuse("a retry jitter outside 0 to 1; for 20% either way, give 0.2");
        }
        if self.abandon_after.is_some() && self.timeout.is_none() {
            return refuse("abandon_after and no timeout for it to count from; set a timeout");
        }
        if self.limits.max_running == Some(0) {
            return refuse("a max_running of zero; give at least 1, and pause the job to stop it");
        }
        if self.limits.rate.is_some_and(|(runs, per)| runs == 0 || per.is_zero()) {
            return refuse("a rate limit of zero runs or zero time; give both above zero");
        }
        if self.recurs() && (self.is_in_order || self.max_running_per_group.is_some()) {
            return refuse("a limit for groups, but it recurs, and only one-shots have groups");
        }
        match self.max_running_per_group {
            Some(0) => {
                return refuse(
                    "a max_running_per_group of zero; give at least 1, and pause a group to stop it",
                );
            }
            Some(2..) if self.is_in_order => {
                return refuse(
                    "in_order, which runs one at a time, and a larger max_running_per_group",
                );
            }
            _ => {}
        }
        self.schedule.as_deref().map_or(Ok(()), Schedule::validate)
    }

    pub fn group_limit(&self) -> GroupLimit {
        match self.max_running_per_group {
            _ if self.is_in_order => GroupLimit::InOrder,
            Some(runs) => GroupLimit::AtOnce(runs),
            None => GroupLimit::Unlimited,
        }
    }

    pub fn recurs(&self) -> bool {
        self.schedule.is_some()
    }

    /// The declared schedule, as a store keeps it.
    pub fn schedule_text(&self) -> Option<Arc<str>> {
        self.schedule.as_ref().map(|schedule| schedule.to_string().into())
    }

    /// How many runs this process may have at once.
    pub fn runs_at_once(&self, workers: Workers) -> usize {
        let default = if self.is_async { workers.threads } else { workers.for_one_job() };
        let local = if self.recurs() { 1 } else { self.concurrency.unwrap_or(default) };
        local.min(self.limits.max_running.unwrap_or(usize::MAX))
    }
}

/// The executor that a process's jobs share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Workers {
    pub threads: usize,
    pub has_several_jobs: bool,
}

impl Workers {
    /// How many a synchronous job may take by default, which leaves one for any other jobs.
    pub fn for_one_job(self) -> usize {
        self.threads.saturating_sub(usize::from(self.has_several_jobs)).max(1)
    }
}

impl JobBody {
    pub fn call(&self) -> &BodyFn {
        self.0.as_ref().expect("only the destructor takes the call")
    }
}

impl Drop for JobBody {
    fn drop(&mut self) {
        contain("the destructor of a job's body", || drop(self.0.take()));
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").field("spec", &self.spec).finish_non_exhaustive()
    }
}
