//! Recurring jobs, and the routes whose state they look after.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fs};

use axum::Router;
use axum::extract::{Path, State};
use axum::routing::{get, post};
use punctual::{Job, JobStatus, Retry, Run, current};

use super::app::App;

const SESSION_LIFE: Duration = Duration::from_secs(30 * 60);

pub fn add_jobs(app: &App) -> Result<(), punctual::Error> {
    // These two tend this process's memory, so each replica runs them.
    let App { sessions, cache, metrics, .. } = app.clone();
    let refresh = move |_: &Run| {
        let online = sessions.lock().unwrap().len();
        *cache.lock().unwrap() = format!("{online} signed in\n");
        metrics.run_upkeep();
        Ok(())
    };
    let schedule = "every 5s; first after 0s".parse()?;
    app.jobs.add(Job::recurring("cache-refresh", schedule, refresh).per_process())?;

    let sessions = Arc::clone(&app.sessions);
    let clean_up = move |_: &Run| {
        sessions.lock().unwrap().retain(|_, seen| seen.elapsed() < SESSION_LIFE);
        Ok(())
    };
    let schedule = "1m after each run; jitter 5s".parse()?;
    app.jobs.add(Job::recurring("session-clean-up", schedule, clean_up).per_process())?;

    // This one is in the database, so it survives a restart and runs on one replica.
    let jobs = app.jobs.clone();
    let file = env::var_os("REPORT_FILE")
        .map_or_else(|| env::temp_dir().join("punctual-report.txt"), PathBuf::from);
    let report = move |_: &Run| {
        tracing::info!("writing the report to {}", file.display());
        let lines: Vec<_> = jobs.statuses()?.iter().map(JobStatus::to_string).collect();
        // Whoever is reading the last report holds a lock file. A shutdown ends this wait.
        while file.with_extension("lock").exists() {
            current::sleep(Duration::from_secs(1))?;
        }
        fs::write(&file, lines.join("\n"))?;
        tracing::info!("wrote the report");
        Ok(())
    };
    app.jobs.add(
        Job::recurring("nightly-report", "CRON_TZ=Europe/Berlin 30 3 * * *".parse()?, report)
            .retry(Retry::fixed(3, Duration::from_secs(300)))
            .timeout(Duration::from_secs(600)),
    )
}

pub fn routes() -> Router<App> {
    Router::new()
        .route("/", get(async |State(app): State<App>| app.cache.lock().unwrap().clone()))
        .route("/sessions/{user}", post(sign_in))
}

async fn sign_in(State(app): State<App>, Path(user): Path<String>) {
    app.sessions.lock().unwrap().insert(user, Instant::now());
}
