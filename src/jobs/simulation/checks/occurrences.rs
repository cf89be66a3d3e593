//! Each occurrence runs once, or is recorded as skipped where its schedule allows that.

use super::commit::ReplicaId;
use super::ledger::{Ledger, SeenSeries};
use crate::jobs::model::history::Outcome;
use crate::jobs::model::recurrence::state::{Current, Recurrence};
use crate::jobs::model::work::WorkId;
use crate::jobs::store::purpose::{CALL_DEADLINE, Purpose};
use crate::jobs::store::queue::Save;
use crate::schedule::MissedRuns;
use crate::time::{Moment, SECOND};

impl Ledger {
    pub(super) fn check_occurrences(
        &mut self,
        by: ReplicaId,
        purpose: Purpose,
        save: &Save,
        is_claimed: bool,
    ) {
        let Save { work, recurrence: after, records, report, .. } = save;
        if self.is_traced && purpose != Purpose::Renew {
            let Recurrence { next, current, requested, paused, last_due, previous, .. } = after;
            let schedule = after.schedule.as_ref().map(|schedule| schedule.text());
            self.trace(format_args!(
                "  at {} {}/{} is {schedule:?} {next:?} {current:?} requested {requested} \
                 paused {paused} last {last_due:?} {previous:?} records {}",
                self.store_now,
                work.job,
                work.key,
                records.len()
            ));
        }
        let (now, has_had_wrong_date) = (self.store_now, self.has_had_wrong_date);
        // The clock may have gone back between the load and the save.
        let has_stepped = self.clock_stepped_at.is_some();
        // An edit goes by the time at which it loaded the row.
        let is_edit = matches!(purpose, Purpose::Request | Purpose::Maintain);
        let was_slow =
            is_edit && self.was_disturbed_since(by, self.now.saturating_sub(CALL_DEADLINE));
        let loaded_by = (!was_slow).then_some(now - SECOND / 5);
        let series = self.series.entry(work.clone()).or_default();
        let before = std::mem::replace(&mut series.row, after.clone());
        series.follow_schedule(&before, save.expected.is_none());
        series.paused_since = after.paused.then(|| series.paused_since.unwrap_or(self.now));
        // Beside the two steps of a wrong date, another step or an edit hides where it had got to.
        series.may_be_misdated |= has_had_wrong_date
            && (self.clock_steps > 2
                || (purpose == Purpose::Request
                    && after.last_due.is_none()
                    && before.next.map(|it| it.due) != after.next.map(|it| it.due))
                || before.readable_schedule() != after.readable_schedule());
        for record in records {
            if record.outcome == Outcome::Skipped {
                series.gaps.insert(record.due_at);
            } else {
                let has_failed = record.outcome.is_failure() && record.outcome != Outcome::Lost;
                *series.failures.entry(record.due_at).or_default() += u32::from(has_failed);
            }
        }
        if let (Some(current), Some(_), None) = (before.current, report, after.current) {
            series.ended.insert(current.due_at);
        }
        if let Some(current) = after.current.filter(|_| is_claimed) {
            // After a step back, a request or a `reschedule` counts from a time that has been.
            let may_coincide = has_stepped
                && (current.grid.is_none() || series.grid.is_none() || series.may_be_misdated);
            assert!(
                !series.ended.contains(&current.due_at) || may_coincide,
                "{work:?} repeats {current:?}"
            );
            assert!(
                current.ready_at <= now || has_stepped,
                "{work:?} was claimed early: {current:?}"
            );
            assert!(!after.paused || after.requested < before.requested, "{work:?} is paused");
            let failures = series.failures.get(&current.due_at).copied().unwrap_or(0);
            assert!(current.attempts <= failures, "{work:?} lost an attempt: {current:?}");
        }
        if !has_had_wrong_date && after.schedule.is_some() && before.schedule.is_some() {
            series.check_nothing_dropped(work, &before, is_claimed, now);
            loaded_by
                .inspect(|&by| series.check_next_not_dropped(work, &before, is_edit, (by, now)));
        }
    }

    /// Goes along each grid that no edit has moved.
    pub(super) fn check_grids(&self) {
        for (work, series) in self.series.iter().filter(|_| !self.has_had_wrong_date) {
            let (Some((first, period)), Some(next)) = (series.grid, series.row.next) else {
                continue;
            };
            let mut is_in_gap = false;
            for due in (first..next.due).step_by(period as usize) {
                let is_current = series.row.current.is_some_and(|current| current.due_at == due);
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

impl SeenSeries {
    fn follow_schedule(&mut self, before: &Recurrence, is_new: bool) {
        let Some(schedule) = self.row.readable_schedule() else { return self.grid = None };
        self.may_skip |= schedule.missed_runs_policy() != MissedRuns::CatchUp;
        let timing = |row: &Recurrence| {
            let text = row.schedule.as_ref()?.text();
            text.split(';').next().map(str::to_owned)
        };
        if let (true, Some(next)) = (is_new && !schedule.is_fixed_delay(), self.row.next) {
            self.grid =
                schedule.next_due(next.due, next.due).map(|then| (next.due, then - next.due));
        } else if before.readable_schedule() != Some(schedule)
            && timing(before) != timing(&self.row)
        {
            self.grid = None;
        } else if self.row.last_due.is_none()
            && before.next.map(|it| it.due) != self.row.next.map(|it| it.due)
        {
            // It was rescheduled to what it was.
            self.grid.take_if(|&mut (first, period)| {
                self.row.next.is_some_and(|it| (it.due - first) % period != 0)
            });
        }
    }

    /// Whether the occurrence is still to run, has run, or was recorded as skipped.
    fn accounts_for(&self, due: Moment, before: &Recurrence) -> bool {
        self.row.next.is_some_and(|next| next.due <= due)
            || self.row.current.is_some_and(|current| current.due_at == due)
            || self.ended.contains(&due)
            || self.gaps.contains(&due)
            || self.row.requested > before.requested
    }

    fn check_nothing_dropped(
        &self,
        work: &WorkId,
        before: &Recurrence,
        is_claimed: bool,
        now: Moment,
    ) {
        // One that a step back has put in the future gives way to other runs, as a retry does.
        let is_owed = |it: &Current| !self.failures.contains_key(&it.due_at) && it.ready_at <= now;
        if let Some(current) = before.current.filter(is_owed) {
            assert!(self.accounts_for(current.due_at, before), "{work:?} dropped {current:?}");
        }
        let requested = self.row.requested + u32::from(is_claimed);
        assert!(requested >= before.requested, "{work:?} dropped a request");
    }

    fn check_next_not_dropped(
        &self,
        work: &WorkId,
        before: &Recurrence,
        is_edit: bool,
        (loaded_by, now): (Moment, Moment),
    ) {
        let Some(next) = before.next.filter(|next| next.due <= loaded_by) else { return };
        let schedule = before.readable_schedule().expect("it has a next occurrence");
        // An edit may leave a later occurrence to stand for those that were missed.
        let is_left = self.row.next.is_some_and(|next| next.due <= now)
            || self.row.current.is_some_and(|current| current.due_at > next.due);
        let may_go = before.paused || schedule.missed_runs_policy() == MissedRuns::Skip;
        // A fixed delay counts from the end of the run before.
        let is_provisional = schedule.is_fixed_delay() && before.current.is_some();
        let is_excused = is_provisional || (is_edit && (is_left || may_go));
        assert!(self.accounts_for(next.due, before) || is_excused, "{work:?} dropped {next:?}");
    }
}
