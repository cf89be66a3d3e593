//! A payload is bytes: nothing here decodes or trims it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::args::PayloadOptions;
use crate::error::{CliError, CliResult};

/// The library's limit. Stopping here refuses a huge or endless file at once.
const LARGEST: usize = 1 << 20;

/// Reads a file, or standard input for `-`.
fn read(path: &Path) -> CliResult<Vec<u8>> {
    let bytes = if path == Path::new("-") {
        read_past_limit(io::stdin())
    } else {
        File::open(path).and_then(read_past_limit)
    };
    let bytes = bytes.map_err(|error| {
        CliError::failure(format!("cannot read the payload file {path:?}: {error}"))
    })?;
    if bytes.len() > LARGEST {
        return Err(CliError::failure(format!(
            "the payload file {path:?} is over the 1 MiB limit"
        ))
        .hint("keep the data elsewhere, and make its id the payload"));
    }
    Ok(bytes)
}

fn read_past_limit(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(LARGEST as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// `None` if neither option was given.
pub fn bytes_of(options: PayloadOptions) -> CliResult<Option<Vec<u8>>> {
    match options.payload {
        Some(text) => Ok(Some(text.into_encoded_bytes())),
        None => options.payload_file.as_deref().map(read).transpose(),
    }
}
