//! A schedule in words, with its next runs.

use std::time::{Duration, SystemTime};

use jiff::tz::TimeZone;

use super::time::{When, in_utc};
use crate::schedule::Schedule;

const RUNS_SHOWN: usize = 5;

pub(crate) struct SchedulePreview {
    pub words: String,
    pub text: String,
    pub runs: Vec<NextRun>,
}

pub(crate) struct NextRun {
    /// In the schedule's own zone.
    pub local: String,
    pub when: When,
}

impl SchedulePreview {
    /// For a schedule that would start now.
    pub fn proposed(schedule: &Schedule, now: SystemTime) -> Self {
        Self::new(schedule, schedule.upcoming(now), now)
    }

    /// For a schedule in force, whose next run the store knows.
    pub fn in_force(schedule: &Schedule, next_run: Option<SystemTime>, now: SystemTime) -> Self {
        let series = Series::of(schedule);
        Self::new(schedule, std::iter::successors(next_run, |&due| series.after(due)), now)
    }

    fn new(schedule: &Schedule, times: impl Iterator<Item = SystemTime>, now: SystemTime) -> Self {
        let zone = match schedule.zone() {
            Some("local") => TimeZone::system(),
            name => name.and_then(|name| TimeZone::get(name).ok()).unwrap_or(TimeZone::UTC),
        };
        let run = |time| {
            let local = in_utc(time).with_time_zone(zone.clone());
            let local = local.strftime("%a %-d %b %Y, %T %Z").to_string();
            NextRun { local, when: When::new(time, now) }
        };
        let runs = times.take(RUNS_SHOWN).map(run).collect();
        Self { words: schedule.describe(), text: schedule.to_string(), runs }
    }
}

/// The due times of a schedule that has already started.
pub(crate) struct Series(Schedule);

impl Series {
    pub fn of(schedule: &Schedule) -> Self {
        // `upcoming` starts a schedule afresh, and would add its first delay each time.
        Self(schedule.clone().first_after(Duration::ZERO))
    }

    pub fn after(&self, due: SystemTime) -> Option<SystemTime> {
        self.0.upcoming(due).find(|&time| time > due)
    }
}
