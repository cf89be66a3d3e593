//! Each occurrence runs once, or is recorded as skipped where its schedule allows that.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::attempts::{Attempt, uses_an_attempt};
use super::ledger::Ledger;
use super::routing::LeaseChange;
use crate::jobs::model::history::Outcome;
use crate::jobs::model::work::WorkId;
use crate::jobs::simulation::clock::store_now;
use crate::jobs::simulation::commit::{Author, CurrentOccurrence, RecordRow, SeriesRow};
use crate::jobs::simulation::tasks::now;
use crate::jobs::simulation::workload::LEASE;
use crate::jobs::store::purpose::{CALL_DEADLINE, Purpose};
use crate::schedule::MissedRuns;
use crate::time::{Moment, SECOND};

/// A job's or trigger's row, and its occurrences by due time.
#[derive(Default)]
pub struct Series {
    pub row: SeriesRow,
    pub paused_since: Option<Duration>,
    /// A wrong date met an edit or another step, so it can only go on from the corrected time.
    pub may_be_misdated: bool,
    /// Its first occurrence and its period, while no edit has changed them.
    grid: Option<(Moment, Moment)>,
    may_skip: bool,
    /// How often each occurrence that has a record has failed.
    failures: BTreeMap<Moment, u32>,
    /// The occurrences that succeeded or failed for good.
    ended: BTreeSet<Moment>,
    /// The first of each run of occurrences that was recorded as skipped.
    gaps: BTreeSet<Moment>,
}

impl Ledger {
    pub(super) fn check_occurrences(
        &mut self,
        by: Author,
        work: &WorkId,
        after: &SeriesRow,
        records: &[&RecordRow],
        change: LeaseChange,
    ) {
        // The clock may have gone back between the load and the save.
        let has_stepped = self.clock_stepped_at.is_some();
        // An edit goes by the time at which it loaded the row.
        let is_edit = matches!(by.purpose, Purpose::Request | Purpose::Maintain);
        let was_slow =
            is_edit && self.was_disturbed_since(by.process, now().saturating_sub(CALL_DEADLINE));
        // A backfill must make no difference to the regular occurrences.
        let ended =
            change.ended.map(|id| &self.attempts[id]).filter(|it| !it.claimed_as.is_backfill);
        let (is_regular_end, has_verdict) =
            (ended.is_some(), ended.is_some_and(Attempt::has_verdict));
        let is_claimed = change.is_claimed && !after.is_backfill;
        let (whole, after) = (after, &after.regular());
        // A claim may have loaded the row before the pause.
        let are_all_paused = self.all_paused_since.is_some_and(|since| {
            now() - since > LEASE / 10 && !self.was_disturbed_since(by.process, since)
        });
        let is_new = !self.series.contains_key(work);
        let series = self.series.entry(work.clone()).or_default();
        let before = std::mem::replace(&mut series.row, after.clone()).regular();
        series.follow_schedule(&before, is_new);
        series.paused_since = after.paused.then(|| series.paused_since.unwrap_or(now()));
        // Beside the two steps of a wrong date, another step or an edit hides where it had got to.
        let is_rescheduled = by.purpose == Purpose::Request && series.was_restarted(&before);
        series.may_be_misdated |= self.has_had_wrong_date
            && (self.clock_steps > 2 || is_rescheduled || before.schedule != after.schedule);
        for record in records {
            if record.outcome == Outcome::Skipped {
                series.gaps.insert(record.due_at);
            } else if is_regular_end || change.ended.is_none() {
                *series.failures.entry(record.due_at).or_default() +=
                    u32::from(uses_an_attempt(record.outcome));
            }
        }
        if let (Some(current), true, None) = (before.current, has_verdict, after.current) {
            series.ended.insert(current.due_at);
        }
        let is_on_request = after.requested < before.requested;
        assert!(!(change.is_claimed && are_all_paused) || is_on_request, "all jobs are paused");
        if let (Some(current), true) = (after.current, is_claimed) {
            series.check_claim(work, &before, current, has_stepped);
        }
        if !self.has_had_wrong_date && after.schedule.is_some() && before.schedule.is_some() {
            series.check_nothing_dropped(work, &before, is_claimed);
            if !was_slow {
                series.check_next_not_dropped(work, &before, is_edit);
            }
        }
        series.row = whole.clone();
    }

