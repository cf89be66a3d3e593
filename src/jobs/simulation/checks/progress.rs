//! Replicas do not spin, and what faults have held up gets done.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::ledger::{Ledger, rows_of};
use super::named::Check;
use super::occurrences::Series;
use crate::jobs::model::time::LARGEST_STEP_BACK;
use crate::jobs::model::work::{WorkId, WorkKind};
use crate::jobs::simulation::clock::store_now;
use crate::jobs::simulation::commit::OneShotRow;
use crate::jobs::simulation::tasks::{ProcessId, now};
use crate::jobs::simulation::workload::{LEASE, RECURRING, declared_schedule, limits};
use crate::jobs::store::groups::RETRY_LOCKED_GROUP;
use crate::time::{Moment, SECOND, later};

/// The calls and wakeups that a replica may have between two audits, and the more for each cause.
/// Backing off from a full `max_running` takes up to 80, and spinning takes hundreds.
const IDLE_EFFORT: u64 = 120;
const EFFORT_FOR_A_CAUSE: u64 = 10;

/// This is time for a dead process's declaration to expire after a step back of the clock, and for
/// upkeep to find that.
const LONGEST_STRANDED: Duration = Duration::from_secs(12);

impl Ledger {
    pub fn note_effort(&mut self, id: ProcessId) {
        self.processes[id].effort += 1;
    }

    /// Admission is meant to try a locked row again, but only at its own pace.
    pub fn note_round_met_lock(&mut self, job: &Arc<str>) {
        if self.met_lock_at.get(job).is_none_or(|&at| at + RETRY_LOCKED_GROUP <= now()) {
            self.met_lock_at.insert(Arc::clone(job), now());
            // One round meets the lock, and another sets the timer.
            self.causes += 2;
        }
    }

    /// Makes the checks that are about time passing.
    pub fn audit(&mut self) {
        self.check_nothing_spins();
        self.check_running_bodies();
        self.check_unwritten_outcomes();
        self.check_starts_in_time();
        self.check_no_group_is_stranded();
        self.check_history_stays_bounded();
        self.check_stranded_one_shots_fail();
    }

    pub fn check_at_end(&mut self) {
        self.check_grids();
        self.check_no_lease_outlasts_shutdown();
        self.check_every_record_was_heard();
    }

    fn check_nothing_spins(&mut self) {
        let most = IDLE_EFFORT + EFFORT_FOR_A_CAUSE * mem::take(&mut self.causes);
        for (id, process) in self.processes.iter_mut().enumerate() {
            let effort = mem::take(&mut process.effort);
            assert!(effort <= most, "r{id} spins: {effort} calls and wakeups");
        }
    }

    /// The one-shots of a job that recurs become dead letters, once no live process declares it on
    /// demand.
    fn check_stranded_one_shots_fail(&mut self) {
        for job in RECURRING {
            let Some(since) = self.stranded_since(job) else { continue };
            let mut rows = rows_of(&self.one_shots, WorkKind::OneShot, job);
            if now() > since + LONGEST_STRANDED
                && let Some((work, row)) = rows.find(|(_, row)| !row.has_failed)
            {
                let message = format_args!("{work:?} has been stranded since {since:?}: {row:?}");
                Check::StrandedOneShotsFail.fail(message);
            }
        }
    }

    /// Since when the job has recurred, no process has declared it on demand, and a replica that has
    /// it has been connected.
    fn stranded_since(&self, job: &str) -> Option<Duration> {
        // A process that died while the date was ahead seems live until that date.
        if self.job_row(job)?.schedule.is_none() || self.has_had_wrong_date {
            return None;
        }
        let mut since = (self.jobs[job].edited_at)
            .max(self.locks_end_at)
            .max(self.clock_stepped_at.unwrap_or_default());
        let mut connected_since = Vec::new();
        for (id, process) in self.processes.iter().enumerate() {
            if process.release.is_some_and(|release| declared_schedule(job, release).is_none()) {
                since = since.max(process.exited_at?);
            } else if let Some((_, added)) = process.jobs.get(job)
                && process.is_open()
            {
                connected_since.push(self.connected_since(id).max(*added));
            }
        }
        Some(since.max(connected_since.into_iter().min()?))
    }

