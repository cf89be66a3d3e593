//! Jobs in a store, beside the previous release, other queues on PostgreSQL and plain SQL.
//! `-- --help` lists the cases and options.
//!
//! A case is a few workloads and the rows that it reports. A trial is one run of one workload by
//! one contender, in a process of its own and on a fresh copy of a fixture.

#[cfg(unix)]
mod application;
#[cfg(unix)]
mod case;
#[cfg(unix)]
mod cases;
#[cfg(unix)]
mod contender;
#[cfg(unix)]
mod databases;
#[cfg(unix)]
mod fixture;
#[cfg(unix)]
mod options;
#[cfg(unix)]
mod pgbench;
#[cfg(unix)]
#[path = "../../tests/support/postgres.rs"]
mod postgres;
#[cfg(unix)]
#[allow(dead_code, reason = "the other benchmarks use the rest")]
#[path = "../executors/probe.rs"]
mod probe;
#[cfg(unix)]
mod program;
#[cfg(unix)]
mod programs;
#[cfg(unix)]
#[allow(dead_code, reason = "`main` is for the peers")]
mod queue;
#[cfg(unix)]
#[path = "../../tests/support/release.rs"]
mod release;
#[cfg(unix)]
mod report;
#[cfg(unix)]
mod runner;
#[cfg(unix)]
mod settings;
#[cfg(unix)]
mod sql;
#[cfg(unix)]
mod subject;
#[cfg(unix)]
mod workload;

#[cfg(unix)]
fn main() -> std::process::ExitCode {
    use options::Command;

    let outcome = Command::parse(std::env::args().skip(1).collect()).and_then(|command| {
        match command {
            Command::Nothing => {}
            Command::Help => print!("{}", options::help()),
            Command::Prepare(options) => runner::prepare(&options)?,
            Command::Compare(options) => runner::compare(&options)?,
            Command::Child { workload, url, settings } => workload.run_here(url, settings)?,
            Command::Queue { command, url, number } => subject::serve(&command, &url, number)?,
            Command::Program { name, url, assignments } => {
                programs::run(&name, &url, &assignments)?
            }
        }
        Ok(())
    });
    outcome.inspect_err(|error| eprintln!("stored: {error}")).map_or(1, |()| 0).into()
}

#[cfg(not(unix))]
fn main() {
    println!("stored: skipped, since it needs Unix");
}
