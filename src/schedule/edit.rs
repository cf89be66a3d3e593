//! Where a series goes on when its schedule is replaced.

use super::{MissedRuns, Schedule};
use crate::time::{Moment, later, nanos_of};

/// Two schedules whose times alternate this often are taken to share none.
const MOST_COMPARED: usize = 1000;

impl Schedule {
    /// The next occurrence when this schedule replaces `old`. All times are wall times.
    ///
    /// `old_next` is the old schedule's next occurrence, not yet due, and `last` is the last one
    /// taken, if known. After a change of period the result may be overdue.
    pub(crate) fn due_after_edit(
        &self,
        old: &Schedule,
        old_next: Option<Moment>,
        last: Option<Moment>,
        now: Moment,
    ) -> Option<Moment> {
        let after = last.map_or(now, |last| last.max(now));
        if self.timing == old.timing && self.start() == old.start() {
            let Some(next) = old_next else { return self.next_after(last.unwrap_or(now), after) };
            // Lifting an exclusion brings back the occurrences that it hid.
            let restored = self.next_after(next, after).filter(|&t| t < next && !old.allows(t));
            let kept = || if self.allows(next) { Some(next) } else { self.first_from(next, next) };
            return restored.or_else(kept);
        }
        let counts_from_start = self.start().is_some_and(|start| {
            !self.is_fixed_delay() || start > now || self.start() != old.start()
        });
        if let Some(period) = self.period().filter(|_| !counts_from_start)
            && old.period().is_some()
        {
            if self.timing == old.timing && self.start().is_none() && old.start() <= Some(now) {
                // Only a past start date was removed, so the grid stays.
                return self
                    .first_from(old_next.or(last).unwrap_or(now), old_next.unwrap_or(after + 1));
            }
            let inferred = old_next.and_then(|next| old.period_start(next, now));
            // A delay counts from the end of the run, which only the old due time records.
            let base = if self.is_fixed_delay() { last.max(inferred) } else { last.or(inferred) };
            if let Some(base) = base {
                let due = self.first_from(base, later(base, period))?;
                // The shorter period was not in force, so there is nothing to catch up on.
                let catches_up = self.missed_runs == MissedRuns::CatchUp;
                return Some(if catches_up { self.latest_due(due, now) } else { due });
            }
        }
        self.next_after(now, after)
    }

    /// The first occurrence of `old`, from its occurrence `due` until `now`, that this schedule has
    /// too. A period with no start date has no times of its own to compare.
    pub(crate) fn first_shared_with(
        &self,
        old: &Schedule,
        due: Moment,
        now: Moment,
    ) -> Option<Moment> {
        let has_own_times = self.is_cron() || (self.start().is_some() && !self.is_fixed_delay());
        if !has_own_times || !old.follows_wall_clock() || old.is_fixed_delay() {
            return None;
        }
        let mut theirs = due;
        for _ in 0..MOST_COMPARED {
            let ours = self.first_from(theirs, theirs).filter(|&time| time <= now)?;
            theirs = old.first_from(due, ours)?;
            if theirs == ours {
                return Some(ours);
            }
        }
        None
    }

    /// When the period that ends at `next` began, unless a modifier may have set `next`.
    fn period_start(&self, next: Moment, now: Moment) -> Option<Moment> {
        let start = next - nanos_of(self.period()?);
        let may_be_first = self.first_after.is_some_and(|delay| next <= later(now, delay));
        (start <= now && !may_be_first && self.allows(start)).then_some(start)
    }
}

#[cfg(all(test, feature = "cron"))]
mod tests {
    use super::*;
    use crate::time::SECOND;

    const HOUR: Moment = 3600 * SECOND;

    /// Times are hours since 1970, and the edit is made at hour 100, on 5 January.
    fn edited(
        old: &str,
        new: &str,
        old_next: Option<Moment>,
        last: Option<Moment>,
    ) -> Option<Moment> {
        let [old, new]: [Schedule; 2] = [old, new].map(|text| text.parse().unwrap());
        let [old_next, last] = [old_next, last].map(|hour| hour.map(|hour| hour * HOUR));
        new.due_after_edit(&old, old_next, last, 100 * HOUR).map(|due| due / HOUR)
    }

    #[test]
    fn modifiers_move_a_due_time_only_if_they_rule_it_out_or_let_another_in() {
        for next in [90, 170] {
            assert_eq!(
                edited("7d", "7d; missed skip; first after 1s", Some(next), None),
                Some(next)
            );
        }
        assert_eq!(edited("@daily", "@daily; except 01-06", Some(120), None), Some(144));
        assert_eq!(edited("@daily", "@daily; until 1970-01-05", Some(120), None), None);
        assert_eq!(edited("@daily; except 01-06..01-09", "@daily", Some(216), None), Some(120));
        assert_eq!(
            edited("1d; until 1970-01-03", "1d; until 1971-01-01", None, Some(50)),
            Some(122)
        );
        assert_eq!(
            edited("1d; from 1970-01-01", "1d; from 1970-01-01T06:00Z", Some(120), Some(96)),
            Some(102)
        );
        assert_eq!(
            edited("1d; from 1970-01-01; except 12-25", "1d; except 12-25", Some(120), None),
            Some(120)
        );
    }

    #[test]
    fn a_changed_period_counts_from_the_last_occurrence() {
        assert_eq!(edited("7d", "5d", Some(170), Some(2)), Some(122));
        assert_eq!(edited("7d", "5d", Some(170), None), Some(122));
        assert_eq!(edited("7d", "1d", Some(170), None), Some(26));
        assert_eq!(edited("7d", "1d; missed catch-up", Some(170), None), Some(98));
        assert_eq!(edited("7d after each run", "5d after each run", Some(171), Some(2)), Some(123));
        // That due time may be the first, so it says nothing about an earlier one.
        assert_eq!(edited("7d; first after 3d", "5d; first after 0s", Some(170), None), Some(220));
    }

    #[test]
    fn a_changed_expression_repeats_neither_a_run_nor_its_first_delay() {
        assert_eq!(edited("@daily", "@hourly; first after 0s", Some(120), Some(96)), Some(101));
        assert_eq!(edited("@daily", "@hourly", Some(144), Some(120)), Some(121));
    }
}
