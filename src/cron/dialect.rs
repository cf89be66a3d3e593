//! The systems whose cron expressions are read.

/// The system that a cron expression was written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// A crontab: five fields, or six with leading seconds. Sunday is 0 or 7. If both
    /// day fields are set either may match, unless one starts with `*`.
    Unix,
    /// Spring: six fields. Sunday is 0 or 7. Both day fields must match.
    Spring,
    /// Quartz and the `cron` crate: six fields, or seven with a year. Sunday is 1. Both day fields
    /// must match, as in that crate; Quartz itself wants `?` in one of them.
    Quartz,
    /// A Kubernetes CronJob, and Go's `robfig/cron`: as [`Unix`](Self::Unix), except that a stepped
    /// `*/n` counts as set, so either day field may then match.
    Kubernetes,
}

impl Dialect {
    pub(super) const ALL: [Self; 4] = [Self::Unix, Self::Spring, Self::Quartz, Self::Kubernetes];
    /// Those that six fields without a prefix may be written for.
    pub(super) const GUESSED: [Self; 3] = [Self::Unix, Self::Spring, Self::Quartz];

    pub(super) fn prefix(self) -> &'static str {
        match self {
            Self::Unix => "unix:",
            Self::Spring => "spring:",
            Self::Quartz => "quartz:",
            Self::Kubernetes => "kubernetes:",
        }
    }
}
