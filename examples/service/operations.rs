//! Routes for monitoring, and for whoever is on call.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use punctual::{Health, JobHealth, JobStatus, Jobs};

use super::app::{App, Refusal, refusal};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/health", get(health))
        .route("/metrics", get(async |State(app): State<App>| app.metrics.render()))
        .route("/jobs", get(statuses))
        .route("/jobs/{job}/{action}", post(control))
}

/// It is mounted only if there is a token to guard it.
#[cfg(feature = "dashboard")]
pub fn dashboard(jobs: &Jobs) -> Result<Router<App>, punctual::Error> {
    use punctual::{Access, Dashboard};

    let Ok(token) = std::env::var("DASHBOARD_TOKEN") else { return Ok(Router::new()) };
    Ok(Router::new().nest_service("/dashboard", Dashboard::new(jobs, Access::token(token)?)))
}

/// 503 if any job needs attention. Every replica gives the same answer, so point a monitor at it
/// and not a load balancer or a liveness probe, which would take them all out at once.
async fn health(State(app): State<App>) -> Result<(StatusCode, Json<Vec<JobHealth>>), Refusal> {
    let jobs = app.jobs.call_async(Jobs::health).await.map_err(refusal)?;
    let is_well = jobs.iter().all(|job| matches!(job.state, Health::Healthy | Health::Paused));
    Ok((if is_well { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(jobs)))
}

async fn statuses(State(app): State<App>) -> Result<Json<Vec<JobStatus>>, Refusal> {
    app.jobs.call_async(Jobs::statuses).await.map(Json).map_err(refusal)
}

async fn control(
    State(app): State<App>,
    Path((job, action)): Path<(String, String)>,
) -> Result<Json<JobStatus>, Refusal> {
    let action = match action.as_str() {
        "pause" => Jobs::pause,
        "resume" => Jobs::resume,
        "run" => Jobs::run_now,
        _ => return Err((StatusCode::NOT_FOUND, "the actions are pause, resume and run".into())),
    };
    let call = move |jobs: &Jobs| action(jobs, &job).and_then(|()| jobs.status(&job));
    app.jobs.call_async(call).await.map(Json).map_err(refusal)
}
