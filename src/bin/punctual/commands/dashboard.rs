//! `dashboard`: serves the library's dashboard by itself.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use punctual::{Access, Dashboard, Jobs};
use serde_json::json;
use tokio::net::TcpListener;

use crate::error::{CliError, CliResult};
use crate::output::{Format, note, warn};

pub fn serve(jobs: &Jobs, format: Format, address: SocketAddr, read_only: bool) -> CliResult {
    let token = fresh_token()?;
    let dashboard = Dashboard::new(jobs, Access::token(&token)?);
    let dashboard = if read_only { dashboard.read_only() } else { dashboard };
    // The dashboard logs each action.
    tracing_subscriber::fmt().with_writer(io::stderr).log_internal_errors(false).init();

    let cannot_listen = |error| CliError::failure(format!("cannot listen on {address}: {error}"));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(cannot_listen)?.block_on(async {
        let listener = TcpListener::bind(address).await.map_err(cannot_listen)?;
        let bound = listener.local_addr().map_err(cannot_listen)?;
        let url = format!("http://{}/?token={token}", reachable(bound));
        format.done(&json!({ "url": url, "read_only": read_only }), &url)?;
        let powers = if read_only { "see" } else { "see and change" };
        note(&format!("Anyone with this URL can {powers} every job. Ctrl-C stops the dashboard."));
        if !address.ip().is_loopback() {
            warn("other machines can reach it, over plain HTTP; prefer loopback and an SSH tunnel");
        }
        let app = axum::Router::new().fallback_service(dashboard);
        axum::serve(listener, app).await.map_err(cannot_listen)
    })
}

fn fresh_token() -> CliResult<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|error| CliError::failure(format!("cannot make a token: {error}")))?;
    Ok(format!("{:032x}", u128::from_be_bytes(bytes)))
}

/// A browser cannot open `0.0.0.0`.
fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        let (v4, v6) = (Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into());
        address.set_ip(if address.is_ipv4() { v4 } else { v6 });
    }
    address
}
