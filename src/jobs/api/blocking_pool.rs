//! Threads that wait for a store on behalf of async callers.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::error::{Error, ErrorKind};
use crate::jobs::reply::{PendingReply, reply_channel};
use crate::jobs::store::purpose::CALL_DEADLINE;
use crate::pool::{ExecutorService, Hold, ThreadPoolExecutor};
use crate::task::Panic;

/// More than a store has connections, so that calls which wait for a locked row leave threads
/// for the others.
const THREADS: usize = 16;
const KEEP_ALIVE: Duration = Duration::from_secs(10);

/// Dropping it waits for the calls that were accepted.
#[derive(Default)]
pub(super) struct BlockingPool {
    pool: OnceLock<ThreadPoolExecutor>,
    last_failure: Arc<Mutex<Option<Instant>>>,
}

/// It has no thread until one is needed, and none once it has been idle.
pub(super) fn on_demand_pool(name: &str, threads: usize) -> ThreadPoolExecutor {
    let builder =
        ThreadPoolExecutor::builder().core_threads(threads).allow_core_thread_timeout(true);
    builder.keep_alive(KEEP_ALIVE).thread_name(name).build().expect("the pool's settings are valid")
}

impl BlockingPool {
    /// `hold` delays the executor's termination until the call has been made.
    pub fn call<T: Send + 'static>(
        &self,
        hold: Option<Hold>,
        call: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> PendingReply<T> {
        let (queued_at, last_failure) = (Instant::now(), Arc::clone(&self.last_failure));
        let make = move || {
            // In an outage, a queue of calls must not wait out one deadline after another.
            let is_down = last_failure.lock().is_some_and(|failed_at| failed_at > queued_at);
            if is_down && queued_at.elapsed() >= CALL_DEADLINE / 2 {
                let message = "the store has been failing the calls ahead of this one";
                return Err(Error::new(ErrorKind::Store, message));
            }
            let result = Panic::catch(call).map_err(|panic| {
                Error::new(
                    ErrorKind::Store,
                    format!("the call did not finish: it panicked: {panic}"),
                )
            })?;
            if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Store) {
                *last_failure.lock() = Some(Instant::now());
            }
            result
        };
        let (responder, reply) = reply_channel();
        let pool = self.pool.get_or_init(|| on_demand_pool("punctual-call", THREADS));
        // A refusal drops the responder, which answers with an error.
        _ = pool.execute(move || {
            responder.send(make());
            drop(hold);
        });
        reply
    }
}
