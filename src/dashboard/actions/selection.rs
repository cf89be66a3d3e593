//! The one-shots that a question counts, and to which its answer is held.

use crate::dashboard::pages::filter::{STATES, Scope, chosen_state, in_state};
use crate::dashboard::pages::lookup::find_job;
use crate::dashboard::pages::one_shots::can_retry;
use crate::dashboard::view::group_cause::find_group;
use crate::dashboard::view::hold::Hold;
use crate::dashboard::web::problem::{Problem, required};
use crate::dashboard::web::visit::Visit;
use crate::error::Error;
use crate::jobs::{JobHealth, Jobs, Query, Snapshot};

pub(super) struct Selection {
    pub job: JobHealth,
    parts: Vec<Part>,
}

/// The matches of one query.
struct Part {
    /// The form's field that carries the snapshot.
    field: String,
    query: Query,
    snapshot: Snapshot,
}

impl Selection {
    /// All that the address matches.
    pub fn to_cancel(jobs: &Jobs, visit: &Visit) -> Result<Self, Problem> {
        let query = in_state(Scope::of(visit).query(), chosen_state(visit)?);
        Self::load(jobs, visit, vec![("shown".to_owned(), query)])
    }

    /// Those that the address matches, and that have failed or wait for a retry.
    pub fn to_retry(jobs: &Jobs, visit: &Visit) -> Result<Self, Problem> {
        let (chosen, mut queries) = (chosen_state(visit)?, Vec::new());
        for (name, state) in STATES {
            if can_retry(state) && chosen.is_none_or(|chosen| chosen == state) {
                queries.push((format!("shown_{name}"), Scope::of(visit).query().state(state)));
            }
        }
        Self::load(jobs, visit, queries)
    }

    /// Takes each snapshot from the form if it is there, and otherwise from the store.
    fn load(jobs: &Jobs, visit: &Visit, queries: Vec<(String, Query)>) -> Result<Self, Problem> {
        let job = find_job(jobs, required(visit, "job")?)?;
        let mut parts = Vec::new();
        for (field, query) in queries {
            let snapshot = match visit.form.get(&field) {
                Some(text) => text.parse()?,
                None => jobs.snapshot(&query)?,
            };
            parts.push(Part { field, query, snapshot });
        }
        Ok(Self { job, parts })
    }

    /// What would keep them from running after a retry.
    pub fn hold(&self, jobs: &Jobs, visit: &Visit) -> Result<Option<Hold>, Error> {
        match (Hold::on_work(&self.job), visit.query.get("group")) {
            (None, Some(name)) => {
                Ok(find_group(jobs, &self.job.name, name)?.as_ref().and_then(Hold::on_paused_group))
            }
            (hold, _) => Ok(hold),
        }
    }

    /// It is exact below 1,000.
    pub fn count(&self) -> u64 {
        self.parts.iter().map(|part| part.snapshot.count()).sum()
    }

    /// For the question's form.
    pub fn fields(&self) -> Vec<(String, String)> {
        self.parts.iter().map(|part| (part.field.clone(), part.snapshot.to_string())).collect()
    }

    /// Gives how many one-shots `action` took.
    pub fn apply(&self, action: impl Fn(&Query) -> Result<u64, Error>) -> Result<u64, Error> {
        let mut total = 0;
        for Part { query, snapshot, .. } in &self.parts {
            total += action(&query.clone().within(snapshot.clone()))?;
        }
        Ok(total)
    }
}
