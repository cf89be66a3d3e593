//! Creating the tables, and bringing them up to date in recorded steps.
//!
//! Each database lists its steps and runs them in its own `migrate.rs`. This is what they share.

#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub(super) mod steps;

/// What to do about tables that are missing or out of date.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Migrate {
    /// Refuse the database.
    Never,
    /// Migrate, unless that would hold up a service's start for long.
    WithinDeadline,
    /// Migrate, however long it takes.
    UntilDone,
}
