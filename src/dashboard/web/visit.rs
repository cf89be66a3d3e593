//! What handlers and templates know about a request.

use std::time::SystemTime;

use axum::extract::OriginalUri;
use cookie::Cookie;
use http::header::{COOKIE, ORIGIN};
use http::request::Parts;
use http::{HeaderMap, Method, Uri};

use super::link::{Link, Params};

/// Carries an action's result across the redirect, where a link could not be trusted with it.
pub(crate) const NOTICE_COOKIE: &str = "punctual_notice";

/// One request. It is not `Debug`, since it may hold the token.
#[derive(Clone)]
pub(crate) struct Visit {
    pub method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    /// The path within the dashboard, without its leading slash.
    pub page: String,
    pub query: Params,
    pub form: Params,
    /// For the forms of the page that answers. It is empty until the visitor has been let in.
    pub form_id: String,
    /// The path that the router saw, if that is the prefix without a slash: `/jobs`.
    pub bare_prefix: Option<String>,
    pub read_only: bool,
    /// With a token, as opposed to let in by the application.
    pub is_signed_in: bool,
    /// When the pause of all jobs began, if it is in force. It is read only to draw a page, and only
    /// for a visitor who is let in.
    pub all_paused_since: Option<SystemTime>,
    pub now: SystemTime,
}

/// The result of an action, shown once at the top of the next page.
pub(crate) enum Notice {
    Done(String),
    /// It was done, but nothing will run yet.
    HeldBack(String),
    /// There was nothing to act on.
    Unchanged(String),
}

impl Visit {
    pub fn new(head: Parts, read_only: bool) -> Self {
        let path = head.uri.path();
        let page = path.strip_prefix('/').unwrap_or(path).to_owned();
        let original = head.extensions.get::<OriginalUri>().map(|uri| uri.path());
        let bare_prefix = original.filter(|path| page.is_empty() && !path.ends_with('/'));
        Self {
            query: Params::parse(head.uri.query().unwrap_or_default().as_bytes()),
            form: Params::default(),
            form_id: String::new(),
            bare_prefix: bare_prefix.map(str::to_owned),
            page,
            method: head.method,
            uri: head.uri,
            headers: head.headers,
            read_only,
            is_signed_in: false,
            all_paused_since: None,
            now: SystemTime::now(),
        }
    }

    pub fn is_read(&self) -> bool {
        self.method == Method::GET || self.method == Method::HEAD
    }

    pub fn is_https(&self) -> bool {
        let starts_with_https = |name: &str| {
            self.headers.get(name).is_some_and(|value| value.as_bytes().starts_with(b"https"))
        };
        self.uri.scheme_str() == Some("https")
            || starts_with_https("x-forwarded-proto")
            || starts_with_https(ORIGIN.as_str())
    }

    /// The dashboard's root relative to this request's URL, unless links already resolve to it.
    pub fn base(&self) -> Option<String> {
        let depth = self.page.matches('/').count();
        (depth > 0).then(|| "../".repeat(depth))
    }

    pub fn here(&self) -> Link {
        Link::checked(&self.page, self.query.clone()).without("token")
    }

    /// The page from which an action was started.
    pub fn back(&self) -> Option<Link> {
        self.query.get("back").map(Link::parse)
    }

    /// The fragment that names the row from which an action was started, or nothing.
    pub fn row_fragment(&self) -> String {
        match self.query.get("row").map(str::parse::<usize>) {
            Some(Ok(row)) => format!("#row-{row}"),
            _ => String::new(),
        }
    }

    /// A page that refreshes itself leaves the notice for the page that the action leads to.
    pub fn notice(&self) -> Option<Notice> {
        if self.headers.contains_key("x-punctual-refresh") {
            return None;
        }
        let value = cookie_values(&self.headers, NOTICE_COOKIE).next()?;
        match value.split_once(':')? {
            ("done", text) => Some(Notice::Done(text.to_owned())),
            ("done-but-held", text) => Some(Notice::HeldBack(text.to_owned())),
            (_, text) => Some(Notice::Unchanged(text.to_owned())),
        }
    }
}

impl Notice {
    pub fn text(&self) -> &str {
        let (Self::Done(text) | Self::HeldBack(text) | Self::Unchanged(text)) = self;
        text
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Done(_) => "done",
            Self::HeldBack(_) => "done-but-held",
            Self::Unchanged(_) => "unchanged",
        }
    }
}

pub(crate) fn cookie_values<'a>(
    headers: &'a HeaderMap,
    name: &'a str,
) -> impl Iterator<Item = String> + 'a {
    let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let cookies = lines.flat_map(Cookie::split_parse_encoded).flatten();
    cookies.filter(move |cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
}
