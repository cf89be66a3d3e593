//! Work that could start does not wait for long.
//!
//! Each bound is in terms of the *allowance*: two polls, 250 ms, and four of the slowest calls.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::attempts::{Attempt, AttemptId};
use super::ledger::{Ledger, rows_of};
use super::limits::nth_latest;
use super::named::Check;
use super::routing::LeaseChange;
use crate::jobs::model::job::Spec;
use crate::jobs::model::work::{MOST_LOST_LEASES, SUSPECT_LOST_LEASES, WorkId, WorkKind};
use crate::jobs::simulation::clock::true_time_of;
use crate::jobs::simulation::faults::LONGEST_FAULT;
use crate::jobs::simulation::random::millis;
use crate::jobs::simulation::tasks::{ProcessId, now};
use crate::jobs::simulation::workload::{LEASE, POLL_INTERVAL};
use crate::time::Moment;

/// A row that is due, or will be.
#[derive(Clone, Copy, Debug)]
pub struct Waiting {
    ready_at: Moment,
    lost: u32,
    /// When it began to wait. A claim that goes back for no good reason does not move this.
    since: Duration,
}

/// The kinds of an on-demand job's work, which take turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Triggers,
    OneShots,
    Suspects,
}

#[derive(Default)]
pub struct Turns {
    last_claim: Duration,
    /// How many claims each replica has given to other sources while this one was overdue.
    passed_over: BTreeMap<ProcessId, usize>,
}

impl Source {
    const ALL: [Self; 3] = [Self::Triggers, Self::OneShots, Self::Suspects];

    fn of(work: &WorkId, lost: u32) -> Self {
        match work.kind {
            _ if lost >= SUSPECT_LOST_LEASES => Self::Suspects,
            WorkKind::OneShot => Self::OneShots,
            WorkKind::Trigger | WorkKind::Occurrence => Self::Triggers,
        }
    }
}

impl Ledger {
    /// `waits` has when the changed row is ready and how many leases it has lost, if it is to run.
    pub(super) fn follow_waiting(
        &mut self,
        work: &WorkId,
        waits: Option<(Moment, u32)>,
        change: LeaseChange,
    ) {
        let before = self.waiting.remove(work);
        let Some((ready_at, lost)) = waits else { return };
        let has_waited_on = |before: &Waiting| match change.ended.map(|id| &self.attempts[id]) {
            Some(attempt) => attempt.was_wasted,
            None => change.is_claimed || before.ready_at == ready_at,
        };
        let mut waiting = Waiting { ready_at, lost, since: now() };
        if let Some(before) = before.filter(has_waited_on) {
            // An occurrence that goes back loses its jitter, but was not ready any earlier for that.
            (waiting.ready_at, waiting.since) = (ready_at.max(before.ready_at), before.since);
        }
        self.waiting.insert(work.clone(), waiting);
    }

    /// Whether a claim that is still held has a better reason not to start than a lack of workers.
    pub(super) fn may_go_unstarted(&self, attempt: &Attempt) -> bool {
        let holder = &self.processes[attempt.holder];
        let has_had_job =
            holder.jobs.get(&attempt.work.job).is_some_and(|it| it.1 < attempt.began());
        attempt.is_suspect()
            || attempt.detached.is_some()
            || !attempt.replaced_by.is_empty()
            || !has_had_job
            || !holder.is_open()
            || holder.has_made_request_since(attempt.claimed.saturating_sub(millis(100)))
            || holder.last_replaced + millis(100) >= attempt.claimed
            || self.suspect_held_until(attempt.holder, MOST_LOST_LEASES - 1) > attempt.began()
            || self.was_obstructed(attempt)
    }

    /// If an unlocked row is due, the limits have room by starts, and a connected replica has a
    /// free worker for all of the allowance, then that job starts a run within the allowance.
    pub(super) fn check_starts_in_time(&mut self) {
        for id in (0..self.processes.len()).filter(|&id| self.processes[id].is_open()) {
            for (spec, _) in self.processes[id].jobs.values() {
                if let Some((work, since)) = self.work_left_waiting(id, spec) {
                    let message = format_args!("r{id} could have started {work:?} since {since:?}");
                    Check::StartsInTime.fail(message);
                }
            }
        }
    }

    fn work_left_waiting(&self, id: ProcessId, spec: &Spec) -> Option<(WorkId, Duration)> {
        let (process, job) = (&self.processes[id], self.jobs.get(&spec.name)?);
        let since = (self.could_claim_since(id, &spec.name)?)
            .max(job.last_start)
            .max(process.has_had_free_worker_since())
            .max(self.suspect_held_until(id, MOST_LOST_LEASES - 1));
        if !self.is_past_allowance(since) {
            return None;
        }
        let rows = self.rows_to_claim(spec);
        let due = rows.filter_map(|(work, row)| Some((self.due_since(id, work, row)?, work)));
        let (due_since, work) = due.min()?;
        let own = job.attempts.iter().map(|&it| &self.attempts[it]).filter(|it| it.holder == id);
        let own_runs = own.filter_map(|attempt| self.ran_until(attempt));
        let since = since
            .max(due_since)
            .max(nth_latest(own_runs, self.runs_at_once(id, spec)))
            .max(self.limits_have_had_room_since(&spec.name, spec.limits));
        self.is_past_allowance(since).then(|| (work.clone(), since))
    }

