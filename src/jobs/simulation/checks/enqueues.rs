//! Each enqueue and each follow-up is written at most once, as it was asked for, and is not lost.

use super::attempts::{AttemptId, row_of};
use super::ledger::Ledger;
use super::named::Check;
use crate::jobs::model::history::Outcome;
use crate::jobs::model::work::WorkId;
use crate::jobs::simulation::clock::store_now;
use crate::jobs::simulation::commit::{Author, OneShotRow};
use crate::jobs::simulation::tasks::now;
use crate::jobs::simulation::workload::{Enqueue, Serial};
use crate::time::later;

#[derive(Debug)]
pub struct AskedEnqueue {
    pub enqueue: Enqueue,
    /// The attempt whose follow-up it is. It is `None` if the application asked.
    pub asked_by: Option<AttemptId>,
    is_written: bool,
}

impl Ledger {
    pub fn note_enqueues_asked(&mut self, batch: &[Enqueue]) {
        self.note_asked(None, batch);
    }

    pub(super) fn note_follow_ups_asked(&mut self, id: AttemptId, follow_ups: &[Enqueue]) {
        self.note_asked(Some(id), follow_ups);
    }

    fn note_asked(&mut self, asked_by: Option<AttemptId>, batch: &[Enqueue]) {
        for enqueue in batch {
            let asked = AskedEnqueue { enqueue: enqueue.clone(), asked_by, is_written: false };
            self.enqueues.insert(enqueue.serial, asked);
        }
    }

    /// The call that enqueued them has returned `Ok`.
    pub fn check_enqueues_written(&self, batch: &[Enqueue]) {
        for enqueue in batch {
            let may_yield = enqueue.if_absent && enqueue.key.is_some();
            assert!(self.enqueues[&enqueue.serial].is_written || may_yield, "{enqueue:?} was lost");
        }
    }

    /// The row has a payload that it did not have before.
    pub(super) fn check_enqueue(
        &mut self,
        by: Author,
        work: &WorkId,
        row: &OneShotRow,
        is_key_taken: bool,
    ) {
        let asked = self.enqueues.get_mut(&row.serial).expect("somebody asked for each one-shot");
        assert!(!std::mem::replace(&mut asked.is_written, true), "{asked:?} was written twice");
        let AskedEnqueue { enqueue, asked_by, .. } = &self.enqueues[&row.serial];
        assert!(!(enqueue.if_absent && is_key_taken), "{enqueue:?} replaced a one-shot");
        // `max_wait` and `groups` have checks of their own for the time under a cap, and for the role.
        let due_at =
            if enqueue.max_wait.is_some() { row.due_at } else { later(store_now(), enqueue.delay) };
        let expected = OneShotRow {
            serial: enqueue.serial,
            due_at,
            ready_at: due_at,
            queued_at: due_at,
            role: row.role,
            is_held: row.role.is_some() && row.lease.is_none(),
            priority: enqueue.priority as i64 - 1,
            attempts: 0,
            lost: 0,
            has_failed: false,
            has_error: false,
            lease: row.lease,
        };
        let is_in_place = *work.job == *enqueue.job && row_of(enqueue).is_none_or(|it| it == *work);
        assert!(is_in_place && *row == expected, "{enqueue:?} became {work:?}: {row:?}");
        match *asked_by {
            None => assert!(by.is_application(), "{by:?} wrote {enqueue:?}"),
            Some(id) => {
                let attempt = &self.attempts[id];
                // A job that has been removed keeps no history, so there is no record to go by.
                let has_succeeded = attempt.outcome == Some(Outcome::Success)
                    || (self.job_was_removed_during(attempt)
                        && attempt.body_end().is_some_and(|it| it.has_succeeded));
                assert!(
                    has_succeeded,
                    "{enqueue:?} was written without the success of {attempt:?}"
                );
                if enqueue.key.is_some() && !enqueue.if_absent {
                    self.processes[by.process].last_replaced = now();
                }
                self.check_own_key_follow_up_yields(id, work);
            }
        }
        let detached = self.detached.iter().filter(|&&id| self.attempts[id].work == *work);
        let replaced: Vec<_> = detached.chain(self.leased.get(work)).copied().collect();
        for id in replaced {
            self.attempts[id].replaced_by.push(row.serial);
        }
    }

    /// The follow-ups that bodies have asked for under this key, and that no row has shown.
    pub(super) fn unwritten_follow_ups(&self, work: &WorkId) -> impl Iterator<Item = &Enqueue> {
        let unwritten = self.enqueues.values().filter(|it| it.asked_by.is_some() && !it.is_written);
        unwritten.map(|it| &it.enqueue).filter(move |it| row_of(it).as_ref() == Some(work))
    }

    /// A follow-up for the run's own key yields to an enqueue that was made during the run.
    fn check_own_key_follow_up_yields(&mut self, id: AttemptId, written: &WorkId) {
        let attempt = &self.attempts[id];
        let is_by_application = |serial: &Serial| self.enqueues[serial].asked_by.is_none();
        // A `cancel` of the key leaves nothing to yield to.
        let is_still_there = attempt.detached.is_none();
        if attempt.work == *written
            && is_still_there
            && attempt.replaced_by.last().is_some_and(is_by_application)
        {
            let message = format_args!("an enqueue was overwritten by a follow-up of {attempt:?}");
            Check::OwnKeyFollowUpYields.fail(message);
        }
    }

    /// The follow-ups that a commit with these attempts' records must write. It is called before
    /// the commit's rows reach the ledger.
    pub(super) fn follow_ups_owed(&self, recorded: &[AttemptId]) -> Vec<Serial> {
        let successes = recorded.iter().map(|&id| &self.attempts[id]);
        let successes = successes.filter(|attempt| attempt.outcome == Some(Outcome::Success));
        let all: Vec<_> = successes
            .flat_map(|attempt| attempt.follow_ups().iter().map(move |it| (attempt, it)))
            .collect();
        let mut owed = Vec::new();
        for &(attempt, follow_up) in &all {
            let may_yield = row_of(follow_up).is_some_and(|work| {
                let is_taken = self.is_kept(&work)
                    || self.one_shots.get(&work).is_some_and(|row| !row.has_failed);
                let was_changed = !attempt.replaced_by.is_empty() || attempt.detached.is_some();
                let has_rival = all.iter().any(|(_, other)| {
                    other.serial != follow_up.serial && row_of(other).as_ref() == Some(&work)
                });
                (follow_up.if_absent && is_taken)
                    || (work == attempt.work && was_changed)
                    || has_rival
            });
            if !may_yield {
                owed.push(follow_up.serial);
            }
        }
        owed
    }

    /// Each success commits with its follow-ups.
    pub(super) fn check_follow_ups_written(&mut self, owed: &[Serial]) {
        for asked in owed.iter().map(|serial| &self.enqueues[serial]) {
            if !asked.is_written {
                Check::SuccessHasFollowUps.fail(format_args!("{asked:?} is missing"));
            }
        }
    }
}
