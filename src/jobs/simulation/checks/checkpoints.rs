//! Only the holder of a lease saves a checkpoint, and each attempt starts from the last that its own
//! work saved.

use std::collections::BTreeMap;

use super::attempts::{Attempt, AttemptId};
use super::ledger::Ledger;
use super::routing::LeaseChange;
use crate::jobs::model::claim::Claim;
use crate::jobs::model::history::Outcome;
use crate::jobs::model::work::{Fenced, WorkId};
use crate::jobs::simulation::commit::SeriesRow;
use crate::jobs::simulation::trace::trace;
use crate::jobs::simulation::workload::{Serial, serial_of};
use crate::time::Moment;

#[derive(Default)]
pub struct Checkpoints {
    /// Each state that a body tried to save, with its attempt and whether it has committed.
    asked: BTreeMap<Serial, (AttemptId, bool)>,
    last_saved: BTreeMap<(WorkId, Owner), Serial>,
}

/// What a checkpoint belongs to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Enqueue(Serial),
    Occurrence(Moment),
    Backfill(Moment),
}

impl Checkpoints {
    pub fn forget_series(&mut self, work: &WorkId) {
        self.last_saved.retain(|(other, _), _| other != work);
    }
}

impl Ledger {
    /// Gives the state to save.
    pub fn note_checkpoint_asked(&mut self, id: AttemptId) -> Serial {
        let state = self.next_serial();
        self.checkpoints.asked.insert(state, (id, false));
        state
    }

    pub(super) fn checkpoint_saved(&mut self, state: Serial) {
        let (id, has_committed) = self.checkpoints.asked.get_mut(&state).expect("a body saved it");
        *has_committed = true;
        let attempt = &self.attempts[*id];
        trace!("r{} saves the checkpoint {state} of {:?}", attempt.holder, attempt.work);
        assert!(holds_its_row(attempt), "a checkpoint was saved without a lease: {attempt:?}");
        if !self.is_of_cancelled_backfill(attempt) {
            self.checkpoints.last_saved.insert(owner_of(attempt), state);
        }
    }

    pub fn check_checkpoint_result(&self, state: Serial, result: Fenced) {
        let (id, has_committed) = self.checkpoints.asked[&state];
        let attempt = &self.attempts[id];
        let is_right = (result == Fenced::Applied) == has_committed;
        // The saves of a run whose trigger or job was removed succeed, and write nothing.
        let may_be_removed = attempt.detached.is_some() && !has_committed;
        assert!(is_right || may_be_removed, "the checkpoint of {attempt:?} was {result:?}");
        let is_refused_wrongly = result == Fenced::Lost && holds_its_row(attempt);
        assert!(!is_refused_wrongly, "the holder's checkpoint was refused: {attempt:?}");
    }

    pub(super) fn check_starts_from_last_checkpoint(&self, attempt: &Attempt, claim: &Claim) {
        // The checkpoint of work that has gone may be deleted at any time.
        let has_gone = !holds_its_row(attempt)
            || !attempt.replaced_by.is_empty()
            || self.is_of_cancelled_backfill(attempt);
        let found = claim.checkpoint.as_deref().map(serial_of);
        let expected = self.checkpoints.last_saved.get(&owner_of(attempt)).copied();
        assert!(
            found == expected || has_gone,
            "{attempt:?} starts from {found:?}, not {expected:?}"
        );
    }

    /// The attempt must hold its row.
    fn is_of_cancelled_backfill(&self, attempt: &Attempt) -> bool {
        attempt.claimed_as.is_backfill
            && self.series[&attempt.work].row.backfill.as_ref().is_none_or(|it| !it.is_taken)
    }

    /// An occurrence that leaves its row takes its checkpoint with it. So that a checkpoint cannot be
    /// lost in this way, one that has not had a verdict may not leave.
    pub(super) fn follow_checkpoints_of_series(
        &mut self,
        work: &WorkId,
        before: &SeriesRow,
        after: &SeriesRow,
        change: LeaseChange,
    ) {
        let left = owners_in(after);
        for owner in owners_in(before).into_iter().filter(|owner| !left.contains(owner)) {
            let state = self.checkpoints.last_saved.remove(&(work.clone(), owner));
            let (Some(_), Owner::Occurrence(due_at)) = (state, owner) else { continue };
            let is_its =
                |it: &&Attempt| it.outcome.is_some() && owner_of(it) == (work.clone(), owner);
            let last =
                change.ended.map(|id| &self.attempts[id]).or(self.attempts.iter().rfind(is_its));
            let is_unfinished =
                last.is_some_and(|it| !it.has_verdict() && it.outcome != Some(Outcome::Snoozed));
            let is_excused = self.clock_stepped_at.is_some();
            assert!(!is_unfinished || is_excused, "{work:?} dropped {due_at} after {last:?}");
        }
    }
}

fn holds_its_row(attempt: &Attempt) -> bool {
    attempt.ended.is_none() && attempt.detached.is_none()
}

fn owner_of(attempt: &Attempt) -> (WorkId, Owner) {
    let owner = match attempt.claimed_as.serial {
        Some(serial) => Owner::Enqueue(serial),
        None if attempt.claimed_as.is_backfill => Owner::Backfill(attempt.claimed_as.due_at),
        None => Owner::Occurrence(attempt.claimed_as.due_at),
    };
    (attempt.work.clone(), owner)
}

/// A cancelled backfill's occurrence is not among them, though its last attempt may be running.
fn owners_in(row: &SeriesRow) -> Vec<Owner> {
    let regular = row.regular().current.map(|current| Owner::Occurrence(current.due_at));
    regular.into_iter().chain(row.backfill.as_ref().map(|it| Owner::Backfill(it.due_at))).collect()
}
