//! Opens the store, and checks the names of jobs against it.

use punctual::{JobHealth, Jobs, Store};

use crate::args::Command;
use crate::error::{CliError, CliResult};
use crate::output::progress::while_showing;

/// How alike two names must be, from 0 to 1, for one to be offered in place of the other.
const SIMILAR: f64 = 0.8;

pub fn required_url(url: Option<&str>) -> CliResult<&str> {
    let error = match url.unwrap_or_default().trim() {
        "" => CliError::usage("no store was given"),
        url if url.eq_ignore_ascii_case("memory:") => CliError::store_unavailable(
            "a memory store can be seen only from inside its own process",
        ),
        url => return Ok(url),
    };
    Err(error.hint("pass --store URL or set PUNCTUAL_STORE, to sqlite:PATH or postgres://..."))
}

/// A store that is opened `read_only` needs only the right to read.
pub fn open(url: Option<&str>, read_only: bool) -> CliResult<Jobs> {
    let url = required_url(url)?;
    let open = if read_only { Store::open_read_only } else { Store::open_existing };
    let store = while_showing("Connecting to the store", || open(url))
        .map_err(|error| CliError::store_unavailable(error.to_string()))?;
    Ok(Jobs::client(store)?)
}

pub fn only_looks(command: &Command) -> bool {
    matches!(
        command,
        Command::Health
            | Command::Status { .. }
            | Command::Running
            | Command::Instances
            | Command::History { .. }
            | Command::OneShots { .. }
            | Command::Groups(_)
            | Command::Triggers { .. }
            | Command::Wait { .. }
            | Command::Dashboard { read_only: true, .. }
    )
}

/// A database takes work for any name and lists nothing for a wrong one, which would hide a typo.
pub fn find_job(jobs: &Jobs, name: &str) -> CliResult<JobHealth> {
    let mut known = jobs.health()?;
    if let Some(index) = known.iter().position(|job| job.name == name) {
        return Ok(known.swap_remove(index));
    }
    let typed = name.trim().to_lowercase();
    let nearest = known
        .iter()
        .map(|job| (strsim::jaro_winkler(&typed, &job.name.to_lowercase()), &job.name))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    let hint = match nearest {
        Some((SIMILAR.., nearest)) => format!("did you mean {nearest:?}?"),
        Some(_) => "`punctual health` lists the jobs".into(),
        None => "this store has no jobs at all; check that it is the application's".into(),
    };
    Err(CliError::failure(format!("no job is named {name:?}")).hint(hint))
}

/// Like [`find_job`], for what only an on-demand job has: `things` is "one-shots", "groups" or "triggers".
pub fn find_on_demand_job(jobs: &Jobs, name: &str, things: &str) -> CliResult<JobHealth> {
    let job = find_job(jobs, name)?;
    if job.schedule.is_some() {
        return Err(CliError::failure(format!(
            "{name:?} is a recurring job, so it has no {things}"
        ))
        .hint("`punctual run JOB` runs it now, and `punctual history JOB` lists its runs"));
    }
    Ok(job)
}
