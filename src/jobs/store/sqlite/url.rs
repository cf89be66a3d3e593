//! From a URL to a file.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::error::{Error, ErrorKind};
use crate::jobs::store::open::Access;

const IN_MEMORY: &str = "for a store in memory, write `memory:`";

pub(super) struct Location {
    /// Absolute, so that SQLite never reads it as a URI.
    pub path: PathBuf,
    pub may_create: bool,
}

impl Location {
    /// `url` is what follows `sqlite:`.
    pub fn parse(url: &str, access: Access) -> Result<Self, Error> {
        Self::read(url, access).map_err(|cause| {
            Error::new(ErrorKind::InvalidConfig, format!("the SQLite URL cannot be used: {cause}"))
        })
    }

    fn read(url: &str, access: Access) -> Result<Self, String> {
        let url = url.strip_prefix("//").unwrap_or(url).trim_start();
        let (written, query) = url.split_once('?').unwrap_or((url, ""));
        let mut may_create = true;
        for option in query.split('&').filter(|option| !option.is_empty()) {
            match option {
                "mode=rwc" => may_create = true,
                "mode=rw" => may_create = false,
                "mode=ro" if access == Access::ReadOnly => may_create = false,
                "cache=private" | "immutable=0" | "immutable=false" => {}
                "mode=memory" => return Err(format!("it has `mode=memory`; {IN_MEMORY}")),
                _ => {
                    // The value of another option might be a key.
                    let name = option.split('=').next().filter(|name| *name != "mode");
                    let shown = name.unwrap_or(option).escape_debug();
                    return Err(format!(
                        "the option `{shown}` is not supported; use `mode=rwc` or `mode=rw`"
                    ));
                }
            }
        }
        // Decoding must not start an empty store beside a file that has the name as it is written.
        let path = if Path::new(written).is_file() { written.into() } else { decode(written)? };
        Ok(Self { path: std::path::absolute(path).map_err(|cause| cause.to_string())?, may_create })
    }
}

fn decode(written: &str) -> Result<String, String> {
    let path = match written.strip_prefix("file:") {
        Some(uri) => match uri.strip_prefix("//") {
            Some(rest) => Some(rest.strip_prefix("localhost").unwrap_or(rest))
                .filter(|path| path.starts_with('/'))
                .ok_or("after `file://`, write an absolute path")?,
            None => uri,
        },
        None => written,
    };
    let path = percent_decode_str(path).decode_utf8();
    match &*path.map_err(|_| "its path is not UTF-8 once decoded; write `%` as %25")? {
        "" => Err("it names no file; write `sqlite:PATH`".into()),
        ":memory:" => Err(IN_MEMORY.into()),
        path => Ok(path.into()),
    }
}
