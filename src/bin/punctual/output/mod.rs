//! Results go to standard output, and all else to standard error.

pub mod json;
pub mod progress;
// Compiling the dashboard's file again shares it without making it part of the public API.
#[path = "../../../dashboard/view/progress_format.rs"]
pub mod progress_format;
pub mod style;
pub mod table;
pub mod text;
pub mod time;
// Compiling the dashboard's file again shares it without making it part of the public API.
#[path = "../../../dashboard/view/time_format.rs"]
mod time_format;

use std::io::{self, ErrorKind, IsTerminal, Write};

use serde::Serialize;

use self::style::{BAD, DIM, WARNING};
use self::table::Table;
use self::text::{escape, escape_json};
use crate::error::{CliError, CliResult, mask_passwords};

/// How results are printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    /// Prints `value`, or else `text`, in which stored text must be escaped already.
    pub fn show(self, value: &impl Serialize, text: impl FnOnce() -> String) -> CliResult {
        let text = match self {
            Self::Text => text(),
            Self::Json => escape_json(
                &serde_json::to_string(value)
                    .map_err(|error| CliError::failure(format!("cannot make JSON: {error}")))?,
            ),
        };
        check_written(writeln!(anstream::stdout().lock(), "{}", text.trim_end()))
    }

    /// Prints what a command did.
    pub fn done(self, value: &impl Serialize, sentence: &str) -> CliResult {
        self.show(value, || escape(sentence))
    }

    /// Prints a list. With no items, a table is only a note, so that a pipe gets no rows.
    pub fn list<T: Serialize>(
        self,
        items: &[T],
        if_empty: &str,
        table: impl FnOnce(&[T]) -> Table,
    ) -> CliResult {
        if items.is_empty() && self == Self::Text {
            note(if_empty);
            return Ok(());
        }
        self.show(&items, || table(items).render(terminal_width()))
    }

    pub fn is_read_on_screen(self) -> bool {
        self == Self::Text && io::stdout().is_terminal()
    }
}

/// Prints stored bytes: as lines of escaped text on a terminal, and otherwise exactly.
pub fn print_bytes(bytes: &[u8]) -> CliResult {
    let mut stdout = io::stdout().lock();
    if !stdout.is_terminal() {
        return check_written(stdout.write_all(bytes).and_then(|()| stdout.flush()));
    }
    for line in text::payload(bytes).split_terminator('\n') {
        check_written(writeln!(stdout, "{}", escape(line)))?;
    }
    Ok(())
}

fn check_written(result: io::Result<()>) -> CliResult {
    match result {
        // The reader has all that it wants, as `head` does.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(CliError::failure(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

fn terminal_width() -> Option<usize> {
    terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into())
}

pub fn report(error: &CliError) {
    to_stderr(&format!("{BAD}error:{BAD:#} {}\n", escape(&mask_passwords(&error.message))));
    if let Some(hint) = &error.hint {
        to_stderr(&format!("{DIM} hint:{DIM:#} {}\n", escape(hint)));
    }
}

pub fn warn(message: &str) {
    to_stderr(&format!("{WARNING}warning:{WARNING:#} {}\n", escape(message)));
}

pub fn note(message: &str) {
    to_stderr(&format!("{}\n", escape(message)));
}

pub fn prompt(question: &str) {
    to_stderr(&escape(question));
}

/// `eprint!` would panic on a closed pipe, and there is nowhere left to report one.
fn to_stderr(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}
