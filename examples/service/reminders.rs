//! A delayed callback for each user.

use std::collections::HashMap;
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::routing::post;
use punctual::{Job, OneShot, Retry, Run};
use tokio::runtime::Handle;

use super::app::{App, Refusal, refusal};

pub fn job() -> Job {
    let remind = async |run: Run| {
        tracing::info!("reminder for {}: {}", run.key(), std::str::from_utf8(run.payload())?);
        Ok(())
    };
    Job::on_demand_async("reminder", Handle::current(), remind)
        .retry(Retry::exponential(5, Duration::from_secs(1), Duration::from_secs(60)))
        .concurrency(100)
}

pub fn routes() -> Router<App> {
    Router::new().route("/reminders/{user}", post(set_reminder).delete(cancel_reminder))
}

/// A user has one reminder: the key makes a second replace the first.
async fn set_reminder(
    State(app): State<App>,
    Path(user): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    text: String,
) -> Result<StatusCode, Refusal> {
    let delay = humantime::parse_duration(query.get("in").map_or("0s", String::as_str))
        .map_err(|error| (StatusCode::BAD_REQUEST, format!("in: {error}")))?;
    let reminder = OneShot::new("reminder").key(user).after(delay).payload(text);
    app.jobs.enqueue_async(reminder).await.map_err(refusal)?;
    Ok(StatusCode::ACCEPTED)
}

async fn cancel_reminder(
    State(app): State<App>,
    Path(user): Path<String>,
) -> Result<StatusCode, Refusal> {
    let existed = app.jobs.cancel_async("reminder", &user).await.map_err(refusal)?;
    Ok(if existed { StatusCode::NO_CONTENT } else { StatusCode::NOT_FOUND })
}
