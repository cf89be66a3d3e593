//! Sends each command to its function.

mod backfill;
mod bulk;
mod control;
mod dashboard;
mod enqueue;
mod explain;
mod groups;
mod health;
mod listing;
mod lists;
mod pause_all;
mod query;
mod set_trigger;
mod status;
mod wait;

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;
use punctual::Store;
use serde_json::json;

use crate::args::{Cli, Command, Pausable};
use crate::client;
use crate::error::{CliError, CliResult};
use crate::input::schedule::parse;
use crate::output::Format;
use crate::output::progress::while_showing;

pub fn run(Cli { command, store, json, yes }: Cli) -> CliResult<ExitCode> {
    let format = if json { Format::Json } else { Format::Text };
    let only_looks = client::only_looks(&command);
    let open = || client::open(store.as_deref(), only_looks);
    match command {
        Command::Health => return health::health(&open()?, format),
        Command::Status { job: None } => status::all(&open()?, format),
        Command::Status { job: Some(job) } => status::one(&open()?, format, &job),
        Command::Running => status::running(&open()?, format),
        Command::Instances => status::instances(&open()?, format),
        Command::History { job, list } => lists::history(&open()?, format, job.as_deref(), &list),
        Command::OneShots { job, list, only } => {
            lists::one_shots(&open()?, format, &job, &list, &only)
        }
        Command::Groups(options) => groups::list(&open()?, format, options),
        Command::Triggers { job, list } => lists::triggers(&open()?, format, &job, &list),
        Command::Pause(target) => match target.chosen() {
            Pausable::JobOrTrigger(target) => control::pause(&open()?, format, &target),
            Pausable::Group { job, name } => groups::pause(&open()?, format, &job, &name),
            Pausable::AllJobs => pause_all::pause(&open()?, format),
        },
        Command::Resume(target) => match target.chosen() {
            Pausable::JobOrTrigger(target) => control::resume(&open()?, format, &target),
            Pausable::Group { job, name } => groups::resume(&open()?, format, &job, &name),
            Pausable::AllJobs => pause_all::resume(&open()?, format),
        },
        Command::Run(target) => control::run(&open()?, format, &target),
        Command::Backfill(options) => match options.since {
            Some(since) => backfill::start(&open()?, format, &options.target, since..options.until),
            None => backfill::cancel(&open()?, format, &options.target),
        },
        Command::Abandon { job, key } => control::abandon(&open()?, format, &job, key.as_deref()),
        Command::Reschedule { job, schedule } => {
            let schedule = parse(&schedule.words)?;
            control::reschedule(&open()?, format, &job, schedule)
        }
        Command::Remove(target) => control::remove(&open()?, format, &target, yes),
        Command::Retry(selection) => bulk::retry(&open()?, format, &selection),
        Command::Cancel(selection) => bulk::cancel(&open()?, format, &selection, yes),
        Command::Enqueue(options) => enqueue::enqueue(&open()?, format, options),
        Command::Wait { job, key, timeout } => wait::wait(&open()?, format, &job, &key, timeout),
        Command::SetTrigger { job, key, schedule, payload } => {
            let schedule = parse(&schedule.words)?;
            set_trigger::set_trigger(&open()?, format, &job, &key, schedule, payload)
        }
        Command::Explain(schedule) => explain::explain(format, &parse(&schedule.words)?),
        Command::Migrate => migrate(client::required_url(store.as_deref())?, format),
        Command::Dashboard { listen, read_only } => {
            dashboard::serve(&open()?, format, listen, read_only)
        }
        Command::Completions { shell } => completions(shell),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn migrate(url: &str, format: Format) -> CliResult {
    while_showing("Migrating", || Store::migrate(url))
        .map_err(|error| CliError::store_unavailable(error.to_string()))?;
    format.done(&json!({ "migrated": true }), "The store's tables are up to date.")
}

fn completions(shell: Shell) -> CliResult {
    // The generator panics if a write fails, as it does on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "punctual", &mut script);
    Format::Text.show(&(), || String::from_utf8_lossy(&script).into_owned())
}
