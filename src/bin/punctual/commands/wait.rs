//! `wait`: how a one-shot ends.

use std::time::Duration;

use punctual::{Jobs, OneShotState, Query};

use super::health::warn_if_held_back;
use super::lists::lower_case;
use crate::client::find_on_demand_job;
use crate::error::{CliError, CliResult};
use crate::output::json::OneShotWithText;
use crate::output::progress::while_showing;
use crate::output::{Format, print_bytes};

pub fn wait(
    jobs: &Jobs,
    format: Format,
    job: &str,
    key: &str,
    timeout: Option<Duration>,
) -> CliResult {
    let health = find_on_demand_job(jobs, job, "one-shots")?;
    let mut found = jobs.one_shots(&Query::job(job).key(key))?.items.pop();
    if let Some(one_shot) = &found
        && !matches!(one_shot.state, OneShotState::Succeeded | OneShotState::Failed)
    {
        if one_shot.state != OneShotState::Running {
            warn_if_held_back(&health);
        }
        found = while_showing("Waiting", || jobs.wait(job, key, timeout.unwrap_or(Duration::MAX)))?;
    }
    let Some(one_shot) = found else {
        return Err(CliError::gone(format!("{job:?} has no one-shot with the key {key:?}")).hint(
            "it may have been cancelled, or have succeeded and not been kept; \
             `punctual history JOB --key KEY` lists its runs",
        ));
    };
    if format == Format::Json {
        format.show(&OneShotWithText::new(&one_shot), String::new)?;
    } else if let Some(output) = &one_shot.output {
        print_bytes(output)?;
    }
    match one_shot.state {
        OneShotState::Succeeded => Ok(()),
        OneShotState::Failed => {
            let error = one_shot.error.unwrap_or_default();
            Err(CliError::failure(format!("{key:?} has failed for good: {error}")))
        }
        state => {
            let state = lower_case(state);
            Err(CliError::timed_out(format!(
                "the timeout has passed, and {key:?} is still {state}"
            )))
        }
    }
}
