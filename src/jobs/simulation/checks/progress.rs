//! Replicas neither spin nor sit idle, and what faults have held up gets done.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::commit::ReplicaId;
use super::ledger::{Ledger, SeenAttempt};
use crate::jobs::model::job::Spec;
use crate::jobs::model::time::LARGEST_STEP_BACK;
use crate::jobs::model::work::{SUSPECT_LOST_LEASES, WorkId, WorkKind};
use crate::jobs::simulation::workload::{LEASE, POLL_INTERVAL, TIMEOUT, has_timeout, limits};
use crate::jobs::store::memory::store::MemoryStore;
use crate::jobs::store::queue::Queue;
use crate::time::{Moment, SECOND, later};

/// The calls and wakeups that a replica may have between two audits, and the more for each cause.
/// Backing off from a full `max_running` takes up to 80, and spinning takes hundreds.
const IDLE_EFFORT: u64 = 120;
const EFFORT_FOR_A_CAUSE: u64 = 10;
/// A poll, a hold-off after an empty claim, and a margin.
const LONGEST_NEGLECT: Duration = POLL_INTERVAL.saturating_mul(3);

/// The jobs that a replica has a worker for and is not running. A job that it declares on demand
/// has the kind `OneShot`.
pub struct Capacity {
    pub replica: ReplicaId,
    pub jobs: Vec<(Arc<str>, WorkKind)>,
}

impl Ledger {
    pub fn note_effort(&mut self, id: ReplicaId) {
        self.replicas[id].effort += 1;
    }

    pub fn note_cause(&mut self) {
        self.causes += 1;
    }

    pub fn audit(&mut self, store: &MemoryStore, capacities: &[Capacity]) {
        let most = IDLE_EFFORT + EFFORT_FOR_A_CAUSE * mem::take(&mut self.causes);
        for (id, replica) in self.replicas.iter_mut().enumerate() {
            let effort = mem::take(&mut replica.effort);
            assert!(effort <= most, "replica {id} spins: {effort} calls and wakeups");
        }
        self.leased.values().for_each(|&index| self.check_overrun_shows(&self.attempts[index]));

        let mut neglected = BTreeMap::new();
        for Capacity { replica, jobs } in capacities {
            let is_suspect =
                |it: &SeenAttempt| it.holder == *replica && it.lost >= SUSPECT_LOST_LEASES;
            let has_suspect = self.leased.values().any(|&index| is_suspect(&self.attempts[index]));
            for (job, kind) in jobs.iter().filter(|_| !has_suspect) {
                let key = (Arc::clone(job), *replica);
                let since = self.neglected.get(&key).copied().unwrap_or(self.now);
                if self.has_work(store, job, *kind) && !self.was_disturbed_since(*replica, since) {
                    assert!(self.now - since < LONGEST_NEGLECT, "replica {replica} neglects {job}");
                    neglected.insert(key, since);
                }
            }
        }
        self.neglected = neglected;
    }

    fn has_work(&self, store: &MemoryStore, job: &Arc<str>, kind: WorkKind) -> bool {
        let (now, found) = store.peek(std::slice::from_ref(job), None).unwrap();
        let is_ready = found.iter().any(|it| match kind {
            WorkKind::Occurrence => it.occurrence.has_come(now),
            _ => it.one_shots.or(it.triggers).has_come(now),
        });
        // After a step back, a rate limit still counts the claims that now lie ahead.
        let is_ahead = |it: &SeenAttempt| it.work.job == *job && it.claimed_at > self.store_now;
        let is_limited = limits(job).rate.is_some() && self.attempts.iter().any(is_ahead);
        is_ready
            && !is_limited
            && limits(job).max_running.is_none_or(|most| self.valid_leases(job) < most)
    }

    fn check_overrun_shows(&self, lease: &SeenAttempt) {
        let running = lease.body.as_ref().filter(|body| body.has_failed.is_none());
        let is_over = running.is_some_and(|body| self.now > body.started + TIMEOUT + LEASE / 3);
        let can_write = !self.replicas[lease.holder].has_exited
            && !self.was_disturbed_since(lease.holder, lease.claimed);
        let must_show = has_timeout(&lease.work.job) && is_over && can_write;
        assert!(lease.is_marked_timed_out || !must_show, "a timeout does not show: {lease:?}");
    }

    /// What is still to be done. `declared` is by the latest replica that is live, if the store
    /// knows which that is.
    pub fn undrained(&self, declared: Option<&[Arc<Spec>]>) -> Option<String> {
        // A retry, a one-shot's lease and a claim under a limit keep the time that they were given
        // while the date was wrong.
        let is_blocked = |work: &WorkId| self.has_had_wrong_date && limits(&work.job).is_set();
        let is_far =
            |at: Moment| self.has_had_wrong_date && at > self.store_now + LARGEST_STEP_BACK;
        let lease_end = |work| self.leased.get(work).map(|&index| self.attempts[index].until);
        for (work, row) in self.one_shots.iter().filter(|(_, row)| !row.has_failed) {
            if !is_far(row.ready_at) && !lease_end(work).is_some_and(is_far) && !is_blocked(work) {
                return Some(format!("{work:?} has not run: {row:?}"));
            }
        }
        for spec in declared.unwrap_or_default() {
            let row = &self.series[&WorkId::job(Arc::clone(&spec.name))].row;
            if row.declared != spec.schedule_text() {
                return Some(format!("{} has the declaration {:?}", spec.name, row.declared));
            }
        }
        // A catch-up that ran while the date was wrong may be ahead by up to a day.
        let ahead = if self.has_had_wrong_date { 2 * LARGEST_STEP_BACK } else { 60 * SECOND };
        let soon = self.store_now..later(self.store_now + ahead, LEASE);
        self.series.iter().find_map(|(work, series)| {
            let row = &series.row;
            let is_waiting = row.ready_at().earliest().is_some_and(|at| soon.contains(&at));
            let is_at_rest = is_waiting && row.current.is_none() && row.requested == 0;
            let is_excused = is_blocked(work)
                || declared.is_none()
                || series.may_be_misdated
                || row.current.is_some_and(|it| is_far(it.ready_at))
                || row.next.is_some_and(|it| is_far(it.start) && !is_far(it.due));
            (row.paused || (row.schedule.is_some() && !is_at_rest && !is_excused))
                .then(|| format!("{work:?} is behind at {}: {row:?}", self.store_now))
        })
    }
}
