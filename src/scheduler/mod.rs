//! The scheduler: the base pool, with timers in order of deadline for its queue.
//!
//! There is no timer thread. An idle worker sleeps until the earliest deadline and then runs the
//! task itself.

mod cadence;
mod executor;
mod periodic;
mod queue;
mod service;
mod timeline;
mod wall_steps;

pub use executor::{ScheduledThreadPoolExecutor, SchedulerHandle};
pub use service::ScheduledExecutorService;
