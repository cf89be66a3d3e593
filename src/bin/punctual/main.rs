//! The `punctual` command line: shows and repairs the jobs in a store, through the public API.

mod args;
mod client;
mod commands;
mod error;
mod input;
mod output;
mod shared;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

use crate::args::Cli;
use crate::error::mask_passwords;
use crate::output::text::escape;

fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|error| safe_to_print(&error).exit());
    commands::run(cli).unwrap_or_else(|error| {
        output::report(&error);
        error.exit_code()
    })
}

/// Clap's errors repeat what was typed, so this gets the same error from harmless arguments.
fn safe_to_print(error: &clap::Error) -> clap::Error {
    let harmless = |word: OsString| escape(&mask_passwords(&word.to_string_lossy()));
    let again = Cli::try_parse_from(env::args_os().map(harmless));
    again.err().unwrap_or_else(|| clap::Error::new(error.kind()))
}
