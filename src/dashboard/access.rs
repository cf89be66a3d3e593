//! Who may use a dashboard.

use std::fmt;

use http::HeaderMap;
use http::header::AUTHORIZATION;
use subtle::ConstantTimeEq;

use super::web::digest::digest;
use super::web::visit::cookie_values;
use crate::error::{Error, ErrorKind};

const SHORTEST_TOKEN: usize = 16;

/// Who may use a [`Dashboard`](crate::Dashboard). There is no default.
///
/// ```
/// use punctual::Access;
///
/// assert!(Access::token("4f7c1d0e9b2a46d8a3c5").is_ok());
/// assert!(Access::token("admin").is_err());
/// ```
#[derive(Clone, Debug)]
pub struct Access {
    pub(super) token: Option<Secret>,
}

impl Access {
    /// Lets in whoever has a shared secret, which should be random.
    ///
    /// It is given on the sign-in page, as `Authorization: Bearer`, or once as `?token=` in a link.
    /// White space around it is ignored, so the contents of a secret file can be passed as they are.
    ///
    /// # Errors
    ///
    /// `InvalidConfig` if it has fewer than 16 characters, or a control character inside it.
    pub fn token(secret: impl Into<String>) -> Result<Self, Error> {
        let secret = secret.into();
        let secret = secret.trim();
        let length = secret.chars().count();
        let fault = if length < SHORTEST_TOKEN {
            format!("must have at least {SHORTEST_TOKEN} characters, not {length}")
        } else if secret.contains(char::is_control) {
            "must be one line, without control characters".to_owned()
        } else {
            return Ok(Self { token: Some(Secret::new(secret)) });
        };
        Err(Error::new(ErrorKind::InvalidConfig, format!("the dashboard's token {fault}")))
    }

    /// Lets in every request that arrives, because the application's own middleware has checked it.
    ///
    /// A `POST` from another site is still refused.
    pub fn checked_by_app() -> Self {
        Self { token: None }
    }
}

/// Digests of the secret. They have one length, so a comparison does not reveal the secret's.
#[derive(Clone)]
pub(super) struct Secret {
    digest: String,
    /// Browsers share cookies among a host's ports, so each token has a cookie of its own.
    pub cookie_name: String,
    pub cookie_value: String,
    pub form_secret: String,
}

impl Secret {
    fn new(secret: &str) -> Self {
        Self {
            digest: digest("token", secret),
            cookie_name: format!("punctual_{}", &digest("cookie name", secret)[..8]),
            cookie_value: digest("cookie value", secret),
            form_secret: digest("form", secret),
        }
    }

    pub fn matches(&self, given: &str) -> bool {
        digest("token", given.trim()).as_bytes().ct_eq(self.digest.as_bytes()).into()
    }

    /// Whether a request has the bearer token or the cookie.
    pub fn admits(&self, headers: &HeaderMap) -> bool {
        let is_session =
            |value: String| value.as_bytes().ct_eq(self.cookie_value.as_bytes()).into();
        bearer(headers).is_some_and(|given| self.matches(given))
            || cookie_values(headers, &self.cookie_name).any(is_session)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secret").finish_non_exhaustive()
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let header = str::from_utf8(headers.get(AUTHORIZATION)?.as_bytes()).ok()?;
    let (scheme, credentials) = header.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(credentials)
}
