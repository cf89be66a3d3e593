//! Listing, pausing and limiting groups in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;

use super::contents::Contents;
use super::one_shots::OneShots;
use super::store::MemoryStore;
use crate::error::Error;
use crate::jobs::model::admission::MemberClass;
use crate::jobs::model::group::{GroupLimit, GroupStatus, Grouping};
use crate::jobs::model::health::MOST_COUNTED;
use crate::jobs::model::query::Filter;
use crate::jobs::model::time::Now;
use crate::jobs::store::groups::{Admission, AdmissionRequest, Groups};
use crate::time::Moment;

impl Groups for MemoryStore {
    fn admit(&self, _: &AdmissionRequest) -> Result<Admission, Error> {
        unreachable!("the memory store admits with each change")
    }

    fn groups(&self, job: &str, filter: &Filter, limit: usize) -> Result<Vec<GroupStatus>, Error> {
        let contents = self.lock().0;
        let Some(work) = contents.work(job) else { return Ok(Vec::new()) };
        let (one_shots, first) = (&work.one_shots, &*filter.keys.first);
        let mut names = BTreeSet::new();
        if filter.failed {
            let failed = one_shots
                .indexes
                .groups
                .groupings_from(MemberClass::Failed, Grouping::Member(first.into()));
            names.extend(failed.map_while(Grouping::own_group).take(limit));
        } else {
            names.extend(one_shots.indexes.groups.names_from(first).take(limit));
            let paused =
                one_shots.paused_groups.range::<str, _>((Bound::Included(first), Bound::Unbounded));
            names.extend(paused.take(limit));
        }
        let in_range = names.into_iter().take_while(|name| filter.keys.contains(name)).take(limit);
        Ok(in_range
            .map(|name| one_shots.group_status(job, name, contents.cancelled_runs(job, name)))
            .collect())
    }

    fn set_group_paused(&self, job: &str, group: &str, is_paused: bool) -> Result<(), Error> {
        let (mut contents, now) = self.lock();
        let Some(entry) = contents.jobs.get_mut(job) else { return Ok(()) };
        let paused = &mut entry.work.get_or_insert_default().one_shots.paused_groups;
        if is_paused {
            paused.insert(group.into());
        } else {
            paused.remove(group);
        }
        contents.wake(&job.into(), Grouping::Member(group.into()));
        self.admit_changes(&mut contents, now);
        Ok(())
    }
}

impl Contents {
    /// Puts a job's limit in force, on its backlog too.
    pub fn set_group_limit(&mut self, job: &Arc<str>, limit: GroupLimit) {
        let Some(entry) = self.jobs.get_mut(job) else { return };
        if entry.work.as_ref().map(|work| work.one_shots.group_limit).unwrap_or_default() == limit {
            return;
        }
        let one_shots = &mut entry.work.get_or_insert_default().one_shots;
        one_shots.group_limit = limit;
        let grouped = one_shots.rows.iter().filter(|(_, row)| row.group().is_some());
        for key in Vec::from_iter(grouped.map(|(key, _)| Arc::clone(key))) {
            one_shots.edit_and_wake(&key, |_| {});
        }
        self.note_changed(job);
    }

    /// Since when a group's due work has been held behind the same runs, for the group where that
    /// is longest.
    pub fn next_behind_group(&self, job: &str, now: Now) -> Option<Moment> {
        let one_shots = &self.work(job)?.one_shots;
        let in_rows = one_shots.leased().iter().filter_map(|key| {
            let row = one_shots.get(key)?;
            Some((row.group()?, row.lease.as_ref()?.claimed_at?))
        });
        let cancelled = self
            .detached
            .of_job(job)
            .filter_map(|it| it.claim.group.as_ref().zip(it.lease.claimed_at));
        let mut last_starts: BTreeMap<&Arc<str>, Moment> = BTreeMap::new();
        for (name, claimed_at) in in_rows.chain(cancelled) {
            let last = last_starts.entry(name).or_insert(claimed_at);
            *last = claimed_at.max(*last);
        }
        let held_since = |(name, last_start): (&Arc<str>, Moment)| {
            let (grouping, groups) =
                (Grouping::Member(Arc::clone(name)), &one_shots.indexes.groups);
            let [in_slot, held @ ..] = MemberClass::UNENDED;
            let has_unleased_slot =
                groups.of_class(&grouping, in_slot).any(|key| one_shots.rows[key].lease.is_none());
            if has_unleased_slot || one_shots.paused_groups.contains(name) {
                return None;
            }
            let firsts =
                held.into_iter().flat_map(|class| groups.firsts_of_class(&grouping, class));
            Some(firsts.map(|key| one_shots.rows[key].ready_at(now)).min()?.max(last_start))
        };
        last_starts.into_iter().filter_map(held_since).min()
    }
}

impl OneShots {
    fn group_status(&self, job: &str, name: &Arc<str>, cancelled_runs: usize) -> GroupStatus {
        let grouping = Grouping::Member(Arc::clone(name));
        let rows_of = |class| {
            self.indexes.groups.of_class(&grouping, class).map(|key| (key, &*self.rows[key]))
        };
        let capped = |count: usize| (count as u64).min(MOST_COUNTED);
        let unended = MemberClass::UNENDED.into_iter().flat_map(rows_of);
        let waiting = unended.filter(|(_, row)| row.lease.is_none() || row.is_replaced);
        let running = rows_of(MemberClass::InSlot).filter(|(_, row)| row.lease.is_some());
        let retrying =
            rows_of(MemberClass::InSlot).filter(|(_, row)| row.lease.is_none() && row.attempts > 0);
        let holder = rows_of(MemberClass::Failed).chain(retrying).next();
        let is_in_order = self.group_limit == GroupLimit::InOrder;
        GroupStatus {
            job: job.to_owned(),
            name: name.to_string(),
            paused: self.paused_groups.contains(name),
            waiting: capped(waiting.take(MOST_COUNTED as usize).count()),
            running: capped(running.count() + cancelled_runs),
            failed: capped(rows_of(MemberClass::Failed).take(MOST_COUNTED as usize).count()),
            held_by: if is_in_order { holder.map(|(key, _)| key.to_string()) } else { None },
        }
    }
}
