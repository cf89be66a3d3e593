//! Signing in with a token, and out again.

use askama::Template;
use cookie::Cookie;
use http::header::WWW_AUTHENTICATE;
use http::{HeaderValue, Method, Response, StatusCode};

use crate::dashboard::access::Secret;
use crate::dashboard::routes::has_preview;
use crate::dashboard::web::link::{Link, Params};
use crate::dashboard::web::response::{html, redirect, remove_cookie, set_cookie};
use crate::dashboard::web::visit::Visit;

#[derive(Template)]
#[template(path = "sign_in.html", config = "src/dashboard/askama.toml")]
struct SignInPage<'a> {
    visit: &'a Visit,
    action: Link,
    was_wrong: bool,
    /// The visitor was signed out when they sent an action.
    has_refused_action: bool,
    /// The fields of a form that was not saved, which signing in leads back to.
    unsaved: Option<Params>,
}

/// The answer to a request that must go no further. `None` for one that is signed in.
pub(crate) fn intercept(visit: &Visit, token: &Secret) -> Option<Response<String>> {
    let is_own_page = visit.page == "sign-in" || visit.page == "sign-out";
    let can_return_here = (visit.is_read() && !is_own_page) || has_preview(&visit.page);
    let next = if can_return_here { Some(visit.here()) } else { visit.back() };
    let next = next.unwrap_or_else(Link::overview);
    if let Some(given) = visit.query.get("token").filter(|_| visit.is_read()) {
        // A `+` that was pasted into a URL arrives as a space.
        let given = if token.matches(given) { given } else { &given.replace(' ', "+") };
        return Some(sign_in(visit, token, given, next));
    }
    if !token.admits(&visit.headers) {
        let has_refused_action = !visit.is_read() && !is_own_page;
        return Some(SignInPage { has_refused_action, ..SignInPage::new(visit, next) }.respond());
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
    let next = visit.back().unwrap_or_else(Link::overview);
    sign_in(visit, token, visit.form.get("token").unwrap_or_default(), next)
}

fn sign_in(visit: &Visit, token: &Secret, given: &str, next: Link) -> Response<String> {
    if !token.matches(given) {
        tracing::warn!("the dashboard refused a wrong token");
        return SignInPage { was_wrong: true, ..SignInPage::new(visit, next) }.respond();
    }
    let mut response = redirect(visit, &next);
    if has_preview(next.page()) && visit.form.get("preview").is_some() {
        // With this status the browser sends the fields on, and the form shows them as a preview.
        *response.status_mut() = StatusCode::TEMPORARY_REDIRECT;
    }
    set_cookie(&mut response, visit, Cookie::new(&token.cookie_name, &token.cookie_value));
    response
}

impl<'a> SignInPage<'a> {
    fn new(visit: &'a Visit, next: Link) -> Self {
        let has_unsaved = has_preview(next.page()) && visit.form.get("schedule").is_some();
        let fields = || visit.form.clone().without("token").without("preview").without("unsaved");
        Self {
            visit,
            action: Link::to("sign-in").with("back", next),
            was_wrong: false,
            has_refused_action: false,
            unsaved: has_unsaved.then(fields),
        }
    }

    fn respond(&self) -> Response<String> {
        let mut response = html(StatusCode::UNAUTHORIZED, self);
        response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        response
    }
}
