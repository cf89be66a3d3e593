//! Which jobs to peek at, and when.
//!
//! A *peek* asks the store when some jobs next have work, and a *poll* is the regular peek at all
//! of them. A *full* peek scans from the beginning, and also finds when leases end. While that is
//! quick, every peek is full. Otherwise only some polls are.

use std::collections::BTreeSet;
use std::mem;
use std::time::Duration;

use super::added_jobs::JobId;
use crate::jobs::store::purpose::CALL_DEADLINE;
use crate::jobs::store::queue::LARGEST_BATCH;
use crate::jobs::store::scan_start::rest_after_full_scan;
use crate::time::Deadline;

/// A full peek that takes the database longer than this is not quick.
const QUICK: Duration = Duration::from_millis(2);

#[derive(Default)]
pub(super) struct Peeks {
    poll_interval: Option<Duration>,
    next_poll: Deadline,
    /// The jobs that do not recur, which a poll must name. The store finds due recurring jobs
    /// itself, through an index.
    on_demand: BTreeSet<JobId>,
    wanted: BTreeSet<JobId>,
    /// The jobs whose last peek was not full. The next full poll names them, recurring or not.
    partly_seen: BTreeSet<JobId>,
    /// The jobs that a full poll has still to name, since one call cannot take them all.
    rest_of_full_poll: Vec<JobId>,
    /// When a poll is next to be full. It is `None` while full peeks are quick.
    next_full_poll: Option<Deadline>,
    has_last_failed: bool,
    has_last_full_timed_out: bool,
}

pub(super) struct PlannedPeek {
    pub jobs: Vec<JobId>,
    /// The poll interval, if it is a poll.
    pub poll: Option<Duration>,
    pub is_full: bool,
}

impl Peeks {
    pub fn new(poll_interval: Option<Duration>) -> Self {
        Self { poll_interval, ..Self::default() }
    }

    pub fn add_on_demand(&mut self, job: JobId) {
        self.on_demand.insert(job);
    }

    pub fn remove(&mut self, job: JobId) {
        self.on_demand.remove(&job);
    }

    pub fn on_demand(&self) -> Vec<JobId> {
        self.on_demand.iter().copied().collect()
    }

    pub fn request(&mut self, job: JobId) {
        self.wanted.insert(job);
    }

    pub fn poll_now(&mut self) {
        self.next_poll = Deadline::default();
    }

    pub fn next(&self, now: Deadline) -> Option<Deadline> {
        if self.wanted.is_empty() && self.rest_of_full_poll.is_empty() {
            self.poll_interval.map(|_| self.next_poll)
        } else {
            Some(now)
        }
    }

    pub fn start(&mut self, now: Deadline) -> PlannedPeek {
        let mut poll = None;
        if self.rest_of_full_poll.is_empty()
            && self.next_poll <= now
            && let Some(interval) = self.poll_interval
        {
            (poll, self.next_poll) = (Some(interval), now.after(interval));
            self.wanted.extend(&self.on_demand);
            if !self.has_last_failed && self.next_full_poll.is_none_or(|at| at <= now) {
                self.wanted.append(&mut self.partly_seen);
                let mut jobs = Vec::from_iter(mem::take(&mut self.wanted));
                self.rest_of_full_poll = jobs.split_off(jobs.len().min(LARGEST_BATCH));
                return PlannedPeek { jobs, poll, is_full: true };
            }
        }
        if !self.rest_of_full_poll.is_empty() {
            let left = self.rest_of_full_poll.len().saturating_sub(LARGEST_BATCH);
            return PlannedPeek {
                jobs: self.rest_of_full_poll.split_off(left),
                poll,
                is_full: true,
            };
        }
        let jobs: Vec<_> =
            std::iter::from_fn(|| self.wanted.pop_first()).take(LARGEST_BATCH).collect();
        let is_full = !self.has_last_failed && self.next_full_poll.is_none();
        if !is_full {
            // This peek may miss work, so poll no later than when a full poll is allowed.
            self.next_poll = self.next_poll.min(self.next_full_poll.unwrap_or(now));
            self.partly_seen.extend(&jobs);
        }
        PlannedPeek { jobs, poll, is_full }
    }

    /// `took` is the database's own time for the peek.
    pub fn note_success(&mut self, is_full: bool, is_poll: bool, took: Duration, now: Deadline) {
        self.has_last_failed = false;
        self.has_last_full_timed_out &= !is_full;
        if is_full && took > QUICK {
            let next = now.after(rest_after_full_scan(took));
            self.next_full_poll = self.next_full_poll.max(Some(next));
        } else if is_full && is_poll {
            self.next_full_poll = None;
        }
    }

    /// A full scan may have caused the failure, so peeks are partial until a partial one succeeds.
    /// If two full peeks in a row time out, the next full one is put off.
    pub fn note_failure(&mut self, is_full: bool, waited: Duration, now: Deadline) {
        self.has_last_failed = true;
        let may_have_timed_out = waited > CALL_DEADLINE * 3 / 4;
        if is_full && may_have_timed_out && mem::replace(&mut self.has_last_full_timed_out, true) {
            self.next_full_poll = Some(now.after(rest_after_full_scan(waited)));
        }
        self.wanted.extend(self.rest_of_full_poll.drain(..));
        self.poll_now();
    }
}
