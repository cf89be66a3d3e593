//! The dates between which a schedule runs, and the days on which it does not.

#[cfg(feature = "cron")]
use crate::cron::excluded_days::ExcludedDays;
use crate::time::{Moment, SECOND};

/// The start of the year 1 and the end of the year 9999, between which a date can be written.
pub(super) const EARLIEST: Moment = -62_135_596_800 * SECOND;
#[cfg(feature = "cron")]
pub(super) const LATEST: Moment = 253_402_300_800 * SECOND - 1;

/// Both ends are inclusive.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct DateLimits {
    pub(super) from: Option<Moment>,
    pub(super) until: Option<Moment>,
    #[cfg(feature = "cron")]
    pub(super) except: ExcludedDays,
}

impl DateLimits {
    pub(super) fn has_exclusions(&self) -> bool {
        #[cfg(feature = "cron")]
        return !self.except.is_empty();
        #[cfg(not(feature = "cron"))]
        false
    }

    /// `moment`, or if its day in UTC is excluded, the start of the next day that is not.
    pub(super) fn skip_excluded_days(&self, moment: Moment) -> Option<Moment> {
        #[cfg(feature = "cron")]
        if self.has_exclusions() {
            const DAY: Moment = 86_400 * SECOND;
            let day = moment.div_euclid(DAY).try_into().ok()?;
            let allowed = crate::cron::calendar::first_allowed_day(day, &self.except)?;
            return Some(moment.max(Moment::from(allowed) * DAY));
        }
        Some(moment)
    }
}
