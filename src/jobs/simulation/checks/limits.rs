//! `max_running` and rate limits, which hold across the replicas that declare them.

use std::time::Duration;

use super::attempts::{Attempt, AttemptId};
use super::ledger::Ledger;
use super::named::Check;
use crate::jobs::model::job::RunLimits;
use crate::jobs::simulation::clock::{store_now, true_time_of};
use crate::jobs::simulation::tasks::now;
use crate::jobs::simulation::workload::{self, LONGEST_RATE_WINDOW};
use crate::time::later;

impl Ledger {
    fn valid_leases(&self, job: &str) -> usize {
        let of_job = self.leased.iter().filter(|(work, _)| *work.job == *job);
        of_job.filter(|&(_, &id)| self.attempts[id].lease.until > store_now()).count()
    }

    fn has_mixed_limits(&self, job: &str, limits: RunLimits) -> bool {
        let mut releases = self.processes.iter().filter_map(|process| process.release);
        releases.any(|release| workload::limits(job, release) != limits)
    }

    /// `limits` are those of the replica that has just claimed.
    pub(super) fn check_max_running(&self, job: &str, limits: RunLimits) {
        let is_within = limits.max_running.is_none_or(|most| self.valid_leases(job) <= most);
        let last = self.attempts.last().expect("there has been a claim");
        // A recurrence's lease counts from its load, so a slow save can commit one that has expired.
        let has_expired = last.lease.until <= store_now();
        assert!(is_within || has_expired, "{job} is over its max_running");
    }

    pub(super) fn check_max_running_after_renewal(&self, id: AttemptId) {
        let Attempt { work, limits, .. } = &self.attempts[id];
        // Either of these can make a lease valid again after its place was taken.
        let may_be_revived = self.clock_stepped_at.is_some() || self.has_renewed_late;
        if let Some(most) = limits.max_running
            && !may_be_revived
            && !self.has_mixed_limits(&work.job, *limits)
        {
            assert!(self.valid_leases(&work.job) <= most, "{} is over its max_running", work.job);
        }
    }

    /// A run whose row was deleted keeps its place under `max_running` until its holder finishes.
    pub(super) fn check_deleted_rows_keep_their_leases(&mut self, job: &str, limits: RunLimits) {
        let Some(most) = limits.max_running else { return };
        let keeps_its_place = |it: &&Attempt| {
            let is_running = it.body.as_ref().is_some_and(|body| body.end.is_none());
            *it.work.job == *job && is_running && !it.was_abandoned() && !self.was_obstructed(it)
        };
        let detached = self.detached.iter().map(|&id| &self.attempts[id]);
        let detached: Vec<_> = detached.filter(keeps_its_place).collect();
        if !detached.is_empty() && self.valid_leases(job) + detached.len() > most {
            let message = format_args!("{job} is over its max_running, with {detached:?}");
            Check::DeletedRowKeepsLease.fail(message);
        }
    }

    /// No window has more claims than a rate limit allows, among the replicas that declare it.
    pub(super) fn check_rate_limit(&mut self, job: &str, limits: RunLimits) {
        let (Some((runs, per)), None) = (limits.rate, self.clock_stepped_at) else { return };
        let seen = &self.jobs[job];
        let latest_first = seen.attempts.iter().rev().map(|&id| &self.attempts[id]);
        // Removing a job forgets its claims. Until it has a row again, another removal leaves no trace.
        if seen.added_again_at < seen.removed_at {
            return;
        }
        let in_window = latest_first.take_while(|attempt| {
            later(attempt.claimed_at, per) > store_now()
                && Some(attempt.claimed) > seen.added_again_at
        });
        let claims = in_window.filter(|attempt| attempt.limits.rate == limits.rate).count();
        if claims > runs as usize {
            let message = format_args!("{job} has {claims} claims in {per:?}, and may have {runs}");

            Check::RateLimitHolds.fail(message);
        }
    }

    /// Since when the limits have had room by starts. A claim that was wasted takes none.
    pub(super) fn limits_have_had_room_since(&self, job: &str, limits: RunLimits) -> Duration {
        if !limits.is_set() {
            return Duration::ZERO;
        }
        // A claim keeps the time that it was given while the date was wrong.
        if self.has_had_wrong_date {
            return now();
        }
        let attempts = self.jobs[job].attempts.iter().map(|&id| &self.attempts[id]);
        let counted: Vec<_> = attempts.filter(|attempt| !attempt.was_wasted).collect();
        let mut since = Duration::ZERO;
        if let Some(most) = limits.max_running {
            let lease_end = |it: &&Attempt| match (it.ended, it.detached) {
                (None, None) => true_time_of(it.lease.until),
                _ => self.leased_until(it),
            };
            since = nth_latest(counted.iter().map(lease_end), most);
        }
        if let Some((runs, per)) = limits.rate {
            let per = if self.has_mixed_limits(job, limits) { LONGEST_RATE_WINDOW } else { per };
            // After a step back, the limit still counts the claims that now lie ahead, and with them
            // all that were made later.
            let mut latest = Duration::ZERO;
            let window_end = |it: &Attempt| {
                latest = latest.max(true_time_of(it.claimed_at)).max(it.claimed);
                latest + per
            };
            // A replica with no rate limit claims ahead, so it may rightly give a claim back. That claim
            // still counts in the windows of the others.
            let attempts = self.jobs[job].attempts.iter().map(|&id| &self.attempts[id]);
            let charged = attempts.filter(|it| !it.was_wasted || it.limits.rate.is_none());
            since = since.max(nth_latest(charged.map(window_end), runs as usize));
        }
        since
    }
}

/// When fewer than `n` of the things that end at these times were left.
pub fn nth_latest(ends: impl Iterator<Item = Duration>, n: usize) -> Duration {
    let mut ends: Vec<_> = ends.collect();
    ends.sort_unstable();
    ends.into_iter().nth_back(n - 1).unwrap_or_default()
}
