//! The defence against cross-site request forgery.

use http::header::{HOST, ORIGIN};
use http::{HeaderMap, Uri};

/// Whether a browser sent the request on behalf of another origin.
///
/// A page cannot forge either header. `Sec-Fetch-Site` comes first since no proxy disturbs it, but
/// browsers send it only over HTTPS and to loopback. A request with neither is not a browser's.
pub(crate) fn is_foreign(headers: &HeaderMap, uri: &Uri) -> bool {
    if let Some(site) = headers.get("sec-fetch-site") {
        return site != "same-origin" && site != "none";
    }
    let Some(origin) = headers.get(ORIGIN) else { return false };
    let Some((_, origin)) = origin.to_str().ok().and_then(|text| text.split_once("://")) else {
        return true;
    };
    let named = [headers.get(HOST), headers.get("x-forwarded-host")];
    let named = named.into_iter().flatten().filter_map(|host| host.to_str().ok());
    let mut own_hosts = named.chain(uri.authority().map(|authority| authority.as_str()));
    !own_hosts.any(|host| host.eq_ignore_ascii_case(origin))
}