    /// Goes along each grid that no edit has moved.
    pub(super) fn check_grids(&self) {
        if self.has_had_wrong_date {
            return;
        }
        for (work, series) in &self.series {
            let (Some((first, period)), Some(next)) = (series.grid, series.row.next) else {
                continue;
            };
            let mut is_in_gap = false;
            for due in (first..next.due).step_by(period as usize) {
                let is_current =
                    series.row.regular().current.is_some_and(|current| current.due_at == due);
                let has_run = series.ended.contains(&due)
                    || (series.may_skip && series.failures.contains_key(&due));
                is_in_gap =
                    series.may_skip && (series.gaps.contains(&due) || (is_in_gap && !has_run));
                assert!(
                    has_run || is_current || is_in_gap,
                    "{work:?} lost the occurrence at {due}"
                );
            }
        }
    }
}

impl Series {
    fn follow_schedule(&mut self, before: &SeriesRow, is_new: bool) {
        let Some(schedule) = self.row.parsed_schedule() else { return self.grid = None };
        self.may_skip |= schedule.missed_runs_policy() != MissedRuns::CatchUp;
        let timing = |row: &SeriesRow| row.schedule.as_ref()?.split(';').next().map(str::to_owned);
        if let (true, Some(next)) = (is_new && !schedule.is_fixed_delay(), self.row.next) {
            self.grid =
                schedule.next_due(next.due, next.due).map(|then| (next.due, then - next.due));
        } else if timing(before) != timing(&self.row) {
            self.grid = None;
        } else if self.was_restarted(before) {
            // It was rescheduled to what it was.
            self.grid.take_if(|&mut (first, period)| {
                self.row.next.is_some_and(|next| (next.due - first) % period != 0)
            });
        }
    }

    fn was_restarted(&self, before: &SeriesRow) -> bool {
        self.row.last_due.is_none()
            && before.next.map(|it| it.due) != self.row.next.map(|it| it.due)
    }

    fn check_claim(
        &self,
        work: &WorkId,
        before: &SeriesRow,
        current: CurrentOccurrence,
        has_clock_stepped: bool,
    ) {
        // After a step back, a request or a `reschedule` counts from a time that has been.
        let may_coincide = has_clock_stepped
            && (current.grid.is_none() || self.grid.is_none() || self.may_be_misdated);
        let is_repeat = self.ended.contains(&current.due_at) && !may_coincide;
        assert!(!is_repeat, "{work:?} repeats {current:?}");
        let is_early = current.ready_at > store_now() && !has_clock_stepped;
        assert!(!is_early, "{work:?} was claimed early: {current:?}");
        assert!(!self.row.paused || self.row.requested < before.requested, "{work:?} is paused");
        let failures = self.failures.get(&current.due_at).copied().unwrap_or(0);
        assert!(current.attempts <= failures, "{work:?} lost an attempt: {current:?}");
    }

    /// Whether the occurrence is still to run, has run, or was recorded as skipped.
    fn accounts_for(&self, due: Moment, before: &SeriesRow) -> bool {
        self.row.next.is_some_and(|next| next.due <= due)
            || self.row.current.is_some_and(|current| current.due_at == due)
            || self.ended.contains(&due)
            || self.gaps.contains(&due)
            || self.row.requested > before.requested
    }

    fn check_nothing_dropped(&self, work: &WorkId, before: &SeriesRow, is_claimed: bool) {
        // One that a step back has put in the future gives way to other runs, as a retry does.
        let is_owed = |it: &CurrentOccurrence| {
            !self.failures.contains_key(&it.due_at) && it.ready_at <= store_now()
        };
        if let Some(current) = before.current.filter(is_owed) {
            assert!(self.accounts_for(current.due_at, before), "{work:?} dropped {current:?}");
        }
        let requested = self.row.requested + u32::from(is_claimed);
        assert!(requested >= before.requested, "{work:?} dropped a request");
    }

    fn check_next_not_dropped(&self, work: &WorkId, before: &SeriesRow, is_edit: bool) {
        let loaded_by = store_now() - SECOND / 5;
        let Some(next) = before.next.filter(|next| next.due <= loaded_by) else { return };
        let schedule = before.parsed_schedule().expect("it has a next occurrence");
        // An edit may leave a later occurrence to stand for those that were missed.
        let is_left = self.row.next.is_some_and(|next| next.due <= store_now())
            || self.row.current.is_some_and(|current| current.due_at > next.due);
        let may_go = before.paused || schedule.missed_runs_policy() == MissedRuns::Skip;
        // A fixed delay counts from the end of the run before.
        let is_provisional = schedule.is_fixed_delay() && before.current.is_some();
        let is_excused = is_provisional || (is_edit && (is_left || may_go));
        assert!(self.accounts_for(next.due, before) || is_excused, "{work:?} dropped {next:?}");
    }
}
