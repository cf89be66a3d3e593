//! What a URL's options mean: which servers to try, how, and where the tables are.

use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, SslNegotiation};

use super::passfile::Passfile;
use super::schema::SchemaChoice;
use super::tls::TlsOptions;
use super::url::{FORM, UrlOptions};
use crate::jobs::store::open::Access;
use crate::jobs::store::purpose::CALL_DEADLINE;

/// Short enough that a call's deadline leaves time for the next host.
const TIMEOUT_FOR_ONE_OF_SEVERAL: Duration = Duration::from_secs(3);
/// The system's two hours would leave a migration waiting that long for a server that has gone.
const KEEPALIVE_IDLE: Duration = Duration::from_secs(30);

pub(super) struct Destination {
    pub endpoints: Vec<ServerAddress>,
    pub in_random_order: bool,
    /// Whether a server that takes no writes, such as a standby, is of no use.
    pub needs_primary: bool,
    /// For each address, from its first packet until it is ready for a statement.
    pub connect_timeout: Duration,
    /// All that the driver needs but the server and the TLS mode.
    pub driver: Config,
    /// `None` if a password was given, since that comes first.
    pub passfile: Option<Passfile>,
    pub tls: TlsOptions,
    pub schema: SchemaChoice,
}

#[derive(Clone)]
pub(super) struct ServerAddress {
    /// A name, an address, or the folder of a Unix socket.
    pub host: String,
    /// Takes the place of looking up `host`.
    pub address: Option<IpAddr>,
    pub port: u16,
}

impl Destination {
    /// `url` is what follows the scheme. An error is its cause, as text.
    pub fn parse(url: &str, access: Access) -> Result<Self, String> {
        let mut options = UrlOptions::parse(url)?;
        let endpoints = take_endpoints(&mut options)?;
        let connect_timeout = match options.take_number("connect_timeout")? {
            Some(seconds @ 1..) => Duration::from_secs(seconds.into()),
            _ if endpoints.len() > 1 => TIMEOUT_FOR_ONE_OF_SEVERAL,
            _ => CALL_DEADLINE,
        };
        let orders = [("disable", false), ("random", true)];
        let in_random_order = options.take_choice("load_balance_hosts", &orders)?.unwrap_or(false);
        let driver = take_driver_options(&mut options)?;
        let passfile = match options.take_text("passfile")? {
            Some(path) if driver.get_password().is_none() => Some(Passfile::new(path, &driver)),
            _ => None,
        };
        let schema = SchemaChoice::new(options.take_text("schema")?, driver.get_options())?;
        let uses_tcp = !endpoints.iter().all(ServerAddress::is_unix_socket);
        let tls = TlsOptions::take(&mut options, uses_tcp, driver.get_channel_binding())?;

        let targets = [("read-write", true), ("primary", true), ("any", false)];
        let asks_for_primary = options.take_choice("target_session_attrs", &targets)?;
        let needs_primary = access != Access::ReadOnly || asks_for_primary == Some(true);

        options.allow("gssencmode", &["disable", "prefer"])?;
        options.allow("client_encoding", &["UTF8", "UTF-8", "unicode", "auto"])?;
        options.allow("pgbouncer", &["true", "false"])?;
        options.finish()?;
        Ok(Self {
            endpoints,
            in_random_order,
            needs_primary,
            connect_timeout,
            driver,
            passfile,
            tls,
            schema,
        })
    }

    /// Where it leads, for messages.
    pub fn address(&self) -> String {
        Vec::from_iter(self.endpoints.iter().map(ServerAddress::to_string)).join(",")
    }
}

impl ServerAddress {
    pub fn is_unix_socket(&self) -> bool {
        self.address.is_none() && self.host.starts_with('/')
    }
}

impl fmt::Display for ServerAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host.escape_debug(), self.port)
    }
}

fn take_endpoints(options: &mut UrlOptions) -> Result<Vec<ServerAddress>, String> {
    let mut take_list = |name| -> Result<Vec<String>, String> {
        let text = options.take_text(name)?;
        Ok(text.iter().flat_map(|text| text.split(',')).map(String::from).collect())
    };
    let (hosts, addresses, ports) =
        (take_list("host")?, take_list("hostaddr")?, take_list("port")?);
    let count = hosts.len().max(addresses.len()).max(1);
    if [&hosts, &addresses].iter().any(|list| ![0, count].contains(&list.len())) {
        return Err("`host` and `hostaddr` must be lists of the same length".into());
    }
    if ![0, 1, count].contains(&ports.len()) {
        return Err("`port` must be one number, or one for each host".into());
    }
    let endpoint = |index: usize| {
        let given = |item: &&String| !item.is_empty();
        let address = addresses.get(index).filter(given);
        let host = hosts.get(index).filter(given).or(address);
        let port = ports.get(index).or(ports.first()).filter(given);
        Ok(ServerAddress {
            host: host.ok_or_else(|| format!("it names no host; {FORM}"))?.clone(),
            address: (address.map(|text| text.parse()).transpose())
                .map_err(|_| "`hostaddr` must be an IP address")?,
            port: (port.map_or(Ok(5432), |text| text.trim().parse()))
                .map_err(|_| "`port` must be a number up to 65535")?,
        })
    };
    (0..count).map(endpoint).collect()
}

fn take_driver_options(options: &mut UrlOptions) -> Result<Config, String> {
    let mut config = Config::new();
    if let Some(user) = options.take_text("user")? {
        config.user(user);
    }
    if let Some(password) = options.take_bytes("password") {
        config.password(password);
    }
    if let Some(database) = options.take_text("dbname")? {
        config.dbname(database);
    }
    if let Some(server_options) = options.take_text("options")? {
        config.options(server_options);
    }
    let fallback = options.take_text("fallback_application_name")?;
    let name = options.take_text("application_name")?.or(fallback);
    config.application_name(name.as_deref().unwrap_or("punctual"));

    let bindings = [
        ("disable", ChannelBinding::Disable),
        ("prefer", ChannelBinding::Prefer),
        ("require", ChannelBinding::Require),
    ];
    if let Some(binding) = options.take_choice("channel_binding", &bindings)? {
        config.channel_binding(binding);
    }
    let negotiations = [("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)];
    if let Some(negotiation) = options.take_choice("sslnegotiation", &negotiations)? {
        config.ssl_negotiation(negotiation);
    }

    config.keepalives(options.take_number("keepalives")? != Some(0));
    // Zero asks for the default.
    let mut take = |name| options.take_number(name).map(|number| number.filter(|n| *n > 0));
    let seconds = |number: u32| Duration::from_secs(number.into());
    config.keepalives_idle(take("keepalives_idle")?.map_or(KEEPALIVE_IDLE, seconds));
    if let Some(interval) = take("keepalives_interval")? {
        config.keepalives_interval(seconds(interval));
    }
    if let Some(count) = take("keepalives_count")? {
        config.keepalives_retries(count);
    }
    if let Some(millis) = take("tcp_user_timeout")? {
        config.tcp_user_timeout(Duration::from_millis(millis.into()));
    }
    Ok(config)
}
