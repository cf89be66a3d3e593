//! Ties the runners' lives to the executor's.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::attempt::AttemptHooks;
use super::declared::Declared;
use super::driver::{Runner, RunnerHost};
use super::listeners::Listeners;
use crate::jobs::model::job::Spec;
use crate::pool::Attachment;
use crate::scheduler::{ScheduledExecutorService, ScheduledThreadPoolExecutor, SchedulerHandle};

/// How long a process that is about to exit waits for its stopped runs to end their leases. A lease
/// that is left behind delays its work, and counts toward giving that work up.
const TIME_TO_END_LEASES: Duration = Duration::from_secs(2);

/// What the executor owns of a `Jobs`, and drops when it terminates.
pub(crate) struct JobsAttachment {
    pub runners: Vec<Arc<Runner>>,
    listeners: Arc<Listeners>,
    attempt_hooks: Arc<AttemptHooks>,
    /// The first wait for leases sets this deadline for them all. So dropping the executor after
    /// `shutdown_timeout` does not start a second wait.
    wait_until: OnceLock<Instant>,
    /// It is held only to keep it alive. It starts no thread until a runner needs one.
    _watchdog: ScheduledThreadPoolExecutor,
}

impl JobsAttachment {
    pub fn new(executor: &SchedulerHandle, all_declared: [Arc<Declared>; 2]) -> (Self, RunnerHost) {
        let mut watchdog =
            ScheduledThreadPoolExecutor::builder().core_threads(1).thread_name("punctual-watchdog");
        if let Some(clock) = executor.clock().manual() {
            watchdog = watchdog.clock(clock);
        }
        let watchdog = watchdog.build().expect("the watchdog's settings are valid");
        let listeners = Arc::<Listeners>::default();
        let attempt_hooks = Arc::<AttemptHooks>::default();
        let host = RunnerHost {
            executor: executor.clone(),
            watchdog: watchdog.handle(),
            listeners: Arc::clone(&listeners),
            enqueue_hooks: Arc::default(),
            attempt_hooks: Arc::clone(&attempt_hooks),
            all_declared,
        };
        let (runners, wait_until) = Default::default();
        (Self { runners, listeners, attempt_hooks, wait_until, _watchdog: watchdog }, host)
    }

    /// Hands this to the executor. If that has shut down, this is dropped, which closes the
    /// runners.
    pub fn attach(self, executor: &SchedulerHandle) {
        _ = executor.attach(Arc::new(self));
    }

    fn stop_runs(&self, is_picked: fn(&Spec) -> bool) {
        self.runners.iter().for_each(|runner| runner.close_and_stop(is_picked));
    }
}

impl Attachment for JobsAttachment {
    fn on_shutdown(&self) {
        self.stop_runs(|_| false);
    }

    fn on_stop(&self) {
        self.stop_runs(|_| true);
    }

    fn on_owner_dropped(&self) {
        self.stop_runs(|spec| spec.is_async);
    }

    fn await_stop(&self) {
        let limit = *self.wait_until.get_or_init(|| Instant::now() + TIME_TO_END_LEASES);
        self.runners.iter().for_each(|runner| runner.await_end_of_leases(limit));
    }
}

impl Drop for JobsAttachment {
    fn drop(&mut self) {
        self.on_shutdown();
        self.runners.iter().for_each(|runner| runner.drop_bodies());
        self.listeners.clear();
        self.attempt_hooks.middleware.clear();
        self.attempt_hooks.spans.clear();
    }
}
