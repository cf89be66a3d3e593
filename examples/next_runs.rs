//! Says what a schedule means, and prints its next runs in its zone.
//!
//! ```text
//! cargo run --example next_runs -- "weekdays at 9:30 Europe/Berlin" [COUNT] [START]
//! ```
//!
//! `START` is a time such as `2027-03-26T12:00Z`, and defaults to now.

use std::env;
use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::SystemTime;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use punctual::Schedule;

const SAMPLE: &str = "CRON_TZ=Europe/Berlin 30 2 * * MON-FRI";
const USAGE: &str = "usage: next_runs \"SCHEDULE\" [COUNT] [START], with the schedule in quotes";

fn main() -> ExitCode {
    let Err(error) = run(&env::args().skip(1).collect::<Vec<_>>()) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("{error}");
    ExitCode::FAILURE
}

fn run(arguments: &[String]) -> Result<(), Box<dyn Error>> {
    if arguments.len() > 3 || arguments.iter().any(|argument| argument == "--help") {
        return Err(USAGE.into());
    }
    let schedule: Schedule = arguments.first().map_or(SAMPLE, String::as_str).parse()?;
    let count = arguments.get(1).map_or(Ok(5), |count| count.parse());
    let count = count.map_err(|error| format!("COUNT must be a whole number: {error}\n{USAGE}"))?;
    let start = arguments.get(2).map_or(Ok(Timestamp::now()), |start| start.parse());
    let start = start.map_err(|error| format!("START must be like 2027-03-26T12:00Z: {error}"))?;

    let zone = match schedule.zone() {
        None | Some("UTC") => TimeZone::UTC,
        Some("local") => TimeZone::try_system()?,
        Some(name) => TimeZone::get(name)?,
    };
    let mut times = schedule.upcoming(SystemTime::try_from(start)?);
    let mut out = io::stdout().lock();
    writeln!(out, "{schedule}\n{}", schedule.describe())?;
    for _ in 0..count {
        let Some(time) = times.next() else { return Ok(writeln!(out, "  no more runs")?) };
        let time = Timestamp::try_from(time)?.to_zoned_datetime(zone.clone());
        writeln!(out, "  {}", time.strftime("%a %Y-%m-%d %H:%M:%S %:z %Z"))?;
    }
    Ok(())
}
