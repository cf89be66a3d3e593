//! Takes each change of a commit to the checks that it concerns.

use std::collections::BTreeMap;

use super::attempts::{AttemptId, ClaimedAs};
use super::groups::account::RowChange;
use super::ledger::Ledger;
use crate::jobs::model::history::Outcome;
use crate::jobs::model::work::{WorkId, WorkKind};
use crate::jobs::simulation::commit::{Author, Commit, OneShotRow, RecordRow, SeriesRow};
use crate::jobs::simulation::tasks::now;
use crate::jobs::simulation::trace::trace;

/// What one commit did to the lease of one row.
#[derive(Clone, Copy, Default)]
pub struct LeaseChange {
    pub ended: Option<AttemptId>,
    pub is_claimed: bool,
}

impl Ledger {
    pub fn committed(&mut self, by: Author, commit: Commit) {
        let first_claim = self.attempts.len();
        let mut records: BTreeMap<&WorkId, Vec<&RecordRow>> = BTreeMap::new();
        let mut recorded = Vec::new();
        for (row_id, record) in &commit.records {
            trace!("r{} {:?} records {record:?}", by.process, by.purpose);
            self.record_stored(by, *row_id, record);
            records.entry(&record.work).or_default().push(record);
            if record.outcome != Outcome::Skipped {
                recorded.push(self.attempt_recorded(by, record));
            }
        }
        match commit.all_paused {
            Some(true) => self.all_paused_since = Some(now()),
            Some(false) => (self.all_paused_since, self.all_resumed_at) = (None, now()),
            None => {}
        }
        commit.checkpoints.iter().for_each(|&state| self.checkpoint_saved(state));
        let follow_ups = self.follow_ups_owed(&recorded);
        self.begin_group_changes(by, &commit);
        for (work, row) in &commit.series {
            let records = records.get(work).map_or(&[][..], Vec::as_slice);
            self.series_changed(by, work, row.as_ref(), records);
        }
        for (work, row) in &commit.one_shots {
            let before = self.one_shots.get(work).copied();
            if before.is_some() || row.is_some() {
                self.one_shot_changed(by, work, *row);
            }
            self.follow_kept(by, work, [before, *row], commit.kept.get(work).copied());
        }
        self.end_group_changes(by, &commit);
        for (work, token) in &commit.ended_detached_leases {
            self.detached_lease_ended(by, work, *token);
        }
        self.check_follow_ups_written(&follow_ups);
        for id in recorded {
            let attempt = &self.attempts[id];
            assert!(attempt.ended.is_some(), "an outcome ended no lease: {attempt:?}");
        }
        self.records_deleted(by, &commit.deleted_records);
        self.check_claims(by, first_claim);
    }

    fn one_shot_changed(&mut self, by: Author, work: &WorkId, after: Option<OneShotRow>) {
        trace!("r{} {:?} writes {}/{}: {after:?}", by.process, by.purpose, work.job, work.key);
        let before = match after {
            Some(row) => self.one_shots.insert(work.clone(), row),
            None => self.one_shots.remove(work),
        };
        let attempt = self.leased.get(work).copied();
        let was_running = attempt
            .is_some_and(|id| self.attempts[id].claimed_as.serial == before.map(|row| row.serial));
        let change = self.follow_lease(by, work, after.map(|row| row.lease));
        self.check_one_shot_change(by, work, before, after, change.ended);
        let row_change = RowChange { work, before, after, attempt, was_running };
        self.check_max_wait(row_change);
        self.follow_groups(by, row_change);
        if let Some(row @ OneShotRow { due_at, attempts, lost, lease: Some(lease), .. }) = after
            && change.is_claimed
        {
            self.check_one_shot_claim(work, &row);
            let claimed_as =
                ClaimedAs { due_at, attempts, lost, serial: Some(row.serial), is_backfill: false };
            self.lease_taken(by, work, lease, claimed_as);
        }
        let is_new = before.map(|row| row.serial) != after.map(|row| row.serial);
        if is_new {
            self.waiting.remove(work);
        }
        let waits = after.filter(|row| !row.has_failed && !row.is_held);
        self.follow_waiting(work, waits.map(|row| (row.queued_at, row.lost)), change);
    }

    fn series_changed(
        &mut self,
        by: Author,
        work: &WorkId,
        after: Option<&SeriesRow>,
        records: &[&RecordRow],
    ) {
        trace!("r{} {:?} writes {work:?}: {after:?}", by.process, by.purpose);
        let settings = |row: &SeriesRow| (row.paused, row.schedule.clone());
        let before = self.series.get(work).map(|series| settings(&series.row));
        if work.kind == WorkKind::Occurrence && before != after.map(settings) {
            let job = self.job(&work.job);
            job.edited_at = now();
            if before.is_none() && job.removed_at.is_some() {
                job.added_again_at = Some(now());
            }
        }
        let change = self.follow_lease(by, work, after.map(|row| row.lease));
        let Some(after) = after else { return self.series_deleted(by, work) };
        let before = self.series.get(work).map(|series| series.row.clone()).unwrap_or_default();
        self.check_backfill(by, work, &before, after, change);
        self.follow_checkpoints_of_series(work, &before, after, change);
        self.check_occurrences(by, work, after, records, change);
        if let (Some(id), Some(current)) = (change.ended, after.current) {
            self.check_outcome_resets_lost_count(id, current.lost);
        }
        let lost = after.current.map_or(0, |current| current.lost);
        let mut ready_at = after.claim_at;
        if let Some(lease) = after.lease {
            let current = after.current.expect("a lease is on an occurrence");
            if change.is_claimed {
                let (due_at, attempts) = (current.due_at, current.attempts);
                let is_backfill = after.is_backfill;
                let claimed_as = ClaimedAs { due_at, attempts, lost, serial: None, is_backfill };
                self.lease_taken(by, work, lease, claimed_as);
            }
            // Under a lease the row shows when the lease ends, and not when its work was ready.
            ready_at = ready_at.and(Some(current.ready_at));
        }
        self.follow_waiting(work, ready_at.map(|at| (at, lost)), change);
    }

    fn series_deleted(&mut self, by: Author, work: &WorkId) {
        assert!(by.is_application(), "{by:?} deleted {work:?}");
        self.series.remove(work);
        self.checkpoints.forget_series(work);
        self.waiting.remove(work);
        if work.kind == WorkKind::Occurrence {
            self.job(&work.job).removed_at = Some(now());
        }
    }

    /// Checks what depends on the commit as a whole. Its claims are those from `first` on.
    fn check_claims(&mut self, by: Author, first: AttemptId) {
        let mut by_job = BTreeMap::<_, Vec<_>>::new();
        for (id, attempt) in self.attempts.iter().enumerate().skip(first) {
            by_job.entry(attempt.work.job.clone()).or_default().push(id);
        }
        for (job, claims) in by_job {
            let limits = self.attempts[claims[0]].limits;
            self.check_max_running(&job, limits);
            self.check_deleted_rows_keep_their_leases(&job, limits);
            self.check_rate_limit(&job, limits);
            self.check_priorities(&job, &claims);
            self.check_sources_take_turns(by.process, &job, &claims);
        }
    }
}
