//! Query strings and forms, and links within the dashboard.

use std::fmt;

/// A field whose value is itself an encoded query. A browser rewrites the line breaks in a form's
/// values, so a form carries stored names and keys this way.
const NESTED: &str = "with";

/// The fields of a query string or a form. An empty field counts as absent.
#[derive(Clone, Default)]
pub(crate) struct Params {
    pairs: Vec<(String, String)>,
    is_untidy: bool,
}

impl Params {
    pub fn parse(encoded: &[u8]) -> Self {
        let mut params = Self::default();
        for (name, value) in form_urlencoded::parse(encoded).into_owned() {
            params.is_untidy |= name == NESTED;
            if name == NESTED {
                params.pairs.extend(form_urlencoded::parse(value.as_bytes()).into_owned());
            } else {
                params.pairs.push((name, value));
            }
        }
        params.pairs.retain(|(_, value)| !value.is_empty());
        params
    }

    /// Whether a filter form made it, so that a link would say the same more plainly.
    pub fn is_untidy(&self) -> bool {
        self.is_untidy
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.pairs.iter().find(|(field, _)| field == name).map(|(_, value)| value.as_str())
    }

    pub fn without(mut self, name: &str) -> Self {
        self.pairs.retain(|(field, _)| field != name);
        self
    }

    /// A field that a person typed or pasted, without the white space around it.
    pub fn typed(&self, name: &str) -> Option<&str> {
        self.get(name).map(str::trim).filter(|text| !text.is_empty())
    }
}

impl fmt::Display for Params {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut encoder = form_urlencoded::Serializer::new(String::new());
        f.write_str(&encoder.extend_pairs(&self.pairs).finish())
    }
}

/// A page and its query. It prints as a URL that is relative to the dashboard's root, and that
/// cannot lead out of it.
#[derive(Clone)]
pub(crate) struct Link {
    page: String,
    pub query: Params,
}

impl Link {
    pub fn to(page: &'static str) -> Self {
        Self { page: page.to_owned(), query: Params::default() }
    }

    pub fn overview() -> Self {
        Self::to("")
    }

    pub fn for_job(page: &'static str, job: &str) -> Self {
        Self::to(page).with("job", job)
    }

    pub fn for_key(page: &'static str, job: &str, key: &str) -> Self {
        Self::for_job(page, job).with("key", key)
    }

    pub fn for_group(page: &'static str, job: &str, group: &str) -> Self {
        Self::for_job(page, job).with("group", group)
    }

    /// The overview, unless `page` has the form of a route's name.
    pub fn checked(page: &str, query: Params) -> Self {
        let is_name = page.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        if is_name { Self { page: page.to_owned(), query } } else { Self::overview() }
    }

    /// Reads back what `Display` printed.
    pub fn parse(text: &str) -> Self {
        let (path, query) = text.split_once('?').unwrap_or((text, ""));
        Self::checked(path.strip_prefix("./").unwrap_or(path), Params::parse(query.as_bytes()))
    }

    /// Sets a field, or removes it if the value is empty.
    pub fn with(self, name: &str, value: impl fmt::Display) -> Self {
        let (mut link, value) = (self.without(name), value.to_string());
        if !value.is_empty() {
            link.query.pairs.push((name.to_owned(), value));
        }
        link
    }

    pub fn without(self, name: &str) -> Self {
        Self { query: self.query.without(name), ..self }
    }

    pub fn page(&self) -> &str {
        &self.page
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.query.pairs.is_empty() { "" } else { "?" };
        write!(f, "./{}{separator}{}", self.page, self.query)
    }
}
