//! Where the dashboard listens.

use std::net::{Ipv4Addr, SocketAddr};

/// Only a written IP address opens the dashboard to other machines.
pub fn parse(text: &str) -> Result<SocketAddr, &'static str> {
    let text = text.trim();
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text);
    let on_loopback = port.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback
        .or_else(|_| text.parse())
        .map_err(|_| "write a port, such as 8080, or an IP address and port, such as 0.0.0.0:8080")
}
