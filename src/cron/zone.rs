//! A named time zone, as offsets and the instants at which they change, in Unix seconds.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::excluded_days::CYCLE_DAYS;
use super::pattern::DAY;
use crate::text_cleanup::{self, Cause, quote};
use crate::time::{Moment, SECOND};

const LOCAL: &str = "local";
const CYCLE: i64 = CYCLE_DAYS * DAY;
/// Six cycles either side of 1970 hold every change that is not a yearly rule, within `jiff`'s range.
const RECORDED: i64 = 6 * CYCLE;

/// Zones are equal if their names are, so `local` is never the zone that it stands for today.
#[derive(Clone)]
pub(crate) struct Zone {
    name: Cow<'static, str>,
    rules: TimeZone,
}

impl Zone {
    pub(crate) fn utc() -> Self {
        Self { name: "UTC".into(), rules: TimeZone::UTC }
    }

    pub(super) fn named(name: &str) -> Result<Self, Cause> {
        let name = text_cleanup::tidy(text_cleanup::unquote(name));
        if name.eq_ignore_ascii_case("UTC") {
            return Ok(Self::utc());
        }
        if name.eq_ignore_ascii_case(LOCAL) {
            let rules = TimeZone::try_system().map_err(|error| {
                format!("the local time zone is unknown ({error}); set TZ, or name a zone")
            })?;
            return Ok(Self { name: LOCAL.into(), rules });
        }
        let rules = TimeZone::get(&name).ok().filter(|rules| !rules.is_unknown());
        let rules = rules.ok_or_else(|| {
            let mend = if jiff::tz::db().is_definitively_empty() {
                "this system has no time zone database, so install tzdata"
            } else {
                "use an IANA name such as Europe/Berlin or America/New_York, UTC, or local"
            };
            format!("{} is an unknown time zone; {mend}", quote(&name))
        })?;
        Ok(Self { name: rules.iana_name().unwrap_or(&name).to_owned().into(), rules })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// What the zone's clock shows at `instant`.
    pub(super) fn reading_at(&self, instant: i64) -> i64 {
        instant + i64::from(self.rules.to_offset(stand_in(instant).0).seconds())
    }

    /// The day that the zone's clock shows at `moment`, counted from 1 January 1970.
    pub(crate) fn day_of(&self, moment: Moment) -> i64 {
        let instant = moment.div_euclid(SECOND).clamp(-(1 << 62), 1 << 62) as i64;
        self.reading_at(instant).div_euclid(DAY)
    }

    /// The first change after `instant`.
    pub(super) fn next_change(&self, instant: i64) -> Option<i64> {
        let (timestamp, shift) = stand_in(instant);
        Some(self.rules.following(timestamp).next()?.timestamp().as_second() + shift)
    }

    /// The changes before `instant`, latest first.
    pub(super) fn changes_before(&self, instant: i64) -> impl Iterator<Item = i64> {
        let (timestamp, shift) = stand_in(instant);
        self.rules.preceding(timestamp).map(move |change| change.timestamp().as_second() + shift)
    }
}

impl PartialEq for Zone {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Zone {}

/// A timestamp under the same rules as `instant`, and what to add to the changes around it.
///
/// Nothing changes in the distant past, and the distant future repeats with the calendar.
fn stand_in(instant: i64) -> (Timestamp, i64) {
    let shift = (instant - RECORDED).max(0) / CYCLE * CYCLE;
    let second = (instant - shift).max(-RECORDED);
    (Timestamp::from_second(second).expect("within seven cycles of 1970"), shift)
}
