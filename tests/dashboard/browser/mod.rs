//! The dashboard in headless Chromium.

mod double_clicks;
mod nginx;
mod reading;
mod tasks;
mod webdriver;

use axum::Router;
use tokio::runtime::Runtime;

/// Serves on a loopback port until the runtime is dropped.
fn serve_app(app: Router) -> (Runtime, u16) {
    let runtime = Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let port = listener.local_addr().unwrap().port();
    runtime.spawn(axum::serve(listener, app).into_future());
    (runtime, port)
}
