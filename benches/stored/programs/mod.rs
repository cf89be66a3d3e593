//! The workloads that both this build and the previous release run, each in a process of its own.
//!
//! A program prints each figure as `NAME VALUE`. It may use only the previous release's API.

mod cancel;
mod failing;
mod memory_runs;
mod sleeping;
mod steady;

use crate::queue::Fallible;
use crate::settings::Settings;

/// Runs the program with this name. `assignments` is the text of [`Settings::text`].
pub fn run(name: &str, url: &str, assignments: &str) -> Fallible {
    let mut settings = Settings::DEFAULT;
    settings.set(assignments)?;
    let program = match name {
        "await-cancels" => cancel::await_cancels,
        "send-cancels" => cancel::send_cancels,
        "failing-drain" => failing::drain,
        "run-one-shots" => memory_runs::one_shots,
        "run-recurring" => memory_runs::recurring,
        "sleeping-drain" => sleeping::drain,
        "steady-load" => steady::enqueue_and_run,
        _ => return Err(format!("unknown program `{name}`").into()),
    };
    program(url, &settings)
}
