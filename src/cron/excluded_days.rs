//! A set of days on which nothing is to fire. A day is counted from 1 January 1970.

use jiff::SignedDuration;
use jiff::civil::{Date, date};

use super::bits::Bits;

/// The Gregorian calendar repeats after 400 years, weekdays included. That carries dates beyond
/// `jiff`'s range, and bounds the search for a date that does not exist.
pub(super) const CYCLE_DAYS: i64 = 146_097;
const EPOCH: Date = date(1970, 1, 1);
/// A leap year, so that it has every day that a yearly date can name.
pub(crate) const LEAP_YEAR: i16 = 2000;

pub(crate) fn day_of(date: Date) -> i64 {
    date.duration_since(EPOCH).as_hours() / 24
}

/// `None` outside the years -9999 to 9999.
pub(crate) fn date_of(day: i64) -> Option<Date> {
    EPOCH.checked_add(SignedDuration::from_secs(day.checked_mul(86_400)?)).ok()
}

/// Days of every year, and ranges of dates. Equal sets have one form, however they were listed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ExcludedDays {
    /// For each month from January, its days from zero.
    yearly: [Bits; 12],
    /// Inclusive and in order. No two touch.
    ranges: Vec<(i64, i64)>,
}

impl ExcludedDays {
    pub(crate) fn is_empty(&self) -> bool {
        self.ranges.is_empty() && self.yearly == [Bits::default(); 12]
    }

    pub(crate) fn contains(&self, day: i64) -> bool {
        let is_yearly = date_of(day.rem_euclid(CYCLE_DAYS)).is_some_and(|d| self.is_yearly(d));
        is_yearly || self.end_of_range(day).is_some()
    }

    /// Adds these days of [`LEAP_YEAR`] to every year. The range may wrap over New Year.
    pub(crate) fn add_yearly(&mut self, first: Date, last: Date) {
        let has = |day| match first <= last {
            true => first <= day && day <= last,
            false => first <= day || day <= last,
        };
        for day in leap_year().filter(|&day| has(day)) {
            let month = &mut self.yearly[day.month() as usize - 1];
            *month = month.with(day.day() as u32 - 1);
        }
    }

    pub(crate) fn add_range(&mut self, first: Date, last: Date) {
        let (mut first, mut last) = (day_of(first), day_of(last));
        let start = self.ranges.partition_point(|range| range.1 + 1 < first);
        let end = self.ranges.partition_point(|range| range.0 <= last + 1);
        for range in &self.ranges[start..end] {
            (first, last) = (first.min(range.0), last.max(range.1));
        }
        self.ranges.splice(start..end, [(first, last)]);
    }

    /// The yearly days, as inclusive ranges in [`LEAP_YEAR`]. The last may wrap over New Year.
    pub(crate) fn yearly_ranges(&self) -> Vec<(Date, Date)> {
        let mut ranges: Vec<(Date, Date)> = Vec::new();
        for day in leap_year().filter(|&day| self.is_yearly(day)) {
            match ranges.last_mut() {
                Some((_, last)) if day_of(*last) + 1 == day_of(day) => *last = day,
                _ => ranges.push((day, day)),
            }
        }
        if let [(first, end), .., (_, last)] = &mut ranges[..]
            && (*first, *last) == (date(LEAP_YEAR, 1, 1), date(LEAP_YEAR, 12, 31))
        {
            *last = *end;
            ranges.remove(0);
        }
        ranges
    }

    pub(crate) fn dated_ranges(&self) -> impl Iterator<Item = (Date, Date)> {
        self.ranges.iter().filter_map(|&(first, last)| date_of(first).zip(date_of(last)))
    }

    pub(super) fn yearly_in(&self, month: u32) -> Bits {
        self.yearly[month as usize]
    }

    /// The last day of the range of dates that holds `day`.
    pub(super) fn end_of_range(&self, day: i64) -> Option<i64> {
        let &(first, last) = self.ranges.get(self.ranges.partition_point(|range| range.1 < day))?;
        (first <= day).then_some(last)
    }

    fn is_yearly(&self, date: Date) -> bool {
        self.yearly_in(date.month() as u32 - 1).contains(date.day() as u32 - 1)
    }
}

fn leap_year() -> impl Iterator<Item = Date> {
    std::iter::successors(Some(date(LEAP_YEAR, 1, 1)), |day| day.tomorrow().ok()).take(366)
}
