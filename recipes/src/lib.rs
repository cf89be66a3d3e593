//! The code of `docs/recipes.md`. A test checks that each block of that page occurs here.

pub mod mail;
#[cfg(feature = "diesel")]
pub mod with_diesel;
pub mod with_opentelemetry;
pub mod with_rusqlite;
#[cfg(feature = "sentry")]
pub mod with_sentry;
pub mod with_sqlx;
pub mod with_sqlx_sqlite;
pub mod with_tokio_postgres;
