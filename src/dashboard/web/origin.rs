//! The defence against cross-site request forgery.

use http::header::{HOST, ORIGIN};
use http::{HeaderMap, Uri};

/// On whose behalf a request was sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sender {
    /// A page of the dashboard's own origin, or something that is not a browser.
    Own,
    /// A page on the dashboard's host, behind a proxy that has left the port out of `Host`, as
    /// nginx does with Debian's settings. It may belong to another server on that host.
    SameHost,
    Foreign,
}

/// A page cannot forge either header. `Sec-Fetch-Site` comes first since no proxy disturbs it, but
/// browsers send it only over HTTPS and to loopback. A request with neither is not a browser's.
pub(crate) fn sender(headers: &HeaderMap, uri: &Uri) -> Sender {
    if let Some(site) = headers.get("sec-fetch-site") {
        return if site == "same-origin" || site == "none" { Sender::Own } else { Sender::Foreign };
    }
    let Some(origin) = headers.get(ORIGIN) else { return Sender::Own };
    let Some((_, origin)) = origin.to_str().ok().and_then(|text| text.split_once("://")) else {
        return Sender::Foreign;
    };
    let named = [headers.get(HOST), headers.get("x-forwarded-host")];
    let mut own_hosts: Vec<_> = named.iter().flatten().filter_map(|it| it.to_str().ok()).collect();
    own_hosts.extend(uri.authority().map(|authority| authority.as_str()));
    let is_own = |host: &str| own_hosts.iter().any(|own| own.eq_ignore_ascii_case(host));

    let is_proxied =
        headers.contains_key("x-forwarded-for") || headers.contains_key("x-forwarded-proto");
    if is_own(origin) {
        Sender::Own
    } else if is_proxied && origin.rsplit_once(':').is_some_and(|(host, _port)| is_own(host)) {
        Sender::SameHost
    } else {
        Sender::Foreign
    }
}
