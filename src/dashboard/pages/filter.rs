//! The filters that lists and bulk actions share.

use super::lookup::no_such_job;
use crate::dashboard::view::format::{name, quoted};
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::Problem;
use crate::dashboard::web::visit::Visit;
use crate::jobs::{JobHealth, OneShotState, Query};

pub(crate) const STATES: [(&str, OneShotState); 5] = [
    ("failed", OneShotState::Failed),
    ("retrying", OneShotState::Retrying),
    ("running", OneShotState::Running),
    ("waiting", OneShotState::Waiting),
    ("succeeded", OneShotState::Succeeded),
];

/// Which job, group and keys. Empty text matches all.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub job: &'a str,
    pub group: &'a str,
    pub key: &'a str,
    pub prefix: &'a str,
}

/// An option of a `<select>`.
pub(crate) struct Choice {
    pub label: String,
    pub value: String,
    pub is_selected: bool,
}

impl Choice {
    pub fn of_job(job: &str, is_selected: bool) -> Self {
        Self { label: name(job), value: Link::for_job("", job).query.to_string(), is_selected }
    }
}

impl<'a> Scope<'a> {
    pub fn of(visit: &'a Visit) -> Self {
        Self {
            job: visit.query.get("job").unwrap_or_default(),
            group: visit.query.get("group").unwrap_or_default(),
            key: visit.query.get("key").unwrap_or_default(),
            prefix: visit.query.get("prefix").unwrap_or_default(),
        }
    }

    pub fn query(&self) -> Query {
        let query = if self.job.is_empty() { Query::all() } else { Query::job(self.job) };
        let query = if self.group.is_empty() { query } else { query.group(self.group) };
        let query = if self.key.is_empty() { query } else { query.key(self.key) };
        if self.prefix.is_empty() { query } else { query.key_prefix(self.prefix) }
    }

    pub fn link(&self, page: &'static str) -> Link {
        Link::for_key(page, self.job, self.key)
            .with("group", self.group)
            .with("prefix", self.prefix)
    }

    /// " of “mail” whose keys start with “eu/”", to follow a plural noun.
    pub fn in_words(&self) -> String {
        let clauses = [
            (" of", self.job),
            (" in the group", self.group),
            (" with the key", self.key),
            (" whose keys start with", self.prefix),
        ];
        let set = clauses.into_iter().filter(|(_, value)| !value.is_empty());
        set.map(|(words, value)| format!("{words} {}", quoted(value))).collect()
    }

    /// The jobs to offer in a filter, which always include the chosen one.
    pub fn job_choices(
        &self,
        all: &[JobHealth],
        is_offered: fn(&JobHealth) -> bool,
    ) -> Result<Vec<Choice>, Problem> {
        if !self.job.is_empty() && !all.iter().any(|job| job.name == self.job) {
            return Err(no_such_job(self.job));
        }
        let choice = |job: &JobHealth| Choice::of_job(&job.name, job.name == self.job);
        Ok(all.iter().filter(|job| is_offered(job) || job.name == self.job).map(choice).collect())
    }
}

/// The state that the address asks for. An unknown one is refused, lest a bulk action match all.
pub(crate) fn chosen_state(visit: &Visit) -> Result<Option<OneShotState>, Problem> {
    let Some(text) = visit.query.get("state") else { return Ok(None) };
    match STATES.into_iter().find(|&(name, _)| name == text) {
        Some((_, state)) => Ok(Some(state)),
        None => Err(Problem::bad_request(format!(
            "a one-shot is failed, retrying, running, waiting or succeeded, not {}",
            quoted(text),
        ))),
    }
}

pub(crate) fn in_state(query: Query, state: Option<OneShotState>) -> Query {
    match state {
        Some(state) => query.state(state),
        None => query,
    }
}
