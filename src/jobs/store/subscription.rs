//! Hearing from other processes that a job has work.

/// Gets a job's name, or `None` when notices may have been missed. It runs on the driver's thread,
/// so it must neither block nor call the store.
pub(crate) type OnNotice = Box<dyn Fn(Option<&str>) + Send + Sync>;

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
