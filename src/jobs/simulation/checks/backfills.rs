//! A backfill runs each of its occurrences once, in order, with all its attempts, and after any
//! regular occurrence that is due.

use super::attempts::Attempt;
use super::ledger::Ledger;
use super::routing::LeaseChange;
use crate::jobs::model::history::Outcome;
use crate::jobs::model::work::WorkId;
use crate::jobs::simulation::clock::store_now;
use crate::jobs::simulation::commit::{Author, BackfillRow, SeriesRow};
use crate::jobs::simulation::tasks::now;
use crate::jobs::simulation::workload::parsed_schedule;
use crate::jobs::store::purpose::CALL_DEADLINE;
use crate::schedule::MissedRuns;
use crate::time::SECOND;

impl Ledger {
    pub(super) fn check_backfill(
        &self,
        by: Author,
        work: &WorkId,
        before: &SeriesRow,
        after: &SeriesRow,
        change: LeaseChange,
    ) {
        if change.is_claimed && after.is_backfill {
            self.check_backfill_claim(by, work, before, after);
        }
        let Some(old) = &before.backfill else {
            return assert!(after.backfill.is_none() || by.is_application(), "{by:?} began one");
        };
        let ended = change.ended.filter(|_| old.is_taken).map(|id| &self.attempts[id]);
        let place = |backfill: &BackfillRow| (backfill.due_at, backfill.left);
        let new_place = after.backfill.as_ref().map(place);
        if new_place == Some(place(old)) {
            let has_succeeded = ended.is_some_and(|it| it.outcome == Some(Outcome::Success));
            return assert!(!has_succeeded, "{work:?} will repeat {old:?}");
        }
        // A job that was on demand starts afresh when it gets a schedule again.
        let may_be_cancelled = by.is_application() || before.schedule.is_none();
        if ended.is_none() && new_place.is_none() && may_be_cancelled {
            return;
        }
        assert!(ended.is_some_and(Attempt::has_verdict), "{work:?} dropped {old:?}");
        let next = parsed_schedule(&old.schedule).next_after(old.due_at, old.due_at);
        let expected = next.filter(|_| old.left > 1).map(|due_at| (due_at, old.left - 1));
        assert_eq!(new_place, expected, "what follows {old:?} of {work:?}");
    }

    fn check_backfill_claim(
        &self,
        by: Author,
        work: &WorkId,
        before: &SeriesRow,
        after: &SeriesRow,
    ) {
        let claimed = after.current.expect("a lease is on an occurrence");
        let is_next = |it: &BackfillRow| it.is_taken && it.due_at == claimed.due_at;
        assert!(
            after.backfill.as_ref().is_some_and(is_next),
            "{work:?} is out of order: {after:?}"
        );
        assert!(!after.paused, "{work:?} is paused");
        let is_resumed = before.is_backfill;
        let catches_up = after
            .parsed_schedule()
            .is_some_and(|it| it.missed_runs_policy() == MissedRuns::CatchUp);
        let next = after.next.filter(|_| !(catches_up && after.set_aside.is_some()));
        let regular =
            next.map(|next| next.start).into_iter().chain(after.set_aside.map(|it| it.ready_at));
        let is_passed_over =
            after.requested > 0 || regular.min().is_some_and(|at| at < store_now() - SECOND / 5);
        let was_slow = self.clock_stepped_at.is_some()
            || self.was_disturbed_since(by.process, now().saturating_sub(CALL_DEADLINE))
            || self.slowest_call_since(now().saturating_sub(CALL_DEADLINE)).as_millis() > 50;
        assert!(!is_passed_over || is_resumed || was_slow, "a backfill went first: {after:?}");
    }
}
