//! What the routes and the jobs share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::http::StatusCode;
use metrics_exporter_prometheus::PrometheusHandle;
use punctual::{ErrorKind, Jobs};
use rusqlite::Connection;

#[derive(Clone)]
pub struct App {
    pub jobs: Jobs,
    /// The service's own connection to the file that also holds the jobs.
    pub database: Arc<Mutex<Connection>>,
    pub metrics: PrometheusHandle,
    /// When each user was last seen.
    pub sessions: Arc<Mutex<HashMap<String, Instant>>>,
    /// The front page.
    pub cache: Arc<Mutex<String>>,
}

pub type Refusal = (StatusCode, String);

pub fn refusal(error: punctual::Error) -> Refusal {
    let status = match error.kind() {
        ErrorKind::UnknownJob => StatusCode::NOT_FOUND,
        ErrorKind::InvalidInput | ErrorKind::InvalidSchedule => StatusCode::BAD_REQUEST,
        _ => StatusCode::SERVICE_UNAVAILABLE,
    };
    (status, error.to_string())
}
