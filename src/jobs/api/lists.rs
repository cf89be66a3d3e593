//! Listing runs, one-shots and triggers, a page at a time.
//!
//! A page reads the positions of a few rows from each index that may hold its items, merges them,
//! and then fetches the items. So a deep page costs what the first does.

use std::cmp::{Ordering, Reverse};
use std::time::SystemTime;

use super::enqueue::check_known;
use super::jobs::Jobs;
use super::route::Route;
use super::scans::{jobs_of, one_shot_indexes};
use crate::error::Error;
use crate::jobs::model::cursor::{Cursor, Position};
use crate::jobs::model::history::RunRecord;
use crate::jobs::model::one_shot::{FailedOneShot, OneShotStatus};
use crate::jobs::model::query::{CheckedQuery, LARGEST_PAGE_BYTES, List, Page, Query};
use crate::jobs::model::trigger::TriggerStatus;
use crate::jobs::model::work::{WorkId, WorkKind};
use crate::jobs::store::admin::{Listed, Scan, ScanIndex};
use crate::jobs::store::count::count;
use crate::jobs::store::queue::LARGEST_BATCH;
use crate::time::system_time_of;

/// So that a query of all jobs keeps each call short.
const SCANS_IN_A_CALL: usize = 200;

impl Jobs {
    /// The records of past runs, newest first.
    ///
    /// ```
    /// use punctual::{Job, Jobs, ManualClock, Outcome, Query, ScheduledThreadPoolExecutor};
    /// use std::time::{Duration, UNIX_EPOCH};
    ///
    /// let clock = ManualClock::starting_at(UNIX_EPOCH);
    /// let executor = ScheduledThreadPoolExecutor::builder().clock(clock.clone()).build()?;
    /// let jobs = Jobs::new(&executor);
    /// jobs.add(Job::recurring("backup", "every 1h".parse()?, |_| Err("the disk is full".into())))?;
    /// clock.advance(Duration::from_secs(2 * 3600));
    ///
    /// let failures = jobs.history(&Query::job("backup").failed())?.items;
    /// assert_eq!((failures.len(), failures[0].outcome), (2, Outcome::Error));
    /// # Ok::<(), punctual::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `InvalidInput` for a limit out of range, a cursor of another query, or a `state`.
    pub fn history(&self, query: &Query) -> Result<Page<RunRecord>, Error> {
        let query = query.checked(List::History)?;
        let CheckedQuery { job, filter, after, limit, .. } = &query;
        // The list runs back in time, so its first page starts at `until`.
        let end = filter.until.map(|at| Position { at, serial: i64::MIN, ..Position::default() });
        let mut records = Vec::new();
        for route in self.routes_of(&query)? {
            records.extend(route.store().history(
                job.as_deref(),
                filter,
                after.as_ref().or(end.as_ref()),
                limit + 1,
            )?);
        }
        records.sort_unstable_by_key(|(record, serial)| Reverse((record.started_at, *serial)));
        let next = records.get(*limit).map(|_| {
            let (last, serial) = &records[limit - 1];
            let position = Position { at: last.started_at, serial: *serial, ..Position::default() };
            Cursor::new(query.fingerprint, position)
        });
        Ok(Page {
            items: records.iter().take(*limit).map(|(it, _)| it.to_public()).collect(),
            next,
        })
    }

    /// The time from which a job's history is complete, if older runs have been pruned from it.
    ///
    /// Successes and failures are pruned apart, so before this time the history may have
    /// only the failures of a job that mostly succeeded.
    ///
    /// # Errors
    ///
    /// Only those that every call has.
    pub fn history_start(&self, job: &str) -> Result<Option<SystemTime>, Error> {
        Ok(self.route(job)?.store().history_start(job)?.map(system_time_of))
    }

    /// Stored one-shots: by key under [`Query::key_prefix`], newest failure first under
    /// [`Query::failed`], and otherwise soonest first with the failed last. Kept successes come in
    /// the order in which their time is up. Those that wait behind their groups may come after the
    /// others, but one [`Query::group`]'s waiting one-shots come in the order of their enqueueing.
    ///
    /// # Errors
    ///
    /// `InvalidInput` for a limit out of range, or a cursor of another query.
    pub fn one_shots(&self, query: &Query) -> Result<Page<OneShotStatus>, Error> {
        let query = query.checked(List::OneShots)?;
        let newest_first = |index| match index {
            ScanIndex::FailedOldestFirst => ScanIndex::FailedNewestFirst,
            other => other,
        };
        let indexes: Vec<_> = one_shot_indexes(&query).into_iter().map(newest_first).collect();
        let order = |one: &Position, other: &Position| match (one.is_failed, other.is_failed) {
            (true, true) => other.cmp(one),
            _ => one.cmp(other),
        };
        self.page_of_one_shots(&query, &indexes, order)
    }

    /// How many one-shots match, counting no further than `limit`. The query's own limit and cursor
    /// make no difference.
    ///
    /// # Errors
    ///
    /// Those of [`one_shots`](Self::one_shots).
    pub fn count_one_shots(&self, query: &Query, limit: u64) -> Result<u64, Error> {
        let query = query.checked(List::OneShots)?;
        let mut total = 0;
        for route in self.routes_of(&query)? {
            for job in jobs_of(route, &query)? {
                for index in one_shot_indexes(&query) {
                    total += count(route.store(), &job, index, &query.filter, limit - total)?;
                }
            }
        }
        Ok(total)
    }

