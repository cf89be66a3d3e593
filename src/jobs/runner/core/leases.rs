//! When to renew the leases that this process holds, and when one has *lapsed*.
//!
//! All are renewed together, every third of a lease. One that has gone unrenewed for five sixths of
//! its length has lapsed. The last sixth lets the run stop before another process may take over.

use std::collections::BTreeMap;
use std::mem;
use std::time::Duration;

use super::cooldown::RETRY_LOCKED;
use super::event::ClaimId;
use crate::jobs::model::time::earlier;
use crate::jobs::store::queue::LARGEST_BATCH;
use crate::time::Deadline;

pub(super) struct Leases {
    /// `None` if the store's leases never end, and then none is kept here.
    length: Option<Duration>,
    held: BTreeMap<ClaimId, HeldLease>,
    /// The claims that the present round has still to renew.
    round: Vec<ClaimId>,
    next_round: Option<Deadline>,
    /// The claims whose rows were locked, and when to try those again.
    locked: Vec<ClaimId>,
    retry_at: Option<Deadline>,
    /// The claims of the call that is under way, and when it was sent.
    call: Option<(Vec<ClaimId>, Deadline)>,
    /// No lease lapses before this.
    next_lapse: Option<Deadline>,
}

struct HeldLease {
    /// When the last claim or renewal that succeeded was sent. The lease began no earlier.
    asked_at: Deadline,
    has_lapsed: bool,
}

impl Leases {
    pub fn new(length: Option<Duration>) -> Self {
        let (held, round, locked) = Default::default();
        Self {
            length,
            held,
            round,
            next_round: None,
            locked,
            retry_at: None,
            call: None,
            next_lapse: None,
        }
    }

    /// Whether a lease that was asked for at that time has lapsed by now.
    pub fn is_too_old(&self, asked_at: Deadline, now: Deadline) -> bool {
        self.length.is_some_and(|length| lapses_at(asked_at, length) <= now)
    }

    /// Notes a lease that has been granted or renewed.
    pub fn keep(&mut self, id: ClaimId, asked_at: Deadline) {
        let Some(length) = self.length else { return };
        self.held.insert(id, HeldLease { asked_at, has_lapsed: false });
        self.next_round = earlier(self.next_round, Some(asked_at.after(length / 3)));
        self.next_lapse = earlier(self.next_lapse, Some(lapses_at(asked_at, length)));
    }

    pub fn remove(&mut self, id: ClaimId) {
        self.held.remove(&id);
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    pub fn contains(&self, id: ClaimId) -> bool {
        self.held.contains_key(&id)
    }

    /// Whether a lease that can end has lapsed, or has been given up.
    pub fn has_lapsed(&self, id: ClaimId) -> bool {
        self.length.is_some() && self.held.get(&id).is_none_or(|lease| lease.has_lapsed)
    }

    /// Whether the lease still keeps other processes off the work.
    pub fn is_valid(&self, id: ClaimId, now: Deadline) -> bool {
        match (self.held.get(&id), self.length) {
            (Some(lease), Some(length)) => lease.asked_at.after(length) > now,
            _ => false,
        }
    }

    /// Gives the leases that have newly lapsed, each only once.
    pub fn take_lapsed(&mut self, now: Deadline) -> Vec<ClaimId> {
        let mut lapsed = Vec::new();
        let Some(length) = self.length else { return lapsed };
        if self.next_lapse.take_if(|at| *at <= now).is_none() {
            return lapsed;
        }
        for (&id, lease) in &mut self.held {
            let at = lapses_at(lease.asked_at, length);
            if at > now {
                self.next_lapse = earlier(self.next_lapse, Some(at));
            } else if !mem::replace(&mut lease.has_lapsed, true) {
                lapsed.push(id);
            }
        }
        lapsed
    }

    pub fn next_lapse(&self) -> Option<Deadline> {
        if self.held.is_empty() { None } else { self.next_lapse }
    }

    /// When the next call is due. `None` while one is under way.
    pub fn next_call(&self, now: Deadline) -> Option<Deadline> {
        if self.call.is_some() || self.held.is_empty() {
            None
        } else if self.round.is_empty() {
            earlier(self.next_round, self.retry_at)
        } else {
            Some(now)
        }
    }

    /// Gives the claims that a call is to renew now, of those that are `wanted`.
    pub fn start_call(&mut self, now: Deadline, wanted: impl Fn(ClaimId) -> bool) -> Vec<ClaimId> {
        let mut ids = Vec::new();
        if self.call.is_some() {
            return ids;
        }
        if self.round.is_empty() {
            if self.next_round.take_if(|at| *at <= now).is_some() {
                self.round.extend(self.held.keys().rev());
                (self.locked, self.retry_at) = Default::default();
            } else if self.retry_at.take_if(|at| *at <= now).is_some() {
                self.round.append(&mut self.locked);
            }
        }
        while ids.len() < LARGEST_BATCH
            && let Some(id) = self.round.pop()
        {
            if self.contains(id) && wanted(id) {
                ids.push(id);
            }
        }
        if !ids.is_empty() {
            self.call = Some((ids.clone(), now));
        }
        ids
    }

    /// Gives the claims of the call that has been answered, and when it was sent.
    pub fn end_call(&mut self) -> (Vec<ClaimId>, Deadline) {
        self.call.take().unwrap_or_default()
    }

    /// Puts the claims of a call that failed back into the round.
    pub fn retry(&mut self, ids: Vec<ClaimId>) {
        self.round.extend(ids);
    }

    pub fn note_locked(&mut self, id: ClaimId, now: Deadline) {
        self.locked.push(id);
        self.retry_at.get_or_insert(now.after(RETRY_LOCKED));
    }
}

fn lapses_at(asked_at: Deadline, length: Duration) -> Deadline {
    asked_at.after(length - length / 6)
}
