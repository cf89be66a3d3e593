//! A schedule from the words of a command line.

use std::path::Path;

use punctual::Schedule;

use crate::error::{CliError, CliResult, mask_passwords};

/// Quotes are optional, unless a shell has replaced a `*` with the names of files.
pub fn parse(words: &[String]) -> CliResult<Schedule> {
    if let [_, _, ..] = words
        && let Some(file) = words.iter().find(|word| Path::new(word).exists())
    {
        let message =
            format!("the schedule has {file:?}, a file's name: the shell may have put it for a *");
        return Err(CliError::usage(message).hint("put the schedule in quotes: '30 3 * * *'"));
    }
    // Masked first, since the error quotes only the start of a long text.
    Ok(mask_passwords(&words.join(" ")).parse()?)
}
