//! Each driver's recipe, against a real database.
#![cfg(unix)]

mod app;
#[path = "../../../tests/support/postgres.rs"]
mod postgres;
#[cfg(feature = "diesel")]
mod with_diesel;
mod with_rusqlite;
mod with_sqlx;
mod with_tokio_postgres;
