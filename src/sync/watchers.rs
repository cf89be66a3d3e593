//! A table of wakers, keyed by what they wait for.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::Waker;
use std::time::Instant;

use super::primitives::Mutex;
use super::signal::Signal;
use super::unwind::contain;

/// Tells apart the watchers of one subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct WatcherId(u64);

impl WatcherId {
    /// For a subject's one owner, such as a task's handle.
    pub(crate) const OWNER: Self = Self(0);

    pub(crate) fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

/// Wakers by a number and their watcher. Each type of B-tree adds much to the time of a build, so every
/// table of wakers has this one.
pub(crate) type WakerTable = BTreeMap<(u64, WatcherId), Waker>;

/// What can be watched.
pub(crate) trait Subject: Copy {
    fn number(self) -> u64;
}

impl Subject for u64 {
    fn number(self) -> u64 {
        self
    }
}

impl Subject for () {
    fn number(self) -> u64 {
        0
    }
}

/// A watcher registers its waker and then checks the subject; whoever changes the subject calls
/// [`Watchers::wake`] afterwards. The lock orders the two, so no change goes unseen.
///
/// Wakers are user code, so they are cloned, woken and dropped outside the lock.
pub(crate) struct Watchers<S>(Mutex<WakerTable>, PhantomData<S>);

impl<S: Subject> Watchers<S> {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(WakerTable::new()), PhantomData)
    }

    /// Registers `waker` until the subject's next wake, in place of the watcher's earlier one.
    pub(crate) fn watch(&self, subject: S, watcher: WatcherId, waker: Waker) {
        let replaced = self.0.lock().insert((subject.number(), watcher), waker);
        drop(replaced);
    }

    pub(crate) fn unwatch(&self, subject: S, watcher: WatcherId) {
        let removed = self.0.lock().remove(&(subject.number(), watcher));
        drop(removed);
    }

    pub(crate) fn wake(&self, subject: S) {
        self.wake_from(subject, WatcherId::OWNER);
    }

    pub(crate) fn wake_all_but_owner(&self, subject: S) {
        self.wake_from(subject, WatcherId(WatcherId::OWNER.0 + 1));
    }

    fn wake_from(&self, subject: S, first: WatcherId) {
        let mut wakers = self.0.lock();
        let all = (subject.number(), first)..=(subject.number(), WatcherId(u64::MAX));
        let mut woken = Vec::new();
        while let Some((&key, _)) = wakers.range(all.clone()).next() {
            woken.extend(wakers.remove(&key));
        }
        drop(wakers);
        for waker in woken {
            contain("a waker", || waker.wake());
        }
    }

    /// Sleeps on `signal` until `ready` holds or `limit` passes. True if it holds.
    pub(crate) fn block_until(
        &self,
        subject: S,
        signal: &Arc<Signal>,
        limit: Option<Instant>,
        mut ready: impl FnMut() -> bool,
    ) -> bool {
        let watcher = WatcherId::new();
        let is_ready = loop {
            self.watch(subject, watcher, Arc::clone(signal).into());
            if ready() {
                break true;
            }
            if limit.is_some_and(|limit| Instant::now() >= limit) {
                break false;
            }
            signal.wait(limit);
        };
        self.unwatch(subject, watcher);
        is_ready
    }
}
