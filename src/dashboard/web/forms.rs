//! The id that every form carries, which shows where it came from and lets it act only once.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::{Response, StatusCode};
use parking_lot::Mutex;
use subtle::ConstantTimeEq;

use super::digest::digest;
use super::problem::Handled;
use super::visit::Visit;

const FIELD: &str = "form_id";
const ANSWERS_KEPT: usize = 1000;
const ANSWER_LIFETIME: Duration = Duration::from_secs(60);

pub(crate) struct Forms {
    /// Starts every id. Only the dashboard's own pages show it, and no other origin can read them.
    secret: Option<String>,
    /// Oldest first.
    recent: Mutex<VecDeque<Submission>>,
}

struct Submission {
    digest: String,
    received_at: Instant,
    /// It is locked while the action runs, and stays empty unless the action is accepted.
    answer: Arc<Mutex<Option<Response<String>>>>,
}

impl Forms {
    /// Without a secret that the replicas share, it makes one for this process.
    pub fn new(shared_secret: Option<String>) -> Self {
        Self { secret: shared_secret.or_else(random_secret), recent: Mutex::default() }
    }

    /// For the forms of one page.
    pub fn fresh_id(&self) -> String {
        format!("{}.{:016x}", self.secret.as_deref().unwrap_or_default(), fastrand::u64(..))
    }

    /// Whether the request's form came from one of this dashboard's pages.
    pub fn has_issued(&self, visit: &Visit) -> bool {
        match (&self.secret, visit.form.get(FIELD).and_then(|id| id.split_once('.'))) {
            (Some(secret), Some((given, _))) => given.as_bytes().ct_eq(secret.as_bytes()).into(),
            _ => false,
        }
    }

    /// Calls `act`, unless the same form of the same page has just been accepted.
    ///
    /// On a double click a browser sends the form twice, and shows only the second answer. So the
    /// second request waits for the first, and gets its answer.
    pub fn act_once(&self, visit: &Visit, act: impl FnOnce() -> Handled) -> Handled {
        if visit.form.get(FIELD).is_none() {
            return act();
        }
        let answer = self.answer_to(digest("form", format!("{}\n{}", visit.here(), visit.form)));
        let mut answer = answer.lock();
        if let Some(response) = &*answer {
            return Ok(response.clone());
        }
        let response = act()?;
        if response.status() == StatusCode::SEE_OTHER {
            *answer = Some(response.clone());
        }
        Ok(response)
    }

    fn answer_to(&self, digest: String) -> Arc<Mutex<Option<Response<String>>>> {
        let mut recent = self.recent.lock();
        recent.retain(|it| it.received_at.elapsed() < ANSWER_LIFETIME);
        if let Some(earlier) = recent.iter().find(|it| it.digest == digest) {
            return Arc::clone(&earlier.answer);
        }
        if recent.len() == ANSWERS_KEPT {
            recent.pop_front();
        }
        let answer = Arc::default();
        let received_at = Instant::now();
        recent.push_back(Submission { digest, received_at, answer: Arc::clone(&answer) });
        answer
    }
}

fn random_secret() -> Option<String> {
    Some(format!("{:016x}{:016x}", getrandom::u64().ok()?, getrandom::u64().ok()?))
}

impl fmt::Debug for Forms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Forms").finish_non_exhaustive()
    }
}
