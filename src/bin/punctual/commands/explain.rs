//! `explain`: what a schedule means.

use std::time::SystemTime;

use jiff::Timestamp;
use punctual::Schedule;
use serde_json::json;

use crate::error::{CliError, CliResult};
use crate::input::time::zone_named;
use crate::output::Format;
use crate::output::table::details;
use crate::output::time::{formatted, relative};

const RUNS_SHOWN: usize = 5;

pub fn explain(format: Format, schedule: &Schedule) -> CliResult {
    let words = schedule.describe();
    let upcoming = schedule.upcoming(SystemTime::now()).take(RUNS_SHOWN);
    let runs = Vec::from_iter(upcoming.take_while(|&time| Timestamp::try_from(time).is_ok()));
    if runs.is_empty() {
        return Err(CliError::failure(format!("the schedule has no run to come: {words}")));
    }
    let zone = zone_named(schedule.zone().unwrap_or("UTC")).map_err(CliError::failure)?;
    let exact = |run, pattern| formatted(run, zone.clone(), pattern);
    let value = json!({
        "schedule": schedule,
        "description": words,
        "zone": schedule.zone(),
        "next_runs": Vec::from_iter(runs.iter().map(|&run| exact(run, "%FT%T%.f%:z"))),
    });
    format.show(&value, || {
        let line = |&run| format!("{}  {}", exact(run, "%a %F %T %Z"), relative(run));
        details([
            ("Schedule", words.into()),
            ("Written as", schedule.to_string().into()),
            ("Next runs", Vec::from_iter(runs.iter().map(line)).join("\n").into()),
        ])
    })
}
