//! Building responses, and the headers that all of them have.

use askama::Template;
use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use http::header::{self, HeaderName};
use http::{HeaderValue, Method, Response, StatusCode};

use super::link::Link;
use super::visit::{NOTICE_COOKIE, Notice, Visit};

const HTML: &str = "text/html; charset=utf-8";
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'self'; frame-ancestors 'none'";

pub(crate) fn html(status: StatusCode, page: &impl Template) -> Response<String> {
    match page.render() {
        Ok(body) => with_body(status, HTML, body),
        Err(error) => plain(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
    }
}

fn plain(status: StatusCode, text: String) -> Response<String> {
    with_body(status, "text/plain; charset=utf-8", text)
}

fn with_body(status: StatusCode, content_type: &'static str, body: String) -> Response<String> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub(crate) fn redirect(visit: &Visit, to: &Link) -> Response<String> {
    redirect_to_url(match visit.base() {
        Some(base) => base + to.to_string().trim_start_matches("./"),
        None => to.to_string(),
    })
}

pub(super) fn redirect_to_url(location: String) -> Response<String> {
    let mut response = plain(StatusCode::SEE_OTHER, String::new());
    append(&mut response, header::LOCATION, location);
    response
}

/// A redirect to a page that shows `notice`. Its body has the text too, for scripts.
pub(crate) fn redirect_with(visit: &Visit, to: &Link, notice: &Notice) -> Response<String> {
    let mut response = redirect(visit, to);
    let cookie = Cookie::build((NOTICE_COOKIE, format!("{}:{}", notice.kind(), notice.text())));
    set_cookie(&mut response, visit, cookie.max_age(Duration::MINUTE).build());
    *response.body_mut() = format!("{}\n", notice.text());
    response
}

/// Sets a cookie for the dashboard's prefix alone. It names no path, since the browser's default
/// is right even behind a proxy that rewrites paths.
pub(crate) fn set_cookie(response: &mut Response<String>, visit: &Visit, mut cookie: Cookie<'_>) {
    cookie.set_http_only(true);
    // `Strict` would sign out whoever follows a link from an alert.
    cookie.set_same_site(SameSite::Lax);
    cookie.set_secure(visit.is_https());
    append(response, header::SET_COOKIE, cookie.encoded().to_string());
}

pub(crate) fn remove_cookie(response: &mut Response<String>, visit: &Visit, name: &str) {
    set_cookie(response, visit, Cookie::build((name, "")).removal().build());
}

/// `value` is percent-encoded or part of a valid URL, so it is always a valid header.
fn append(response: &mut Response<String>, name: HeaderName, value: String) {
    if let Ok(value) = HeaderValue::try_from(value) {
        response.headers_mut().append(name, value);
    }
}

pub(crate) fn finish(mut response: Response<String>, visit: &Visit) -> Response<String> {
    let is_page = response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == HTML);
    if is_page && visit.notice().is_some() {
        remove_cookie(&mut response, visit, NOTICE_COOKIE);
    }
    // A browser cannot go back to the answer to a form, such as a refusal, unless it may keep it.
    let caching = if is_page && !visit.is_read() { "private, no-cache" } else { "no-store" };
    let length = response.body().len();
    let headers = response.headers_mut();
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // `no-referrer` would also blank the `Origin` of the dashboard's own forms.
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, caching),
    ] {
        headers.entry(name).or_insert(HeaderValue::from_static(value));
    }
    if visit.method == Method::HEAD {
        headers.insert(header::CONTENT_LENGTH, length.into());
        response.body_mut().clear();
    }
    response
}
