//! What each one-shot must be, given what has been asked for and what its bodies have done.

use std::sync::Arc;

use super::ledger::{ExpectedOneShot, Ledger};
use crate::jobs::model::claim::{Claim, Completion, Verdict};
use crate::jobs::model::one_shot::NewOneShot;
use crate::jobs::model::work::{SUSPECT_LOST_LEASES, WorkId, WorkKind};
use crate::jobs::simulation::workload::ATTEMPTS;
use crate::time::later;

impl Ledger {
    pub(super) fn enqueued(&mut self, new: &NewOneShot) {
        let work = WorkId::new(WorkKind::OneShot, Arc::clone(&new.job), Arc::clone(&new.key));
        self.trace(format_args!("enqueued {work:?} {:?}, if absent: {}", new.due, new.if_absent));
        if new.if_absent && self.one_shots.get(&work).is_some_and(|row| !row.has_failed) {
            return;
        }
        let expected = ExpectedOneShot {
            payload: Arc::clone(&new.payload),
            ready_at: new.due.resolve(self.reading()).1,
            priority: new.priority,
            failures: 0,
            is_suspect: false,
            is_replaced: self.leased.contains_key(&work),
            has_failed: false,
        };
        self.one_shots.insert(work, expected);
    }

    pub(super) fn retried(&mut self, work: &WorkId) {
        let row = self.one_shots.get_mut(work).filter(|_| !self.leased.contains_key(work));
        if let Some(row) = row.filter(|row| row.has_failed || row.failures > 0) {
            (row.failures, row.has_failed, row.is_suspect) = (0, false, false);
            row.ready_at = self.store_now;
        }
    }

    pub(super) fn check_one_shot_claim(&self, claim: &Claim) {
        let row = self.one_shots.get(&claim.work).filter(|row| !row.has_failed);
        let row = row.unwrap_or_else(|| panic!("it had ended, or was cancelled: {claim:?}"));
        assert_eq!(claim.payload, row.payload, "it was replaced: {claim:?}");
        assert!(row.ready_at <= self.store_now, "it was claimed early: {claim:?}");
        assert_eq!(claim.attempt, row.failures + 1, "the wrong attempt: {claim:?}");
        let comes_first = |(work, other): &(&WorkId, &ExpectedOneShot)| {
            (other.priority as u8) < row.priority as u8
                && other.ready_at <= self.store_now
                && !(other.has_failed || other.is_suspect)
                && work.job == claim.work.job
                && !self.leased.contains_key(work)
        };
        let passed = self.one_shots.iter().find(comes_first);
        assert!(passed.is_none(), "{claim:?} went before {passed:?}");
    }

    pub(super) fn one_shot_finished(&mut self, completion: &Completion) {
        let Completion { work, verdict, record, .. } = completion;
        let row = self.one_shots.get_mut(work).expect("a lease is on a row");
        if std::mem::take(&mut row.is_replaced) {
            return;
        }
        let has_failed = record.as_ref().is_some_and(|record| record.outcome.is_failure());
        match *verdict {
            Verdict::Done => _ = self.one_shots.remove(work),
            Verdict::Retry { wait, .. } => {
                row.failures += u32::from(has_failed);
                assert!(row.failures < ATTEMPTS, "{work:?} has too many attempts");
                (row.ready_at, row.is_suspect) = (later(self.store_now, wait), false);
            }
            Verdict::Fail { .. } => {
                row.failures += u32::from(has_failed);
                row.has_failed = true;
            }
            Verdict::Expire { lost } => row.is_suspect = lost >= SUSPECT_LOST_LEASES,
            Verdict::Release | Verdict::Mark(_) => {}
        }
    }
}
