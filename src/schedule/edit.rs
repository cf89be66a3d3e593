//! Where a series goes on when its schedule is replaced.

use super::{MissedRuns, Schedule};
use crate::time::{Moment, later, nanos_of};

impl Schedule {
    /// The next occurrence when this schedule replaces `old`, which is on the same clock.
    ///
    /// `old_next` is the old schedule's next occurrence, not yet due, and `last` is the last one
    /// taken, if known. After a change of period the result may be overdue.
    #[allow(dead_code)]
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

    /// When the period that ends at `next` began, unless a modifier may have set `next`.
    fn period_start(&self, next: Moment, now: Moment) -> Option<Moment> {
        let start = next - nanos_of(self.period()?);
        let may_be_first = self.first_after.is_some_and(|delay| next <= later(now, delay));
        (start <= now && !may_be_first && self.allows(start)).then_some(start)
    }
}
