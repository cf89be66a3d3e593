//! Each tenant chooses when their report runs. The schedules are triggers, so the service needs no
//! table of its own for them, and they outlast a deploy.

use std::time::{Duration, SystemTime};

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use punctual::{Job, Jobs, Query, Retry, Schedule, Trigger};
use serde::Serialize;

use super::app::{App, Refusal, refusal};

const JOB: &str = "tenant-report";
const RUNS_SHOWN: usize = 5;

pub fn job() -> Job {
    Job::on_demand(JOB, |run| {
        tracing::info!("report for tenant {:?}", run.key());
        Ok(())
    })
    .retry(Retry::fixed(3, Duration::from_secs(60)).jitter(0.2))
    // Many tenants will choose the same hour.
    .max_running(4)
}

pub fn routes() -> Router<App> {
    Router::new()
        .route("/schedule-preview", post(preview))
        .route("/tenants/{tenant}/report", get(show).put(set).delete(delete))
}

#[derive(Serialize)]
struct Preview {
    description: String,
    next_runs: Vec<String>,
}

#[derive(Serialize)]
struct Report {
    schedule: Option<Schedule>,
    description: Option<String>,
    next_run: Option<String>,
    last_success: Option<String>,
    last_error: Option<String>,
}

/// Shows how the text is read, before anything is saved. An error's message is fit to show too.
async fn preview(text: String) -> Result<Json<Preview>, Refusal> {
    let schedule: Schedule = text.parse().map_err(refusal)?;
    let next_runs = schedule.upcoming(SystemTime::now()).take(RUNS_SHOWN).map_while(utc).collect();
    Ok(Json(Preview { description: schedule.describe(), next_runs }))
}

/// Creates the tenant's schedule, or changes it.
async fn set(app: State<App>, tenant: Path<String>, text: String) -> Result<Json<Report>, Refusal> {
    let trigger = Trigger::new(JOB, tenant.as_str(), text.parse().map_err(refusal)?);
    app.jobs.call_async(|jobs| jobs.set_trigger(trigger)).await.map_err(refusal)?;
    show(app, tenant).await
}

async fn show(State(app): State<App>, Path(tenant): Path<String>) -> Result<Json<Report>, Refusal> {
    let find = |jobs: &Jobs| Ok(jobs.triggers(&Query::job(JOB).key(tenant))?.items.pop());
    let Some(trigger) = app.jobs.call_async(find).await.map_err(refusal)? else {
        return Err((StatusCode::NOT_FOUND, "this tenant has no report schedule".into()));
    };
    Ok(Json(Report {
        description: trigger.schedule.as_ref().map(Schedule::describe),
        schedule: trigger.schedule,
        next_run: trigger.next_run.and_then(utc),
        last_success: trigger.last_success.and_then(utc),
        last_error: trigger.last_error,
    }))
}

async fn delete(State(app): State<App>, Path(tenant): Path<String>) -> Result<StatusCode, Refusal> {
    let remove = move |jobs: &Jobs| jobs.remove_trigger(JOB, &tenant);
    let existed = app.jobs.call_async(remove).await.map_err(refusal)?;
    Ok(if existed { StatusCode::NO_CONTENT } else { StatusCode::NOT_FOUND })
}

/// `None` past the year 9999, which a tenant's "every 99999 years" would reach.
fn utc(time: SystemTime) -> Option<String> {
    jiff::Timestamp::try_from(time).ok().map(|time| format!("{time:.0}"))
}