    /// Stored triggers, by job and key.
    ///
    /// # Errors
    ///
    /// Those of [`history`](Self::history).
    pub fn triggers(&self, query: &Query) -> Result<Page<TriggerStatus>, Error> {
        let query = query.checked(List::Triggers)?;
        let order =
            |one: &Position, other: &Position| (&one.job, &one.key).cmp(&(&other.job, &other.key));
        let fetch = |route: &Route, ids: &[WorkId]| route.store().triggers(ids);
        self.page(&query, &[ScanIndex::TriggersByKey], WorkKind::Trigger, order, fetch)
    }

    /// Up to `limit` one-shots that used up their attempts, oldest first. The memory store keeps
    /// the newest 1,000 for each job.
    ///
    /// # Errors
    ///
    /// `UnknownJob` from the memory store alone.
    pub fn failed(&self, job: &str, limit: usize) -> Result<Vec<FailedOneShot>, Error> {
        check_known(self.route(job)?, job)?;
        let (mut failed, mut query) = (Vec::new(), Query::job(job).failed());
        while failed.len() < limit {
            query = query.limit(LARGEST_BATCH.min(limit - failed.len()));
            let checked = query.checked(List::OneShots)?;
            let page =
                self.page_of_one_shots(&checked, &one_shot_indexes(&checked), Position::cmp)?;
            failed.extend(page.items.into_iter().map(|it| FailedOneShot {
                key: it.key,
                payload: it.payload,
                due_at: it.due_at,
                attempts: it.attempts,
                error: it.error.unwrap_or_default(),
            }));
            let Some(next) = page.next else { break };
            query = query.after(next);
        }
        Ok(failed)
    }

    fn page_of_one_shots(
        &self,
        query: &CheckedQuery,
        indexes: &[ScanIndex],
        order: impl Fn(&Position, &Position) -> Ordering,
    ) -> Result<Page<OneShotStatus>, Error> {
        let fetch = |route: &Route, ids: &[WorkId]| route.store().one_shots(ids);
        let mut page = self.page(query, indexes, WorkKind::OneShot, order, fetch)?;
        // A one-shot may have moved on between the two reads.
        page.items.retain(|item| query.filter.state.is_none_or(|state| state == item.state));
        Ok(page)
    }

    fn routes_of(&self, query: &CheckedQuery) -> Result<Vec<&Route>, Error> {
        query
            .job
            .as_ref()
            .map_or_else(|| Ok(self.routes().collect()), |job| Ok(vec![self.route(job)?]))
    }

    fn page<T>(
        &self,
        query: &CheckedQuery,
        indexes: &[ScanIndex],
        kind: WorkKind,
        order: impl Fn(&Position, &Position) -> Ordering,
        fetch: impl Fn(&Route, &[WorkId]) -> Result<Vec<T>, Error>,
    ) -> Result<Page<T>, Error> {
        let mut found: Vec<(&Route, Listed)> = Vec::new();
        for route in self.routes_of(query)? {
            let jobs = jobs_of(route, query)?;
            let scans_of =
                |job| indexes.iter().filter_map(move |&index| scan_after(query, job, index));
            let scans: Vec<_> = jobs.iter().map(String::as_str).flat_map(scans_of).collect();
            for scans in scans.chunks(SCANS_IN_A_CALL) {
                found
                    .extend(route.store().scan(scans)?.into_iter().flatten().map(|it| (route, it)));
                found.sort_by(|one, other| order(&one.1.position, &other.1.position));
                // One that was claimed between two scans is in both.
                found.dedup_by(|one, other| one.1.position == other.1.position);
                found.truncate(query.limit + 1);
            }
        }
        let (page, rest) = found.split_at(fitting(found.iter().map(|(_, it)| it), query.limit));
        let last = if rest.is_empty() { None } else { page.last() };
        let next = last.map(|(_, last)| Cursor::new(query.fingerprint, last.position.clone()));
        let mut items = Vec::new();
        for same_store in page.chunk_by(|one, other| std::ptr::eq(one.0, other.0)) {
            let ids: Vec<_> = same_store.iter().map(|(_, it)| id_of(kind, it)).collect();
            items.extend(fetch(same_store[0].0, &ids)?);
        }
        Ok(Page { items, next })
    }
}

/// The scan of one job's index for what follows the query's cursor, if anything there can.
fn scan_after<'a>(query: &'a CheckedQuery, job: &'a str, index: ScanIndex) -> Option<Scan<'a>> {
    let from = match &query.after {
        None => None,
        // The job's name breaks the last tie, so it decides whether the cursor's own key is past.
        Some(after) => match (index, job.cmp(&after.job)) {
            (ScanIndex::TriggersByKey, Ordering::Less) => return None,
            (ScanIndex::TriggersByKey, Ordering::Greater) => None,
            (ScanIndex::FailedNewestFirst, _) if !after.is_failed => None,
            (ScanIndex::FailedNewestFirst, Ordering::Less) => Some(after.next()),
            (ScanIndex::FailedNewestFirst, _) => Some(after.clone()),
            (ScanIndex::FailedOldestFirst, _) => Some(after.next()),
            _ if after.is_failed => return None,
            (_, Ordering::Greater) => Some(after.clone()),
            _ => Some(after.next()),
        },
    };
    Some(Scan { job, index, filter: &query.filter, from, skip: 0, limit: query.limit + 1 })
}

/// How many of the rows fit on a page: at least the first.
fn fitting<'a>(rows: impl Iterator<Item = &'a Listed>, limit: usize) -> usize {
    let mut bytes = 0;
    let fits = |(index, row): &(usize, &Listed)| {
        bytes += row.bytes;
        *index == 0 || bytes <= LARGEST_PAGE_BYTES
    };
    rows.take(limit).enumerate().take_while(fits).count()
}

fn id_of(kind: WorkKind, listed: &Listed) -> WorkId {
    WorkId::new(kind, &*listed.position.job, &*listed.position.key)
}
