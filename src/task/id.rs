//! A task's identity.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Names one task. No two tasks in a process share an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TaskId(pub(super) Serial);

/// A task's place in the order of submission, which breaks ties between equal deadlines.
pub(crate) type Serial = u64;

static NEXT_SERIAL: AtomicU64 = AtomicU64::new(1);

impl TaskId {
    #[inline]
    pub(crate) fn next() -> Self {
        Self(NEXT_SERIAL.fetch_add(1, Relaxed))
    }
}

/// Increasing ids for a caller that holds a lock, reserved in blocks to avoid an atomic write.
#[derive(Default)]
pub(crate) struct TaskIds(Range<Serial>);

impl TaskIds {
    const BLOCK: Serial = 1024;

    #[inline]
    pub(crate) fn take(&mut self) -> TaskId {
        TaskId(self.take_serial())
    }

    #[inline]
    pub(crate) fn take_serial(&mut self) -> Serial {
        self.0.next().unwrap_or_else(|| {
            let first = NEXT_SERIAL.fetch_add(Self::BLOCK, Relaxed);
            self.0 = first + 1..first + Self::BLOCK;
            first
        })
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What a hook is told about the task that it runs for.
#[derive(Debug)]
pub struct TaskInfo {
    id: TaskId,
}

impl TaskInfo {
    pub(crate) fn new(id: TaskId) -> Self {
        Self { id }
    }

    /// The id that the task's handle has too.
    pub fn id(&self) -> TaskId {
        self.id
    }
}
