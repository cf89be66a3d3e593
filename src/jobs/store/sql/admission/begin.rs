//! Taking a job's admission lock, and finding what to look at.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::{Round, read_grouping, without_changes};
use crate::error::Error;
use crate::jobs::model::admission::Terms;
use crate::jobs::model::group::Grouping;
use crate::jobs::model::limits::successor;
use crate::jobs::model::one_shot::Priority;
use crate::jobs::model::query::KeyRange;
use crate::jobs::store::groups::{Admission, WakeId};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::sql::columns::{limit_number, read_group_limit};
use crate::jobs::store::sql::database::{Answer, Database};
use crate::jobs::store::sql::groups::group_names;

const REDATE_GROUP_TIMERS: &str = include_str!("../statements/redate_group_timers.sql");
const LOCK_ADMISSION: &str = include_str!("../statements/lock_admission.sql");
const DUE_GROUP_TIMERS: &str = include_str!("../statements/due_group_timers.sql");
const ADMISSION_TERMS: &str = include_str!("../statements/admission_terms.sql");

/// What a round that has the lock is to look at.
pub(super) struct Plan {
    /// They are sorted, so the members come before the waiters.
    pub woken: Vec<Grouping>,
    pub wakes: Vec<WakeId>,
    /// Where the next scan of the wakes could start.
    pub last_wake: Option<WakeId>,
    pub terms: Terms,
    /// The priorities that the job's held members may have. The others need no probes.
    pub priorities: Vec<Priority>,
    /// Whether any one-shot waits for one of the job's groups.
    pub has_waiters: bool,
    /// The last group that has been looked at since the limit changed or the clock went back, unless all have been.
    pub sweep_after: Option<Arc<str>>,
}

impl<D: Database> Round<'_, D> {
    /// The inner error is the round's result if it did not take the lock.
    pub(super) fn begin(&self) -> Result<Result<Plan, Admission>, Error> {
        let request = self.request;
        let lock = (self.statement_on_job(LOCK_ADMISSION))
            .bind("instance", request.instance)
            .bind("lock_for", request.lock_for)
            .bind("has_claimed_groups", !request.claimed_groups.is_empty());
        let take_wakes =
            self.statement(D::STATEMENTS.take_wakes).bind("first_wake", request.first_wake);
        // The groups in the queue are counted to size the turns. A window of zero skips the count.
        let window = if request.has_several_slots { request.window } else { 0 };
        let terms = (self.statement_on_job(ADMISSION_TERMS))
            .bind("queue_start", request.queue_start)
            .bind("ahead", Duration::from_micros(request.window as u64))
            .bind("window", window);
        let statements = vec![
            self.statement(REDATE_GROUP_TIMERS),
            lock,
            take_wakes.bind("most", request.most),
            self.statement(DUE_GROUP_TIMERS).bind("most", request.most),
            terms,
            self.next_admission(),
        ];
        let Some(Answer { now, results }) = self.store.try_run(Purpose::Admit, statements)? else {
            return Ok(Err(Admission::default()));
        };
        let [_, lock, wakes, timers, terms, next] = &results[..] else {
            unreachable!("each statement has a result")
        };
        let (Some(lock), Some(terms)) = (lock.first(), terms.first()) else {
            return Ok(Err(without_changes(now, next)));
        };

        let mut woken =
            BTreeSet::from_iter(wakes.iter().chain(timers.iter()).filter_map(read_grouping));
        woken.extend(request.claimed_groups.iter().cloned().map(Grouping::Member));
        let limit = next.first().and_then(read_group_limit).unwrap_or(request.own_limit);
        let has_changed = lock.int("group_limit").is_some_and(|last| last != limit_number(limit));
        let sweep_after =
            match if has_changed { Some(Arc::default()) } else { lock.text("sweep_after") } {
                Some(after) => self.sweep(&after, &mut woken)?,
                None => None,
            };
        let groups = woken.len().max(terms.count("queued_groups") as usize).max(1);
        let mut priorities = vec![Priority::Normal];
        priorities.extend(terms.flag("has_high_priority").then_some(Priority::High));
        priorities.extend(terms.flag("has_low_priority").then_some(Priority::Low));
        Ok(Ok(Plan {
            priorities,
            woken: Vec::from_iter(woken),
            wakes: wakes.iter().filter_map(|row| row.int("id")).collect(),
            last_wake: wakes.iter().filter_map(|row| row.int("scan_start")).max(),
            terms: Terms {
                limit,
                turn: (request.window / groups).max(1),
                most_waiting: 2 * request.window,
            },
            has_waiters: terms.flag("has_waiters"),
            sweep_after,
        }))
    }

    /// Adds the next groups by name. Gives the last of them, unless there are no more.
    fn sweep(
        &self,
        after: &str,
        woken: &mut BTreeSet<Grouping>,
    ) -> Result<Option<Arc<str>>, Error> {
        let (job, most) = (&self.request.job, self.request.most);
        let first = if after.is_empty() { String::new() } else { successor(after) };
        let later = KeyRange { first, ..KeyRange::default() };
        let (_, rows) = self.store.query(Purpose::Admit, group_names(job, &later, most))?;
        let names = Vec::from_iter(rows.iter().filter_map(|row| row.text("name")));
        woken.extend(names.iter().cloned().map(Grouping::Member));
        Ok(if names.len() == most { names.into_iter().max() } else { None })
    }
}
