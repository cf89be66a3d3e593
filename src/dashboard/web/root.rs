//! Leads a browser from the dashboard's prefix to an address under it.
//!
//! Links are relative, and a cookie's path is the browser's default, so both are right behind any
//! proxy. But that needs an address such as `/jobs/` or `/jobs/history`, and not `/jobs`.
//!
//! A request that arrives as `/jobs` may have been sent as `/jobs/`, and trimmed on its way. No one
//! relative address suits both, so the answer is `./jobs/overview`. If the slash was there, that
//! comes back as `/jobs/jobs/overview`, and a second redirect corrects it.

use http::Response;

use super::response::redirect_to_url;
use super::visit::Visit;

/// The overview's other name, for where its final slash would not survive.
const OVERVIEW: &str = "overview";

/// `None` if the address is already one that links can start from.
pub(crate) fn redirect_under_prefix(visit: &Visit) -> Option<Response<String>> {
    let folder = match (&visit.bare_prefix, visit.page.split_once('/')) {
        (Some(prefix), _) => format!("./{}", prefix.rsplit('/').next().unwrap_or_default()),
        (None, Some((_, OVERVIEW))) => "..".to_owned(),
        _ => return None,
    };
    Some(redirect_to_url(match visit.uri.query() {
        Some(query) => format!("{folder}/{OVERVIEW}?{query}"),
        None => format!("{folder}/{OVERVIEW}"),
    }))
}
