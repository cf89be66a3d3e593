//! Takes each commit to the checks that it concerns.

use super::commit::{Commit, ReplicaId};
use super::ledger::Ledger;
use crate::jobs::model::claim::{Completion, Verdict};
use crate::jobs::model::history::Outcome;
use crate::jobs::model::work::{WorkId, WorkKind};
use crate::jobs::simulation::workload::LEASE;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::Save;
use crate::time::later;

impl Ledger {
    pub fn committed(&mut self, by: ReplicaId, commit: Commit<'_>) {
        let until = later(self.store_now, LEASE);
        match commit {
            Commit::Enqueued(new) => self.enqueued(new),
            Commit::Claimed(claim) => {
                self.check_one_shot_claim(claim);
                self.lease_taken(by, claim, until);
            }
            Commit::Renewed(held) => self.lease_renewed(by, &held.work, held.token, until),
            Commit::Seized(claim) => self.lease_seized(by, &claim.work, claim.token),
            Commit::Finished(purpose, completion) => self.finished(by, purpose, completion),
            Commit::Cancelled(job, key) => self.deleted(&WorkId::new(WorkKind::OneShot, job, key)),
            Commit::Retried(job, key) => self.retried(&WorkId::new(WorkKind::OneShot, job, key)),
            Commit::TriggerRemoved(job, key) => {
                self.deleted(&WorkId::new(WorkKind::Trigger, job, key));
            }
            Commit::Saved(purpose, save) => self.saved(by, purpose, save),
        }
    }

    fn deleted(&mut self, work: &WorkId) {
        self.trace(format_args!("deleted {work:?}"));
        self.one_shots.remove(work);
        self.series.remove(work);
        self.leased.remove(work).inspect(|&index| self.attempts[index].is_revoked = true);
    }

    fn finished(&mut self, by: ReplicaId, purpose: Purpose, completion: &Completion) {
        let Completion { work, token, verdict, report, record, follow_ups, .. } = completion;
        self.check_token(work, *token);
        self.count(work, report.as_ref());
        self.records.extend(record.clone());
        follow_ups.iter().for_each(|new| self.enqueued(new));
        if let Verdict::Mark(phase) = verdict {
            return self.lease_marked(by, work, *phase);
        }
        self.lease_ended(by, purpose, work, record.as_ref(), report.is_some());
        self.one_shot_finished(completion);
    }

    fn saved(&mut self, by: ReplicaId, purpose: Purpose, save: &Save) {
        let Save { work, recurrence: after, report, records, follow_ups, .. } = save;
        let before = self.series.get(work).and_then(|series| series.row.lease.clone());
        let mut of_attempts = records.iter().filter(|record| record.outcome != Outcome::Skipped);
        let record = of_attempts.next();
        assert!(of_attempts.next().is_none(), "one write has two attempts: {records:?}");
        self.count(work, report.as_ref());
        self.records.extend(records.iter().cloned());
        follow_ups.iter().for_each(|new| self.enqueued(new));

        let kept = after
            .lease
            .as_ref()
            .filter(|it| before.as_ref().is_some_and(|old| old.token == it.token));
        match (&before, kept) {
            (Some(_), None) => {
                if purpose == Purpose::Claim {
                    self.lease_seized(by, work, 0);
                }
                self.lease_ended(by, purpose, work, record, report.is_some());
            }
            _ if record.is_some() => panic!("an outcome ended no lease: {record:?}"),
            (Some(old), Some(new)) if old.phase != new.phase => {
                self.lease_marked(by, work, new.phase)
            }
            (Some(_), Some(new)) if purpose == Purpose::Renew => {
                self.lease_renewed(by, work, new.token, new.until)
            }
            // A corrected clock may have brought its end back.
            (Some(_), Some(new)) => self.attempts[self.leased[work]].until = new.until,
            _ => {}
        }
        let taken = after.lease.as_ref().filter(|_| kept.is_none());
        self.check_occurrences(by, purpose, save, taken.is_some());
        if let Some(lease) = taken {
            let current = after.current.expect("a lease is on an occurrence");
            self.lease_taken(by, &current.claim(work, lease.token, self.reading()), lease.until);
        }
    }
}
