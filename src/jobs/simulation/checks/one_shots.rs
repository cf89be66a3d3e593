//! What each change to a one-shot's row may be, given who made it and how its attempt ended.

use super::attempts::AttemptId;
use super::ledger::{Ledger, rows_of};
use crate::jobs::model::history::Outcome;
use crate::jobs::model::work::{SUSPECT_LOST_LEASES, WorkId, WorkKind};
use crate::jobs::simulation::clock::store_now;
use crate::jobs::simulation::commit::{Author, OneShotRow};
use crate::jobs::simulation::tasks::now;
use crate::jobs::simulation::workload::ATTEMPTS;

impl Ledger {
    /// `ended` is the attempt on this row that the same commit ended.
    pub(super) fn check_one_shot_change(
        &mut self,
        by: Author,
        work: &WorkId,
        before: Option<OneShotRow>,
        after: Option<OneShotRow>,
        ended: Option<AttemptId>,
    ) {
        // The verdict of a run that was replaced has no bearing on the row.
        let serial = before.map(|row| row.serial);
        let ended = ended.filter(|&id| self.attempts[id].claimed_as.serial == serial);
        let has_succeeded =
            ended.is_some_and(|id| self.attempts[id].outcome == Some(Outcome::Success));
        match (before, after) {
            (_, None) => {
                assert!(has_succeeded || by.is_application(), "{by:?} lost {work:?}: {before:?}");
            }
            (Some(before), Some(after)) if before.serial == after.serial => {
                assert!(!has_succeeded, "{work:?} outlasted its success: {after:?}");
                assert_eq!((before.due_at, before.priority), (after.due_at, after.priority));
                match ended {
                    Some(id) => self.check_verdict(id, &before, &after),
                    None => self.check_edit(by, work, &before, &after),
                }
            }
            (_, Some(after)) => {
                let is_key_taken = self.is_kept(work)
                    || (before.is_some_and(|row| !row.has_failed) && ended.is_none());
                self.check_enqueue(by, work, &after, is_key_taken);
            }
        }
    }

    fn check_verdict(&mut self, id: AttemptId, before: &OneShotRow, after: &OneShotRow) {
        let attempt = &self.attempts[id];
        let attempts = before.attempts + u32::from(attempt.has_failed());
        assert_eq!(after.attempts, attempts, "the wrong count of attempts after {attempt:?}");
        if after.has_failed {
            let has_reason = attempt.has_failed() || attempt.gave_work_up();
            return assert!(has_reason && after.has_error, "it failed for good after {attempt:?}");
        }
        assert!(after.attempts < ATTEMPTS, "it has too many attempts after {attempt:?}");
        if attempt.has_failed() || attempt.outcome == Some(Outcome::Snoozed) {
            assert!(after.ready_at > store_now(), "its retry does not wait after {attempt:?}");
        } else {
            assert_eq!(after.ready_at, before.ready_at, "it was put off after {attempt:?}");
        }
        match attempt.outcome {
            None => assert_eq!(after.lost, before.lost, "a release changed it: {attempt:?}"),
            Some(Outcome::Lost) => {
                // A suspect's lost lease counts only if the store had heard of its start.
                let least =
                    before.lost + u32::from(!attempt.is_suspect() || attempt.body.is_some());
                // A checkpoint may have reset the count after the other process had read it.
                let most = before.lost.max(attempt.claimed_as.lost) + 1;
                let is_counted = (least..=most).contains(&after.lost);
                assert!(is_counted, "it has lost {} leases after {attempt:?}", after.lost);
            }
            Some(_) => self.check_outcome_resets_lost_count(id, after.lost),
        }
    }

    /// Without a verdict, a row changes only by a `retry`, because its job recurs, or because its
    /// holder's checkpoint resets its count of lost leases.
    fn check_edit(&mut self, by: Author, work: &WorkId, before: &OneShotRow, after: &OneShotRow) {
        let is_by_holder =
            self.leased.get(work).is_some_and(|&id| self.attempts[id].holder == by.process);
        let lost = if is_by_holder && after.lost == 0 { before.lost } else { after.lost };
        let mut unedited = OneShotRow { lease: before.lease, lost, ..*after };
        // `groups` checks who admits a row and who holds it.
        if after.role.is_some() {
            (unedited.is_held, unedited.queued_at) = (before.is_held, before.queued_at);
        }
        if *before == unedited {
            return;
        }
        if after.has_failed && !before.has_failed {
            return self.check_only_stranded_one_shots_fail(work, after);
        }
        let could_retry = before.lease.is_none() && (before.has_failed || before.attempts > 0);
        let is_fresh = (after.attempts, after.lost, after.has_failed) == (0, 0, false);
        assert!(
            by.is_application() && could_retry && is_fresh && after.ready_at == store_now(),
            "{by:?} changed {work:?} from {before:?} to {after:?}"
        );
    }

    /// A one-shot fails without a run only when its job recurs, and no replica could run it.
    fn check_only_stranded_one_shots_fail(&mut self, work: &WorkId, row: &OneShotRow) {
        let recurs = self.job_row(&work.job).is_some_and(|job| job.schedule.is_some());
        let could_run = self.processes.iter().enumerate().any(|(id, process)| {
            let Some((spec, added)) = process.jobs.get(&work.job) else { return false };
            process.is_open() && !spec.recurs() && !self.was_disturbed_since(id, *added)
        });
        assert!(recurs && !could_run && row.has_error, "{work:?} failed without a run: {row:?}");
        self.job(&work.job).stranded += 1;
    }

    pub(super) fn check_one_shot_claim(&self, work: &WorkId, row: &OneShotRow) {
        assert!(!row.has_failed, "{work:?} was claimed after it had failed: {row:?}");
        assert!(
            row.ready_at.max(row.queued_at) <= store_now(),
            "{work:?} was claimed early: {row:?}"
        );
    }

    /// A claim leaves no ready one-shot of a higher priority than it took. Suspects are apart.
    pub(super) fn check_priorities(&self, job: &str, claims: &[AttemptId]) {
        let claimed = claims.iter().map(|&id| &self.attempts[id]).filter(|it| !it.is_suspect());
        let rows = claimed.filter_map(|attempt| self.one_shots.get(&attempt.work));
        let Some(lowest) = rows.map(|row| row.priority).max() else { return };
        let passed = rows_of(&self.one_shots, WorkKind::OneShot, job).find(|(work, row)| {
            row.priority < lowest
                && row.queued_at <= store_now()
                && !row.is_held
                && !row.has_failed
                && row.lease.is_none()
                && row.lost < SUSPECT_LOST_LEASES
                && !self.may_have_detached_lease(work)
                && self.key_is_free_since(work) < now()
        });
        assert!(passed.is_none(), "a claim of priority {lowest} went before {passed:?}");
    }
}
