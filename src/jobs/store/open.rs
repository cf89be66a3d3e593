//! From a URL to a database.

use std::sync::Arc;

use super::backend::Backend;
use super::migration::Migrate;
use crate::error::{Error, ErrorKind};

/// What a store is opened for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    ReadOnly,
    ReadWrite(Migrate),
}

/// Opens the database that `url` names, or none for the memory store.
///
/// No message repeats the URL, which may hold a password.
#[cfg_attr(not(any(feature = "sqlite", feature = "postgres")), expect(unused_variables))]
pub(super) fn database(url: &str, access: Access) -> Result<Option<Arc<dyn Backend>>, Error> {
    let (scheme, rest) = url.split_once(':').unwrap_or_default();
    match scheme.to_ascii_lowercase().as_str() {
        "memory" if rest.is_empty() => Ok(None),
        #[cfg(feature = "sqlite")]
        "sqlite" => super::sqlite::open(rest, access).map(Some),
        #[cfg(not(feature = "sqlite"))]
        "sqlite" => Err(feature_is_off("sqlite")),
        #[cfg(feature = "postgres")]
        "postgres" | "postgresql" => super::postgres::open(rest, access).map(Some),
        #[cfg(not(feature = "postgres"))]
        "postgres" | "postgresql" => Err(feature_is_off("postgres")),
        _ => Err(Error::new(
            ErrorKind::InvalidConfig,
            "a store's URL must be `memory:`, `sqlite:PATH` or `postgres://...`",
        )),
    }
}

#[cfg(not(all(feature = "sqlite", feature = "postgres")))]
fn feature_is_off(feature: &str) -> Error {
    let message =
        format!("this store needs punctual's `{feature}` feature: enable it in Cargo.toml");
    Error::new(ErrorKind::InvalidConfig, message)
}
