//! Reads a connection URL. No message from here repeats text that could be part of a password.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::Host;

use super::errors::describe;
use super::tls::TlsOptions;
use crate::{Error, ErrorKind};

/// Short enough that a call's deadline leaves time for the next host.
const TIMEOUT_FOR_EACH_HOST: Duration = Duration::from_secs(2);

const FORM: &str = "write postgres://USER:PASSWORD@HOST/DATABASE";

/// Splits what follows the scheme into what the driver understands and the TLS options.
pub(super) fn parse(url: &str) -> Result<(Config, TlsOptions), Error> {
    let url = url.strip_prefix("//").ok_or_else(|| invalid(FORM))?;
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    // The driver ends the password at the first `@`, and would take the rest of it for the host.
    if base.matches('@').count() > 1 || query.contains('@') {
        return Err(invalid("in a name, password or option, write `@` as %40 and `?` as %3F"));
    }

    let mut tls = TlsOptions::default();
    let mut driver_options = Vec::new();
    for option in query.split('&').filter(|option| !option.is_empty()) {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        let [name, value] = [name, value].map(|text| percent_decode_str(text).decode_utf8_lossy());
        match tls.option(&name) {
            Some(slot) => *slot = Some(value.into_owned()),
            None => driver_options.push(option),
        }
    }

    let driver_url = format!("postgres://{base}?{}", driver_options.join("&"));
    let mut config: Config = driver_url.parse().map_err(|e| {
        if query.contains("password=") {
            // The driver quotes an unknown option, which here may be the password's second half.
            invalid("an option is unknown or has a bad value; in a password, write `&` as %26")
        } else {
            invalid(describe(&e))
        }
    })?;
    if config.get_hosts().is_empty() {
        return Err(invalid(format_args!("it names no host; {FORM}")));
    }
    if config.get_hosts().len() > 1 && config.get_connect_timeout().is_none() {
        config.connect_timeout(TIMEOUT_FOR_EACH_HOST);
    }
    // libpq ignores the TLS options on a Unix socket, where no server offers it.
    let names_tcp_host = config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(_)));
    if !names_tcp_host && config.get_hostaddrs().is_empty() {
        tls = TlsOptions::default();
    }
    if config.get_application_name().is_none() {
        config.application_name("punctual");
    }
    Ok((config, tls))
}

/// Where `config` leads, for messages.
pub(super) fn address(config: &Config) -> String {
    let ports = config.get_ports();
    let hosts = config.get_hosts().iter().enumerate().map(|(index, host)| {
        let port = ports.get(index).or(ports.first()).unwrap_or(&5432);
        match host {
            Host::Tcp(name) => format!("{name}:{port}"),
            #[cfg(unix)]
            Host::Unix(folder) => format!("{}:{port}", folder.display()),
        }
    });
    hosts.collect::<Vec<_>>().join(",")
}

pub(super) fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidConfig, format!("the PostgreSQL URL cannot be used: {cause}"))
}
