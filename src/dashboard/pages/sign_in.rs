//! Signing in with a token, and out again.

use askama::Template;
use cookie::Cookie;
use http::header::WWW_AUTHENTICATE;
use http::{HeaderValue, Method, Response, StatusCode};

use crate::dashboard::access::Secret;
use crate::dashboard::web::link::Link;
use crate::dashboard::web::response::{html, redirect, remove_cookie, set_cookie};
use crate::dashboard::web::visit::Visit;

#[derive(Template)]
#[template(path = "sign_in.html", config = "src/dashboard/askama.toml")]
struct SignInPage<'a> {
    visit: &'a Visit,
    action: Link,
    was_wrong: bool,
}

/// The answer to a request that must go no further. `None` for one that is signed in.
pub(crate) fn intercept(visit: &Visit, token: &Secret) -> Option<Response<String>> {
    let is_own_page = visit.page == "sign-in" || visit.page == "sign-out";
    let next = if visit.is_read() && !is_own_page { Some(visit.here()) } else { visit.back() };
    if let Some(given) = visit.query.get("token").filter(|_| visit.is_read()) {
        // A `+` that was pasted into a URL arrives as a space.
        let given = if token.matches(given) { given } else { &given.replace(' ', "+") };
        return Some(sign_in(visit, token, given, next));
    }
    if !token.admits(&visit.headers) {
        return Some(form(visit, next, false));
    }
    is_own_page.then(|| {
        let mut response = redirect(visit, &Link::overview());
        if visit.page == "sign-out" && visit.method == Method::POST {
            remove_cookie(&mut response, visit, &token.cookie_name);
        }
        response
    })
}

pub(crate) fn submit(visit: &Visit, token: &Secret) -> Response<String> {
    sign_in(visit, token, visit.form.get("token").unwrap_or_default(), visit.back())
}

fn sign_in(visit: &Visit, token: &Secret, given: &str, next: Option<Link>) -> Response<String> {
    if !token.matches(given) {
        tracing::warn!("the dashboard refused a wrong token");
        return form(visit, next, true);
    }
    let mut response = redirect(visit, &next.unwrap_or_else(Link::overview));
    set_cookie(&mut response, visit, Cookie::new(&token.cookie_name, &token.cookie_value));
    response
}

fn form(visit: &Visit, next: Option<Link>, was_wrong: bool) -> Response<String> {
    let action = Link::to("sign-in").with("back", next.unwrap_or_else(Link::overview));
    let mut response = html(StatusCode::UNAUTHORIZED, &SignInPage { visit, action, was_wrong });
    response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    response
}
