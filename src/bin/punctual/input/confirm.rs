//! Asks before a command deletes more than one thing.

use std::io::{self, IsTerminal};

use crate::error::{CliError, CliResult};
use crate::output::prompt;

/// Succeeds if the user agrees to delete `what`.
pub fn deletion_of(what: &str) -> CliResult {
    if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        return Err(CliError::usage(format!("this would delete {what}"))
            .hint("there is no terminal to ask on, so add --yes to go ahead"));
    }
    prompt(&format!("Delete {what}? [y/N] "));
    let mut answer = String::new();
    let is_read = io::stdin().read_line(&mut answer).is_ok();
    if is_read && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
        return Ok(());
    }
    Err(CliError::failure("the answer was not yes, so nothing was deleted"))
}
