//! A schedule in words, with its next runs.

use std::time::SystemTime;

use jiff::tz::TimeZone;

use super::time::{When, in_utc};
use crate::jobs::JobHealth;
use crate::schedule::Schedule;

const RUNS_SHOWN: usize = 5;
pub(crate) const UNREADABLE: &str = "Its schedule cannot be read";

pub(crate) struct SchedulePreview {
    pub words: String,
    pub text: String,
    pub runs: Vec<NextRun>,
    /// Why the runs will not come at those times.
    pub warning: Option<String>,
}

pub(crate) struct NextRun {
    /// In the schedule's own zone.
    pub local: String,
    pub when: When,
}

impl SchedulePreview {
    pub fn new(
        schedule: &Schedule,
        times: impl Iterator<Item = SystemTime>,
        now: SystemTime,
    ) -> Self {
        let zone = zone_of(schedule);
        let run = |time| {
            let local = in_utc(time).with_time_zone(zone.clone());
            let local = local.strftime("%a %-d %b %Y, %T %Z").to_string();
            NextRun { local, when: When::due(time, now) }
        };
        let runs = times.take(RUNS_SHOWN).map(run).collect();
        Self { words: schedule.describe(), text: schedule.to_string(), runs, warning: None }
    }

    pub fn with_warning(self, warning: Option<String>) -> Self {
        Self { warning, ..self }
    }
}

pub(crate) fn zone_of(schedule: &Schedule) -> TimeZone {
    match schedule.zone() {
        Some("local") => TimeZone::system(),
        name => name.and_then(|name| TimeZone::get(name).ok()).unwrap_or(TimeZone::UTC),
    }
}

/// The text of a stored schedule, whether or not it can be read.
pub(crate) fn stored_text(schedule: &Option<Schedule>, unreadable: &Option<String>) -> String {
    match schedule {
        Some(schedule) => schedule.to_string(),
        None => unreadable.clone().unwrap_or_default(),
    }
}

/// Only such a job has one-shots and triggers.
pub(crate) fn is_on_demand(job: &JobHealth) -> bool {
    job.schedule.is_none() && job.unreadable_schedule.is_none()
}
