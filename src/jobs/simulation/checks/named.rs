//! The names of the checks on progress and on results, which a failure reports.

use std::fmt;

/// The function that makes each check says what it requires.
#[derive(Clone, Copy, Debug)]
pub enum Check {
    StartsInTime,
    SourcesTakeTurns,
    OutcomeCommitsInTime,
    OnRunAgrees,
    SuccessHasFollowUps,
    SharedOutageRepeatsNothing,
    KeyRunsAlone,
    RateLimitHolds,
    HistoryStaysBounded,
    DeletedRowKeepsLease,
    DeletedRunIsRecorded,
    CancelIsHeard,
    OwnKeyFollowUpYields,
    OutcomeResetsLostCount,
    StrandedOneShotsFail,
    GroupKeepsOrder,
    GroupLimitHolds,
    PausedGroupWaits,
    WaiterWaits,
    AdmittedInTime,
    ExcessIsHeld,
    TurnsAreEven,
}

impl Check {
    #[track_caller]
    pub fn fail(self, message: fmt::Arguments<'_>) -> ! {
        panic!("{self:?}: {message}")
    }
}
