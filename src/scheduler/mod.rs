//! The scheduler: the base pool, with timers in order of deadline for its queue.
//!
//! There is no timer thread. An idle worker sleeps until the earliest deadline and then runs the
//! task itself.

mod cadence;
mod executor;
mod handle;
mod periodic;
mod queue;
mod service;
mod timeline;
mod timers;
mod wall_steps;

pub use executor::ScheduledThreadPoolExecutor;
pub use handle::SchedulerHandle;
pub use service::ScheduledExecutorService;
