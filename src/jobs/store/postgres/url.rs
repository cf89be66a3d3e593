//! Reads a URL into named options, as libpq does.
//!
//! No message about a URL repeats text that could be part of a password.

use std::collections::BTreeMap;
use std::env;

use percent_encoding::percent_decode_str;

pub(super) const FORM: &str = "write postgres://USER:PASSWORD@HOST/DATABASE";

/// The variables that fill in what a URL leaves out. Each says how to connect, and none to what.
const VARIABLES: [(&str, &str); 19] = [
    ("PGCHANNELBINDING", "channel_binding"),
    ("PGGSSENCMODE", "gssencmode"),
    ("PGPASSFILE", "passfile"),
    ("PGPASSWORD", "password"),
    ("PGREQUIREAUTH", "require_auth"),
    ("PGREQUIREPEER", "requirepeer"),
    ("PGREQUIRESSL", "requiressl"),
    ("PGSSLCERT", "sslcert"),
    ("PGSSLCERTMODE", "sslcertmode"),
    ("PGSSLCOMPRESSION", "sslcompression"),
    ("PGSSLCRL", "sslcrl"),
    ("PGSSLCRLDIR", "sslcrldir"),
    ("PGSSLKEY", "sslkey"),
    ("PGSSLMAXPROTOCOLVERSION", "ssl_max_protocol_version"),
    ("PGSSLMINPROTOCOLVERSION", "ssl_min_protocol_version"),
    ("PGSSLMODE", "sslmode"),
    ("PGSSLNEGOTIATION", "sslnegotiation"),
    ("PGSSLROOTCERT", "sslrootcert"),
    ("PGSSLSNI", "sslsni"),
];

/// The options that nothing has taken yet. An error here is its cause, as text.
#[derive(Default)]
pub(super) struct UrlOptions {
    values: BTreeMap<String, Vec<u8>>,
    /// The variable behind each option that the URL did not give.
    variables: BTreeMap<&'static str, &'static str>,
    /// An unescaped `&` or `?` would turn the rest of a password into an option's name.
    may_hold_password: bool,
}

impl UrlOptions {
    /// `url` is what follows the scheme. A later option replaces an earlier one.
    pub fn parse(url: &str) -> Result<Self, String> {
        let url = url.strip_prefix("//").ok_or(FORM)?;
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        if base.matches('@').count() > 1 || (query.contains('@') && !base.contains(['@', '/'])) {
            return Err("in a name, password or option, write `@` as %40 and `?` as %3F".into());
        }
        let may_hold_password = query.contains("password=") || query.contains('@');
        let mut options = Self { may_hold_password, ..Self::default() };
        options.read_base(base)?;
        for option in query.split('&').filter(|option| !option.is_empty()) {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            match (&*percent_decode_str(name).decode_utf8_lossy(), value) {
                ("ssl", "true") | ("requiressl", "1") => options.set("sslmode", "require"),
                (name, _) if !option.contains('=') => {
                    return Err(options.complain(name, "has no value"));
                }
                (name, value) => options.set(name, value),
            }
        }
        if options.values.values().any(|value| value.contains(&0)) {
            return Err("it holds a NUL character".into());
        }
        options.read_environment();
        Ok(options)
    }

    /// `USER:PASSWORD@HOST:PORT,HOST:PORT/DATABASE`, of which any part may be left out.
    fn read_base(&mut self, base: &str) -> Result<(), String> {
        let (account, place) = base.split_once('@').unwrap_or(("", base));
        let (user, password) = account.split_once(':').unwrap_or((account, ""));
        let (servers, database) = place.split_once('/').unwrap_or((place, ""));
        let (mut hosts, mut ports) = (Vec::new(), Vec::new());
        for server in servers.split(',') {
            let (host, port) = match server.strip_prefix('[').map(|rest| rest.split_once(']')) {
                None => server.split_once(':').unwrap_or((server, "")),
                Some(Some((address, ""))) => (address, ""),
                Some(Some((address, port))) if port.starts_with(':') => (address, &port[1..]),
                Some(_) => return Err("write an IPv6 address as [ADDRESS]:PORT".into()),
            };
            hosts.push(host);
            ports.push(port);
        }
        let (hosts, ports) = (hosts.join(","), ports.join(","));
        let names = ["user", "password", "dbname", "host", "port"];
        for (name, value) in names.into_iter().zip([user, password, database, &hosts, &ports]) {
            if !value.is_empty() {
                self.set(name, value);
            }
        }
        Ok(())
    }

    fn read_environment(&mut self) {
        for (variable, name) in VARIABLES {
            let value = env::var_os(variable).filter(|value| !value.is_empty());
            if let Some(value) = value.filter(|_| !self.values.contains_key(name)) {
                self.values.insert(name.into(), value.into_encoded_bytes());
                self.variables.insert(name, variable);
            }
        }
    }

    fn set(&mut self, name: &str, encoded: &str) {
        self.values.insert(name.into(), percent_decode_str(encoded).collect());
    }

    /// An empty value counts as none.
    pub fn take_bytes(&mut self, name: &str) -> Option<Vec<u8>> {
        self.values.remove(name).filter(|value| !value.is_empty())
    }

    pub fn take_text(&mut self, name: &str) -> Result<Option<String>, String> {
        let text = self.take_bytes(name).map(String::from_utf8).transpose();
        text.map_err(|_| format!("{} is not UTF-8", self.label(name)))
    }

    /// libpq reads a negative number as zero.
    pub fn take_number(&mut self, name: &str) -> Result<Option<u32>, String> {
        let number = self.take_text(name)?.map(|text| text.trim().parse::<i32>()).transpose();
        let number = number.map_err(|_| format!("{} must be a whole number", self.label(name)))?;
        Ok(number.map(|number| number.try_into().unwrap_or(0)))
    }

    /// The meaning of the option's value, which must be one of `choices`.
    pub fn take_choice<T: Copy>(
        &mut self,
        name: &str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>, String> {
        let Some(value) = self.values.remove(name) else { return Ok(None) };
        let is_value = |word: &str| word.as_bytes().eq_ignore_ascii_case(&value);
        if let Some((_, meaning)) = choices.iter().find(|(word, _)| is_value(word)) {
            return Ok(Some(*meaning));
        }
        let words = Vec::from_iter(choices.iter().map(|(word, _)| *word));
        Err(format!("{} must be {}", self.label(name), words.join(" or ")))
    }

    /// For an option whose `values` all describe what the store does anyway.
    pub fn allow(&mut self, name: &str, values: &[&str]) -> Result<(), String> {
        let choices = Vec::from_iter(values.iter().map(|value| (*value, ())));
        self.take_choice(name, &choices).map(drop)
    }

    /// Refuses whatever is left, since it might be a security option.
    pub fn finish(self) -> Result<(), String> {
        match self.values.keys().next() {
            Some(name) => Err(self.complain(name, "is unknown or not supported")),
            None => Ok(()),
        }
    }

    fn complain(&self, name: &str, fault: &str) -> String {
        let is_libpq_option =
            name == "sslpassword" || VARIABLES.iter().any(|(_, option)| *option == name);
        if self.may_hold_password && !is_libpq_option {
            return format!("an option {fault}; in a password, write `&` as %26 and `?` as %3F");
        }
        format!("the option {} {fault}", self.label(name))
    }

    fn label(&self, name: &str) -> String {
        match self.variables.get(name) {
            Some(variable) => format!("`{name}` (from {variable})"),
            None => format!("`{}`", name.escape_debug()),
        }
    }
}
