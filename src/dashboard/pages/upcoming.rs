//! The overview's timeline: what each job has due in the next 24 hours.

use std::time::SystemTime;

use crate::dashboard::charts::axis::Tick;
use crate::dashboard::charts::timeline::{DueSpan, Lane, next_day};
use crate::dashboard::view::runs::NameLink;
use crate::dashboard::view::schedule::{is_on_demand, zone_of};
use crate::dashboard::view::time::in_utc;
use crate::error::Error;
use crate::jobs::{JobHealth, Jobs, Query};
use crate::schedule::Schedule;

/// How many of a job's triggers, and of its one-shots, are drawn.
const MOST_READ: usize = 25;

pub(super) struct Upcoming {
    pub ticks: Vec<Tick>,
    pub rows: Vec<UpcomingRow>,
}

pub(super) struct UpcomingRow {
    pub job: NameLink,
    pub spans: Vec<DueSpan>,
    /// The job has more work than was read.
    pub is_partial: bool,
    /// The next run, if its schedule has a zone other than UTC: "03:00 CET".
    pub in_own_zone: Option<String>,
}

impl UpcomingRow {
    /// Whether work is due in every slot, apart from one that has just passed.
    pub fn is_all_day(&self) -> bool {
        self.spans.iter().any(|span| span.width.0 > 0.99)
    }
}

impl Upcoming {
    pub fn load(jobs: &Jobs, shown: &[&JobHealth], now: SystemTime) -> Result<Self, Error> {
        let axis = next_day(now);
        let mut rows = Vec::new();
        for job in shown {
            let (Some(next_run), None) = (job.next_run, &job.unreadable_schedule) else { continue };
            let mut lane = Lane::new(axis);
            if lane.mark(next_run).is_none() {
                continue;
            }
            lane.mark_all(job.next_runs());
            let is_partial = is_on_demand(job) && mark_stored_work(jobs, job, &mut lane)?;
            rows.push(UpcomingRow {
                job: NameLink::job(&job.name),
                spans: lane.spans(),
                is_partial,
                in_own_zone: job.schedule.as_ref().and_then(|it| in_own_zone(it, next_run)),
            });
        }
        Ok(Self { ticks: axis.ticks(8), rows })
    }

    pub fn partial_note(&self) -> Option<String> {
        let is_partial = self.rows.iter().any(|row| row.is_partial);
        is_partial
            .then(|| format!("* Only its first {MOST_READ} one-shots and triggers are drawn."))
    }
}

fn in_own_zone(schedule: &Schedule, time: SystemTime) -> Option<String> {
    if schedule.zone()? == "UTC" {
        return None;
    }
    Some(in_utc(time).with_time_zone(zone_of(schedule)).strftime("%R %Z").to_string())
}

/// Returns whether more may be due than it marked.
fn mark_stored_work(jobs: &Jobs, job: &JobHealth, lane: &mut Lane) -> Result<bool, Error> {
    let query = Query::job(&job.name).limit(MOST_READ);
    let triggers = jobs.triggers(&query)?;
    for trigger in &triggers.items {
        lane.mark_all(trigger.next_runs());
    }
    let mut is_partial = triggers.next.is_some();
    if job.waiting > 0 {
        let soonest = jobs.one_shots(&query)?;
        let mut due = soonest.items.iter().filter_map(|one_shot| one_shot.next_run);
        let all_fit = due.all(|time| lane.mark(time).is_some());
        is_partial |= all_fit && soonest.next.is_some() && job.waiting > MOST_READ as u64;
    }
    Ok(is_partial)
}
