//! The page that says why a request failed.

use askama::Template;
use http::header::ALLOW;
use http::{HeaderValue, Response, StatusCode};

use super::link::Link;
use super::response::html;
use super::visit::Visit;
use crate::dashboard::view::format::sentence;
use crate::error::{Error, ErrorKind};

/// What a handler returns.
pub(crate) type Handled = Result<Response<String>, Problem>;

pub(crate) struct Problem {
    pub status: StatusCode,
    title: &'static str,
    pub detail: String,
    allowed_methods: Option<&'static str>,
}

#[derive(Template)]
#[template(path = "problem.html", config = "src/dashboard/askama.toml")]
struct ProblemPage<'a> {
    visit: &'a Visit,
    problem: &'a Problem,
    is_outage: bool,
    back: Option<Link>,
}

impl Problem {
    pub fn new(status: StatusCode, title: &'static str, detail: impl Into<String>) -> Self {
        Self { status, title, detail: detail.into(), allowed_methods: None }
    }

    pub fn bad_request(cause: impl AsRef<str>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "That cannot be done", sentence(cause.as_ref()))
    }

    pub fn not_found(title: &'static str, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, title, detail)
    }

    /// What a form was to change has been changed by someone else.
    pub fn conflict(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, "It has changed meanwhile", detail)
    }

    pub fn wrong_method(allowed: &'static str) -> Self {
        let detail = format!("This address takes {allowed}. Nothing was changed.");
        let problem = Self::new(StatusCode::METHOD_NOT_ALLOWED, "That cannot be done", detail);
        Self { allowed_methods: Some(allowed), ..problem }
    }

    pub fn page(&self, visit: &Visit) -> Response<String> {
        let is_outage = self.status == StatusCode::SERVICE_UNAVAILABLE;
        let page = ProblemPage { visit, problem: self, is_outage, back: visit.back() };
        let mut response = html(self.status, &page);
        if let Some(allowed) = self.allowed_methods {
            response.headers_mut().insert(ALLOW, HeaderValue::from_static(allowed));
        }
        response
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let (status, title) = match error.kind() {
            ErrorKind::InvalidInput | ErrorKind::InvalidSchedule => {
                return Self::bad_request(error.to_string());
            }
            ErrorKind::UnknownJob => (StatusCode::NOT_FOUND, "There is no such job"),
            ErrorKind::Store => (StatusCode::SERVICE_UNAVAILABLE, "The store is not answering"),
            ErrorKind::Shutdown => {
                (StatusCode::SERVICE_UNAVAILABLE, "This process is shutting down")
            }
            _ => (StatusCode::INTERNAL_SERVER_ERROR, "Something went wrong"),
        };
        Self::new(status, title, sentence(&error.to_string()))
    }
}

/// A field of the query that the route cannot do without.
pub(crate) fn required<'a>(visit: &'a Visit, name: &str) -> Result<&'a str, Problem> {
    visit
        .query
        .get(name)
        .ok_or_else(|| Problem::bad_request(format!("the address names no {name}")))
}

/// The job and key that the query names.
pub(crate) fn job_and_key(visit: &Visit) -> Result<(&str, &str), Problem> {
    Ok((required(visit, "job")?, required(visit, "key")?))
}
