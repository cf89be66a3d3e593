//! Who is calling a store, and for how long they wait.

use std::time::Duration;

/// The longest that a small call to a database takes, the wait for a connection included.
pub(crate) const CALL_DEADLINE: Duration = Duration::from_secs(5);

/// What a transaction is for. A store shares out its connections by this, so that the application's
/// calls cannot crowd out the runner's, and no call delays a renewal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// The application reads.
    Report,
    /// The application writes.
    Request,
    /// The application writes a large batch, which would keep its other writes waiting.
    Bulk,
    /// The runner reads, to find what is due.
    Poll,
    /// The runner admits the one-shots of groups.
    #[cfg_attr(not(any(feature = "sqlite", feature = "postgres")), expect(dead_code))]
    Admit,
    /// The runner takes leases.
    Claim,
    /// The runner writes outcomes.
    Finish,
    /// The runner extends its leases.
    Renew,
    /// Heartbeats, pruning and batched deletes.
    Maintain,
}

impl Purpose {
    /// The application waits for a locked row. The runner has other work to get on with.
    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    pub fn waits_for_locks(self) -> bool {
        matches!(self, Self::Request | Self::Bulk)
    }
}
