//! Which of a database's schemas holds the tables.

/// PostgreSQL would cut a longer name short.
const LONGEST_NAME: usize = 63;

/// What the URL says about the schema.
pub(super) enum SchemaChoice {
    /// The `schema` option.
    Named(String),
    /// The first entry of a search path in the URL's `options`.
    FirstInPath(String),
    /// Wherever the account's search path leads.
    Unspecified,
}

// An error here is its cause, as text.
impl SchemaChoice {
    pub fn new(schema: Option<String>, server_options: Option<&str>) -> Result<Self, String> {
        match (schema, server_options.and_then(first_in_search_path)) {
            (Some(name), _) if name.len() > LONGEST_NAME => {
                Err(format!("`schema` must be at most {LONGEST_NAME} bytes long"))
            }
            (Some(name), _) => Ok(Self::Named(name)),
            (None, Some(first)) => Ok(Self::FirstInPath(first)),
            (None, None) => Ok(Self::Unspecified),
        }
    }

    /// The schema that each transaction must select, since the search path may not lead to it.
    pub fn named(&self) -> Option<&str> {
        match self {
            Self::Named(name) => Some(name),
            Self::FirstInPath(_) | Self::Unspecified => None,
        }
    }

    /// The schema to use, given where the search path finds the tables and would create them.
    pub fn resolve(
        &self,
        found: Option<String>,
        current: Option<String>,
    ) -> Result<String, String> {
        let verb = if found.is_some() { "are" } else { "would be created" };
        let first = match self {
            Self::Named(name) => return Ok(name.clone()),
            Self::FirstInPath(first) if first == "$user" => current.clone(),
            Self::FirstInPath(first) => Some(first.clone()),
            Self::Unspecified => None,
        };
        match (found.or(current), first) {
            // Those tables may be another service's, or hold this one's work. Only the user knows.
            (Some(schema), Some(first)) if schema != first => Err(format!(
                "its search path starts with `{first}`, but the tables {verb} in `{schema}`; \
                 add `schema={schema}` to use them there, or `schema={first}` for a separate store"
            )),
            (Some(schema), _) => Ok(schema),
            (None, _) => {
                Err("no schema in the search path exists or may be used by this account; \
                 name one with `schema=`"
                    .into())
            }
        }
    }
}

/// Read from the URL and not from the server, since a pooler may drop `options` without a word.
fn first_in_search_path(server_options: &str) -> Option<String> {
    const SETTING: &str = "search_path=";

    let start = server_options.to_ascii_lowercase().replace('-', "_").rfind(SETTING)?;
    let path = server_options[start + SETTING.len()..].replace("\\ ", " ");
    let first = match path.trim_start().strip_prefix('"') {
        Some(quoted) => quoted.split('"').next()?.to_owned(),
        None => path.trim_start().split([',', ' ']).next()?.to_ascii_lowercase(),
    };
    Some(first).filter(|first| !first.is_empty())
}