    /// Describes a one-shot or an outcome that is still to be dealt with, if there is one.
    pub fn unfinished_work(&self) -> Option<String> {
        if self.has_locks() {
            return Some("a row is locked".to_owned());
        }
        if self.all_paused_since.is_some() {
            return Some("all jobs are paused".to_owned());
        }
        if self.history.has_large_excess() {
            return Some("the history is over its bound".to_owned());
        }
        for (work, row) in self.one_shots.iter().filter(|(_, row)| !row.has_failed) {
            let is_excused = self.is_row_far(row)
                || self.may_be_blocked(&work.job)
                || self.is_left_stranded(&work.job)
                || self.is_held_for_good(row);
            if !is_excused {
                return Some(format!("{work:?} has not run: {row:?}"));
            }
        }
        None
    }

    /// Whether the job's one-shots can neither run nor be expected to fail.
    pub(super) fn is_left_stranded(&self, job: &str) -> bool {
        let open = self.processes.iter().filter(|process| process.is_open());
        let mut releases = open.filter_map(|process| process.release);
        let can_run = releases.any(|release| declared_schedule(job, release).is_none());
        !can_run && self.stranded_since(job).is_none()
    }

    /// Describes a schedule that is not at rest, or not as the latest replica declares it.
    pub fn unsettled_schedule(&self, latest: ProcessId) -> Option<String> {
        let latest = &self.processes[latest];
        // A replica that died while the date was ahead seems live until that date.
        if latest.exited_at.is_some() && self.has_had_wrong_date {
            return self.any_paused().map(|work| format!("{work:?} is paused"));
        }
        for job in RECURRING {
            // A `remove` may have committed after the last `add`.
            let Some(row) = self.job_row(job) else { continue };
            let declared = declared_schedule(job, latest.release?).map(|it| it.to_string());
            if row.declared != declared {
                return Some(format!("{job} has the declaration {:?}", row.declared));
            }
        }
        let (work, series) = self.series.iter().find(|(work, it)| !self.is_at_rest(work, it))?;
        Some(format!("{work:?} is behind at {}: {:?}", store_now(), series.row))
    }

    fn is_at_rest(&self, work: &WorkId, series: &Series) -> bool {
        let row = &series.row;
        // A catch-up that ran while the date was wrong may be ahead by up to a day.
        let ahead = if self.has_had_wrong_date { 2 * LARGEST_STEP_BACK } else { 60 * SECOND };
        let soon = store_now()..later(store_now() + ahead, LEASE);
        let is_waiting = row.claim_at.is_some_and(|at| soon.contains(&at));
        let is_idle =
            is_waiting && row.current.is_none() && row.requested == 0 && row.backfill.is_none();
        let is_excused = self.may_be_blocked(&work.job)
            || series.may_be_misdated
            || row.current.is_some_and(|current| self.is_far(current.ready_at))
            || row.backfill.as_ref().is_some_and(|backfill| self.is_far(backfill.ready_at))
            || row.next.is_some_and(|next| self.is_far(next.start) && !self.is_far(next.due));
        !row.paused && (row.schedule.is_none() || is_idle || is_excused)
    }

    /// A retry and a one-shot's lease keep the time that they were given while the date was wrong.
    fn is_far(&self, at: Moment) -> bool {
        self.has_had_wrong_date && at > store_now() + LARGEST_STEP_BACK
    }

    pub(super) fn is_row_far(&self, row: &OneShotRow) -> bool {
        self.is_far(row.ready_at) || row.lease.is_some_and(|it| self.is_far(it.until))
    }

    /// A claim under a limit keeps such a time too, and so keeps its job's other work waiting.
    pub(super) fn may_be_blocked(&self, job: &str) -> bool {
        self.has_had_wrong_date && limits(job, 0).is_set()
    }
}
