//! The local times that an expression names, with no zone in sight.
//!
//! A *local time* is a date and time of day, counted in seconds since 1970-01-01 00:00:00.

use super::bits::Bits;
use super::calendar::Calendar;
use super::excluded_days::ExcludedDays;

pub(super) const DAY: i64 = 86_400;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Pattern {
    pub(super) seconds: Bits,
    pub(super) minutes: Bits,
    pub(super) hours: Bits,
    pub(super) calendar: Calendar,
    /// Neither the minute nor the hour starts with `*`: a clock change must not lose or repeat it.
    pub(super) fixed_time: bool,
}

impl Pattern {
    /// The first matching local time from `local_time` on.
    pub(super) fn first_from(
        &self,
        local_time: i64,
        excluded: Option<&ExcludedDays>,
    ) -> Option<i64> {
        let today = local_time.div_euclid(DAY);
        let later_today = self.first_time_from(local_time.rem_euclid(DAY) as u32);
        let day = self
            .calendar
            .first_from(if later_today.is_some() { today } else { today + 1 }, excluded)?;
        let time = if day == today { later_today } else { self.first_time_from(0) };
        Some(day * DAY + i64::from(time?))
    }

    /// The first matching time of day from `time` on, in seconds since midnight.
    fn first_time_from(&self, time: u32) -> Option<u32> {
        let (hour, minute, second) = (time / 3600, time / 60 % 60, time % 60);
        let first_in = |hour, minute| Some(hour * 3600 + minute * 60 + self.seconds.first_from(0)?);
        if self.hours.contains(hour) {
            if let Some(found) =
                self.seconds.first_from(second).filter(|_| self.minutes.contains(minute))
            {
                return Some(time - second + found);
            }
            if let Some(minute) = self.minutes.first_from(minute + 1) {
                return first_in(hour, minute);
            }
        }
        first_in(self.hours.first_from(hour + 1)?, self.minutes.first_from(0)?)
    }
}