    /// A source that has been due for the allowance gets a claim before a replica gives three to
    /// its job's other sources. `claims` are those that replica `id` has made in one commit.
    pub(super) fn check_sources_take_turns(
        &mut self,
        id: ProcessId,
        job: &Arc<str>,
        claims: &[AttemptId],
    ) {
        for source in Source::ALL {
            let mut claimed = claims.iter().map(|&id| &self.attempts[id]);
            if claimed.any(|it| Source::of(&it.work, it.claimed_as.lost) == source) {
                self.job(job).turns.insert(source, Turns { last_claim: now(), ..Turns::default() });
                continue;
            }
            let overdue = self.overdue_row(id, job, source);
            let turns = self.job(job).turns.entry(source).or_default();
            let passed_over = turns.passed_over.entry(id).or_default();
            *passed_over = if overdue.is_some() { *passed_over + 1 } else { 0 };
            if *passed_over == 3 {
                let message = format_args!("r{id} passes over {source:?} again: {overdue:?}");
                Check::SourcesTakeTurns.fail(message);
            }
        }
    }

    fn overdue_row(&self, id: ProcessId, job: &str, source: Source) -> Option<WorkId> {
        let (spec, _) = self.processes[id].jobs.get(job)?;
        let last_claim = self.jobs[job].turns.get(&source).map(|turns| turns.last_claim);
        let mut since = self.could_claim_since(id, job)?.max(last_claim.unwrap_or_default());
        if spec.limits.max_running.is_some() {
            // While other replicas fill the limit, a source's claims come back empty and it backs
            // off. Whichever source then asks first gets the next place.
            let attempts = self.jobs[job].attempts.iter().map(|&it| &self.attempts[it]);
            let of_others = attempts.filter(|it| it.holder != id).map(|it| self.leased_until(it));
            since = of_others.fold(since, Duration::max);
        }
        if !self.is_past_allowance(since) {
            return None;
        }
        let is_overdue = |(work, row): &(&WorkId, &Waiting)| {
            Source::of(work, row.lost) == source
                && !self.leased.contains_key(work)
                && self
                    .due_since(id, work, row)
                    .is_some_and(|due| self.is_past_allowance(due.max(since)))
        };
        self.rows_to_claim(spec).find(is_overdue).map(|(work, _)| work.clone())
    }

    pub(super) fn is_past_allowance(&self, since: Duration) -> bool {
        let polls = since + 2 * POLL_INTERVAL + millis(250);
        now() > polls && now() > polls + 4 * self.slowest_call_since(since)
    }

    /// Since when the replica has been connected and has had the job, as the store has it.
    pub(super) fn could_claim_since(&self, id: ProcessId, job: &str) -> Option<Duration> {
        let ((spec, added), row) = (self.processes[id].jobs.get(job)?, self.job_row(job)?);
        if row.schedule.is_some() != spec.recurs() || (row.paused && !spec.recurs()) {
            return None;
        }
        if self.all_paused_since.is_some() {
            return None;
        }
        // A runner's idea of the store's time may be out by a step until it has polled.
        let settled = self.clock_stepped_at.map(|at| at + LONGEST_FAULT).unwrap_or_default();
        let edited_at = self.jobs[job].edited_at.max(self.all_resumed_at);
        Some(self.connected_since(id).max(*added).max(edited_at).max(settled))
    }

    fn rows_to_claim<'a>(
        &'a self,
        spec: &'a Spec,
    ) -> impl Iterator<Item = (&'a WorkId, &'a Waiting)> {
        let kinds: &[_] = match spec.recurs() {
            true => &[WorkKind::Occurrence],
            false => &[WorkKind::Trigger, WorkKind::OneShot],
        };
        kinds.iter().flat_map(|&kind| rows_of(&self.waiting, kind, &spec.name))
    }

    /// Since when the row has been there for replica `id` to take. It may be in the future.
    fn due_since(&self, id: ProcessId, work: &WorkId, row: &Waiting) -> Option<Duration> {
        let mut since = true_time_of(row.ready_at).max(row.since).max(self.key_is_free_since(work));
        let mut lost = row.lost;
        if let Some(attempt) = self.leased.get(work).map(|&it| &self.attempts[it])
            && (attempt.body.is_some() || self.may_go_unstarted(attempt))
        {
            // A process never expires a lease that it holds, and gives other holders time to return.
            if attempt.holder == id {
                return None;
            }
            since = since
                .max(true_time_of(attempt.lease.until).max(self.connected_since(id)) + LEASE / 3);
            lost += 1;
        }
        if lost >= SUSPECT_LOST_LEASES {
            since = since.max(self.suspect_held_until(id, SUSPECT_LOST_LEASES));
        }
        Some(since)
    }

    /// Since when neither a lock nor the lease of a deleted row has kept claims from the key.
    pub(super) fn key_is_free_since(&self, work: &WorkId) -> Duration {
        let detached = self.detached.iter().map(|&id| &self.attempts[id]);
        let leases = detached.filter(|it| it.work == *work).map(|it| self.leased_until(it));
        leases.fold(self.unlocked_at(work), Duration::max)
    }

    /// When the replica last held work that had lost at least that many leases.
    fn suspect_held_until(&self, id: ProcessId, least_lost: u32) -> Duration {
        let suspects = self.processes[id].suspects.iter().map(|&it| &self.attempts[it]);
        let held_until = |it| self.leased_until(it).max(self.ran_until(it).unwrap_or_default());
        suspects
            .filter(|it| it.claimed_as.lost >= least_lost)
            .map(held_until)
            .max()
            .unwrap_or_default()
    }
}
