//! Blocking calls to an async driver.
//!
//! The driver lives on a thread of its own, and callers wait on a plain channel. So a call, or a
//! drop, neither needs nor notices an async runtime on the caller's thread.

use std::io;
use std::sync::mpsc;
use std::thread::{self, ThreadId};
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

pub(super) struct DriverThread {
    runtime: Handle,
    id: ThreadId,
    /// Dropping it ends the thread.
    _alive: oneshot::Sender<()>,
}

impl DriverThread {
    /// The runtime is built on its thread, since dropping it on the caller's could panic.
    pub fn start() -> io::Result<Self> {
        let (alive, dropped) = oneshot::channel();
        let (started, handle) = mpsc::sync_channel(1);
        let thread = thread::Builder::new().name("punctual-postgres".into()).spawn(move || {
            let mut builder = Builder::new_current_thread();
            // These threads look up names and read certificates.
            builder.thread_name("punctual-connect").thread_keep_alive(Duration::from_secs(1));
            match builder.enable_io().enable_time().build() {
                Ok(runtime) => {
                    let _ = started.send(Ok(runtime.handle().clone()));
                    let _ = runtime.block_on(dropped);
                    // A name look-up cannot be interrupted, and nobody needs its answer.
                    runtime.shutdown_background();
                }
                Err(cause) => drop(started.send(Err(cause))),
            }
        })?;
        let runtime = handle.recv().map_err(io::Error::other)??;
        Ok(Self { runtime, id: thread.thread().id(), _alive: alive })
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> JoinHandle<()> {
        self.runtime.spawn(task)
    }

    /// Runs `task` on the thread and waits for it. An error is its cause, as text.
    pub fn wait_for<T: Send + 'static>(
        &self,
        task: impl Future<Output = Result<T, String>> + Send + 'static,
    ) -> Result<T, String> {
        if thread::current().id() == self.id {
            return Err("the driver's thread cannot wait for itself".into());
        }
        let (reply, outcome) = mpsc::sync_channel(1);
        self.spawn(async move { drop(reply.send(task.await)) });
        outcome.recv().unwrap_or_else(|_| Err("the driver panicked".into()))
    }
}
