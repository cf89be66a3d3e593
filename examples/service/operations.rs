//! Routes for monitoring, and for whoever is on call.

use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use metrics_exporter_prometheus::{BuildError, PrometheusBuilder, PrometheusHandle};
use punctual::{Health, JobHealth, JobStatus, Jobs};

use super::app::{App, Refusal, refusal};

/// In seconds. Without buckets the exporter makes summaries, which cannot be added up over replicas.
const BUCKETS: [f64; 12] =
    [0.001, 0.005, 0.025, 0.1, 0.5, 1.0, 5.0, 15.0, 60.0, 300.0, 900.0, 3600.0];

/// Call it before making `Jobs`.
pub fn install_metrics() -> Result<PrometheusHandle, BuildError> {
    let metrics = PrometheusBuilder::new().set_buckets(&BUCKETS)?.install_recorder()?;
    // Without upkeep, the exporter keeps every sample until something scrapes it.
    let exporter = metrics.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(Duration::from_secs(5)).await;
            exporter.run_upkeep();
        }
    });
    Ok(metrics)
}

pub fn routes() -> Router<App> {
    Router::new()
        .route("/ready", get(ready))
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

/// The readiness probe. It gives 503 while this replica cannot reach the store or has shut down.
async fn ready(State(app): State<App>) -> Result<(), Refusal> {
    app.jobs.call_async(Jobs::ping).await.map_err(refusal)
}

/// 503 if any job needs attention. Every replica gives the same answer, so point a monitor at it
/// and not a load balancer or a liveness probe, which would take them all out at once.
async fn health(State(app): State<App>) -> Result<(StatusCode, Json<Vec<JobHealth>>), Refusal> {
    let jobs = app.jobs.call_async(Jobs::health).await.map_err(refusal)?;
    let all_are_well = jobs.iter().all(is_well);
    Ok((if all_are_well { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(jobs)))
}

/// A pause does not end a stuck run, so it does not silence the monitor.
fn is_well(job: &JobHealth) -> bool {
    matches!(job.state, Health::Healthy | Health::Paused) && !job.stuck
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
