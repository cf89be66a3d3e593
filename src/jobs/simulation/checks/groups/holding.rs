//! Which group a one-shot has, and who may hold it or let it go.

use super::account::RowChange;
use crate::jobs::simulation::checks::ledger::Ledger;
use crate::jobs::simulation::commit::{Author, OneShotRow};
use crate::jobs::simulation::groups::Role;
use crate::jobs::store::purpose::Purpose;

impl Ledger {
    /// A one-shot takes the group that its enqueue names, unless it replaces one that has not ended.
    pub(super) fn check_role(&self, change: RowChange<'_>) {
        let RowChange { work, before, after: Some(after), .. } = change else { return };
        if !change.is_enqueue() {
            return assert_eq!(
                before.and_then(|row| row.role),
                after.role,
                "the group of {work:?}"
            );
        }
        let asked = self.enqueues[&after.serial].enqueue.role;
        let is_right = match before {
            Some(before) if !before.has_failed => after.role == replace(before.role, asked),
            // The same commit may have written another follow-up for the key first.
            _ => {
                after.role == asked
                    || (self.enqueues[&after.serial].asked_by.is_some()
                        && self
                            .unwritten_follow_ups(work)
                            .any(|rival| after.role == replace(rival.role, asked)))
            }
        };
        assert!(is_right, "{work:?} was to be {asked:?}, and went from {before:?} to {after:?}");
    }

    /// Only an admission lets a grouped one-shot into the queue, and it is held again by every other
    /// write that leaves it without a lease. True if this change is an admission.
    pub(super) fn check_holding(&self, by: Author, change: RowChange<'_>) -> bool {
        let RowChange { work, before, after: Some(after), .. } = change else { return false };
        let was_held = before.is_some_and(|row| row.is_held);
        assert!(!(change.is_claim() && was_held), "{work:?} was claimed while held: {after:?}");
        if after.role.is_none() {
            assert!(!after.is_held, "{work:?} is held without a group: {after:?}");
            return false;
        }
        if after.is_admitted() {
            let is_admission = by.purpose == Purpose::Admit && was_held;
            assert!(is_admission, "{by:?} left {work:?} in the queue: {after:?}");
            assert!(after.queued_at >= after.ready_at, "{work:?} was admitted early: {after:?}");
            return true;
        }
        if before.is_some_and(|before| after == OneShotRow { is_held: true, ..before } && !was_held)
        {
            let is_paused = matches!(after.role, Some(Role::Member(it)) if self.is_paused(it));
            assert!(by.purpose == Purpose::Admit || is_paused, "{by:?} held {work:?}: {after:?}");
        }
        false
    }
}

/// A replacement keeps a group or the lack of one, but says for itself which group it waits for.
fn replace(old: Option<Role>, new: Option<Role>) -> Option<Role> {
    match (old, new) {
        (Some(Role::Member(_)), _) => old,
        (_, Some(Role::Waiter(_))) => new,
        _ => None,
    }
}
