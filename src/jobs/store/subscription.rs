//! Hearing from other processes that a job has work.

use std::sync::Arc;

use crate::time::Moment;

/// Word from one process to the others that a job has changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Notice {
    /// It is empty if the notice is about every job.
    pub job: Arc<str>,
    pub news: News,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum News {
    /// The earliest of its new one-shots is due at this time.
    Enqueued(Moment),
    /// Anything may have changed.
    Changed,
    /// Some of its one-shots have ended or been deleted. That gives no claim anything new, but
    /// it matters to `wait` and to admission.
    Ended,
}

impl Notice {
    pub fn of_change(job: impl Into<Arc<str>>) -> Self {
        Self { job: job.into(), news: News::Changed }
    }

    pub fn of_every_job() -> Self {
        Self::of_change("")
    }

    /// `due_at` is when the earliest of some new one-shots is due. With `None`, anything may have
    /// changed.
    pub fn of_work(job: impl Into<Arc<str>>, due_at: Option<Moment>) -> Self {
        Self { job: job.into(), news: due_at.map_or(News::Changed, News::Enqueued) }
    }

    pub fn of_end(job: impl Into<Arc<str>>) -> Self {
        Self { job: job.into(), news: News::Ended }
    }
}

/// Gets a notice, or `None` when some may have been missed. It runs on the driver's thread, so it
/// must neither block nor call the store.
pub(crate) type OnNotice = Box<dyn Fn(Option<Notice>) + Send + Sync>;

/// Stops listening when it is dropped. The default is for a store that has no notices.
#[derive(Default)]
pub(crate) struct Subscription(Option<Box<dyn FnOnce() + Send + Sync>>);

impl Subscription {
    #[cfg(feature = "postgres")]
    pub fn until_dropped(stop: impl FnOnce() + Send + Sync + 'static) -> Self {
        Self(Some(Box::new(stop)))
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        if let Some(stop) = self.0.take() {
            stop();
        }
    }
}
