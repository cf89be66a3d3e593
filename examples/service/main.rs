//! A web service that signs users up, sends their mail, runs each tenant's report and does its own
//! maintenance. Start with `sign_up.rs`, which enqueues in the service's own transaction, and
//! `trace.rs`, which links each request to its runs.
//!
//! ```text
//! cargo run --example service --features json,metrics,serde,sqlite-bundled,tokio [FILE]
//!
//! curl localhost:3000/users --json '{"email": "ada@example.com", "name": "Ada"}' \
//!     -H 'traceparent: 00-0123456789abcdef0123456789abcdef-0123456789abcdef-01'
//!
//! curl localhost:3000/ready
//! curl localhost:3000/health
//! curl localhost:3000/jobs
//! curl localhost:3000/metrics
//! curl -X POST localhost:3000/jobs/nightly-report/run      # or pause, resume
//! curl -X POST localhost:3000/sessions/ada
//! curl -X POST 'localhost:3000/reminders/ada?in=5s' -d 'water the plants'
//!
//! curl localhost:3000/schedule-preview -d 'weekdays at 9:00 Asia/Tokyo'
//! curl -X PUT localhost:3000/tenants/acme/report -d 'weekdays at 9:00 Asia/Tokyo'
//! curl localhost:3000/tenants/acme/report                  # or -X DELETE
//! ```
//!
//! The users and the jobs share one SQLite file, by default `punctual-service.db` in the temporary
//! folder. `PORT` and `REPORT_FILE` override the port and where the nightly report goes, and `GRACE`
//! how long runs may go on after SIGTERM.
//!
//! With the `dashboard` feature, and a secret of 16 characters or more in `DASHBOARD_TOKEN`, the
//! dashboard is at `localhost:3000/dashboard`.
//!
//! It listens on loopback and its other routes are open. A real service puts its login before them.

mod app;
mod maintenance;
mod operations;
mod reminders;
mod sign_up;
mod tenant_reports;
mod trace;

use std::error::Error;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, io};

use axum::middleware;
use punctual::prelude::*;
use punctual::{Jobs, ScheduledThreadPoolExecutor, Store};
use rusqlite::Connection;
use tokio::net::TcpListener;
use tokio::signal;

use self::app::App;

/// Kubernetes kills a process 30 s after SIGTERM, and stopped runs need a moment before that.
const DEFAULT_GRACE: Duration = Duration::from_secs(25);

fn main() -> Result<(), Box<dyn Error>> {
    let file = env::args_os().nth(1).map(PathBuf::from);
    serve(&file.unwrap_or_else(|| env::temp_dir().join("punctual-service.db")))
}

#[tokio::main]
pub(crate) async fn serve(file: &Path) -> Result<(), Box<dyn Error>> {
    tracing_subscriber::fmt().init();
    let metrics = operations::install_metrics()?;
    let executor = ScheduledThreadPoolExecutor::new(2)?;
    let jobs = Jobs::with_store(&executor, Store::open(&format!("sqlite:{}", file.display()))?)?;
    let database = Connection::open(file)?;
    database.execute(sign_up::CREATE_TABLE, [])?;
    let database = Arc::new(Mutex::new(database));
    let app = App { jobs, database, metrics, sessions: Arc::default(), cache: Arc::default() };

    // This comes first, since a job's stored work may start as soon as the job is added.
    trace::trace_jobs(&app.jobs);
    maintenance::add_jobs(&app)?;
    app.jobs.add(reminders::job())?;
    app.jobs.add(sign_up::job())?;
    app.jobs.add(tenant_reports::job())?;
    let routes = maintenance::routes()
        .merge(operations::routes())
        .merge(reminders::routes())
        .merge(sign_up::routes())
        .merge(tenant_reports::routes())
        .layer(middleware::from_fn(trace::trace_request));
    #[cfg(feature = "dashboard")]
    let routes = routes.merge(operations::dashboard(&app.jobs)?);

    let stop = stop_signal()?;
    let port = env::var("PORT").map_or(Ok(3000), |port| port.parse())?;
    let grace = env::var("GRACE").map_or(Ok(DEFAULT_GRACE), |it| humantime::parse_duration(&it))?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    tracing::info!("listening on http://{}", listener.local_addr()?);
    axum::serve(listener, routes.with_state(app)).with_graceful_shutdown(stop).await?;

    // Requests have drained, so nothing enqueues any more. Now let the runs in progress end.
    executor.shutdown();
    tracing::info!("waiting for running jobs");
    if tokio::time::timeout(grace, executor.terminated()).await.is_err() {
        // Dropping the executor then waits briefly for these runs to go back to the store.
        tracing::warn!("interrupting the runs that did not end in time");
        executor.shutdown_now();
    }
    tracing::info!("stopped: {}", executor.stats());
    Ok(())
}

/// Ctrl-C or SIGTERM. It listens from this call on, not only once it is awaited.
#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal::unix::signal(signal::unix::SignalKind::interrupt())?;
    let mut terminate = signal::unix::signal(signal::unix::SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal::windows::ctrl_c()?;
    Ok(async move { _ = interrupt.recv().await })
}
