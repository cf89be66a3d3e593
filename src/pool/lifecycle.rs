//! A pool's phase, and the user's code that runs as it ends.

use std::sync::Arc;

use super::Pool;
use super::hooks::Hooks;
use super::rejected::RejectReason;

/// A pool's progress toward its end, which only moves forward.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Running,
    /// New tasks are refused, and accepted ones go on.
    ShutDown,
    /// The queue has been handed back, and running tasks asked to stop.
    Stopping,
    /// Every worker has exited, and one thread is running `on_terminated`.
    Finishing,
    Terminated,
}

/// A step of a pool's first shutdown.
pub(super) type ShutdownHook<Q> = Box<dyn FnOnce(&Pool<Q>) + Send>;

/// A service, such as named jobs, that runs on an executor and shuts down with it.
/// No method is called under a lock.
pub(crate) trait Attachment: Send + Sync {
    /// Called once, for whichever of `shutdown`, `shutdown_now` and `Drop` comes first.
    fn on_shutdown(&self);

    /// Called by `shutdown_now`.
    fn on_stop(&self);

    /// Called before the owner's `Drop` waits for termination.
    fn on_owner_dropped(&self);

    /// Called after `on_stop`, by a caller that may block and whose process may exit next. It waits
    /// briefly for whatever that exit would otherwise lose.
    fn await_stop(&self);
}

pub(super) struct PoolLifecycle<Q> {
    pub(super) phase: Phase,
    pub(super) is_owner_dropped: bool,
    /// Termination waits for these to be released.
    pub(super) holds: usize,
    pub(super) attachments: Vec<Arc<dyn Attachment>>,
    pub(super) hooks: Arc<Hooks>,
    pub(super) on_shutdown: Vec<ShutdownHook<Q>>,
    pub(super) on_terminated: Option<Box<dyn FnOnce() + Send>>,
}

impl<Q> PoolLifecycle<Q> {
    pub(super) fn new(
        hooks: Hooks,
        on_shutdown: Vec<ShutdownHook<Q>>,
        on_terminated: Option<Box<dyn FnOnce() + Send>>,
    ) -> Self {
        Self {
            phase: Phase::Running,
            is_owner_dropped: false,
            holds: 0,
            attachments: Vec::new(),
            hooks: Arc::new(hooks),
            on_shutdown,
            on_terminated,
        }
    }

    #[inline]
    pub(super) fn is_running(&self) -> bool {
        self.phase == Phase::Running
    }

    /// Gives up the hooks once the pool has terminated and lost its owner. Drop them after the unlock.
    ///
    /// Handles may live on, and a hook that holds one would otherwise never be freed.
    pub(super) fn take_finished_hooks(&mut self) -> Option<Arc<Hooks>> {
        (self.phase == Phase::Terminated && self.is_owner_dropped)
            .then(|| std::mem::take(&mut self.hooks))
    }

    pub(super) fn check_running(&self) -> Result<(), RejectReason> {
        match (self.is_running(), self.is_owner_dropped) {
            (true, _) => Ok(()),
            (false, false) => Err(RejectReason::ShutDown),
            (false, true) => Err(RejectReason::OwnerDropped),
        }
    }
}
