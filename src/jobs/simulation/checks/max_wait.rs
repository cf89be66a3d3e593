//! `max_wait` counts from the first enqueue of a key that has not yet started to run.

use std::time::Duration;

use super::groups::account::RowChange;
use super::ledger::Ledger;
use crate::jobs::simulation::clock::store_now;
use crate::jobs::simulation::commit::OneShotRow;
use crate::jobs::simulation::world::LARGE_BURST;
use crate::time::later;

/// A store may date each one-shot of a batch a microsecond after the one before.
const LONGEST_BATCH: Duration = Duration::from_micros(LARGE_BURST as u64);

impl Ledger {
    pub(super) fn check_max_wait(&mut self, change: RowChange<'_>) {
        let RowChange { work, before, after, was_running, .. } = change;
        let Some(after) = after else {
            self.first_enqueued_at.remove(work);
            return;
        };
        if !change.is_enqueue() {
            return;
        }
        let replaced = before.filter(|row| !was_running && !has_been_tried(row));
        if replaced.is_none() {
            self.first_enqueued_at.insert(work.clone(), store_now());
        }
        let enqueue = &self.enqueues[&after.serial].enqueue;
        let Some(max_wait) = enqueue.max_wait else { return };
        let uncapped = later(store_now(), enqueue.delay.min(max_wait));
        let capped = |first_enqueued_at| match replaced {
            // A cap that has passed does not make it seem to have been overdue.
            Some(old) => {
                later(first_enqueued_at, max_wait).max(old.due_at.min(store_now())).min(uncapped)
            }
            None => uncapped,
        };
        let first = self.first_enqueued_at[work];
        let expected = capped(first)..=capped(later(first, LONGEST_BATCH));
        assert!(expected.contains(&after.due_at), "{enqueue:?} is not in {expected:?}: {after:?}");
    }
}

fn has_been_tried(row: &OneShotRow) -> bool {
    row.has_failed || row.attempts > 0 || row.lost > 0 || row.ready_at != row.due_at
}
