//! The keys of a job's leased rows, in the order in which their leases end.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::jobs::model::time::Now;
use crate::jobs::model::work::Lease;
use crate::time::Moment;

#[derive(Default)]
pub(super) struct LeaseIndex(BTreeSet<(Moment, Arc<str>)>);

impl LeaseIndex {
    pub fn insert(&mut self, lease: &Lease, key: &Arc<str>) {
        self.0.insert((lease.until, Arc::clone(key)));
    }

    pub fn remove(&mut self, lease: &Lease, key: &Arc<str>) {
        self.0.remove(&(lease.until, Arc::clone(key)));
    }

    pub fn keys(&self) -> impl Iterator<Item = &Arc<str>> {
        self.0.iter().map(|(_, key)| key)
    }

    pub fn expired(&self, now: Now) -> impl Iterator<Item = &Arc<str>> {
        self.0.iter().take_while(move |(until, _)| *until <= now.monotonic).map(|(_, key)| key)
    }

    pub fn first_end(&self) -> Option<Moment> {
        self.0.first().map(|&(until, _)| until)
    }

    pub fn count_valid(&self, now: Now) -> usize {
        self.0.len() - self.expired(now).count()
    }
}
